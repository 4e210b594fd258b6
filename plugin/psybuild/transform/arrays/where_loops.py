"""Writes a `where` as one loop nest, with an `if` for each mask."""

from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr
from psybuild.fortran.layout import indented, nested
from psybuild.fortran.printer import Unwritable, printed
from psybuild.fortran.syntax import Syntax
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.transform.arrays.elements import WIDE, general_nest, lowered_code, sides_of
from psybuild.transform.edit import Edit
from psybuild.transform.placement import Placed
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Source


class _Step(NamedTuple):
    """A statement inside the nest."""

    depth: int
    template: str
    arrays: tuple[Expr, ...] = ()  # whose elements go into the template


def where_to_loops(source: Source, placed: Placed) -> Edit:
    statement = placed.statement
    scope = placed.scope
    if any(line.label or line.conditional or line.directive for line in placed.lines):
        raise Refusal("it is inside a 'where' that has a label or a directive", statement.line)
    if any(s.expressions(with_explicit_calls(each, scope)) != s.expressions(each) for each in s.walk((statement,))):
        raise Refusal("it calls a procedure for an operator or for the assignment", statement.line)
    steps = _steps(placed)
    target = next((step.arrays[0] for step in steps if len(step.arrays) == 2), None)
    if target is None:
        raise Unwritable
    nest = general_nest(source, placed, type_of(target, scope).rank or 0)
    nest.cover(target, *(array for step in steps for array in step.arrays))
    counters, headers, _ = nest.loops()
    body = []
    for step in steps:
        elements = (printed(nest.element(array)) for array in step.arrays)
        body += indented([step.template.format(*elements)], step.depth)
    *opening, ending = nested(headers, body)
    last = source.tree.new_node(ending, statement.line, stands_for=placed.lines[-1].source.last)
    edit = Edit(source)
    edit.replace(placed.lines[0], placed.lines[-1], *lowered_code(source, statement.line, opening), last.lowered())
    edit.add_variables(placed.routine, WIDE, counters)
    return edit


def _steps(placed: Placed) -> list[_Step]:
    assignments = (each for each in s.walk((placed.statement,)) if isinstance(each, s.Assign))
    steps = []
    depth = 0
    for statement in map(Syntax.of, placed.lines):
        kind = statement.kind
        if kind in ("where", "where-block"):
            steps.append(_Step(depth, "if ({}) then", (statement.condition,)))
            depth += 1
        if kind in ("where", "assignment"):
            steps.append(_Step(depth, "{} = {}", sides_of(next(assignments), statement.action, placed.scope)))
        if kind in ("where", "end-where"):
            depth -= 1
            steps.append(_Step(depth, "end if"))
        if kind == "else-where" and "(" in statement.text:
            steps.append(_Step(depth - 1, "else if ({}) then", (statement.condition,)))
        elif kind == "else-where":
            steps.append(_Step(depth - 1, "else"))
    return steps
