"""Where free form needs a blank in a squeezed statement, and where it allows one. Fixed form ignores them all."""

import re
from itertools import pairwise

from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.text import closing
from psybuild.fortran.parsing.expression_parser import TOKEN

# Each group is a keyword or a label, which must not run into a name or a number after it.
_KEYWORDS = re.compile(
    r"(do)(\d*)|(error)(stop)|(case)(default)|(end(?:do|if|select|where|forall|associate))"
    r"|(call|goto|print|read|rewind|backspace|endfile|flush|stop|exit|cycle|return|elseif|elsewhere|else)"
)


def word_boundaries(text: str, start: int) -> tuple[set[int], set[int]]:
    """The positions before which a blank must stand, and those before which one may."""
    needed = _keyword_ends(text, start)
    allowed = set(needed)
    ends = sorted({0, *needed, len(text)})
    for first, last in pairwise(ends):
        allowed.update(token.start() for token in TOKEN.finditer(text, first, last))
    return {at for at in needed if text[at : at + 1].isalnum()}, allowed


def _keyword_ends(text: str, start: int) -> set[int]:
    kind = kind_of(text[start:])
    if kind in ("if", "else-if"):
        action = closing(text, text.index("(", start)) + 1
        return _keyword_ends(text, action) if kind == "if" else {action + len("then")}
    found = None if kind == "assignment" else _KEYWORDS.match(text, start)
    return {found.end(group) for group, word in enumerate(found.groups(), 1) if word} if found else set()
