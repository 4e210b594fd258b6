"""Fortran text as lines that remember where they were written."""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

from psybuild.records.origins import Origins

_MARKER = re.compile(rb'#\s*(?:line\s*)?(?:(\d+)(?:\s+"(.*)"[\s\d]*)?|"(.*)"\s+(\d+))\s*')


class Run(NamedTuple):
    """Consecutive lines of one file."""

    file: str
    first: int
    lines: list[bytes]


def split(data: bytes, file: str) -> list[Run]:
    """Split text into located lines, obeying and dropping line markers, which PSyclone would copy through stale."""
    lines = (data.replace(codecs.BOM_UTF8, b"", 1) if _has_bom(data) else data).splitlines()
    runs = []
    start = 0
    number = 1
    for at in [at for at, text in enumerate(lines) if text[:1] == b"#"]:
        if marker := _MARKER.fullmatch(lines[at]):
            runs.append(Run(file, number, lines[start:at]))
            name = marker[2] or marker[3]
            file = _unescape(name) if name else file
            start = at + 1
            number = int(marker[1] or marker[4])
    return [*runs, Run(file, number, lines[start:])]


def _has_bom(data: bytes) -> bool:
    """Whether there is a byte-order mark at the start, or after the markers that a preprocessor put before it."""
    return re.match(rb"(#.*\n)*" + codecs.BOM_UTF8, data) is not None


def marked_files(data: bytes) -> list[str]:
    markers = (_MARKER.fullmatch(line) for line in re.findall(rb"^#.*", data, re.MULTILINE))
    names = (marker[2] or marker[3] for marker in markers if marker)
    return list(dict.fromkeys(_unescape(name) for name in names if name and not name.startswith(b"<")))


def _unescape(name: bytes) -> str:
    plain = re.sub(rb"\\([0-3][0-7]{2}|.)", lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else m[1], name)
    return plain.decode(errors="surrogateescape")


def origins_of(runs: Iterable[Run]) -> Origins:
    found = []
    index = 1
    expected = None
    for file, first, lines in runs:
        if not lines:
            continue
        if (file, first) != expected:
            found.append((index, file, first))
        index += len(lines)
        expected = (file, first + len(lines))
    return Origins(tuple(found))
