"""Keeps the trip counts of collapsed loops from being negative, for compilers that multiply them as they are.

Two negative counts would give a positive product, so all but one get an upper bound such as `max(n - 1, 1)`.
"""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Expr, Literal, Ref, operands
from psybuild.fortran.syntax import Syntax
from psybuild.program.constants import constant
from psybuild.program.expression_types import type_of
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import analysis_of
from psybuild.transform.routines import Loop


def to_clamp(nest: list[Loop]) -> list[Loop]:
    return [each for each in nest if _may_count_down(each)][1:]


def clampable(nest: list[Loop]) -> list[Loop]:
    """The nest, cut before the first loop that needs a clamp and cannot have one."""
    stuck = next((each for each in to_clamp(nest) if not _can_clamp(each)), None)
    return nest[: nest.index(stuck)] if stuck else nest


def _header(loop: Loop) -> s.Do:
    assert isinstance(loop.statement, s.Do)
    return loop.statement


def _may_count_down(loop: Loop) -> bool:
    x, trips = _header(loop), analysis_of(loop, loop.scope.program).trips
    if trips and not trips.terms and trips.constant > 0:
        return False
    starts_first = x.lower == ONE or (isinstance(x.lower, Ref) and x.lower.name == "lbound")
    ends_last = isinstance(x.upper, Ref) and x.upper.name in ("size", "ubound") and bool(x.upper.args)
    return not (starts_first and ends_last and x.step == ONE)


def _can_clamp(loop: Loop) -> bool:
    line = loop.lines[0].source
    are_free = all(means_intrinsic(each, loop.scope) for each in ("max", "min", "int", "kind"))
    return (
        are_free
        and line.leads
        and line.trails
        and not line.hollerith
        and bool(constant(_header(loop).step, loop.scope))
    )


def clamped(loop: Loop, header: Syntax) -> Syntax:
    """The loop's `do` statement, with an upper bound that is at most one step before the lower."""
    x = _header(loop)
    _, lower, upper, _ = header.control
    rises = (constant(x.step, loop.scope) or 0) > 0
    limit = f"{lower} - 1" if rises else f"{lower} + 1"
    if isinstance(x.lower, Literal) and x.lower.text.isdigit():
        limit = str(int(x.lower.text) + (-1 if rises else 1))
    if not all(_is_default_integer(each, loop) for each in (x.lower, x.upper)):
        limit = f"int({limit}, kind({upper}))"
    upper = f"{'max' if rises else 'min'}({upper}, {limit})"
    return header.with_control(header.control._replace(upper=upper))


def _is_default_integer(expr: Expr, loop: Loop) -> bool:
    found = [type_of(each, loop.scope) for each in (expr, *operands(expr))]
    return not any(each.kind for each in found) and all(each.type == "integer" for each in found)
