"""Takes calls such as `maxval(abs(u))` out of their statements, and writes them as loops just before."""

import math
import re

from psybuild.costs import LAUNCH_TRIPS
from psybuild.device.unfolding.stage import Placed, Stage, free_statements
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.fortran.keywords import kind_of
from psybuild.fortran.text import Malformed, closing, squeeze
from psybuild.program import intrinsics
from psybuild.program.expression_types import type_of
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.program.whole_arrays import Reduction, may_go_first, reduction
from psybuild.transform.document import Row
from psybuild.transform.element_nest import Nest
from psybuild.transform.elements import WIDE, as_written
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Routine
from psybuild.transform.writing import Unwritable, masked, operand, outside_literals, spelt

_CALL = re.compile(rf"(?i)(?<![\w$%])(?:{'|'.join(sorted(intrinsics.REDUCING))})\s*\(")
# The first value, and the statement that takes in one element.
_STEPS = {
    "sum": ("0", "{result} = {result} + {element}"),
    "product": ("1", "{result} = {result}*{element}"),
    "count": ("0", "if ({element}) {result} = {result} + 1"),
    "any": (".false.", "if ({element}) {result} = .true."),
    "all": (".true.", "if (.not. {element}) {result} = .false."),
    "maxval": ("-huge({result})", "if ({element} > {result}) {result} = {element}"),
    "minval": ("huge({result})", "if ({element} < {result}) {result} = {element}"),
}


def take_reductions_out(routine: Routine, stage: Stage, may_reorder: bool) -> None:
    """A floating-point sum or product is taken out only if its terms `may_reorder`."""
    for placed in free_statements(routine):
        line = placed.lines[0]
        is_own = kind_of(line.text) in ("assignment", "call", "transfer", "if-then") and line.source.trails
        if not (is_own and _CALL.search(line.text) and may_go_first(placed.statement, placed.scope)):
            continue
        if stage.source.has_hollerith(line):
            continue
        text, rows, at = outside_literals(line.source.text, r"\s+", " ").strip(), list[Row](), 0
        while found := _CALL.search(masked(text), at):
            try:
                end = closing(masked(text), found.end() - 1) + 1
                name, loops = _taken_out(text[found.start() : end], placed, routine, stage, may_reorder)
                text, rows = text[: found.start()] + name + text[end:], rows + loops
            except (Refusal, Unwritable, Malformed):
                pass
            at = found.start() + 1
        try:
            if rows:
                stage.replaced[line.number, line.source.last] = rows + stage.source.written(text, line.number)
        except Unwritable:
            continue


def _taken_out(text: str, placed: Placed, routine: Routine, stage: Stage, may_reorder: bool) -> tuple[str, list[Row]]:
    """A new variable, and the rows that give it the value of the call."""
    call, scope = as_written(squeeze(text)), placed.scope
    made = reduction(call, scope, keeps_brackets=True) if isinstance(call, Ref) else None
    if made is None or (made.name in ("sum", "product") and made.declaration.startswith("real") and not may_reorder):
        raise Unwritable
    rank = type_of(made.values, scope).rank or 0
    is_column = rank == 1 and any(ref.name in placed.counters for ref in references(call))
    if is_column or not all(means_intrinsic(each, scope) for each in ("huge", "kind", "real", "int")):
        raise Unwritable
    nest = Nest(scope, stage.source.counters(routine, rank), wide=stage.is_wide, rearranges=True)
    nest.cover(made.values, *filter(None, [made.mask]))
    counters, _, extents = nest.loops()
    if math.prod(LAUNCH_TRIPS if size is None else size for size, _ in extents) < LAUNCH_TRIPS:
        raise Unwritable
    name = stage.source.fresh_name(routine, f"psy_{made.name}")
    rows = _rows(made, nest, name, text, placed.statement, stage)
    stage.declare(routine, WIDE, counters)
    stage.declare(routine, made.declaration, [name])
    return name, rows


def _rows(made: Reduction, nest: Nest, name: str, call: str, x: s.Statement, stage: Stage) -> list[Row]:
    """If no element passes the first value of an extreme, the call itself decides, as for an empty array or NaNs."""
    headers, element = nest.loops()[1], spelt(operand(nest.element(made.values)))
    start, update = (each.format(result=name, element=element) for each in _STEPS[made.name])
    body = stage.code(update, x.line, len(headers) + bool(made.mask))
    if made.mask:
        test, end = f"if ({spelt(nest.element(made.mask))}) then", "end if"
        body = [*stage.code(test, x.line, len(headers)), *body, *stage.code(end, x.line, len(headers))]
    rows = [*stage.code(f"{name} = {start}", x.line), *stage.nest(headers, body, x.line)]
    if made.name in ("maxval", "minval"):
        rest = ((f"if ({name} == {start}) then", 0), (f"{name} = {call}", 1), ("end if", 0))
        rows += [row for text, deeper in rest for row in stage.code(text, x.line, deeper)]
    return rows
