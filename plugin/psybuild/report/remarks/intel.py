"""Reading what `-qopt-report` makes ifort and ifx write: `<stem>.optrpt`, with a block for each copy of each loop."""

import re
from dataclasses import dataclass, field, replace

from psybuild.records.origins import Place
from psybuild.report.remarks.remark import Condensed, Frame, Remark, UnreadableRecord
from psybuild.report.remarks.vendors import Reading, cause_of, lines_of

SUFFIX = ".optrpt"

_AT = r"(.+?) ?\((\d+), ?\d+\)"
_ROUTINE = re.compile(r"(?:Begin|Global) optimization report for *:? *(.*)")
_LOOP = re.compile(rf"LOOP BEGIN(?: at {_AT}(?: inlined into {_AT})?)?")
_REMARK = re.compile(r"remark(?: #(\d+))?: *(.*)")
_INLINE_REPORT = re.compile(rf"INLINE REPORT: \(.*\) \[.*?\] {_AT}")
_CALL = re.compile(r"-> (?:(INLINE)(?: \(\w+\))?: |EXTERN: )?\((\d+), ?\d+\) +([\w:$]+)")
_DEPENDENCE = re.compile(r"dependence between (?:([A-Za-z]\w*)\S* )?(?:\((\d+):\d+\)|line (\d+))")
# Parts of the report that say nothing of loops or calls, from their first line to the next heading.
_SECTION = re.compile(r"Report from: *(.*)|(?:Begin|End) Inlining Report|Register allocation report.*|Report Options.*")
_OF_LOOPS = re.compile(r"Loop nest|Vector|Interprocedural", re.IGNORECASE)
_LAYOUT = re.compile(r"[=-]{5,}|\{\{.*\}\}|\[\[.*|DEAD STATIC FUNCTION.*|Non-optimizable loops:")
# Details of costs, alignment, memory references and the reshaping of loops, which change no verdict.
_DETAIL = re.compile(
    r"vectorization support:|vector cost|scalar cost|estimated potential speedup|--- (begin|end) |type converts|"
    r"(un)?masked .*(loads?|stores?)|vectorized math library|divides:|entire loop may be executed in remainder|"
    r"Number of Array Refs|Estimate of max trip count|unroll(ed)? (with|without|factor|and jam)|No loop optimizations|"
    r"Loop multiversioned|The loop has been multiversioned|Loopnest Interchanged|blocked by|Loop Distributed|"
    r"Invariant (If )?condition|Loops have been fused|Loop lost in Fusion|normalized vectorization overhead",
    re.IGNORECASE,
)


@dataclass
class _Block:
    place: Place | None
    chain: tuple[Frame, ...]
    tags: str = ""
    said: list[str] = field(default_factory=list)
    has_inner: bool = False


def condense(data: bytes) -> Condensed:
    reader = _Reader()
    for line in lines_of(data):
        if line.strip() and not reader.take(line.strip(), len(line) - len(line.lstrip())):
            reader.reading.unread.append(line)
    if reader.open:
        raise UnreadableRecord("is truncated")
    if data.strip() and not reader.is_intels:
        raise UnreadableRecord("is not an optimisation report of Intel's")
    return reader.reading.condensed()


def routine_name(symbol: str) -> str:
    """A routine's name, from ifort's `MODULE::NAME` or ifx's `module_mp_name_`, less any OpenMP region's suffix."""
    name = re.split(r"::|_mp_|_IP_", symbol.strip().partition(".")[0])[-1]
    if name == "MAIN__":
        return "the main program"
    return (name if name.isupper() else name.removesuffix("_")).lower()


def verdict(sentence: str, place: Place, routine: str) -> Remark | None:
    """Parse one of Intel's sentences about a loop into a remark, or None if it gives no verdict."""
    if re.match(r"(\w+ )*LOOP WAS VECTORIZED", sentence, re.IGNORECASE):
        epilogue = sentence.upper().startswith(("REMAINDER", "PEEL"))
        return Remark("vectorised", place, routine, text=sentence, epilogue=epilogue)
    if refusal := re.match(r"(?:\w+ )*loop was not (?:auto-)?vectorized:? *(.*)", sentence, re.IGNORECASE):
        reason = refusal[1].partition(". ")[0]
        if re.search("transformed to mem(set|cpy)", reason):
            return Remark("library-call", place, routine, text=reason)
        outer = bool(re.match("outer loop was not", sentence, re.IGNORECASE)) or "inner loop" in reason
        callee = re.search(r"function call to ([\w:$]+)", reason)
        subject = routine_name(callee[1]) if callee else ""
        return Remark("missed", place, routine, text=reason, cause=cause_of(reason), subject=subject, outer=outer)
    if re.match(r"(Loop )?completely unrolled", sentence, re.IGNORECASE):
        return Remark("unrolled", place, routine, text=sentence)
    if re.match(r"mem(set|co?py) generated", sentence, re.IGNORECASE):
        return Remark("library-call", place, routine, text=sentence, partial=True)
    return None


