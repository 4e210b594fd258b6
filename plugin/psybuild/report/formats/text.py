"""Diagnostics as a compiler prints them."""

import os
import re
from collections.abc import Iterator

from psybuild import files
from psybuild.errors import counted
from psybuild.records.finding import NOT_PROVEN, likeliest_first
from psybuild.records.origins import Place
from psybuild.records.record import CodeBlock, RecordedFinding
from psybuild.report import traffic, wording
from psybuild.report.model import Advice, Assumption, File, Loop, Report, Step
from psybuild.report.selection import tally
from psybuild.report.sources import Sources

_COLOURS = {"error": "1;31", "warning": "1;35", "remark": "1;34", "note": "1;36", "advice": "1;32"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_LONG_LIST = re.compile(r"(\((?:[^(),]+,){5}[^(),]+),[^()]*\)")
_TOTALS = ("threaded", "offloaded", "refused", "vectorised", "missed", "advice")
_SHOWN_DOUBTS = _SHOWN_BRANCHES = 10
_TOTAL_NAMES = {"missed": "not vectorised", "advice": "with advice"}


def render(report: Report, sources: Sources, details: bool, colour: bool = False) -> Iterator[str]:
    printers = {id(file): _Printer(file, sources, details, colour) for file in report.files}
    for file, loop in report.hottest_first():
        yield from printers[id(file)].loop(loop)
    for printer in printers.values():
        yield from printer.rest()
    yield from _traffic(report, printers, details)
    yield from _doubts(report, printers)
    for notice in report.notices:
        path = os.path.join(sources.build.directory, notice.file)
        where = "psybuild" if not notice.file else files.shown(path) if os.path.exists(path) else notice.file
        yield diagnostic(where, "warning" if notice.incomplete else "note", notice.text, colour)
    yield f"psybuild: {totals(report)}" + ("" if report.complete else "; the report is incomplete")


def _traffic(report: Report, printers: "dict[int, _Printer]", details: bool) -> Iterator[str]:
    """Those on branches are only counted, where there are many."""
    for each in (*traffic.of_routines(report), *traffic.of_passes(report)):
        yield printers[id(each.file)].at(each.place, "remark", each.summary)
        is_short = details or sum(x.conditional for _, x in each.transfers) <= _SHOWN_BRANCHES
        for file, transfer in (pair for pair in each.transfers if is_short or not pair[1].conditional):
            yield printers[id(file)].at(transfer.place, "note", traffic.describe(transfer))


def _doubts(report: Report, printers: "dict[int, _Printer]") -> Iterator[str]:
    """Among many, those that most deserve a look."""
    found = [
        (file, x) for file in report.files for x in file.all_findings() if x.verdict == NOT_PROVEN and not x.waived
    ]
    if len(found) > _SHOWN_DOUBTS:
        yield f"psybuild: note: of {len(found)} findings that are not proven, these are the likeliest to be faults:"
        for file, each in sorted(found, key=lambda x: likeliest_first(NOT_PROVEN, x[1].check))[:_SHOWN_DOUBTS]:
            yield from printers[id(file)].finding(each, Place(file.source, 0))


def totals(report: Report) -> str:
    counts = tally(report)
    parts = [f"{counts[kind]} {_TOTAL_NAMES.get(kind, kind)}" for kind in _TOTALS if counts[kind]]
    parts += [counted(counts["violation"], "verifier violation")] * bool(counts["violation"])
    whole = f"{counted(counts['loops'], 'loop')} in {counted(sum(bool(file.loops) for file in report.files), 'file')}"
    return f"{whole}{' selected' * report.filtered}: {', '.join(parts)}".removesuffix(": ")


def diagnostic(where: str, severity: str, message: str, colour: bool) -> str:
    where, message = _CONTROL.sub("?", where), _CONTROL.sub("?", message).replace("\n", "\n        ")
    if colour:
        return f"\x1b[1m{where}:\x1b[m \x1b[{_COLOURS[severity]}m{severity}:\x1b[m {message}"
    return f"{where}: {severity}: {message}"


class _Printer:
    def __init__(self, file: File, sources: Sources, details: bool, colour: bool) -> None:
        self._file, self._unit, self._sources = file, sources.unit(file), sources
        self._details, self._colour = details, colour
        self._shown: set[CodeBlock] = set()

    def loop(self, loop: Loop) -> Iterator[str]:
        heat = f" [{wording.hotness(loop.hotness)}]" if loop.hotness else ""
        title = wording.title(loop) + f" in {loop.routine}" * bool(loop.routine)
        yield self.at(loop.place, "remark", f"{title}: {loop.verdict}{heat}")
        if not loop.parallel.collapsed:
            indent = re.sub(r"\S.*", "", self._sources.line(self._unit, loop.place))
            for directive in filter(None, (*loop.parallel.regions, loop.parallel.directive)):
                shown = directive if self._details else _LONG_LIST.sub(r"\1,...)", directive)
                yield f"      {'+' if loop.parallel.by == 'script' else '|'} {_CONTROL.sub('?', indent + shown)}"
        yield from self._quote(loop.place, loop.text)
        for step in loop.steps:
            yield from self._step(step)
        yield from map(self._assumption, loop.assumptions)
        for block in loop.code_blocks if self._details or (self._file.script and loop.script != "applied") else ():
            if block not in self._shown or loop.script == "refused":
                yield from self._code_block(block)
        for finding in loop.findings:
            yield from self.finding(finding, loop.place)
        yield from self._compiler(loop)
        for advice in loop.advice:
            yield from self._advice(advice, loop.place)

    def rest(self) -> Iterator[str]:
        """What concerns no loop."""
        file, top = self._file, Place(self._file.source, 0)
        for finding in file.findings:
            yield from self.finding(finding, top)
        for step in file.steps:
            if step.outcome == "refused" or self._details:
                reason = f": {wording.short_reason(step)}" if step.reason else ""
                yield self.at(step.place or top, "remark", f"{step.name} was {step.outcome}{reason}")
                yield from self._step(step)
        yield from map(self._assumption, file.assumptions)
        if self._details:
            yield from (
                line for block in file.code_blocks if block not in self._shown for line in self._code_block(block)
            )
            yield from (self.at(call.place, "note", wording.call(call)) for call in file.calls)
            yield from (self.at(top, "note", note) for note in file.notes)
            if file.loops and not file.script:
                yield self.at(top, "note", "not transformed" if file.mode == "untransformed" else "it has no script")

    def _compiler(self, loop: Loop) -> Iterator[str]:
        vector = loop.vector
        if (blame := vector.blame) and blame.place != loop.place:
            chain = f", {wording.chain(blame.chain)}" if blame.chain else ""
            yield self.at(blame.place, "note", f"{'probably ' * blame.inferred}because of this statement{chain}")
            yield from self._quote(blame.place, blame.text)
        for call in loop.calls:
            if self._details or (not call.inlined and vector.cause == "call" and vector.subject in ("", call.callee)):
                yield self.at(call.place, "note", wording.call(call))
        if self._details:
            if vector.chain:
                yield self.at(loop.place, "note", f"that is the copy {wording.chain(vector.chain)}")
            if vector.compiler_text:
                yield self.at(loop.place, "note", f"the compiler says: {vector.compiler_text}")
            for copy in loop.copies:
                yield self.at(loop.place, "note", f"{wording.chain(copy.chain)}: {wording.vectorisation(copy)}")
            if loop.generated:
                yield self.at(loop.place, "note", f"generated at {', '.join(map(str, loop.generated))}")

    def _step(self, step: Step) -> Iterator[str]:
        options = ", ".join(f"{key}={value}" for key, value in step.options.items()) if self._details else ""
        reason = f": {step.reason}" if self._details and step.reason else ""
        yield self._in_script(
            step.script, "note", f"{step.name}{f'({options})' * bool(options)} {step.outcome} here{reason}"
        )

    def _assumption(self, assumption: Assumption) -> str:
        return self._in_script(assumption.script, "note", f"assumed, not proven: {assumption.text}")

    def _code_block(self, block: CodeBlock) -> Iterator[str]:
        self._shown.add(block)
        place = Place(block.target.file or self._file.source, block.target.line)
        yield self.at(place, "note", f"a CodeBlock, which PSyclone cannot analyse: {block.reason}")
        yield from self._quote(place, block.text)

    def finding(self, finding: RecordedFinding, fallback: Place) -> Iterator[str]:
        if finding.verdict == "note" and finding.check != "stated-fact" and not self._details:
            return
        severity = "warning" if wording.is_violation(finding) else "note"
        yield self.at(finding.place or fallback, severity, f"{wording.finding(finding)} [{finding.check}]")
        if severity == "warning" or self._details:
            yield from self._quote(finding.place or fallback, "")
            yield from (self.at(each.place or fallback, "note", each.text) for each in finding.related)
            yield from [self.at(finding.place or fallback, "advice", finding.fix)] * bool(finding.fix)

    def _advice(self, advice: Advice, place: Place) -> Iterator[str]:
        if advice.id.endswith("-off") and not self._details:
            return  # said once, at the end
        yield self.at(place, "advice", f"{advice.text}{f' ({advice.flag})' * bool(advice.flag)} [{advice.id}]")
        for edit in advice.patch:
            yield _CONTROL.sub("?", f"{edit.place.line:5} - {edit.old}\n{edit.place.line:5} + {edit.new}")

    def at(self, place: Place, severity: str, message: str) -> str:
        path = files.shown(self._sources.path(self._unit, place.file))
        return diagnostic(f"{path}:{place.line}" if place.line else path, severity, message, self._colour)

    def _in_script(self, place: Place | None, severity: str, message: str) -> str:
        where = f"{files.shown(self._sources.script(self._unit, place.file))}:{place.line}" if place else "psyclone"
        return diagnostic(where, severity, message, self._colour)

    def _quote(self, place: Place, fallback: str) -> Iterator[str]:
        if text := self._sources.line(self._unit, place) or fallback:
            yield f"{place.line:5} | {_CONTROL.sub('?', text.rstrip())}"
