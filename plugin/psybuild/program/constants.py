"""The values of integer constants, and the kinds and sizes that they give."""

import math
import operator
import re
from collections.abc import Callable
from functools import reduce

from psybuild.fortran.declarations import Symbol
from psybuild.fortran.expression_parser import parse_expression
from psybuild.fortran.expressions import BRACKETS, Expr, Literal, Op, Ref, value_of
from psybuild.fortran.text import Malformed, split
from psybuild.program.intrinsics import by_position
from psybuild.program.names import Scope, Variable

_KINDS = {"real32": 4, "real64": 8, "real128": 16, "int8": 1, "int16": 2, "int32": 4, "int64": 8, "c_float": 4}
_KINDS |= {"c_double": 8, "c_int": 4, "c_int32_t": 4, "c_int64_t": 8, "c_long": 8, "c_size_t": 8, "c_bool": 1}
_OPERATORS: dict[str, Callable[[int, int], int]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_OPERATORS |= {"/": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1), "max": max, "min": min}
_OPERATORS |= {"**": lambda a, b: int(a ** min(b, 64)), "mod": lambda a, b: int(math.fmod(a, b))}
_RELATIONS = {"==": operator.eq, "/=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
_RELATIONS[">="] = operator.ge


def constant(expr: Expr, scope: Scope) -> int | None:
    """The value of an integer constant expression, or None if it is not one."""
    if isinstance(expr, Literal):
        return int(expr.text.partition("_")[0][:40]) if expr.type == "integer" else None
    if isinstance(expr, Op):
        return _operate(expr.op, expr.operands, scope)
    if not isinstance(expr, Ref) or len(expr.parts) > 1:
        return None
    if expr.bare:
        variable = scope.variable(expr.name)
        stated = stated_value(expr.name, scope)
        return int(stated) if stated[-1:].isdigit() else value_of_constant(variable) if variable else None
    return None if scope.find(expr.name) or not expr.args else _intrinsic(expr, scope)


def stated_value(name: str, scope: Scope) -> str:
    """The value that the site states a name always has, or "" if it states none."""
    return next((each.value for each in scope.program.facts_in(scope, name) if each.kind == "constant"), "")


def constant_text(text: str, scope: Scope) -> int | None:
    try:
        return int(text) if text.isdigit() else constant(parse_expression(text), scope)
    except Malformed:
        return None


def value_of_constant(variable: Variable) -> int | None:
    symbol, known = variable.symbol, variable.scope.known
    if "parameter" not in symbol.attributes or symbol.shape or symbol.type not in ("integer", ""):
        return None
    if ("constant", symbol.name) not in known:
        known["constant", symbol.name] = None  # stops the recursion if a constant is defined in terms of itself
        value = constant_text(symbol.initial, variable.scope) if variable.seen else _KINDS.get(symbol.name)
        known["constant", symbol.name] = value
    found: int | None = known["constant", symbol.name]
    return found


def constant_condition(expr: Expr, scope: Scope) -> bool | None:
    """The value of a condition if it is known at compile time; otherwise None."""
    if isinstance(expr, Op) and expr.op in _RELATIONS:
        left = constant(expr.operands[0], scope)
        right = None if left is None else constant(expr.operands[1], scope)
        return None if left is None or right is None else _RELATIONS[expr.op](left, right)
    variable = scope.variable(expr.name) if isinstance(expr, Ref) and expr.bare else None
    if variable and isinstance(expr, Ref) and (stated := stated_value(expr.name, scope)) in ("true", "false"):
        return stated == "true"
    text = variable.symbol.initial if variable and variable.has("parameter") else getattr(expr, "text", "")
    return {".true.": True, ".false.": False}.get(text)


def _operate(op: str, operands: tuple[Expr, ...], scope: Scope) -> int | None:
    if op not in _OPERATORS and op != BRACKETS:
        return None
    values = []
    for operand in operands:
        if (value := constant(value_of(operand), scope)) is None:
            return None
        values.append(value)
    if len(values) == 1:
        return -values[0] if op == "-" else values[0]
    try:
        return reduce(_OPERATORS[op], values)
    except ArithmeticError:
        return None


def _intrinsic(call: Ref, scope: Scope) -> int | None:
    if not (call := by_position(call)).args:
        return None
    first = value_of(call.args[0])
    if call.name == "kind" and isinstance(first, Literal):
        number, _, kind = first.text.partition("_")
        return constant_text(kind, scope) if kind else 8 if first.type == "real" and "d" in number else 4
    if call.name in ("selected_real_kind", "selected_int_kind") and (digits := constant(first, scope)) is not None:
        limits = {4: 6, 8: 15} if "real" in call.name else {1: 2, 2: 4, 4: 9, 8: 18}
        reach = constant(value_of(call.args[1]), scope) if call.args[1:] else 0
        return next((kind for kind, most in limits.items() if digits <= most and (kind > 4 or (reach or 0) < 38)), 16)
    return _operate(call.name, call.args, scope) if call.name in ("max", "min", "mod") else None


def type_of_symbol(symbol: Symbol, scope: Scope) -> tuple[str, str]:
    """A symbol's type and kind, normalised. A default kind is "", since a compiler flag may change it."""
    spelt, kind = symbol.type, symbol.kind
    if spelt.startswith("double") or spelt == "byte":
        return {"doubleprecision": ("real", "8"), "byte": ("integer", "1")}.get(spelt, ("complex", "8"))
    if not kind or spelt == "type":
        return spelt, kind
    value = constant_text(re.sub(r"^\*|^len=", "", kind), scope)
    if value is not None and spelt == "complex" and kind[0] == "*":
        value //= 2
    return spelt, kind if value is None else str(value)


def constant_bounds(symbol: Symbol, scope: Scope) -> list[tuple[int, int]] | None:
    found = []
    for text in symbol.shape:
        *lower, upper = split(text, ":") or [""]
        first, last = constant_text(lower[0], scope) if lower else 1, constant_text(upper, scope) if upper else None
        if first is None or last is None:
            return None
        found.append((first, last))
    return found


def element_count(symbol: Symbol, scope: Scope) -> int | None:
    bounds = constant_bounds(symbol, scope)
    return None if bounds is None else math.prod(max(last - first + 1, 0) for first, last in bounds)
