"""The values of a program's integer and logical constants, and the kinds and sizes that they give."""

import math
import re

from psybuild.fortran.expressions import BRACKETS, ZERO, Expr, Literal, Op, Ref, value_of
from psybuild.fortran.lexing.text import Malformed, split
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program import intrinsics
from psybuild.program.integers.folding import LOGICAL_OPERATORS, fold, literal_value
from psybuild.program.scopes.names import Scope, Variable

# The constants of `iso_fortran_env` and `iso_c_binding`, where a kind is a size in bytes.
_STANDARD_KINDS = {
    **dict.fromkeys(("int8", "c_bool"), 1),
    "int16": 2,
    **dict.fromkeys(("int32", "real32", "c_int", "c_int32_t", "c_float"), 4),
    **dict.fromkeys(("int64", "real64", "c_long", "c_int64_t", "c_size_t", "c_double"), 8),
    "real128": 16,
}
# Each kind with its decimal digits, and for a real with its range of exponents too.
_INTEGER_KINDS = ((1, 2), (2, 4), (4, 9), (8, 18))
_REAL_KINDS = ((4, 6, 37), (8, 15, 307))
_WIDEST_KIND = 16  # stands for any that is wider than those
_OLD_TYPES = {"doubleprecision": ("real", "8"), "doublecomplex": ("complex", "8"), "byte": ("integer", "1")}


def constant(expr: Expr, scope: Scope) -> int | None:
    """The value of an integer constant expression, or None if it is not one."""
    return _as_integer(_value(expr, scope))


def constant_condition(expr: Expr, scope: Scope) -> bool | None:
    """The value of a logical constant expression, or None if it is not one."""
    value = _value(expr, scope)
    return value if isinstance(value, bool) else None


def constant_text(text: str, scope: Scope) -> int | None:
    return _as_integer(_value_of_text(text, scope))


def value_of_constant(variable: Variable) -> int | None:
    """The value of an integer `parameter`, or None if the variable is not one."""
    return _as_integer(_value_of_parameter(variable))


def stated_value(name: str, scope: Scope) -> str:
    """The value that the site states a name always has, or "" if it states none."""
    for fact in scope.program.facts_in(scope, name):
        if fact.kind == "constant":
            return fact.value
    return ""


def _as_integer(value: int | bool | None) -> int | None:
    return None if isinstance(value, bool) else value


def _value(expr: Expr, scope: Scope) -> int | bool | None:
    if isinstance(expr, Literal):
        return literal_value(expr) if expr.type in ("integer", "logical") else None
    if isinstance(expr, Op):
        return _value(expr.operands[0], scope) if expr.op == BRACKETS else _folded(expr.op, expr.operands, scope)
    if not isinstance(expr, Ref) or len(expr.parts) > 1:
        return None
    if expr.bare:
        return _value_of_name(expr.name, scope)
    return None if scope.find(expr.name) or not expr.args else _value_of_intrinsic(expr, scope)


def _value_of_text(text: str, scope: Scope) -> int | bool | None:
    try:
        return _value(parse_expression(text), scope)
    except Malformed:
        return None


def _value_of_name(name: str, scope: Scope) -> int | bool | None:
    variable = scope.variable(name)
    stated = stated_value(name, scope)
    if stated[-1:].isdigit():
        return int(stated)
    if variable and stated in ("true", "false"):
        return stated == "true"
    return _value_of_parameter(variable) if variable else None


def _value_of_parameter(variable: Variable) -> int | bool | None:
    symbol = variable.symbol
    known = variable.scope.known
    if "parameter" not in symbol.attributes or symbol.shape or symbol.type not in ("integer", "logical", ""):
        return None
    if not variable.seen:
        return _STANDARD_KINDS.get(symbol.name)
    key = ("constant", symbol.name)
    if key not in known:
        known[key] = None  # stops the recursion if a constant is defined in terms of itself
        value = _value_of_text(symbol.initial, variable.scope)
        if isinstance(value, bool) == (symbol.type == "logical"):  # compilers differ on converting one to the other
            known[key] = value
    found: int | bool | None = known[key]
    return found


def _folded(operation: str, operands: tuple[Expr, ...], scope: Scope) -> int | bool | None:
    takes_logicals = operation in LOGICAL_OPERATORS
    values = []
    for operand in operands:
        value = _value(value_of(operand), scope)
        if value is None or isinstance(value, bool) != takes_logicals:
            return None
        values.append(value)
    return fold(operation, *values)


def _value_of_intrinsic(call: Ref, scope: Scope) -> int | None:
    if call.name in intrinsics.INTEGER_ARITHMETIC:
        return _folded(intrinsics.generic_name(call.name), intrinsics.in_standard_order(call).args, scope)
    given = intrinsics.by_keyword(call)
    if not given:
        return None
    if call.name == "kind" and isinstance(given["x"], Literal):
        return _kind_of_literal(given["x"], scope)
    if call.name == "selected_int_kind":
        return _selected_int_kind(constant(given["r"], scope))
    if call.name == "selected_real_kind":
        return _selected_real_kind(constant(given.get("p", ZERO), scope), constant(given.get("r", ZERO), scope))
    return None


def _kind_of_literal(literal: Literal, scope: Scope) -> int | None:
    if literal.type == "character":
        return None
    number, _, kind = literal.text.partition("_")
    if kind:
        return constant_text(kind, scope)
    if literal.type == "real" and "q" in number:
        return _WIDEST_KIND
    return 8 if literal.type == "real" and "d" in number else 4


def _selected_int_kind(digits: int | None) -> int | None:
    if digits is None:
        return None
    return next((kind for kind, most in _INTEGER_KINDS if digits <= most), _WIDEST_KIND)


def _selected_real_kind(digits: int | None, exponent: int | None) -> int | None:
    if digits is None or exponent is None:
        return None
    for kind, most_digits, largest_exponent in _REAL_KINDS:
        if digits <= most_digits and exponent <= largest_exponent:
            return kind
    return _WIDEST_KIND


def type_of_symbol(symbol: Symbol, scope: Scope) -> tuple[str, str]:
    """A symbol's type and kind, normalised. A default kind is "", since a compiler flag may change it."""
    type_ = symbol.type
    kind = symbol.kind
    if type_ in _OLD_TYPES:
        return _OLD_TYPES[type_]
    if not kind or type_ == "type":
        return type_, kind
    value = constant_text(re.sub(r"^\*|^len=", "", kind), scope)
    if value is None:
        return type_, kind
    if type_ == "complex" and kind[0] == "*":  # `complex*16` gives the bytes of both parts
        value //= 2
    return type_, str(value)


def constant_bounds(symbol: Symbol, scope: Scope) -> list[tuple[int, int]] | None:
    found = []
    for text in symbol.shape:
        *lower, upper = split(text, ":") or [""]
        first = constant_text(lower[0], scope) if lower else 1
        last = constant_text(upper, scope) if upper else None
        if first is None or last is None:
            return None
        found.append((first, last))
    return found


def element_count(symbol: Symbol, scope: Scope) -> int | None:
    bounds = constant_bounds(symbol, scope)
    return None if bounds is None else math.prod(max(last - first + 1, 0) for first, last in bounds)
