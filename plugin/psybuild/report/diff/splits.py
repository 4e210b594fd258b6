"""Statements that have left a parallel loop for a serial one, as when half of a loop is split off."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from psybuild.report import wording
from psybuild.report.diff.change import Change
from psybuild.report.diff.matching import Entry
from psybuild.report.model import MOST_WRITES, SHARED, Loop


@dataclass
class _Departed:
    """Net counts of the statements and arrays that have left the parallel loops of one file."""

    statements: Counter[str] = field(default_factory=Counter)
    # by (routine, array), to trace a statement that was also edited
    arrays: Counter[tuple[str, str]] = field(default_factory=Counter)


def of_splits(pairs: list[tuple[Entry, Entry]], gone: list[Entry], added: list[Entry]) -> Iterator[Change]:
    """A loss for each serial loop that took work from a parallel one. Wholly serialised loops are left to `compare`."""
    departed: dict[str, _Departed] = defaultdict(_Departed)
    serial: list[tuple[Entry, set[str]]] = []  # each with the statements that are new to it
    for before, after in [*pairs, *((each, None) for each in gone), *((None, each) for each in added)]:
        old, new = before.loop if before else None, after.loop if after else None
        home = after or before
        assert home
        if _is_parallel(old) or _is_parallel(new):
            left = departed[home.file.source]
            was = old if _is_parallel(old) else None
            left.statements.update(_statements(was))
            left.statements.subtract(_statements(new))
            ours, theirs = _arrays(was, new)
            left.arrays.update((home.loop.routine, name) for name in ours - theirs)
            left.arrays.subtract((home.loop.routine, name) for name in theirs - ours)
        elif after and new:
            known = {each.partition(":")[0] for each in _statements(old)}
            known |= set(old.identity.writes) if old else set()
            fresh = set(_statements(new)) - set(_statements(old))
            # A baseline that lists no statements can only tell which arrays the loop did not write.
            is_listed = not old or bool(old.identity.statements)
            serial.append((after, {each for each in fresh if is_listed or each.partition(":")[0] not in known}))
    for entry, fresh in serial:
        left = departed[entry.file.source]
        loop = entry.loop
        moved = [x for x in fresh if left.statements[x] > 0 or left.arrays[loop.routine, x.partition(":")[0]] > 0]
        if moved:
            names = ", ".join(sorted({each.partition(":")[0] for each in moved} - {""}))
            what = f"work{f' on {names}' * bool(names)} that was in a parallel loop"
            yield Change("lost", entry.file, loop.place, wording.subject(loop), f"runs serially {what}", loop.verdict)


def _is_parallel(loop: Loop | None) -> bool:
    return loop is not None and (loop.parallel.state in SHARED or bool(loop.parallel.inside))


def _statements(loop: Loop | None) -> tuple[str, ...]:
    return loop.identity.statements if loop else ()


def _arrays(old: Loop | None, new: Loop | None) -> tuple[set[str], set[str]]:
    """What each of two versions of a loop writes or calls. An earlier release's baseline lists only the first few."""
    if old and not old.identity.statements and old.kind != "kernel":
        theirs = new.identity.writes if new else ()
        last = theirs[-1] if len(theirs) == MOST_WRITES else "~"
        return {name for name in old.identity.writes if name <= last}, set(theirs)
    before, after = ({each.partition(":")[0] for each in _statements(loop)} - {""} for loop in (old, new))
    return before, after
