"""What the columns of a fixed-form line mean. Every build imports this, so it stays small."""

import re

CARD_WIDTH = 72

_TAB_FORMAT = re.compile(r"([ \d]{0,5})\t([1-9]?)")
# The `!$` sentinel, followed by a label, by a continuation mark, or by a tab.
_CONDITIONAL = re.compile(r"[!c*]\$(?=[ \d]{3}(?:[ 0]|$)|   |[ \d]{0,3}\t)", re.I)
# A card's sequence number, or the `&` of a line that is written for both source forms.
_PAST_THE_CARD = re.compile(r".{71}(?: [A-Za-z]{0,5} *\d{3,8}\s*| (?=.{7}\d\s*$)[A-Za-z]* +\d+\s*|.&\s*(?:!.*)?)")


def card(line: str) -> str:
    """The line with its tab format undone. Its width is a compiler's flag, so only what cannot be code is cut."""
    line = _untabbed(line) if "\t" in line else line
    return line[:CARD_WIDTH] if len(line) > CARD_WIDTH and _PAST_THE_CARD.fullmatch(line) else line


def is_comment(line: str) -> bool:
    """So are blank lines and directives. A `!` in the sixth column continues a statement."""
    mark = line.lstrip()[:1]
    return not mark or line[0] in "cC*" or (mark == "!" and not line.startswith("     !"))


def is_conditional(line: str) -> bool:
    """Whether it is code under OpenMP, and a comment otherwise."""
    return _CONDITIONAL.match(line) is not None


def continues(line: str) -> bool:
    return line[5:6] not in ("", " ", "0", "\t")


def standard_fixed_form(text: bytes, width: int | None) -> bytes:
    """Do what compilers do and fparser does not: read the tab format, and ignore what lies past the last column."""
    line = text.decode("ascii", "surrogateescape")  # compilers count bytes
    if line.startswith("#") or (line.strip() and is_comment(line)):
        return text
    text = _untabbed(line).encode("ascii", "surrogateescape")
    if width is None or len(text) <= width:
        return text
    # The cut may fall inside a comment's accent. Bytes that never were UTF-8 stay.
    kept, whole = (each.decode(errors="surrogateescape") for each in (text[:width], text))
    while not whole.startswith(kept):
        kept = kept[:-1]
    return kept.encode(errors="surrogateescape")


def _untabbed(line: str) -> str:
    """A tab may stand for the columns before the statement."""
    tabbed = _TAB_FORMAT.match(line)
    return tabbed[1].ljust(5) + (tabbed[2] or " ") + line[tabbed.end() :] if tabbed else line
