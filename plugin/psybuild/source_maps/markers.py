"""Line markers, which send compile errors, debug information and backtraces to the user's own source.

A PSy layer is left alone: it has no original, and all its loops would fall on the one line of their invoke.
"""

import os
import re
from dataclasses import replace

from psybuild.fortran.lexing.encoding import decode
from psybuild.fortran.lexing.joining import join_lines
from psybuild.records.origins import Place
from psybuild.records.record import Record, RecordedFinding


def with_markers(record: Record, files: dict[str, bytes], root: str) -> tuple[Record, dict[str, bytes]]:
    """Add `# 12 "file"` lines to the generated file, and move the record's generated lines to match."""
    name = next(iter(record.line_maps), "")
    if name not in files:
        return record, files
    text: list[bytes] = []
    lines: list[int] = []
    moved: dict[int, int] = {}
    believed: Place | None = None  # where the compiler thinks that the next line is
    generated = re.findall(rb"[^\n]*\n|[^\n]+", files[name])
    starts = _starts(generated, name.endswith(".f"))
    for number, line in enumerate(generated, 1):
        place = record.original(name, number)
        # A line that PSyclone generated has no original, and must not be attributed to the line before it.
        wanted = Place(os.path.normpath(os.path.join(root, place.file)), place.line) if place else None
        if number in starts and wanted != believed:
            text.append(marker(wanted or Place(name, len(text) + 2)))
            lines.append(0)
            believed = wanted
        text.append(line)
        lines.extend(record.line_maps[name][number - 1 : number] or (0,))
        moved[number] = len(text)
        believed = believed and Place(believed.file, believed.line + 1)
    findings = tuple(_moved(finding, name, moved) for finding in record.findings)
    marked = replace(record, findings=findings, line_maps={**record.line_maps, name: tuple(lines)})
    return marked, {**files, name: b"".join(text)}


def _moved(finding: RecordedFinding, name: str, new_lines: dict[int, int]) -> RecordedFinding:
    place = finding.generated
    if place is None or os.path.basename(place.file) != name:
        return finding
    return replace(finding, generated=Place(place.file, new_lines.get(place.line, place.line)))


def _starts(lines: list[bytes], fixed_form: bool) -> set[int]:
    """The lines that a marker may stand before: not comments, and not the continuation of anything."""
    joined = join_lines([decode(line) for line in lines], fixed_form)
    inside = {number for each in joined for number in range(each.first + 1, each.last + 1)}
    return {each.first for each in joined} - inside


def marker(place: Place) -> bytes:
    path = os.fsencode(place.file).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return b'# %d "%s"\n' % (place.line, path)
