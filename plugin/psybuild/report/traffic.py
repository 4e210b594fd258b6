"""Kernels and transfers, added up for each routine and for one pass of each time loop."""

from collections import Counter
from dataclasses import dataclass

from psybuild.errors import counted
from psybuild.records.origins import Place
from psybuild.records.record import Transfer
from psybuild.report.model import File, Report


@dataclass(frozen=True)
class Traffic:
    """The kernels and transfers of a routine, or of one pass of a loop."""

    file: File
    place: Place
    subject: str
    kernels: int
    transfers: tuple[tuple[File, Transfer], ...]
    unplanned: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        always = sum(not each.conditional for _, each in self.transfers)
        sometimes = len(self.transfers) - always
        moves = counted(always, "transfer") if always else "no transfer"
        if sometimes:
            moves += f", and {sometimes} on branches"
        others = f"; not counted: what is under {', '.join(self.unplanned)}" * bool(self.unplanned)
        return f"{self.subject}: {counted(self.kernels, 'kernel')}, {moves}{others}"


def of_routines(report: Report) -> list[Traffic]:
    found = []
    for file in (each for each in report.files if each.annotated):
        kernels = [
            loop for loop in file.loops if any((x.name, x.outcome) == ("offload", "applied") for x in loop.steps)
        ]
        counts = Counter(loop.routine for loop in kernels)
        places = {each.routine: each.place for each in reversed([*kernels, *file.transfers])}  # type: ignore[attr-defined]
        for routine, place in sorted(places.items(), key=lambda each: each[1].line):
            transfers = tuple((file, each) for each in file.transfers if each.routine == routine)
            found.append(Traffic(file, place, routine, counts[routine], transfers))
    return found


def of_passes(report: Report) -> list[Traffic]:
    found = []
    for file, each in [(x, y) for x in report.files for y in x.passes]:
        inside = (
            x for x in file.transfers if x.routine == each.routine and each.place.line <= x.place.line <= each.end_line
        )
        called = (
            (other, x)
            for other in report.files
            for x in other.transfers
            if f"{other.source}:{x.routine}" in each.reaches
        )
        transfers = tuple(pair for pair in (*((file, x) for x in inside), *called) if pair[1].repeated)
        found.append(
            Traffic(
                file, each.place, f"one pass of this loop of {each.routine}", each.kernels, transfers, each.unplanned
            )
        )
    return found


def describe(transfer: Transfer) -> str:
    way = "goes to" if transfer.direction == "to" else "comes from"
    cause = f", at {transfer.cause}" if transfer.cause and transfer.cause != transfer.place else ""
    branch = ", on a branch" * transfer.conditional
    return f"{transfer.name}{transfer.section} {way} the device{branch}: {transfer.reason}{cause}"
