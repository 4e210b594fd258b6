"""Kernels and transfers, added up for each routine and for one pass of each time loop."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from psybuild.errors import counted
from psybuild.records.origins import Place
from psybuild.records.record import Pass, Transfer
from psybuild.report.model import File, Loop, Report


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
        if self.unplanned:
            moves += f"; not counted: what is under {', '.join(self.unplanned)}"
        return f"{self.subject}: {counted(self.kernels, 'kernel')}, {moves}"


def of_routines(report: Report) -> list[Traffic]:
    found = []
    for file in (each for each in report.files if each.annotated):
        kernels = list(filter(_is_kernel, file.loops))
        counts = Counter(loop.routine for loop in kernels)
        places = {each.routine: each.place for each in reversed([*kernels, *file.transfers])}  # type: ignore[attr-defined]
        for routine, place in sorted(places.items(), key=lambda each: each[1].line):
            transfers = tuple((file, each) for each in file.transfers if each.routine == routine)
            found.append(Traffic(file, place, routine, counts[routine], transfers))
    return found


def _is_kernel(loop: Loop) -> bool:
    return any(step.name == "offload" and step.outcome == "applied" for step in loop.steps)


def of_passes(report: Report) -> list[Traffic]:
    found = []
    for file in report.files:
        for each in file.passes:
            repeated = tuple(pair for pair in _transfers_in(each, file, report) if pair[1].repeated)
            subject = f"one pass of this loop of {each.routine}"
            found.append(Traffic(file, each.place, subject, each.kernels, repeated, each.unplanned))
    return found


def _transfers_in(loop: Pass, file: File, report: Report) -> Iterator[tuple[File, Transfer]]:
    """The transfers in a time loop's own lines, and then those in the routines that it reaches."""
    for transfer in file.transfers:
        if transfer.routine == loop.routine and loop.place.line <= transfer.place.line <= loop.end_line:
            yield file, transfer
    for other in report.files:
        for transfer in other.transfers:
            if f"{other.source}:{transfer.routine}" in loop.reaches:
                yield other, transfer


def describe(transfer: Transfer) -> str:
    way = "goes to" if transfer.direction == "to" else "comes from"
    cause = f", at {transfer.cause}" if transfer.cause and transfer.cause != transfer.place else ""
    branch = ", on a branch" if transfer.conditional else ""
    return f"{transfer.name}{transfer.section} {way} the device{branch}: {transfer.reason}{cause}"
