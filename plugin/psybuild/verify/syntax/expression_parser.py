"""Squeezed text to expression trees.

fparser takes a millisecond for a typical expression and time exponential in its nesting. So it is given only the
operator skeleton of each bracket level, such as `p0*p1+p2`; a whole model has few of those, and they are remembered.
"""

import re
from functools import lru_cache
from typing import Any

from fparser.two import Fortran2003
from fparser.two.parser import ParserFactory
from fparser.two.utils import FparserException

from psybuild.verify.syntax.expressions import Expr, Keyword, Literal, Op, Part, Range, Ref, replace_names
from psybuild.verify.syntax.text import NAME, Malformed, closing, split

_LITERAL = re.compile(
    r"(?P<character>(?:[boz]|\w+_)?'[0-9a-f]*')|(?P<logical>\.(?:true|false)\.(?:_\w+)?)"
    r"|(?P<real>(?:(?:\d+\.(?![a-z]+\.)\d*|\.\d+)(?:[edq][-+]?\d+)?|\d+[edq][-+]?\d+)(?:_\w+)?)"
    r"|(?P<integer>\d+(?:_\w+)?)"
)
_OPERATOR = re.compile(r"\.[a-z]+\.|\*\*|//|[=/<>]=|[-+*/<>]")
_NAME = re.compile(NAME)
_KEYWORD = re.compile(rf"({NAME})=(?![=>])")
_RELATIONS = {".eq.": "==", ".ne.": "/=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="}
_SIGNED = {"*", "/", "**", "+", "-"}


def reset_fparser() -> None:
    """Its class table and symbol tables are process-wide, and another user may have left them in any state."""
    ParserFactory().create(std="f2008")


@lru_cache(maxsize=50_000)
def parse_expression(text: str) -> Expr:
    tokens: list[str] = []
    operands: list[Expr] = []
    position = 0
    while position < len(text):
        operator = None if _LITERAL.match(text, position) else _OPERATOR.match(text, position)
        # Compilers accept `a * -b` and `a ** -2`, which the standard does not.
        if operator and not (operator[0] in "+-" and tokens and tokens[-1] in _SIGNED):
            tokens.append(_RELATIONS.get(operator[0], operator[0]))
            position = operator.end()
            continue
        operand, position = _primary(text, operator.end() if operator else position)
        tokens.append(f"p{len(operands)}")
        operands.append(Op(operator[0], (operand,)) if operator else operand)
    if tokens == ["p0"]:
        return operands[0]
    skeleton = _skeleton(" ".join(tokens)) if tokens else None
    if skeleton is None:
        raise Malformed(f"'{text[:60]}' is not an expression" if text else "an expression is missing")
    return _fill(skeleton, operands)


def parse_reference(text: str) -> Ref:
    expr = parse_expression(text)
    if not isinstance(expr, Ref):
        raise Malformed(f"'{text[:60]}' is not a variable")
    return expr


def parse_arguments(text: str) -> tuple[Expr, ...]:
    return tuple(map(_argument, split(text)))


def _argument(text: str) -> Expr:
    if keyword := _KEYWORD.match(text):
        return Keyword(keyword[1], _argument(text[keyword.end() :]))
    if text.startswith("*"):
        return Op("?", ())
    bounds = split(text, ":") if ":" in text else []
    if len(bounds) > 3:
        raise Malformed(f"'{text[:60]}' is not a subscript")
    return Range(*(_argument(bound) if bound else None for bound in bounds)) if bounds[1:] else parse_expression(text)


def _primary(text: str, position: int) -> tuple[Expr, int]:
    if literal := _LITERAL.match(text, position):
        if not text.startswith("(", literal.end()):
            return Literal(literal[0], literal.lastgroup or ""), literal.end()
        end = closing(text, literal.end())
        return Op("?", (Literal(literal[0], "character"), *parse_arguments(text[literal.end() + 1 : end]))), end + 1
    if text.startswith(("(", "["), position):
        end = closing(text, position)
        return _group(text[position : end + 1]), end + 1
    parts = []
    while name := _NAME.match(text, position):
        position, args = name.end(), None
        # A substring after subscripts counts as one more subscript.
        while text.startswith("(", position):
            end = closing(text, position)
            position, args = end + 1, (args or ()) + parse_arguments(text[position + 1 : end])
        parts.append(Part(name[0], args))
        if text.startswith("[", position):
            end = closing(text, position)
            parts.append(Part("[coindex]", parse_arguments(text[position + 1 : end])))
            position = end + 1
        if not text.startswith("%", position):
            return Ref(tuple(parts)), position
        position += 1
    raise Malformed(f"'{text[:60]}' is not an expression")


def _group(text: str) -> Expr:
    if text.startswith(("[", "(/")):
        inside = text[1:-1] if text[0] == "[" else text[2:-2]
        return Op("[]", tuple(map(parse_expression, split(split(inside, "::")[-1] if inside else ""))))
    items = parse_arguments(text[1:-1])
    for position, item in enumerate(items):
        if isinstance(item, Keyword):  # an implied do, whose counter is no variable of the routine
            body = (replace_names(value, {item.name: Op("?", ())}) for value in items[:position])
            return Op("[]", (*body, item.value, *items[position + 1 :]))
    if not items:
        raise Malformed("an expression is missing")
    return items[0] if len(items) == 1 else Op("complex", items)


@lru_cache(maxsize=10_000)
def _skeleton(text: str) -> Any:
    try:
        return Fortran2003.Expr(text)
    except FparserException:
        return None


def _fill(node: Any, operands: list[Expr]) -> Expr:
    if isinstance(node, Fortran2003.Name):
        return operands[int(node.string[1:])]
    *left, operator, right = node.items
    return Op(str(operator).lower(), tuple(_fill(operand, operands) for operand in (*left, right)))
