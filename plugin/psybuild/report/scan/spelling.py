"""The normalised spelling of statements and directives in reports.

A stored baseline holds digests of the statements, and the directives in full. So the spelling is part of the report's
format, quirks included: any change makes the gate see edits in an unchanged source.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from psybuild.fortran.directives import Clause, Directive, parse_directive
from psybuild.fortran.joining import CODE, PRAGMA, PREPROCESSOR, join_lines, outermost
from psybuild.fortran.text import Malformed, mask_brackets, split

_LITERAL = re.compile(r"""'[^']*'|"[^"]*\"""")
_LONE_MARK = re.compile(r"""\s*&\s*(?:![^'"&]*)?""")
_SPACED_MARK = re.compile(r"^(\s*!\$(?:omp|acc))\s+&", re.I)
_UNORDERED = re.compile(r"(first|last)?private|shared|reduction|map|present|copy(in|out)?|create")
# Of the clauses with no argument, only these are not joined to the next clause's name.
_APART = re.compile(r"nowait|independent|seq|auto|gang|worker|vector|async|wait|ordered|untied|nogroup")


class Statement(NamedTuple):
    first: int
    last: int
    text: str  # joined, with no comments and with empty strings
    code: str  # the same in lower case, with no blanks and no label; a directive starts with ! and cpp with #
    label: int = 0
    directive: Directive | None = None


def statements(lines: list[str], fixed: bool = False) -> Iterator[Statement]:
    """The statements and directives of a text. Lines behind `!$` count as comments."""
    marked = lines if fixed else [_with_odd_marks(line) if "&" in line else line for line in lines]
    for joined in outermost(join_lines(marked, fixed, conditional=False, hollerith=False)):
        text = " ".join(_LITERAL.sub("''", joined.text).split())
        code = text.replace(" ", "").lower()
        if joined.kind == CODE:
            rest = code.lstrip("0123456789")
            yield Statement(joined.first, joined.last, text, rest, int(code[: len(code) - len(rest)][:9] or 0))
        elif joined.kind == PREPROCESSOR:
            yield Statement(joined.first, joined.last, text, code)
        elif joined.kind != PRAGMA:
            directive = _directive(joined.kind, text)
            yield Statement(joined.first, joined.last, text, f"!${joined.kind}{code}", directive=directive)


def _with_odd_marks(line: str) -> str:
    """Apply two quirks: a lone `&` ends a statement, and an `&` after a sentinel and a blank stays in the text."""
    return "&;" if _LONE_MARK.fullmatch(line) else _SPACED_MARK.sub(r"\1&&", line, count=1)


def _directive(api: str, text: str) -> Directive | None:
    """Parse a directive up to the first `&` between its clauses."""
    try:
        return parse_directive(api, text[: len(mask_brackets(text).partition("&")[0])])
    except Malformed:
        return None


def words_and_clauses(directive: Directive) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A directive's words and sorted clauses. `sections` counts as a clause, and a leading `simdlen` as `simd len`."""
    words = [leaf for leaf in directive.leaves if leaf != "sections"]
    given = [Clause("sections", "")] * directive.has("sections") + list(directive.clauses)
    if given and given[0].name == "simdlen":
        words.append("simd")
        given[0] = Clause("len", given[0].argument)
    clauses, run_on = [], ""
    for clause in given:
        name, argument = run_on + clause.name, clause.argument
        run_on = "" if argument or _APART.fullmatch(name) else name
        if argument and _UNORDERED.fullmatch(name):
            *modifiers, names = split(argument, ":")
            argument = ":".join((*modifiers, ",".join(sorted(split(names)))))
        clauses += [] if run_on else [f"{name}({argument})" if argument else name]
    return tuple(words), tuple(sorted(filter(None, (*clauses, run_on))))