class _Reader:
    def __init__(self) -> None:
        self.reading = Reading("intel")
        self.open: list[_Block] = []
        self.is_intels = False
        self._routine = self._file = ""
        self._is_elsewhere = True  # in the preamble, or in a part on something else
        self._indent: int | None = None

    def take(self, line: str, indent: int) -> bool:
        """Read one line of the report. Return False if it is not understood."""
        if routine := _ROUTINE.fullmatch(line):
            self._routine = routine_name(routine[1])
            self._is_elsewhere = False
            self.is_intels = True
        elif section := _SECTION.fullmatch(line):
            self._is_elsewhere = not _OF_LOOPS.search(section[1] or "")
            self.is_intels = True
        elif loop := _LOOP.fullmatch(line):
            self._begin(loop)
        elif line.startswith("LOOP BEGIN"):
            self.open.append(_Block(None, ()))
            return False
        elif self.open:
            return self._in_loop(line)
        elif report := _INLINE_REPORT.fullmatch(line):
            self._file = report[1]
            self._indent = None
            self.reading.files.add(self._file)
        elif self._file and not self._is_elsewhere and line.startswith("->"):
            self._call(line, indent)
        else:
            return self._is_elsewhere or bool(_LAYOUT.fullmatch(line))
        return True

    def _call(self, line: str, indent: int) -> None:
        """Record a direct call. Deeper ones are skipped: they are in an inlined routine, whose file is not named."""
        self._indent = indent if self._indent is None else self._indent
        if indent == self._indent and (call := _CALL.match(line)) and not call[3].startswith(("for_", "_")):
            kind = "inlined" if call[1] else "not-inlined"
            place = Place(self._file, int(call[2]))
            self.reading.remarks.append(Remark(kind, place, self._routine, subject=routine_name(call[3])))

    def _begin(self, loop: re.Match[str]) -> None:
        chain = (Frame(self._routine, Place(loop[3], int(loop[4]))),) if loop[3] else ()
        place = Place(loop[1], int(loop[2])) if loop[1] else None
        if self.open and self.open[-1].place != place:
            self.open[-1].has_inner = True
        self.open.append(_Block(place, chain))
        self.reading.files.update(filter(None, (loop[1], loop[3])))
        self.is_intels = True
        self._is_elsewhere = False

    def _in_loop(self, line: str) -> bool:
        if line == "LOOP END":
            self._end(self.open.pop())
        elif line.startswith("<") and line.endswith(">"):
            self.open[-1].tags += line
        elif remark := _REMARK.fullmatch(line):
            self.open[-1].said.append(remark[2])
        else:
            return False
        return True

    def _end(self, block: _Block) -> None:
        found = [(text, verdict(text, block.place or Place("", 0), self._routine)) for text in block.said]
        for text, remark in found:
            if (not block.place) if remark else not (_DETAIL.search(text) or _DEPENDENCE.search(text)):
                self.reading.unread.append(text)
        is_side = re.search("remainder|peeled|alternate", block.tags, re.IGNORECASE)
        for remark in (remark for _, remark in found if remark and block.place):
            # The copies for a loop's first and last few iterations say nothing of the loop itself.
            if not is_side and not remark.epilogue:
                self.reading.remarks.append(_with_details(remark, block))
            elif remark.kind == "vectorised" and any(each.place == block.place for each in self._vectorised()):
                self.reading.remarks.append(replace(remark, chain=block.chain, epilogue=True))

    def _vectorised(self) -> list[Remark]:
        return [each for each in self.reading.remarks[-8:] if each.kind == "vectorised"]


def _with_details(remark: Remark, block: _Block) -> Remark:
    said = "\n".join(block.said)
    remark = replace(remark, chain=block.chain, outer=remark.outer or block.has_inner)
    if remark.kind == "vectorised":
        lanes = re.search(r"vector length (\d+)", said)
        checked = re.search("multiversioned for Data Dependence", said, re.IGNORECASE)
        return replace(remark, lanes=int(lanes[1]) if lanes else 0, alias_check=bool(checked))
    if remark.cause == "dependence" and (between := _DEPENDENCE.search(said)):
        blame = Place(remark.place.file, int(between[2] or between[3]))
        return replace(remark, subject=(between[1] or "").lower(), blame=blame)
    return remark
