"""Fortran text as lines that remember where they were written."""

import codecs
import re
from collections.abc import Iterable

from psybuild.records.origins import Origins

Line = tuple[bytes, str, int]  # text, file, line number there

_MARKER = re.compile(rb'#\s*(?:line\s*)?(?:(\d+)(?:\s+"(.*)"[\s\d]*)?|"(.*)"\s+(\d+))\s*')


def split(data: bytes, file: str) -> list[Line]:
    """Follow and drop line markers: PSyclone would copy them through, where they go stale."""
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
    """At the start, or behind the markers that a preprocessor put before it."""
    return re.match(rb"(#.*\n)*" + codecs.BOM_UTF8, data) is not None


def marked_files(data: bytes) -> list[str]:
    markers = (_MARKER.fullmatch(line) for line in re.findall(rb"^#.*", data, re.MULTILINE))
    names = (marker[2] or marker[3] for marker in markers if marker)
    return list(dict.fromkeys(_unescape(name) for name in names if name and not name.startswith(b"<")))


def _unescape(name: bytes) -> str:
    plain = re.sub(rb"\\([0-3][0-7]{2}|.)", lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else m[1], name)
    return plain.decode(errors="surrogateescape")


def standard_fixed_form(text: bytes, width: int | None) -> bytes:
    """Do what compilers do and fparser does not: read the tab format, and ignore what lies past the last column."""
    if text[:1] in b"cC*!#" or text.lstrip().startswith(b"!"):
        return text
    if tabbed := re.match(rb"([ \d]{0,5})\t([1-9]?)", text):
        text = tabbed[1].ljust(5) + (tabbed[2] or b" ") + text[tabbed.end() :]
    if width is None or len(text) <= width:
        return text
    return text[:width].decode(errors="ignore").encode()  # the cut may fall inside a comment's accent


def origins_of(lines: Iterable[Line]) -> Origins:
    runs = []
    expected = None
    for index, (_, file, number) in enumerate(lines, 1):
        if (file, number) != expected:
            runs.append((index, file, number))
        expected = (file, number + 1)
    return Origins(tuple(runs))


def to_free_form(text: bytes) -> bytes:
    """Rewrite fixed form line for line, changing only comment and continuation marks."""
    lines = text.splitlines()
    last = {b"": -1}  # the line that a continuation joins: one for statements, and one for each kind of directive
    for index, line in enumerate(lines):
        sentinel = re.match(rb"[cC*!]\$(?:omp|acc|(?= ))", line, re.IGNORECASE)
        kind = b"!" + sentinel[0][1:].lower() if sentinel else b""
        if not sentinel and (line[:1] in b"cC*!" or not line.strip() or re.match(rb"(?! {5}!)\s*!", line)):
            lines[index] = b"!" + line[1:] if line[:1].strip() else line
            continue
        label, mark, code = line[len(kind) : 5], line[5:6], line[6:]
        stream = kind if len(kind) > 2 else b""
        if mark.strip(b" 0") and last.get(stream, -1) >= 0:
            before = lines[last[stream]]
            statement = re.match(rb"""(?:!\$)?(?:[^!'"]|'[^']*'?|"[^"]*"?)*""", before)
            lines[last[stream]] = (statement[0] if statement else before) + b"&"
            lines[index] = kind + b" " * len(label) + b"&" + code
        else:
            lines[index] = kind + label + b" " + code
        last[stream] = index
    return b"".join(line + b"\n" for line in lines)
