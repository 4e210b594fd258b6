"""An array assignment written as loops over its elements."""

from dataclasses import dataclass

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import (
    Expr,
    Ref,
)
from psybuild.fortran.printer import Unwritable, printed
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.scopes.names import Scope
from psybuild.transform.arrays.element_nest import ElementNest
from psybuild.transform.placement import Placed
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source

_HAS_KIND_ARGUMENTS = 2003  # the first standard in which `lbound` takes one
WIDE = "integer(selected_int_kind(18))"


@dataclass
class Elements:
    """The loop nest that stands for an array assignment. The lists run from the outermost loop in."""

    counters: list[str]
    headers: list[str]
    extents: list[tuple[int | None, str]]  # as a constant, and as Fortran
    assignment: str
    unallocated: str = ""  # the test for a target that the assignment would allocate
    same_shape: str = ""  # the test that it would leave an allocated target as it is
    serial: int = 0  # outer loops that are not shared out


def elements_of(loop: Loop, source: Source, wide: bool = False, rearranges: bool = False) -> Elements:
    """Writes an array assignment as loops, or raises Refusal. `wide` counters have a kind that holds any subscript.

    With `rearranges`, it may have unlike strides and calls such as `cshift`. Their loops are slower on the host.
    """
    statement = loop.statement
    scope = loop.scope
    assert isinstance(statement, s.Assign)
    if not source.place_to_declare(loop.routine):
        raise Refusal("no line can be added among the routine's declarations", loop.routine.unit.line)
    try:
        target, value = sides_of(statement, Syntax.of(loop.head), scope)
        nest = ElementNest(
            scope, source.names.counters(loop.routine, type_of(target, scope).rank or 0), wide, rearranges
        )
        nest.cover(target, value)
        made = Elements(*nest.loops(), f"{printed(nest.element(target))} = {printed(nest.element(value))}")
        variable = scope.variable(target.name)
        if variable and not target.args and "allocatable" in declarations_along(target, variable)[-1][0].attributes:
            made.unallocated, made.same_shape = nest.allocation_tests(target, value)
    except Unwritable:
        raise Refusal("it cannot be written as loops", statement.line) from None
    return made


def sides_of(assignment: s.Assign, statement: Syntax, scope: Scope) -> tuple[Ref, Expr]:
    """The target and the value of an array assignment, with their brackets. Refuses one that cannot be loops."""
    if s.expressions(with_explicit_calls(assignment, scope)) != s.expressions(assignment):
        raise Refusal("it calls a procedure for an operator or for the assignment", assignment.line)
    if type_of(assignment.target, scope).type not in ("integer", "real", "complex", "logical"):
        raise Refusal("only arrays of numbers and logicals are written as loops", assignment.line)
    if statement.is_coindexed:
        raise Refusal("it uses another image's data")
    target, value = statement.sides
    assert isinstance(target, Ref)
    return target, value


def allows_wide_bounds(source: Source) -> bool:
    """Whether bounds can be asked for in a kind that holds any subscript."""
    return source.compilation.standard >= _HAS_KIND_ARGUMENTS


def general_nest(source: Source, placed: Placed, rank: int) -> ElementNest:
    """A nest with wide counters, which can follow rearrangements such as `cshift`."""
    counters = source.names.counters(placed.routine, rank)
    return ElementNest(placed.scope, counters, wide=allows_wide_bounds(source), rearranges=True)


def lowered_code(source: Source, beside: int, statements: list[str]) -> list[Node]:
    """Statements that stand for one on whole arrays."""
    return [node.lowered() for node in source.code(beside, *statements)]
