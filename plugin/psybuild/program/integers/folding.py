"""The one constant folder: what Fortran's literals, operators and simple intrinsics give on concrete values.

Integers are exact, and their kinds are not modelled. `constants.py` applies this to a program's named constants.
"""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from psybuild.fortran.expressions import Literal

Value = Any  # an int, a float, a bool, or a character literal's text

_MAX_DIGITS = 40  # more than any kind of integer holds; Python refuses to convert thousands
_MAX_POWER_BITS = 1024


def integer_value(literal: Literal) -> int:
    digits = literal.text.partition("_")[0].lstrip("0")
    return int(digits[:_MAX_DIGITS] or "0")


def literal_value(literal: Literal) -> Value:
    if literal.type == "integer":
        return integer_value(literal)
    if literal.type == "real":
        number = literal.text.partition("_")[0]
        return float(re.sub("[dq]", "e", number))
    if literal.type == "logical":
        return literal.text.startswith(".true.")
    return literal.text


def _are_integers(left: Value, right: Value) -> bool:
    return isinstance(left, int) and isinstance(right, int)


def _plus(left: Value, right: Value = None) -> Value:
    return left if right is None else left + right


def _minus(left: Value, right: Value = None) -> Value:
    return -left if right is None else left - right


def _divide(left: Value, right: Value) -> Value:
    """Integer division rounds towards zero, where Python's rounds down."""
    if not _are_integers(left, right):
        return left / right
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def _mod(left: Value, right: Value) -> Value:
    return left - _divide(left, right) * right if _are_integers(left, right) else math.fmod(left, right)


def _power(base: Value, exponent: Value) -> Value:
    if not _are_integers(base, exponent):
        return math.pow(base, exponent)
    if abs(base) > 1 and exponent < 0:
        return 0
    if abs(base) > 1 and exponent * base.bit_length() > _MAX_POWER_BITS:
        raise OverflowError
    return _divide(1, base**-exponent) if exponent < 0 else base**exponent


LOGICAL_OPERATORS: dict[str, Callable[..., bool]] = {
    ".not.": operator.not_,
    ".and.": operator.and_,
    ".or.": operator.or_,
    ".eqv.": operator.eq,
    ".neqv.": operator.ne,
}
RELATIONS: dict[str, Callable[..., bool]] = {
    "==": operator.eq,
    "/=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# Operators, and elemental intrinsics by their generic names.
OPERATIONS: dict[str, Callable[..., Value]] = {
    **LOGICAL_OPERATORS,
    **RELATIONS,
    "+": _plus,
    "-": _minus,
    "*": operator.mul,
    "/": _divide,
    "**": _power,
    "//": operator.add,
    "abs": abs,
    "min": min,
    "max": max,
    "mod": _mod,
    "modulo": operator.mod,
    "sign": lambda a, b: abs(a) if b >= 0 else -abs(a),
    "merge": lambda tsource, fsource, mask: tsource if mask else fsource,
    "int": lambda a, kind=0: int(a),
    "nint": lambda a, kind=0: int(a + math.copysign(0.5, a)),
    "floor": lambda a, kind=0: math.floor(a),
    "ceiling": lambda a, kind=0: math.ceil(a),
    "real": lambda a, kind=0: float(a),
    "dble": float,
    "acos": math.acos,
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "tanh", "atan")},
}


def attempt(operation: Callable[..., Value], *operands: Value) -> Value | None:
    """The operation's result. None if an operand is None, or if it faults, as a division by zero does."""
    if None in operands:
        return None
    try:
        return operation(*operands)
    except (ArithmeticError, ValueError, TypeError):
        return None


def fold(name: str, *operands: Value) -> Value | None:
    """The result of an operator or an intrinsic. None if it has none, or is not one of `OPERATIONS`."""
    return attempt(OPERATIONS[name], *operands) if name in OPERATIONS else None
