"""Statements that have left a parallel loop for a serial one, as when half of a loop is split off."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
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

    def count(self, routine: str, old: Loop | None, new: Loop | None) -> None:
        self.statements.update(_statements(old))
        self.statements.subtract(_statements(new))
        before, after = _arrays(old, new)
        self.arrays.update((routine, name) for name in before - after)
        self.arrays.subtract((routine, name) for name in after - before)

    def has(self, routine: str, statement: str) -> bool:
        return self.statements[statement] > 0 or self.arrays[routine, _array_of(statement)] > 0


def of_splits(pairs: list[tuple[Entry, Entry]], gone: list[Entry], added: list[Entry]) -> Iterator[Change]:
    """A loss for each serial loop that took work from a parallel one. Wholly serialised loops are left to `compare`."""
    # Each loop's latest entry, with its old and its new version.
    versions: list[tuple[Entry, Loop | None, Loop | None]] = [
        (after, before.loop, after.loop) for before, after in pairs
    ]
    versions += [(entry, entry.loop, None) for entry in gone]
    versions += [(entry, None, entry.loop) for entry in added]
    departed: dict[str, _Departed] = defaultdict(_Departed)
    serial: list[tuple[Entry, set[str]]] = []  # each with the statements that are new to it
    for entry, old, new in versions:
        if _is_parallel(old) or _is_parallel(new):
            departed[entry.file.source].count(entry.loop.routine, old if _is_parallel(old) else None, new)
        elif new:
            serial.append((entry, _new_statements(old, new)))
    for entry, statements in serial:
        loop = entry.loop
        moved = [each for each in statements if departed[entry.file.source].has(loop.routine, each)]
        if moved:
            arrays = ", ".join(sorted(_arrays_of(moved)))
            work = f"work on {arrays}" if arrays else "work"
            what = f"runs serially {work} that was in a parallel loop"
            yield Change("lost", entry.file, loop.place, wording.subject(loop), what, loop.verdict)


def _new_statements(old: Loop | None, new: Loop) -> set[str]:
    fresh = set(_statements(new)) - set(_statements(old))
    if old is None or old.identity.statements:
        return fresh
    # A baseline that lists no statements can only tell which arrays the loop did not write.
    return {each for each in fresh if _array_of(each) not in old.identity.writes}


def _array_of(statement: str) -> str:
    return statement.partition(":")[0]


def _arrays_of(statements: Iterable[str]) -> set[str]:
    return set(map(_array_of, statements)) - {""}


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
    return _arrays_of(_statements(old)), _arrays_of(_statements(new))
