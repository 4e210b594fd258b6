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
    for ours, theirs in zip_longest(expected.splitlines(), found.splitlines(), fillvalue="(nothing)"):
        if ours != theirs and not (tolerance and _is_close(ours, theirs, tolerance)):
            return ours, theirs
    return None


def _is_close(one: str, other: str, tolerance: float) -> bool:
    if _words(one) != _words(other):
        return False
    pairs = zip(_numbers(one), _numbers(other), strict=True)
    return all(math.isclose(*pair, rel_tol=tolerance) for pair in pairs)


def _words(line: str) -> list[list[str]]:
    """The words before, between and after a line's numbers."""
    return [between.split() for between in _NUMBER.split(line)[::2]]


def _numbers(line: str) -> list[float]:
    return [float(number.lower().replace("d", "e")) for number in _NUMBER.findall(line)]


def shown(difference: tuple[str, str], names: tuple[str, str]) -> str:
    width = max(map(len, names)) + 1
    return "".join(
        f"\n  {name + ':':<{width}} {line.strip()[:160]}" for name, line in zip(names, difference, strict=True)
    )


def text_of(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _main(path: str, tolerance: str) -> int:
    expected = text_of(files.read(path))
    found = text_of(sys.stdin.buffer.read())
    return 1 if first_difference(expected, found, float(tolerance)) else 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1], sys.argv[2]))
