"""Reading what `nvfortran -Minfo` prints, as `psybuild remarks` keeps it: under a heading that names the source.

routine:
     12, a message about line 12
         another
         14, one about a line inside that construct, or inside what was included or inlined there
"""

import os
import re
from dataclasses import dataclass

from psybuild.records.origins import Place
from psybuild.report.remarks.remark import Condensed, Frame, Remark, UnreadableRecord
from psybuild.report.remarks.vendors import Reading, cause_of, lines_of

SUFFIX = ".minfo"

_HEADING = "-Minfo of "
_ROUTINE = re.compile(r"([\w$]+):")
_MESSAGE = re.compile(r" +(?:(\d+), )?(\S.*)")
_INCLUDE = re.compile(r"""include ["'](.+)["']""")
_INLINED = re.compile(r"([\w$]+) (?:cross-)?inlined, size=\d+.*?(?:file (.+) \(\d+\))?")
# Work on a device or on threads, which the report has from the directives, and details that change no verdict.
_DETAIL = re.compile(
    r"Generating |Generated \d+ (prefetch|alternate)|[!#]\$?(pragma )?(omp|acc)|Loop (is )?paralleliz|Loop run sequ|"
    r"Loop unrolled \d+|Loop not fused|\d+ loops fused|Loop interchange|Loop distributed|Loop versioned|FMA |"
    r"Intensity =|Parallel (region|loop)|Barrier|(Begin|End) |Invariant |Residual loop|Accelerator |CUDA shared|"
    r"Loop not parallelized|(Complex )?[Ll]oop carried |\w+ reduction inlined|Possible copy in|Copy in and copy out"
)


def heading(source: str) -> bytes:
    return os.fsencode(f"{_HEADING}{source}\n")


def separate(printed: bytes) -> tuple[bytes, bytes]:
    """The remarks among all that a compile printed, and the rest, such as its warnings."""
    remarks = list[bytes]()
    others = list[bytes]()
    has_begun = False
    for line in printed.splitlines(keepends=True):
        is_routine = _ROUTINE.fullmatch(line.decode(errors="replace").rstrip()) is not None
        has_begun = has_begun or is_routine
        is_remark = is_routine or (has_begun and line.startswith(b"  ") and b" severes, " not in line)
        (remarks if is_remark else others).append(line)
    return b"".join(remarks), b"".join(others)


@dataclass
class _Level:
    column: int  # where its messages start
    place: Place | None  # None in a file that is not known
    chain: tuple[Frame, ...]
    inside: tuple[str | None, tuple[Frame, ...]]  # the file and the chain of deeper lines
    versioned: bool = False


def condense(data: bytes) -> Condensed:
    first, *lines = lines_of(data)
    if not first.startswith(_HEADING):
        raise UnreadableRecord("does not name its source; compile through 'psybuild remarks'")
    source = first.removeprefix(_HEADING)
    routine = ""
    reading = Reading("nvhpc", files={source})
    levels = list[_Level]()
    for line in filter(str.strip, lines):
        if named := _ROUTINE.fullmatch(line.rstrip()):
            routine = named[1].lower()
            levels = []
            continue
        if message := _MESSAGE.fullmatch(line.rstrip()):
            column = message.start(2)
            levels = [each for each in levels if each.column < column or (each.column == column and not message[1])]
            if message[1]:
                file, chain = levels[-1].inside if levels else (source, ())
                levels.append(_Level(column, Place(file, int(message[1])) if file else None, chain, (file, chain)))
        if not (message and levels and _take(reading, levels[-1], routine, message[2])):
            reading.unread.append(line)
    return reading.condensed()


def _take(reading: Reading, level: _Level, routine: str, text: str) -> bool:
    place = level.place
    chain = level.chain
    level.versioned = level.versioned or text.startswith("Loop versioned for possible alias")
    if included := _INCLUDE.fullmatch(text):
        level.inside = (included[1], chain)
        return True
    if not place:
        return _DETAIL.match(text) is not None
    if call := _INLINED.fullmatch(text):
        level.inside = (call[2], (Frame(routine, place), *chain))
        remark = Remark("inlined", place, routine, subject=call[1].lower())
    elif re.match(r"Generated vector (simd|sse) code", text):
        remark = Remark("vectorised", place, routine, text=text, chain=chain, alias_check=level.versioned)
    elif refusal := re.match(r"Loop not vectorized(?:/parallelized)?: *(.*)", text):
        remark = Remark("missed", place, routine, text=refusal[1], cause=cause_of(refusal[1]), chain=chain)
    elif re.match(r"Memory \w+ idiom", text):
        remark = Remark("library-call", place, routine, text=text, chain=chain)
    elif re.match(r"Loop unrolled .*completely", text):
        remark = Remark("unrolled", place, routine, text=text, chain=chain)
    else:
        return _DETAIL.match(text) is not None
    reading.remarks.append(remark)
    return True
