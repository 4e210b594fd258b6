"""An array's bounds as expressions that can be written in a scope, and whether two such expressions are equal."""

from psybuild.fortran.expressions import ONE, Expr, Op, Ref, map_children, named, references
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program.dataflow.steadiness import changes_in, is_unchanged
from psybuild.program.expressions.expression_types import declarations_along
from psybuild.program.integers.linear import Linear, linear_of
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.visible_intrinsics import means_intrinsic

Bounds = tuple[Expr | None, Expr | None]


def declared_bounds(symbol: Symbol, dimension: int) -> tuple[Expr, Expr | None]:
    """As they are written. An assumed shape or size has no upper bound."""
    *lower, upper = split(symbol.shape[dimension], ":")
    first = parse_expression(lower[0]) if lower and lower[0] else ONE
    return first, None if upper in ("", "*", "..") else parse_expression(upper)


def bounds_of(array: Ref, dimension: int, scope: Scope) -> Bounds:
    """Each is the declared one if that still holds here, or else an inquiry; None if there is neither."""
    variable = scope.variable(array.name)
    assert variable
    symbol, home = declarations_along(array, variable)[-1]
    declared: Bounds = (None, None)
    is_deferred = not symbol.attributes.isdisjoint(("allocatable", "pointer"))
    if not (is_deferred or (array.bare and variable.associate)):
        declared = declared_bounds(symbol, dimension)
    lower, upper = (bound and _as_seen_from(scope, bound, home) for bound in declared)
    if symbol.shape[dimension].endswith("*"):
        return lower or _inquiry("lbound", array, dimension, scope), None
    return lower or _inquiry("lbound", array, dimension, scope), upper or _inquiry("ubound", array, dimension, scope)


def _as_seen_from(scope: Scope, bound: Expr, home: Scope) -> Expr | None:
    names = [ref.name for ref in references(bound)]
    is_visible = all(home.find(name) == scope.find(name) for name in names)
    if (value := constant(bound, home)) is not None:
        return bound if is_visible else Linear(value).expr
    if is_visible and home.unit.is_routine and is_unchanged(bound, changes_in(home.routine), home):
        return bound
    return None


def _inquiry(name: str, array: Ref, dimension: int, scope: Scope) -> Expr | None:
    return named(name, array, Linear(dimension + 1).expr) if means_intrinsic(name, scope) else None


def span(lower: Expr, upper: Expr) -> Expr:
    """One less than the number of elements between two bounds."""
    return Op("-", (upper, lower))


def difference(first: Expr, second: Expr, scope: Scope) -> int | None:
    """By how much one integer expression exceeds another, if that is evidently a constant."""
    gap = linear_of(with_constants(first, scope)) - linear_of(with_constants(second, scope))
    return None if gap.terms else gap.constant


def with_constants(expr: Expr, scope: Scope) -> Expr:
    """An integer expression with its constant parts worked out."""
    value = constant(expr, scope)
    return map_children(expr, lambda each: with_constants(each, scope)) if value is None else Linear(value).expr
