"""Reading the listing that `ftn -hlist=m` writes: the source with its loops marked, then messages of two lines."""

import re
from contextlib import suppress

from psybuild.records.origins import Place
from psybuild.report.remarks.remark import Condensed, Remark, UnreadableRecord
from psybuild.report.remarks.vendors import Reading, cause_of, lines_of

SUFFIX = ".lst"

_SIGN = re.compile(rb"(?m)^\s*ftn-\d+ \w*ftn: |L o o p m a r k|Cray Fortran|S u m m a r y +R e p o r t")
_START = re.compile(r"ftn-\d+ ")
_MESSAGE = re.compile(r"ftn-\d+ \w*ftn: ([A-Z]+)(?: +([\w$]+),)? +File = (.*?), Line = (\d+)(?:, Column = \d+)?")
_SOURCE = re.compile(r"Source +: +(\S.*)")
_LOOP = re.compile(r"A loop starting at line \d+ (?:was|has been) (.*?)\.?")
_INLINED = re.compile(
    r'(?:The call to [\w ]*?)?"([\w$]+)"(?: \(called from "[\w$]+"\))? was (not |textually )?inlined(.*)'
)
# Work on a device or on threads, which the report has from the directives, and reshaping that changes no verdict.
_OTHER_CLASSES = ("ACCEL", "THREAD", "WARNING", "CAUTION", "COMMENT", "NOTE", "ANSI")
_RESHAPED = re.compile(r"unrolled \d+|fused|interchanged|blocked|collapsed|split|unrolled and jammed")


def is_listing(path: str) -> bool:
    """Whether a file is a Cray listing, judged by its content because many other files end in `.lst`."""
    with suppress(OSError), open(path, "rb") as file:
        return _SIGN.search(file.read(1 << 24)) is not None
    return False


def condense(data: bytes) -> Condensed:
    reading = Reading("cce")
    lines = [line.strip() for line in lines_of(data)]
    for index, line in enumerate(lines):
        if source := _SOURCE.fullmatch(line):
            reading.files.add(source[1])
        elif _START.match(line):
            sentence = _sentence(lines, index + 1)
            head = _MESSAGE.fullmatch(line)
            if not sentence and not any(lines[index + 1 :]):
                raise UnreadableRecord("is truncated")
            if not head or not _take(reading, head, sentence):
                reading.unread.append(sentence if head else line)
    # The messages name a file exactly, where the heading's path may be cut.
    reading.files = {head[3] for head in map(_MESSAGE.fullmatch, lines) if head} or reading.files
    return reading.condensed()


def _sentence(lines: list[str], start: int) -> str:
    """The message that starts at line `start`, with its wrapped lines joined."""
    end = next((at for at in range(start, len(lines)) if not lines[at] or _START.match(lines[at])), len(lines))
    return " ".join(lines[start:end])


def _take(reading: Reading, head: re.Match[str], sentence: str) -> bool:
    place = Place(head[3], int(head[4]))
    routine = (head[2] or "").lower()
    routine = "the main program" if routine == "$main" else routine.partition("$")[0]
    fate = loop[1] if (loop := _LOOP.fullmatch(sentence)) else ""
    if re.match(r"(partially |conditionally )?vectorized", fate):
        remark = Remark("vectorised", place, routine, text=sentence)
    elif refusal := re.match(r"not vectorized(?: because)? *(.*)", fate):
        reason = refusal[1]
        cause = cause_of(refusal[1])
        name = re.search(r'"([\w$]+)"', reason)
        line = re.search(r"(?:at|on|between) lines? (\d+)", reason)
        subject = name[1].lower() if name and cause in ("call", "dependence") else ""
        blame = Place(place.file, int(line[1])) if line and cause != "other" else None
        remark = Remark("missed", place, routine, text=reason, cause=cause, subject=subject, blame=blame)
    elif re.match(r"replaced (by|with) .*library call", fate):
        remark = Remark("library-call", place, routine, text=sentence)
    elif re.match(r"completely unrolled|unwound", fate):
        remark = Remark("unrolled", place, routine, text=sentence)
    elif head[1] == "IPA" and (call := _INLINED.match(sentence)):
        refused = call[2] == "not "
        reason = call[3].removeprefix(" because").strip(" .") if refused else ""
        remark = Remark("not-inlined" if refused else "inlined", place, routine, text=reason, subject=call[1].lower())
    else:
        return head[1] in _OTHER_CLASSES or _RESHAPED.match(fate) is not None
    reading.remarks.append(remark)
    return True
