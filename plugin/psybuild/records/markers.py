"""Line markers, which send compile errors, debug information and backtraces to the user's own source.

A PSy layer is left alone: it has no original, and all its loops would fall on the one line of their invoke.
"""

import os
import re
from dataclasses import replace

from psybuild.records.origins import Place
from psybuild.records.record import Record

_CODE = re.compile(rb"""(?:[^!'"]+|'[^']*'?|"[^"]*"?)*""")
_SENTINEL = re.compile(rb"!\w*\$")


def with_markers(record: Record, files: dict[str, bytes], root: str) -> tuple[Record, dict[str, bytes]]:
    """Add `# 12 "file"` lines to the generated file, and move the record's generated lines to match."""
    name = next(iter(record.line_maps), "")
    if name not in files:
        return record, files
    text: list[bytes] = []
    lines: list[int] = []
    moved: dict[int, int] = {}
    believed: Place | None = None  # where the compiler thinks that the next line is
    continued = False
    for number, line in enumerate(re.findall(rb"[^\n]*\n|[^\n]+", files[name]), 1):
        code = _code(line)
        place = record.original(name, number)
        # What PSyclone made up has no original: it must not be blamed on the line that happens to come before.
        wanted = Place(os.path.normpath(os.path.join(root, place.file)), place.line) if place else None
        if code and not continued and wanted != believed:
            text.append(marker(wanted or Place(name, len(text) + 2)))
            lines.append(0)
            believed = wanted
        text.append(line)
        lines.extend(record.line_maps[name][number - 1 : number] or (0,))
        moved[number] = len(text)
        believed = believed and Place(believed.file, believed.line + 1)
        continued = code.endswith(b"&") if code else continued
    findings = tuple(
        replace(each, generated=Place(each.generated.file, moved.get(each.generated.line, each.generated.line)))
        if each.generated and os.path.basename(each.generated.file) == name
        else each
        for each in record.findings
    )
    marked = replace(record, findings=findings, line_maps={**record.line_maps, name: tuple(lines)})
    return marked, {**files, name: b"".join(text)}


def _code(line: bytes) -> bytes:
    """A line without its comment. The second half of a wrapped string may hold a `!`, so it is taken whole."""
    line = line.strip()
    if _SENTINEL.match(line) or (line.startswith(b"&") and line.endswith(b"&")):
        return line
    return _CODE.match(line)[0].rstrip()  # type: ignore[index]


def marker(place: Place) -> bytes:
    path = os.fsencode(place.file).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return b'# %d "%s"\n' % (place.line, path)
