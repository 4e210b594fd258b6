"""What the columns of a fixed-form line mean. Every build imports this, so it stays small."""

import re

from psybuild.fortran.lexing.encoding import decode, encode

CARD_WIDTH = 72

_TAB_FORMAT = re.compile(r"([ \d]{0,5})\t([1-9]?)")
# The `!$` sentinel, followed by a label, by a continuation mark, or by a tab.
_CONDITIONAL = re.compile(r"[!c*]\$(?=[ \d]{3}(?:[ 0]|$)|   |[ \d]{0,3}\t)", re.I)
# What may follow column 72 and is not code: a sequence number, or the `&` of a line written for both source forms.
_PAST_THE_CARD = re.compile(r".{71}(?: [A-Za-z]{0,5} *\d{3,8}\s*| (?=.{7}\d\s*$)[A-Za-z]* +\d+\s*|.&\s*(?:!.*)?)")


def card(line: str) -> str:
    """The line with tab format undone. A compiler flag sets the width, so only what cannot be code is cut off."""
    line = _untabbed(line) if "\t" in line else line
    return line[:CARD_WIDTH] if len(line) > CARD_WIDTH and _PAST_THE_CARD.fullmatch(line) else line


def is_comment(line: str) -> bool:
    """Whether a line is a comment, a directive or blank. A `!` in the sixth column is a continuation mark."""
    mark = line.lstrip()[:1]
    return not mark or line[0] in "cC*" or (mark == "!" and not line.startswith("     !"))


def is_conditional(line: str) -> bool:
    """Whether a line has the `!$` sentinel, which makes it code under OpenMP and a comment otherwise."""
    return _CONDITIONAL.match(line) is not None


def continues(line: str) -> bool:
    return line[5:6] not in ("", " ", "0", "\t")


def standard_fixed_form(text: bytes, width: int | None) -> bytes:
    """Do what compilers do and fparser does not: read the tab format, and ignore what lies past the last column."""
    line = decode(text)
    if line.startswith("#") or (line.strip() and is_comment(line)):
        return text
    text = encode(_untabbed(line))
    if width is None or len(text) <= width:
        return text
    # Do not cut a multi-byte character in a comment in half. Bytes that were never valid UTF-8 are kept.
    kept, whole = (each.decode(errors="surrogateescape") for each in (text[:width], text))
    while not whole.startswith(kept):
        kept = kept[:-1]
    return kept.encode(errors="surrogateescape")


def _untabbed(line: str) -> str:
    """Convert a tab-format line, where a tab stands for the columns before the statement, to standard columns."""
    tabbed = _TAB_FORMAT.match(line)
    return tabbed[1].ljust(5) + (tabbed[2] or " ") + line[tabbed.end() :] if tabbed else line
