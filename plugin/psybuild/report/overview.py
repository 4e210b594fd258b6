"""The report's overview: whether anything is wrong, what was lost, and what is worth doing next."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, zip_longest

from psybuild.errors import counted
from psybuild.records.finding import likeliest_first
from psybuild.records.origins import Place
from psybuild.report import kinds, wording
from psybuild.report.join.advice import TOPICS
from psybuild.report.model import SHARED, File, Finding, Loop, Notice, Report

# How many examples a topic shows.
_MANY = 6
_FEW = 3


@dataclass(frozen=True)
class Item:
    """A finding, a loop or a file, with a sentence about it."""

    file: File
    place: Place
    text: str
    subject: Loop | Finding | None = None


@dataclass(frozen=True)
class Topic:
    """All the items of one kind. Its title starts with their number."""

    kind: str  # one of `kinds.KINDS`, or `advice-` and an identifier
    severity: str  # error | warning | note
    title: str
    items: tuple[Item, ...]
    room: int = _FEW

    @property
    def is_advice(self) -> bool:
        """Whether this is advice, whose items are never truncated because their ends say when it is safe."""
        return self.kind.startswith("advice-")

    @property
    def examples(self) -> list[Item]:
        """The items to show, taken from each file in turn so that one file cannot crowd out the others."""
        by_file: dict[int, list[Item]] = {}
        for item in self.items:
            by_file.setdefault(id(item.file), []).append(item)
        return [item for item in chain(*zip_longest(*by_file.values())) if item][: self.room]


@dataclass(frozen=True)
class Answer:
    """One section of the overview: a question, and the topics that answer it."""

    id: str
    question: str
    topics: tuple[Topic, ...]
    notices: tuple[Notice, ...] = ()
    remark: str = ""  # what was looked at and found in order


def overview(report: Report) -> list[Answer]:
    loops = report.hottest_first()
    findings = sorted(
        ((file, each) for file in report.files for each in file.all_findings()),
        key=lambda pair: likeliest_first(pair[1].verdict, pair[1].check),
    )
    alarms = tuple(each for each in report.notices if each.is_warning)
    wrong = _wrong(report, loops, findings)
    lost = _lost(loops, findings)
    next_steps = _next_steps(loops)
    others = tuple(each for each in report.notices if each not in alarms)
    remarks = [
        _verified(report, wrong),
        "" if lost else "No directive of the source was found missing.",
        "" if next_steps else "There is no advice.",
    ]
    if report.filtered:  # a filter may be hiding problems
        remarks = ["This is a selection, which may leave some out."] * len(remarks)
    return [
        Answer("wrong", "Is anything wrong?", wrong, alarms, remarks[0]),
        Answer("lost", "What was lost?", lost, (), remarks[1]),
        Answer("next", "What is worth doing next?", next_steps, others, remarks[2]),
    ]


_Loops = list[tuple[File, Loop]]
_Findings = list[tuple[File, Finding]]


def _wrong(report: Report, loops: _Loops, findings: _Findings) -> tuple[Topic, ...]:
    unverified = [Item(file, Place(file.source, 0), "not verified") for file in report.files if file.verified is False]
    return _topics(
        _topic("violation", "error", "verifier violation", "", _of_findings(findings, "violation"), _MANY),
        _topic("ignored", "error", "loop", "whose directive the compiler ignored", _of_loops(loops, "ignored")),
        _topic(kinds.UNVERIFIED, "warning", "file", "built with verification off", unverified),
        _topic("not-proven", "warning", "finding", "not proven, likeliest first", _of_findings(findings, "not-proven")),
        _topic("waived", "note", "finding", "that the site waives", _of_findings(findings, "waived"), 0),
    )


def _lost(loops: _Loops, findings: _Findings) -> tuple[Topic, ...]:
    lost = _of_loops(loops, "lost")
    dropped = _of_findings(findings, "dropped-directive")
    named = {id(item.file) for item in lost}
    dropped.sort(key=lambda item: id(item.file) in named)
    return _topics(
        _topic("lost", "warning", "loop", "parallel in the source and serial in the generated code", lost, _MANY),
        _topic("dropped-directive", "note", "finding", "of a directive that is not in the generated code", dropped),
    )


def _next_steps(loops: _Loops) -> tuple[Topic, ...]:
    """The topics worth acting on, ordered by measured time and then by number of loops."""
    advised: dict[str, list[Item]] = {}
    for file, loop in loops:
        for each in loop.advice:
            step = wording.hinted_refusal(loop) if each.id == "hint" else None
            text = f"{step.hint} only if {step.promise}" if step else wording.advice(each)
            advised.setdefault(each.id, []).append(_loop_item(file, loop, text))
    advised.pop("directives-off", None)  # already listed under "Is anything wrong?"
    topics = []
    for id, items in advised.items():
        cause = TOPICS[id][0].lower() + TOPICS[id][1:]
        topics.append(_topic(f"advice-{id}", "note", "loop", f"where {cause}", items, 2))
    topics.append(_topic("refused", "note", "loop", "with a refusal", _of_loops(loops, "refused")))
    if any(loop.hotness for _, loop in loops[:1]):
        topics.append(_topic("serial", "note", "loop", "that no directive shares out", _hot_serial(loops)))
    return _topics(*sorted(topics, key=lambda each: (-_share(each), each.kind == "refused", -len(each.items))))


def _hot_serial(loops: _Loops) -> list[Item]:
    """The serial loops, hottest first. Those that contain a parallel loop come last, as their time may all be in it."""
    parallel: dict[int, list[Place]] = defaultdict(list)  # by file
    for file, loop in loops:
        if loop.parallel.state in SHARED:
            parallel[id(file)].append(loop.place)

    def holds_parallel(item: Item) -> bool:
        end = item.subject.end_line if isinstance(item.subject, Loop) else 0
        return any(x.file == item.place.file and item.place.line < x.line <= end for x in parallel[id(item.file)])

    is_serial = kinds.OF_LOOPS["serial"]
    serial = [_loop_item(file, loop, wording.threading(loop, file)) for file, loop in loops if is_serial(loop)]
    return sorted(serial, key=holds_parallel)


def _share(topic: Topic) -> float:
    first = next((item.subject for item in topic.items), None)
    return first.hotness.share if isinstance(first, Loop) and first.hotness else 0


def _verified(report: Report, wrong: tuple[Topic, ...]) -> str:
    """A sentence on how many files were verified, without which a lack of violations means little."""
    verified = sum(file.verified is True for file in report.files)
    others = sum(file.verified is None for file in report.files)
    if not verified:
        return "No file was verified."
    is_clean = all(topic.kind != "violation" for topic in wrong)
    said = f"The verifier {'found no violation in' if is_clean else 'checked'} {counted(verified, 'file')}"
    return f"{said}. It does not check untransformed files." if others else f"{said}."


def _topic(kind: str, severity: str, noun: str, rest: str, items: Iterable[Item], room: int = _FEW) -> Topic:
    listed = tuple(items)
    return Topic(kind, severity, f"{counted(len(listed), noun)} {rest}".strip(), listed, room)


def _topics(*topics: Topic) -> tuple[Topic, ...]:
    return tuple(each for each in topics if each.items)


def _of_loops(loops: _Loops, kind: str) -> list[Item]:
    is_of_kind = kinds.OF_LOOPS[kind]
    return [_loop_item(file, loop, wording.why(loop) or loop.verdict) for file, loop in loops if is_of_kind(loop)]


def _of_findings(findings: _Findings, kind: str) -> list[Item]:
    return [
        Item(file, each.place or Place(file.source, 0), f"{wording.finding(each)} [{each.check}]", each)
        for file, each in findings
        if kinds.OF_FINDINGS[kind](each)
    ]


def _loop_item(file: File, loop: Loop, text: str) -> Item:
    hotness = f" ({wording.hotness(loop.hotness)})" if loop.hotness else ""
    return Item(file, loop.place, f"{wording.subject(loop)}{hotness}: {text}", loop)
