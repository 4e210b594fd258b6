"""One spelling for the subscripts that select the same elements."""

from psybuild.fortran.expressions import BRACKETS, ONE, Expr, Op, Part, Range, Ref, map_children
from psybuild.program.array_bounds import bounds_of, difference, with_constants
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, exact_type, type_of
from psybuild.program.integers.linear import linear_of
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.version import Version

_WIDE_KINDS = ("", "4", "8", "16")
_COUNTER = Op("?", ())  # of an implied do. Whatever its kind, one is widened by the terms that it is added to


def with_normal_subscripts(expr: Expr, scope: Scope, is_subscript: bool = False) -> Expr:
    """Only subscripts are put in linear form, since other arithmetic may be real, and must keep its order."""
    if isinstance(expr, Ref) and not callee_of(expr, scope):
        expr = _designator(expr, scope)
    else:
        expr = map_children(expr, lambda child: with_normal_subscripts(child, scope))
    if not is_subscript:
        return expr
    folded = with_constants(expr, scope)
    return _linear(folded) if isinstance(expr, Op) and may_be_rearranged(expr, scope) else folded


def may_be_rearranged(expr: Expr, scope: Scope) -> bool:
    """Whether algebra keeps the meaning of a subscript: no sum overflows, and no call or array is cancelled."""
    keeps_rank = type_of(linear_of(expr).expr, scope).rank == type_of(expr, scope).rank
    doubtful = [term for term in _terms(expr) if not is_wide_integer(term, scope)]
    return keeps_rank and doubtful in ([], [_COUNTER]) and not Version(set()).impure(expr, scope)


def _terms(expr: Expr) -> list[Expr]:
    if isinstance(expr, Op) and expr.op in ("+", "-", "*", BRACKETS):
        return [term for each in expr.operands for term in _terms(each)]
    return [expr]


def is_wide_integer(expr: Expr, scope: Scope) -> bool:
    """Whether it is an integer of at least the default kind."""
    exact = exact_type(expr, scope)
    found = exact if exact.type else type_of(expr, scope)
    return found.type == "integer" and found.kind in _WIDE_KINDS


def _linear(expr: Expr) -> Expr:
    """The operands of a product, which is an atom, are put in linear form too."""
    is_arithmetic = getattr(expr, "op", "") in ("+", "-", "*")
    return linear_of(map_children(expr, _linear)).expr if is_arithmetic else expr


def _designator(ref: Ref, scope: Scope) -> Ref:
    variable = scope.variable(ref.name)
    along = declarations_along(ref, variable) if variable else []
    parts: list[Part] = []
    for at, part in enumerate(ref.parts):
        array = Ref((*parts, Part(part.name)))
        is_declared = at < len(along) and len(along[at][0].shape) == len(part.args or ())
        args: list[Expr] = []
        for dimension, arg in enumerate(part.args or ()):
            if isinstance(arg, Range):
                args.append(_range(arg, bounds_of(array, dimension, scope) if is_declared else (None, None), scope))
            else:
                args.append(with_normal_subscripts(arg, scope, is_subscript=True))
        parts.append(Part(part.name, part.args and tuple(args)))
    return Ref(tuple(parts))


def _range(taken: Range, bounds: tuple[Expr | None, Expr | None], scope: Scope) -> Range:
    """Without the bounds that are the array's own, or a step of 1."""
    kept = []
    for given, default in zip(taken, (*bounds, ONE), strict=True):
        value = given and with_normal_subscripts(given, scope, is_subscript=True)
        is_default = value and default and difference(value, default, scope) == 0
        kept.append(None if is_default else value)
    return Range(*kept)
