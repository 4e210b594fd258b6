"""Searching a file's statements with no regard to its structure. This never fails, and is quick to import."""

import re
from collections.abc import Iterator

from psybuild.fortran.lexing.encoding import decode
from psybuild.fortran.lexing.joining import CODE, join_lines, physical_lines
from psybuild.fortran.lexing.text import Malformed, squeeze


def statements_in(data: bytes, fixed_form: bool = False) -> Iterator[tuple[int, str]]:
    """Each statement, squeezed, with its first line."""
    for joined in join_lines(physical_lines(decode(data)), fixed_form):
        if joined.kind == CODE:
            yield joined.first, squeezed(joined.text)


def squeezed(text: str) -> str:
    """As `squeeze`, but it does not fail if a character literal is not closed."""
    try:
        return squeeze(text)
    except Malformed:
        return "".join(text.lower().split())


def mentions(data: bytes, name: str, fixed_form: bool = False) -> bool:
    """Whether a name, given in lower case, stands outside comments and literals, and not straight after a keyword."""
    if name.encode() not in data.lower():
        return False
    whole = re.compile(rf"\b{re.escape(name)}\b")
    return any(whole.search(text) for _, text in statements_in(data, fixed_form))
