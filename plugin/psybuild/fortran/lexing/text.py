"""Helpers for squeezed text: lower case, no blanks, and character literals in hexadecimal.

Squeezing makes both source forms look alike, and lets a comma or a bracket be taken at face value.
"""

import re

from psybuild.errors import UsageError
from psybuild.fortran.lexing import limits
from psybuild.fortran.lexing.encoding import decode, encode
from psybuild.recursion import SHALLOW

NAME = r"[a-z_][\w$]*"
OPERATOR_SPELLINGS = {".eq.": "==", ".ne.": "/=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="}

CHARACTER_LITERAL = re.compile(r"""('(?:[^']|'')*'|"(?:[^"]|"")*")""")
_CONSTRUCT_NAME = re.compile(rf"({NAME}):(?!:)")
_BRACKET = re.compile(r"[()\[\]]")


class Malformed(Exception):
    """Text that is not Fortran. A caller that knows the line number turns this into a UsageError."""


def squeeze(text: str) -> str:
    if "'" not in text and '"' not in text:
        return "".join(text.lower().split())
    pieces = CHARACTER_LITERAL.split(text)
    for position, piece in enumerate(pieces):
        if position % 2:
            content = piece[1:-1].replace(piece[0] * 2, piece[0])
            pieces[position] = f"'{encode(content).hex()}'"
        elif "'" in piece or '"' in piece:
            raise Malformed("a character literal is not closed")
        else:
            pieces[position] = "".join(piece.lower().split())
    return "".join(pieces)


def unsqueeze(text: str) -> str:
    """Squeezed text as Fortran, with its character literals spelt out again."""
    pieces = text.split("'")
    pieces[1::2] = [decode(bytes.fromhex(piece)).replace("'", "''") for piece in pieces[1::2]]
    return "'".join(pieces)


def split_name(text: str) -> tuple[str, str]:
    """The name of the construct that a statement opens, if it has one, and the rest."""
    found = _CONSTRUCT_NAME.match(text) if ":" in text else None
    return (found[1], text[found.end() :]) if found else ("", text)


# What ends the analysis of one routine. The reader bounds nesting, but not a definition in terms of itself, as of a
# statement function or a type.
NOT_ANALYSABLE = (UsageError, Malformed, RecursionError)


def check_operators(count: int) -> None:
    if excess := limits.OPERATORS.excess(count):
        raise Malformed(excess)


def closing(text: str, opening: int) -> int:
    """The position of the bracket that closes the one at `opening`."""
    depth = 0
    for bracket in _BRACKET.finditer(text, opening):
        depth += 1 if bracket[0] in "([" else -1
        if depth == 0:
            return bracket.start()
    raise Malformed("a bracket is not closed")


def bracketed(text: str) -> tuple[str, str]:
    """What the first brackets hold, and what follows them."""
    opening = text.find("(")
    if opening < 0:
        raise Malformed("a bracket is missing")
    end = closing(text, opening)
    return text[opening + 1 : end], text[end + 1 :]


def mask_brackets(text: str) -> str:
    """The text with everything inside brackets blanked, so that positions stay valid."""
    if "(" not in text and "[" not in text and ")" not in text:
        return text
    pieces = []
    depth = start = 0
    for bracket in _BRACKET.finditer(text):
        if bracket[0] in "([":
            depth += 1
            if depth == 1:
                pieces.append(text[start : bracket.end()])
                start = bracket.end()
            elif depth > SHALLOW and (excess := limits.BRACKETS.excess(depth)):
                raise Malformed(excess)
            continue
        depth -= 1
        if depth < 0:
            raise Malformed("a bracket is closed but never opened")
        if depth == 0:
            pieces.append(" " * (bracket.start() - start))
            start = bracket.start()
    if depth:
        raise Malformed("a bracket is not closed")
    return "".join(pieces) + text[start:]


def split(text: str, separator: str = ",") -> list[str]:
    """Split where the separator stands outside all brackets."""
    if not text:
        return []
    pieces = []
    start = 0
    for piece in mask_brackets(text).split(separator):
        pieces.append(text[start : start + len(piece)])
        start += len(piece) + len(separator)
    return pieces


def after_type(text: str) -> str:
    """A list without the `integer ::` or the like that may open it."""
    pieces = split(text, "::")
    return pieces[-1] if pieces else ""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def generic_name(text: str) -> str:
    """One spelling for `operator(.eq.)` and `operator(==)`."""
    inside = text[9:-1] if text.startswith("operator(") else ""
    return f"operator({OPERATOR_SPELLINGS[inside]})" if inside in OPERATOR_SPELLINGS else text
