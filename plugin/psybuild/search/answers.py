"""Whether two runs gave the same answers.

As a program, it compares its input with a file: python -m psybuild.search.answers FILE TOLERANCE
"""

import math
import re
import sys
from itertools import zip_longest

from psybuild import files

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?)")


def first_difference(expected: str, found: str, tolerance: float) -> tuple[str, str] | None:
    """The first pair of lines that differ, or None. A tolerance is relative, and makes spacing irrelevant too."""
    pairs = zip_longest(expected.splitlines(), found.splitlines(), fillvalue="(nothing)")
    return next(
        (pair for pair in pairs if pair[0] != pair[1] and not (tolerance and _is_close(*pair, tolerance))), None
    )


def _is_close(one: str, other: str, tolerance: float) -> bool:
    ours, theirs = _NUMBER.split(one), _NUMBER.split(other)
    if [each.split() for each in ours[::2]] != [each.split() for each in theirs[::2]]:
        return False
    values = ([float(each.lower().replace("d", "e")) for each in pieces[1::2]] for pieces in (ours, theirs))
    return all(math.isclose(*pair, rel_tol=tolerance) for pair in zip(*values, strict=True))


def shown(difference: tuple[str, str], names: tuple[str, str]) -> str:
    width = max(map(len, names)) + 1
    return "".join(
        f"\n  {name + ':':<{width}} {line.strip()[:160]}" for name, line in zip(names, difference, strict=True)
    )


def text_of(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


if __name__ == "__main__":
    sys.exit(
        bool(first_difference(text_of(files.read(sys.argv[1])), text_of(sys.stdin.buffer.read()), float(sys.argv[2])))
    )
