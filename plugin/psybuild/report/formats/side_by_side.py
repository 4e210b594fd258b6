"""The original and the generated code as rows of one table, coloured and linked line to line."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from markupsafe import Markup
from pygments.lexers.fortran import FortranFixedLexer, FortranLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype

_CLASSES = (
    (Comment.Preproc, "d"),
    (Comment, "c"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (String, "s"),
    (Number, "n"),
    (Name.Builtin, "f"),
)
_DIRECTIVE = re.compile(r"\s*[!cC*]\w{0,3}\$")
_MARKER = re.compile(r'# \d+ "')
_LONGEST = 2000  # characters in a line; the lexer takes quadratic time on some


@dataclass(frozen=True)
class Row:
    left: int  # line numbers; 0 where a side is blank
    right: int


def highlight(lines: list[str], fixed: bool = False) -> list[Markup]:
    lexer = (FortranFixedLexer if fixed else FortranLexer)(stripnl=False)
    text = "".join(line[:_LONGEST] + " ..." * (len(line) > _LONGEST) + "\n" for line in lines)
    coloured: list[list[str]] = [[]]
    for _, token, value in lexer.get_tokens_unprocessed(text):
        name = next((name for kind, name in _CLASSES if is_token_subtype(token, kind)), "")
        name = "d" if name == "c" and _DIRECTIVE.match(value) else name
        for index, piece in enumerate(value.split("\n")):
            coloured += [[]] * bool(index)
            piece = escape(piece, quote=False)
            coloured[-1].append(f"<i class={name}>{piece}</i>" if name and piece.strip() else piece)
    return [Markup("".join(pieces)) for pieces in coloured[: len(lines)]]


def rows(count: int, generated: list[str], origins: list[int]) -> Iterator[Row]:
    """`origins` has the line of the original for each generated line, or 0. PSyclone reorders declarations, and a
    script may reorder anything, so only the longest run that is in order can stand side by side."""
    is_code = [not line.lstrip().startswith("!") for line in generated]
    pairs = _in_order(
        [(origin, line) for line, origin in enumerate(origins, 1) if 0 < origin <= count and is_code[line - 1]]
    )
    left = right = 0
    for next_left, next_right in (*pairs, (count + 1, len(generated) + 1)):
        lefts = list(range(left + 1, next_left))
        rights = [line for line in range(right + 1, next_right) if not _MARKER.match(generated[line - 1])]
        for index in range(max(len(lefts), len(rights))):
            yield Row(lefts[index] if index < len(lefts) else 0, rights[index] if index < len(rights) else 0)
        left, right = next_left, next_right
        if left <= count:
            yield Row(left, right)


def _in_order(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """A longest strictly increasing subsequence, by patience sorting. Of equals, the first wins."""
    tails: list[int] = []
    ends: list[int] = []
    before: dict[int, int] = {}
    for index, (origin, _) in enumerate(pairs):
        length = bisect_left(tails, origin)
        if tails[length : length + 1] != [origin]:
            before[index] = ends[length - 1] if length else -1
            tails[length : length + 1], ends[length : length + 1] = [origin], [index]
    run, index = [], ends[-1] if ends else -1
    while index >= 0:
        run.append(pairs[index])
        index = before[index]
    return run[::-1]


def script_change(plain: list[str], generated: list[str]) -> tuple[set[int], list[tuple[str, str]]]:
    """The generated lines that are the script's doing, and the hunks as (sign, line). Indentation does not count."""
    numbers = [number for number, line in enumerate(generated, 1) if not _MARKER.match(line)]
    kept = [generated[number - 1] for number in numbers]
    matcher = difflib.SequenceMatcher(None, [line.strip() for line in plain], [line.strip() for line in kept])
    added: set[int] = set()
    hunks: list[tuple[str, str]] = []
    for group in matcher.get_grouped_opcodes(2):
        hunks.append(("@", f"generated line {numbers[min(group[0][3], len(numbers) - 1)] if numbers else 0}"))
        for change, start, stop, first, last in group:
            if change != "equal":
                hunks += [("-", line) for line in plain[start:stop]]
                added.update(numbers[first:last])
            hunks += [(" " if change == "equal" else "+", line) for line in kept[first:last]]
    return added, hunks
