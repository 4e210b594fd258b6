"""Aligning original and generated lines for the side-by-side view."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import starmap, zip_longest
from typing import NamedTuple

MARKER = re.compile(r'# \d+ "')  # a line marker, which is not shown


class Row(NamedTuple):
    left: int  # line numbers; 0 where a side is blank
    right: int


def rows(count: int, generated: list[str], origins: list[int]) -> Iterator[Row]:
    """Align `count` original lines with the generated ones. `origins` has each generated line's original, or 0.

    PSyclone reorders declarations and a script may reorder anything, so only the longest in-order subsequence is
    paired.
    """
    is_code = [not line.lstrip().startswith("!") for line in generated]
    pairs = _in_order(
        [(origin, line) for line, origin in enumerate(origins, 1) if 0 < origin <= count and is_code[line - 1]]
    )
    left = right = 0
    for next_left, next_right in (*pairs, (count + 1, len(generated) + 1)):
        lefts = list(range(left + 1, next_left))
        rights = [line for line in range(right + 1, next_right) if not MARKER.match(generated[line - 1])]
        yield from starmap(Row, zip_longest(lefts, rights, fillvalue=0))
        left = next_left
        right = next_right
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
            tails[length : length + 1] = [origin]
            ends[length : length + 1] = [index]
    run = []
    index = ends[-1] if ends else -1
    while index >= 0:
        run.append(pairs[index])
        index = before[index]
    return run[::-1]
