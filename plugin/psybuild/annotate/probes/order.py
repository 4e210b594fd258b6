"""Reverses parallel loops, so that a dependence between iterations shows on every run."""

from collections.abc import Iterator
from contextlib import suppress

from psybuild.annotate.probes.probed import ProbedFile
from psybuild.fortran import statements as s
from psybuild.policy.hinted import calls_in
from psybuild.records.probes import ALL
from psybuild.transform.rewrites import control_of, header_rows
from psybuild.transform.source import Loop, Routine
from psybuild.transform.writing import CONDITIONAL, Unwritable

# With these clauses, the order of the iterations is part of the meaning.
_ORDERED = ("lastprivate", "linear", "ordered", "safelen", "seq", "auto", "tile")


def run_backwards(file: ProbedFile, routine: Routine, wanted: tuple[str, ...]) -> Iterator[str]:
    """Reverses the routine's wanted parallel loops, and yields the names of those that it reversed."""
    loops = {loop.statement: loop for loop in routine.loops}
    for x in s.walk(routine.unit.body):
        is_shared = isinstance(x, s.Construct) and x.directive.takes_loop and not x.directive.all(*_ORDERED)
        if not (is_shared and isinstance(x, s.Construct) and x.body and x.body[0] in loops):
            continue
        loop, depth = loops[x.body[0]], x.directive.argument("collapse") or "1"
        name = file.name_of(loop.statement, routine)
        if name and {name, ALL} & {*wanted}:
            nest = list(loop.walk())[: int(depth) if depth.isdigit() else 1]
            turned = [_reverse(each, file) for each in nest]
            yield from [name] * any(turned)


def _reverse(loop: Loop, file: ProbedFile) -> bool:
    x = loop.statement
    if not (isinstance(x, s.Do) and x.kind == "do" and loop.counts and loop.lines):
        return False
    line = loop.lines[0]
    bounds = s.Action(x.line, "print", s.expressions(x))
    if not (line.source.leads and line.source.trails) or "'" in line.text or any(calls_in((bounds,), loop, False)):
        return False
    variable, lower, upper, *rest = control_of(loop)
    step = f"({rest[0]})" if rest else "1"
    last = upper if step in ("1", "(1)") else f"{lower}+((({upper})-({lower})+{step})/{step}-1)*{step}"
    with suppress(Unwritable):
        control = [variable, last, lower, f"-{step}"]
        rows = header_rows(loop, control, file.source, CONDITIONAL * line.conditional)
        file.edits.replace(line.number, line.source.last, rows)
        return True
    return False
