"""Lays out a new statement or directive on physical lines, in either source form."""

import re
from collections.abc import Iterable, Sequence

from psybuild.fortran.lexing.columns import CARD_WIDTH
from psybuild.fortran.lexing.encoding import without_byte_order_mark
from psybuild.fortran.lexing.text import CHARACTER_LITERAL
from psybuild.fortran.printer import Unwritable

# The sentinels.
OPENMP = "!$omp"
OPENACC = "!$acc"
CONDITIONAL = "!$"

INDENT = 2
_FREE_WIDTH = 120
_MAX_FREE_INDENT = 40
_MAX_FIXED_INDENT = 18
_LITERAL = r"""(?:'[^']*')+|(?:"[^"]*")+"""
# A line may break after any of these.
_PIECE = re.compile(rf"""(?:{_LITERAL}|\d[\d.]*[edq][-+]|\*\*|\(/|/\)|//|[^'" ,(*+-])*(?:\*(?!\*)|[ ,(+-]+|$)""", re.I)
_CLAUSE = re.compile(r"if\(.*|\S+ *")
_BLANKS = re.compile(r"\s+")


def laid_out(text: str, fixed_form: bool, indent: int, sentinel: str = "", label: str = "") -> list[str]:
    """The rows of one statement or directive, with as many continuation lines as it needs."""
    is_directive = sentinel not in (CONDITIONAL, "")
    if fixed_form:
        start, again = _fixed_margins(0 if is_directive else indent - 6, sentinel, label)
        mark = ""
        room = CARD_WIDTH
    else:
        start, again = _free_margins(indent, sentinel, label)
        mark = "&"
        room = _FREE_WIDTH - 1
    pieces: list[str] = []
    for clause in _CLAUSE.findall(text) if is_directive else [text]:
        pieces += [clause] if len(again + clause) <= room else _PIECE.findall(clause)
    rows = [start]
    for piece in pieces:
        # With no `&` to follow, a blank at the end takes no room.
        if len(rows[-1] + (piece.rstrip(" ") if fixed_form else piece)) <= room:
            rows[-1] += piece
            continue
        rows[-1] += mark
        rows.append(again + piece)
        if len(rows[-1].rstrip()) > room:
            raise Unwritable
    return [row.rstrip() for row in rows]


def _free_margins(indent: int, sentinel: str, label: str) -> tuple[str, str]:
    """What stands before the text on the first row, and on the others."""
    padding = " " * min(indent, _MAX_FREE_INDENT)
    first = "".join(f"{word} " for word in (sentinel, label) if word)
    continuation = {CONDITIONAL: "!$ & ", "": "  & "}.get(sentinel, f"{sentinel}& ")
    return padding + first, padding + continuation


def _fixed_margins(indent: int, sentinel: str, label: str) -> tuple[str, str]:
    if len(sentinel + label) > 5:
        raise Unwritable
    padding = " " * min(max(indent, 0), _MAX_FIXED_INDENT)
    return f"{sentinel + label:<6}{padding}", f"{sentinel:<5}& {padding}"


def indent_of(row: str, fixed_form: bool) -> int:
    row = without_byte_order_mark(row).rstrip("\r\n")
    code = (" " * 6 + row[6:] if fixed_form else row).expandtabs()
    return len(code) - len(code.lstrip())


def indented(statements: Iterable[str], depth: int = 1) -> list[str]:
    return [" " * INDENT * depth + text for text in statements]


def nested(openers: Sequence[str], body: Iterable[str]) -> list[str]:
    """The statements inside these `do` and `if` constructs, of which the first is the outermost."""
    statements = list(body)
    for opener in reversed(openers):
        statements = [opener, *indented(statements), "end do" if opener.startswith("do") else "end if"]
    return statements


def with_single_blanks(text: str, blank: str = " ") -> str:
    """A statement's text with each run of blanks outside its literals, such as a line break leaves, made `blank`."""
    pieces = CHARACTER_LITERAL.split(text)
    pieces[::2] = [_BLANKS.sub(blank, piece) for piece in pieces[::2]]
    return "".join(pieces).strip()
