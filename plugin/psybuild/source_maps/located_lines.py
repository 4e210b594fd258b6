"""Fortran text as lines that remember where they were written."""

import codecs
import re
from collections.abc import Iterable

from psybuild.records.origins import Origins

Line = tuple[bytes, str, int]  # text, file, line number there

_MARKER = re.compile(rb'#\s*(?:line\s*)?(?:(\d+)(?:\s+"(.*)"[\s\d]*)?|"(.*)"\s+(\d+))\s*')


def split(data: bytes, file: str) -> list[Line]:
    """Split text into located lines, obeying and dropping line markers, which PSyclone would copy through stale."""
    lines = []
    number = 1
    for text in data.replace(codecs.BOM_UTF8, b"", 1).splitlines() if _has_bom(data) else data.splitlines():
        marker = _MARKER.fullmatch(text) if text.startswith(b"#") else None
        if marker:
            number = int(marker[1] or marker[4])
            name = marker[2] or marker[3]
            file = _unescape(name) if name else file
        else:
            lines.append((text, file, number))
            number += 1
    return lines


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


def origins_of(lines: Iterable[Line]) -> Origins:
    runs = []
    expected = None
    for index, (_, file, number) in enumerate(lines, 1):
        if (file, number) != expected:
            runs.append((index, file, number))
        expected = (file, number + 1)
    return Origins(tuple(runs))
