"""How two specification parts differ, and whether two constant expressions do."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from psybuild.fortran.expressions import Expr, Literal, Op, Ref, children
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program.integers.folding import literal_value
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.details import constructor_details
from psybuild.verify.meaning.normal import normal_expression

SAME, PERHAPS, SURELY = range(3)  # in order, so that `max` joins them


@dataclass(frozen=True)
class Difference:
    name: str
    message: str
    sure: bool
    line: int = 0  # in the generated text; zero if the thing was dropped
    original_line: int = 0


class Entry(NamedTuple):
    """One comparable item of a specification part, such as a common block or a binding."""

    value: object
    line: int
    name: str = ""
    sure: bool = True  # a different value certainly changes the meaning


Entries = dict[str, Entry]  # each under its description, such as "the common block /work/"


def compare_entries(old: Entries, new: Entries) -> Iterator[Difference]:
    for what, was in old.items():
        if what not in new:
            yield Difference(was.name, f"{what} is dropped", was.sure, 0, was.line)
        elif new[what].value != was.value:
            yield Difference(was.name, f"{what} is not the original's", was.sure, new[what].line, was.line)
    for what in (what for what in new if what not in old):
        yield Difference(new[what].name, f"{what} is not in the original", False, new[what].line)


def compare_values(was: str, now: str, old: Scope, new: Scope) -> int:
    """Whether two constant expressions differ: SAME, PERHAPS or SURELY.

    Equal names count as equal values, as what each name means is compared separately.
    """
    if was == now:
        return SAME
    if not was or not now:
        return SURELY
    try:
        before, after = (normal_expression(parse_expression(text)) for text in (was, now))
        if found := _compare(before, after, old, new):
            return found
        return SAME if constructor_details(was) == constructor_details(now) else PERHAPS
    except Malformed:
        return PERHAPS


def _compare(was: Expr, now: Expr, old: Scope, new: Scope) -> int:
    if was == now:
        return SAME
    if isinstance(was, Literal) and isinstance(now, Literal):
        return _compare_literals(was, now)
    if (a := constant(was, old)) is not None and (b := constant(now, new)) is not None:
        return SAME if a == b else SURELY
    if _is_offset(was, now) or _is_offset(now, was):
        return SURELY
    ours = children(was)
    theirs = children(now)
    if not ours or _head(was) != _head(now):
        return PERHAPS
    if len(ours) != len(theirs):
        plain = all(isinstance(each, Literal) for each in (*ours, *theirs))
        return SURELY if plain and _head(was) == "[]" else PERHAPS
    found = [each for a, b in zip(ours, theirs, strict=True) if (each := _compare(a, b, old, new))]
    return max(found, default=SAME) if len(found) < 2 or _head(was) == "[]" else PERHAPS


def _head(expr: Expr) -> object:
    if isinstance(expr, Ref):
        return tuple(part.name for part in expr.parts)
    return expr.op if isinstance(expr, Op) else (type(expr), getattr(expr, "name", ""))


def _is_offset(plain: Expr, other: Expr) -> bool:
    """Whether `other` is `plain` plus or minus a non-zero literal, as `n + 1` is to `n`."""
    if not isinstance(other, Op) or other.op not in ("+", "-") or other.operands[0] != plain:
        return False
    amount = other.operands[-1]
    return isinstance(amount, Literal) and bool(_number(amount))


def _compare_literals(was: Literal, now: Literal) -> int:
    if was.type == now.type == "character":
        padded = len({re.sub(r"(20)*'$", "", each.text) for each in (was, now)}) == 1
        return PERHAPS if padded or was.text[0] != "'" or now.text[0] != "'" else SURELY
    if was.type == now.type == "logical":
        return PERHAPS if was.text[1] == now.text[1] else SURELY
    numbers = _number(was), _number(now)
    return PERHAPS if None in numbers or numbers[0] == numbers[1] else SURELY


def _number(literal: Literal) -> float | None:
    """A numeric literal's value as it is stored, so that a real with no kind is rounded to single precision."""
    if literal.type not in ("integer", "real"):
        return None
    value = float(literal_value(literal))
    if literal.type == "real" and not re.search("[dq_]", literal.text) and abs(value) < 3e38:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    return value
