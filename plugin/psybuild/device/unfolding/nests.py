"""Writes array assignments and `where` as loops."""

from psybuild.device.unfolding.stage import Placed, Stage, free_statements
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr
from psybuild.fortran.keywords import kind_of
from psybuild.fortran.text import bracketed
from psybuild.program.expression_types import type_of
from psybuild.program.operations import with_explicit_calls
from psybuild.threads.analysis.obstacles import check_place
from psybuild.transform.document import Row
from psybuild.transform.element_nest import Nest
from psybuild.transform.elements import WIDE, Elements, as_written, elements_of, sides_of
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Loop, Routine
from psybuild.transform.writing import Unwritable, outside_literals, spelt

# A line of a nest: its depth, and a template with the array expressions whose elements go into it.
Step = tuple[int, str, tuple[Expr, ...]]


def write_as_loops(routine: Routine, stage: Stage) -> None:
    for loop in (each for each in routine.loops if isinstance(each.statement, s.Assign)):
        try:
            check_place(loop)
            if loop.lines[0].label:
                raise Refusal("it has a label")
            elements = elements_of(loop, stage.source, wide=stage.is_wide, rearranges=True)
            stage.replaced[loop.first, loop.last] = _assignment(loop, elements, stage)
            stage.declare(routine, WIDE, elements.counters)
        except (Refusal, Unwritable) as error:
            stage.refusals[loop.first] = _refusal(error)
    for placed in (x for x in free_statements(routine) if isinstance(x.statement, s.If) and x.statement.where):
        try:
            stage.replaced[placed.statement.line, placed.lines[-1].source.last] = _masked(placed, routine, stage)
        except (Refusal, Unwritable) as error:
            stage.refusals |= {line.number: _refusal(error) for line in placed.lines}


def _refusal(error: Refusal | Unwritable) -> Refusal:
    return error if isinstance(error, Refusal) else Refusal("it cannot be written as loops")


def _assignment(loop: Loop, elements: Elements, stage: Stage) -> list[Row]:
    """The rows of an array assignment as loops. If it may allocate its target, the original stays for that case."""

    def code(text: str, deeper: int = 0) -> list[Row]:
        return stage.code(text, loop.first, deeper)

    start = int(bool(elements.unallocated))
    rows = stage.nest(elements.headers, code(elements.assignment, start + len(elements.headers)), loop.first, start)
    if not elements.unallocated:
        return rows
    own = code(outside_literals(loop.lines[0].source.text, r"\s+", " ").strip(), 1)
    opening = [*code(f"if ({elements.unallocated}) then"), *own]
    if not elements.same_shape:
        return [*opening, *code("else"), *rows, *code("end if")]
    return [*opening, *code(f"else if ({elements.same_shape}) then"), *rows, *code("else"), *own, *code("end if")]


def _masked(placed: Placed, routine: Routine, stage: Stage) -> list[Row]:
    """The rows of a `where` as one nest, with an `if` for each mask."""
    x, scope = placed.statement, placed.scope
    if any(line.label or line.conditional or line.directive for line in placed.lines):
        raise Refusal("it is inside a 'where' that has a label or a directive", x.line)
    if any(s.expressions(with_explicit_calls(each, scope)) != s.expressions(each) for each in s.walk((x,))):
        raise Refusal("it calls a procedure for an operator or for the assignment", x.line)
    steps = _steps(placed)
    target = next((arrays[0] for _, _, arrays in steps if arrays[1:]), None)
    if target is None:
        raise Unwritable
    nest = Nest(
        scope, stage.source.counters(routine, type_of(target, scope).rank or 0), wide=stage.is_wide, rearranges=True
    )
    nest.cover(target, *(each for _, _, arrays in steps for each in arrays))
    counters, headers, _ = nest.loops()
    texts = ((depth, text.format(*(spelt(nest.element(x)) for x in arrays))) for depth, text, arrays in steps)
    body = [row for depth, text in texts for row in stage.code(text, x.line, len(headers) + depth)]
    rows = stage.nest(headers, body, x.line)
    stage.declare(routine, WIDE, counters)
    last = stage.source.rows[placed.lines[-1].source.last - 1].origin
    return [*rows[:-1], rows[-1]._replace(origin=last)]


def _steps(placed: Placed) -> list[Step]:
    assignments = (each for each in s.walk((placed.statement,)) if isinstance(each, s.Assign))
    steps, depth = list[Step](), 0
    for text in (line.text for line in placed.lines):
        kind = kind_of(text)
        mask, rest = bracketed(text) if "where" in kind and "(" in text else ("", text)
        masks = (as_written(mask),) if mask else ()
        if kind in ("where", "where-block"):
            steps, depth = [*steps, (depth, "if ({}) then", masks)], depth + 1
        if kind in ("where", "assignment"):
            steps.append((depth, "{} = {}", sides_of(next(assignments), rest, placed.scope)))
        if kind in ("where", "end-where"):
            steps, depth = [*steps, (depth - 1, "end if", ())], depth - 1
        if kind == "else-where":
            steps.append((depth - 1, "else if ({}) then" if masks else "else", masks))
    return steps
