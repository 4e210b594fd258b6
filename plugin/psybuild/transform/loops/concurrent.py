"""Writes `do concurrent` and `forall` as plain loops, which a directive can share out."""

from psybuild.fortran import statements as s
from psybuild.fortran.layout import indented, nested
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import mask_brackets, split
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.syntax import LoopControl, Syntax
from psybuild.program.dataflow.scratch import only_counts
from psybuild.transform.edit import Edit
from psybuild.transform.placement import Placed
from psybuild.transform.source import Source


def concurrent_to_loops(source: Source, placed: Placed) -> Edit:
    """Rewrites such a construct, and all those inside it."""
    routine = placed.routine
    loops = [x for x in s.walk((placed.statement,)) if isinstance(x, s.Do) and x.kind != "do"]
    for statement in loops:
        is_routines_own = placed.scope.find(statement.variable) is routine.scope.find(statement.variable)
        if (
            statement.locality
            or statement.name
            or not is_routines_own
            or not only_counts(statement.variable, routine.scope)
        ):
            raise Unwritable
    edit = Edit(source)
    for statement in loops:
        if lines := routine.lines_of(statement):
            _rewrite(lines[0], lines[-1], edit)
    return edit


def _rewrite(first: Line, last: Line, edit: Edit) -> None:
    if any(line.label or line.name or line.conditional for line in (first, last)):
        raise Unwritable
    header = Syntax.of(first)
    openers = _openers(header)
    statements = nested(openers, ())
    opening = statements[: len(openers)]
    closing = statements[len(openers) :]
    nodes = edit.source.code(first.number, *opening)
    # The loops of a `do concurrent` take its hints. No scope selects a `forall`.
    nodes = [node.succeeding(first) if header.kind == "concurrent" else node.lowered() for node in nodes]
    if header.kind == "forall":
        rest = [*indented([header.action.text], len(openers)), *closing]
        edit.replace(first, first, *nodes, *edit.source.code(first.number, *rest))
    else:
        edit.replace(first, first, *nodes)
        edit.replace(last, last, *edit.source.code(last.number, *closing))


def _openers(header: Syntax) -> list[str]:
    """The `do` statements and the test of the mask, outermost first."""
    if "::" in header.header or "'" in header.header or '"' in header.header or header.end_label:
        raise Unwritable
    loops = []
    masks = []
    for item in header.header_items:
        if ":" in mask_brackets(item):
            variable, _, bounds = item.partition("=")
            control = LoopControl(variable.strip(), *map(str.strip, split(bounds, ":")))
            loops.append(f"do {control}")
        else:
            masks.append(f"if ({item}) then")
    return loops + masks
