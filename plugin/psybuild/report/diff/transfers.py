"""Transfers between the host and a device that have come into a loop, or left one."""

from collections import Counter
from collections.abc import Iterator

from psybuild.records.record import Transfer
from psybuild.report import traffic
from psybuild.report.diff.change import Change
from psybuild.report.model import File, Report


def of_transfers(old: Report, new: Report) -> Iterator[Change]:
    """The transfers added to or removed from loops. A loss needs a higher count, so that a renaming is not one."""
    if not any(file.transfers or file.passes for file in old.files):
        return
    before = _repeated(old)
    after = _repeated(new)
    grew = any(_count(after, always) > _count(before, always) for always in (True, False))
    for file, each in _without(after, before) if grew else ():
        yield Change("lost", file, each.place, each.routine, "has a new transfer inside a loop", traffic.describe(each))
    for file, each in _without(before, after) if len(after) < len(before) else ():
        yield Change(
            "gained", file, each.place, each.routine, "has lost a transfer inside a loop", traffic.describe(each), True
        )


def _repeated(report: Report) -> list[tuple[File, Transfer]]:
    return [(file, each) for file in report.files for each in file.transfers if each.repeated]


def _count(transfers: list[tuple[File, Transfer]], only_always: bool) -> int:
    return sum(not (only_always and each.conditional) for _, each in transfers)


def _without(ours: list[tuple[File, Transfer]], theirs: list[tuple[File, Transfer]]) -> Iterator[tuple[File, Transfer]]:
    def key(each: Transfer) -> tuple[str, str, str, bool]:
        return each.routine, each.name, each.direction, each.conditional

    known = Counter(key(each) for _, each in theirs)
    for file, each in ours:
        known[key(each)] -= 1
        if known[key(each)] < 0:
            yield file, each
