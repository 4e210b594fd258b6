"""Reverses parallel loops, so that a dependence between iterations shows on every run."""

from collections.abc import Iterator
from contextlib import suppress

from psybuild.annotate.probes.probed import ProbedFile
from psybuild.fortran import statements as s
from psybuild.fortran.printer import Unwritable
from psybuild.policy.names import calls_in
from psybuild.records.probes import ALL
from psybuild.transform.loops.reverse import reverse
from psybuild.transform.routines import Loop, Routine

# With these clauses, the order of the iterations is part of the meaning.
_ORDERED = ("lastprivate", "linear", "ordered", "safelen", "seq", "auto", "tile")


def run_backwards(file: ProbedFile, routine: Routine, wanted: tuple[str, ...]) -> Iterator[str]:
    """Reverses the routine's wanted parallel loops, and yields the names of those that it reversed."""
    loops = {loop.statement: loop for loop in routine.loops}
    for statement in s.walk(routine.unit.body):
        if (
            not isinstance(statement, s.Construct)
            or not statement.directive.takes_loop
            or statement.directive.all(*_ORDERED)
        ):
            continue
        if not statement.body or statement.body[0] not in loops:
            continue
        loop = loops[statement.body[0]]
        depth = statement.directive.argument("collapse") or "1"
        name = file.name_of(loop.statement, routine)
        if name and {name, ALL} & {*wanted}:
            nest = list(loop.walk())[: int(depth) if depth.isdigit() else 1]
            were_reversed = [_reverse(each, file) for each in nest]
            if any(were_reversed):
                yield name


def _reverse(loop: Loop, file: ProbedFile) -> bool:
    statement = loop.statement
    if not (isinstance(statement, s.Do) and statement.kind == "do" and loop.counts and loop.lines):
        return False
    bounds = s.Action(statement.line, "print", s.expressions(statement))
    if any(calls_in((bounds,), loop, False)):
        return False
    with suppress(Unwritable):
        file.edits.include(reverse(file.source, loop))
        return True
    return False
