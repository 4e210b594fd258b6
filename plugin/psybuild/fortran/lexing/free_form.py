"""Fixed form rewritten as free form, line for line, so that every line keeps its number."""

import re

from psybuild.fortran.lexing import columns
from psybuild.fortran.lexing.encoding import decode, encode
from psybuild.fortran.lexing.joining import SENTINEL
from psybuild.fortran.lexing.literals import Scanner

_SENTINEL_IN_FREE_FORM = re.compile(r"^(\s*!)\$(?=[\s&]|omp|acc)", re.I)


def to_free_form(text: bytes) -> bytes:
    """Convert fixed-form text to free form. Only comment and continuation marks change."""
    lines = [decode(line) for line in text.splitlines()]
    # For statements and for each kind of directive: the line that a continuation joins, and how it then ends.
    last: dict[str, tuple[int, str]] = {}
    scanner = Scanner()
    pieces = [""]
    for index, line in enumerate(lines):
        directive = SENTINEL[True].match(line)
        api = directive[1].lower() if directive else ""
        sentinel = f"!${api}" if directive or columns.is_conditional(line) else ""
        line = columns.card(" " * len(sentinel) + line[len(sentinel) :])
        if columns.is_comment(line):
            lines[index] = _comment(lines[index])
            continue
        label = line[len(sentinel) : 5]
        code = line[6:]
        if columns.continues(line) and api in last:
            previous, ending = last[api]
            lines[previous] = ending + "&"
            start = sentinel + " " * len(label) + "&"
        else:
            start = sentinel + label + " "
            if not directive:
                scanner = Scanner()
                pieces = []
        lines[index] = start + code
        uncommented = code.partition("!")[0] if directive else _continued(code, scanner, pieces)
        last[api] = index, start + uncommented
    return encode("".join(f"{line}\n" for line in lines))


def _comment(line: str) -> str:
    """Convert a comment line, breaking up any `!$`: free form would take it for a sentinel, in any column."""
    line = "!" + line[1:] if line[:1].strip() else line
    return _SENTINEL_IN_FREE_FORM.sub(r"\1 $", line)


def _continued(code: str, scanner: Scanner, pieces: list[str]) -> str:
    """A line's code, ready for a trailing `&`: its comment removed, or an open literal padded to the last column."""
    pieces += scanner.split(code, pieces)
    if not scanner.in_literal:
        return code.removesuffix(scanner.comment)
    blanks = " " * (columns.CARD_WIDTH - 6 - len(code))
    pieces += scanner.split(blanks, pieces)
    return code + blanks
