"""The value of a constant expression: exactly for an integer, and near enough to show its magnitude for a real."""

from collections.abc import Callable

from psybuild.fortran.expressions import BRACKETS, Expr, Literal, Op, Ref, named
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program import intrinsics
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.integers.folding import fold, literal_value
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope, Variable

Inquire = Callable[[str, tuple[Expr, ...], Scope], int | None]  # answers `size`, `len` and the like

_CONTINUOUS = (BRACKETS, "+", "-", "*", "/", "**", "abs", "min", "max", "real", "dble", "sqrt", "exp", "atan", "acos")
_ON_INTEGERS = ("mod", "modulo", "int")  # of a real, their result may jump with its last bit


def estimate(expr: Expr, scope: Scope, inquire: Inquire) -> int | float | None:
    if (value := constant(expr, scope)) is not None:
        return value
    if isinstance(expr, Literal):
        return float(literal_value(expr)) if expr.type == "real" else None
    if isinstance(expr, Op):
        return _folded(expr.op, expr.operands, scope, inquire)
    if not isinstance(expr, Ref):
        return None
    if expr.bare:
        return _of_real_constant(scope.variable(expr.name), inquire)
    called = callee_of(expr, scope)
    if not (called and called.library and expr.args):
        return None
    name = intrinsics.generic_name(expr.name)
    args = intrinsics.by_position(expr).args
    if name in (*intrinsics.BOUND_INQUIRIES, "len"):
        return inquire(name, args, scope)
    return _folded(name, args[:1] if name in ("real", "int") else args, scope, inquire)


def _folded(name: str, operands: tuple[Expr, ...], scope: Scope, inquire: Inquire) -> int | float | None:
    if name not in (*_CONTINUOUS, *_ON_INTEGERS):
        return None
    values = [estimate(each, scope, inquire) for each in operands]
    if name in _ON_INTEGERS and not all(isinstance(each, int) for each in values):
        return None
    result: int | float | None = values[0] if name == BRACKETS else fold(name, *values)
    has_cancelled = name in ("+", "-") and isinstance(result, float) and 0 < abs(result) < abs(values[0] or 0) / 1000
    return None if has_cancelled else result  # in another precision, it may be zero


def _of_real_constant(variable: Variable | None, inquire: Inquire) -> float | None:
    if not (variable and variable.seen and variable.has("parameter") and variable.scalar):
        return None
    known = variable.scope.known
    key = ("real constant", variable.name)
    if key not in known:
        known[key] = None  # stops the recursion if a constant is defined in terms of itself
        if type_of(named(variable.name), variable.scope).type == "real":
            known[key] = fold("real", estimate(parse_expression(variable.symbol.initial), variable.scope, inquire))
    found: float | None = known[key]
    return found
