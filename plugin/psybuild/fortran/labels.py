"""Finds where a squeezed statement refers to a label."""

import re
from collections.abc import Iterator

from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.text import closing, split

_DIGITS = re.compile(r"\d+")
_AFTER_KEYWORD = re.compile(r"(?:do|goto|print|read)(\d+)")
_SPECIFIER = re.compile(r"(?:fmt|err|end|eor)=(\d+)")
_CONTROL_LIST = re.compile(r"(?:read|write|open|close|inquire|rewind|backspace|endfile|flush|wait)\(")
Span = tuple[int, int]


def labels_in(text: str, start: int) -> Iterator[Span]:
    """The labels that the statement at `start` branches to, ends its loop on, or takes its format from."""
    kind = kind_of(text[start:])
    if kind == "if":
        action = closing(text, text.index("(", start)) + 1
        is_arithmetic = text[action].isdigit()
        yield from _all_digits(text, action, len(text)) if is_arithmetic else labels_in(text, action)
    elif kind not in ("do", "while", "concurrent", "jump", "transfer", "file"):
        return
    elif found := _AFTER_KEYWORD.match(text, start):
        yield found.span(1)
    elif text.startswith("goto(", start):
        yield from _all_digits(text, start, closing(text, start))
    elif kind in ("transfer", "file") and (controls := _CONTROL_LIST.match(text, start)):
        yield from _in_control_list(text, controls.end())


def _all_digits(text: str, start: int, end: int) -> Iterator[Span]:
    return (found.span() for found in _DIGITS.finditer(text, start, end))


def _in_control_list(text: str, start: int) -> Iterator[Span]:
    for position, item in enumerate(split(text[start : closing(text, start - 1)])):
        if position == 1 and item.isdigit():
            yield start, start + len(item)
        elif found := _SPECIFIER.fullmatch(item):
            yield start + found.start(1), start + len(item)
        start += len(item) + 1
