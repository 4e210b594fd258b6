"""Writes `do concurrent` and `forall` as plain loops, which a directive can share out."""

from psybuild.device.unfolding.stage import Placed, Stage, free_statements
from psybuild.fortran import statements as s
from psybuild.fortran.keywords import kind_of
from psybuild.fortran.source import Line
from psybuild.fortran.text import bracketed, closing, mask_brackets, split
from psybuild.policy.hinted import MADE
from psybuild.program.scratch import only_counts
from psybuild.transform.document import Edits, Row
from psybuild.transform.source import Routine
from psybuild.transform.writing import Unwritable, masked


def write_as_plain_loops(routine: Routine, stage: Stage) -> None:
    for placed in (x for x in free_statements(routine) if isinstance(x.statement, s.Do) and x.statement.kind != "do"):
        try:
            stage.replaced[placed.statement.line, placed.lines[-1].source.last] = _rows(placed, routine, stage)
        except Unwritable:
            continue


def _rows(placed: Placed, routine: Routine, stage: Stage) -> list[Row]:
    """The statement's rows, with the first and last line of each such construct in it written anew."""
    unit, source, edits = routine.unit, stage.source, Edits()
    loops = [x for x in s.walk((placed.statement,)) if isinstance(x, s.Do) and x.kind != "do"]
    if any(x.locality or x.name or not only_counts(x.variable, routine.scope) for x in loops):
        raise Unwritable
    if any(placed.scope.find(x.variable) is not routine.scope.find(x.variable) for x in loops):
        raise Unwritable
    for x in (each for each in loops if each in unit.spans):
        first, last = unit.lines[unit.spans[x][0]], unit.lines[unit.spans[x][-1]]
        if any(y.label or y.name or y.conditional or not (y.source.leads and y.source.trails) for y in (first, last)):
            raise Unwritable
        if source.has_hollerith(first):
            raise Unwritable
        opening, ends = _opening(first)
        tag, action = source.rows[x.line - 1].tag or MADE, _action(first)
        rows = [row._replace(tag=tag) for n, y in enumerate(opening) for row in source.written(y, x.line, deeper=n)]
        rows += source.written(action, x.line, deeper=len(opening)) if action else []
        closed = [row for n, y in reversed(list(enumerate(ends))) for row in source.written(y, last.number, deeper=n)]
        edits.replace(first.number, first.source.last, rows + closed * bool(action))
        if not action:
            edits.replace(last.number, last.source.last, closed)
    after = len(source.rows) - placed.lines[-1].source.last
    return edits.apply(source.rows).rows[placed.statement.line - 1 : -after or None]


def _opening(line: Line) -> tuple[list[str], list[str]]:
    """The lines that open the plain loops and the test of the mask, and those that close them, outermost first."""
    header = bracketed(line.text)[0]
    if "::" in header or "'" in header or line.text[2].isdigit():
        raise Unwritable
    ranges = [each for each in split(header) if ":" in mask_brackets(each)]
    loops = [f"do {name} = {', '.join(split(bounds, ':'))}" for name, _, bounds in (x.partition("=") for x in ranges)]
    masks = [f"if ({each}) then" for each in split(header) if each not in ranges]
    return loops + masks, ["end do"] * len(loops) + ["end if"] * len(masks)


def _action(line: Line) -> str:
    """The assignment of a one-line `forall`."""
    text = line.source.text
    return text[closing(masked(text), text.index("(")) + 1 :].strip() if kind_of(line.text) == "forall" else ""
