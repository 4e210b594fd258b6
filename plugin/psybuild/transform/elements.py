"""An array assignment written as loops over its elements."""

import re
from dataclasses import dataclass

from psybuild.fortran import statements as s
from psybuild.fortran.expression_parser import parse_expression
from psybuild.fortran.expressions import (
    Expr,
    Ref,
)
from psybuild.fortran.text import mask_brackets
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.names import Scope
from psybuild.program.operations import with_explicit_calls
from psybuild.transform.element_nest import Nest
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Loop, Source
from psybuild.transform.writing import Unwritable, spelt

WIDE = "integer(selected_int_kind(18))"
_COINDEXED = re.compile(r"[\w)]\[")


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
    x, scope = loop.statement, loop.scope
    assert isinstance(x, s.Assign)
    if not source.place_to_declare(loop.routine):
        raise Refusal("no line can be added among the routine's declarations", loop.routine.unit.line)
    target, value = sides_of(x, loop.lines[0].text, scope)
    try:
        nest = Nest(scope, source.counters(loop.routine, type_of(target, scope).rank or 0), wide, rearranges)
        nest.cover(target, value)
        made = Elements(*nest.loops(), f"{spelt(nest.element(target))} = {spelt(nest.element(value))}")
        variable = scope.variable(target.name)
        if variable and not target.args and "allocatable" in declarations_along(target, variable)[-1][0].attributes:
            made.unallocated, made.same_shape = nest.allocation_tests(target, value)
    except Unwritable:
        raise Refusal("it cannot be written as loops", x.line) from None
    return made


def sides_of(x: s.Assign, text: str, scope: Scope) -> tuple[Ref, Expr]:
    """The target and the value of an array assignment, with their brackets. Refuses one that cannot be loops."""
    if s.expressions(with_explicit_calls(x, scope)) != s.expressions(x):
        raise Refusal("it calls a procedure for an operator or for the assignment", x.line)
    if type_of(x.target, scope).type not in ("integer", "real", "complex", "logical"):
        raise Refusal("only arrays of numbers and logicals are written as loops", x.line)
    at = mask_brackets(text).index("=")
    target = as_written(text[:at])
    assert isinstance(target, Ref)
    return target, as_written(text[at + 1 :])


def as_written(text: str) -> Expr:
    if _COINDEXED.search(text):
        raise Refusal("it uses another image's data")
    return parse_expression(text, keep_brackets=True)
