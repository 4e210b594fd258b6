"""One file's loops and findings, as a compiler prints its diagnostics."""

import re
from collections.abc import Iterator

from psybuild import files
from psybuild.records.origins import Place
from psybuild.records.record import CodeBlock
from psybuild.report import wording
from psybuild.report.model import Advice, Assumption, File, Finding, Loop, Step
from psybuild.report.sources import Sources

_COLOURS = {"error": "1;31", "warning": "1;35", "remark": "1;34", "note": "1;36", "advice": "1;32"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def diagnostic(where: str, severity: str, message: str, colour: bool) -> str:
    where = _CONTROL.sub("?", where)
    message = _CONTROL.sub("?", message).replace("\n", "\n        ")
    if colour:
        return f"\x1b[1m{where}:\x1b[m \x1b[{_COLOURS[severity]}m{severity}:\x1b[m {message}"
    return f"{where}: {severity}: {message}"


class Printer:
    def __init__(self, file: File, sources: Sources, details: bool, colour: bool) -> None:
        self._file = file
        self._unit = sources.unit(file)
        self._sources = sources
        self._details = details
        self._colour = colour
        self._shown: set[CodeBlock] = set()

    def loop(self, loop: Loop) -> Iterator[str]:
        heat = f" [{wording.hotness(loop.hotness)}]" if loop.hotness else ""
        yield self.at(loop.place, "remark", f"{wording.subject(loop)}: {loop.verdict}{heat}")
        if not loop.parallel.collapsed:
            yield from self._directives(loop)
        yield from self._quote(loop.place, loop.text)
        for step in loop.steps:
            yield from self._step(step, loop.place)
        yield from (self._assumption(each, loop.place) for each in loop.assumptions)
        if self._details or (self._file.script and loop.script != "applied"):
            for block in loop.code_blocks:
                if block not in self._shown or loop.script == "refused":
                    yield from self._code_block(block)
        for finding in loop.findings:
            yield from self.finding(finding, loop.place)
        yield from self._compiler(loop)
        for advice in loop.advice:
            yield from self._advice(advice, loop.place)

    def _directives(self, loop: Loop) -> Iterator[str]:
        margin = "+" if loop.parallel.by == "script" else "|"
        indent = re.sub(r"\S.*", "", self._sources.line(self._unit, loop.place))
        for directive in filter(None, (*loop.parallel.regions, loop.parallel.directive)):
            shown = directive if self._details else wording.abridged(directive)
            yield f"      {margin} {_CONTROL.sub('?', indent + shown)}"

    def rest(self) -> Iterator[str]:
        """The file's findings, transformations and notes that belong to no loop."""
        file = self._file
        top = Place(self._file.source, 0)
        for finding in file.findings:
            yield from self.finding(finding, top)
        for step in file.steps:
            if step.outcome == "refused" or self._details:
                reason = f": {wording.short_reason(step)}" if step.reason else ""
                yield self.at(step.place or top, "remark", f"{step.name} was {step.outcome}{reason}")
                yield from self._step(step, step.place or top)
        yield from (self._assumption(each, top) for each in file.assumptions)
        if file.verified is False:
            yield self.at(top, "note", "not verified")
        if self._details:
            for block in file.code_blocks:
                if block not in self._shown:
                    yield from self._code_block(block)
            yield from (self.at(call.place, "note", wording.call(call)) for call in file.calls)
            yield from (self.at(top, "note", note) for note in file.notes)
            if file.loops and not file.script:
                yield self.at(top, "note", "not transformed" if file.mode == "untransformed" else "it has no script")

    def _compiler(self, loop: Loop) -> Iterator[str]:
        vector = loop.vector
        if (blame := vector.blame) and blame.place != loop.place:
            chain = f", {wording.chain(blame.chain)}" if blame.chain else ""
            because = "probably because" if blame.inferred else "because"
            yield self.at(blame.place, "note", f"{because} of this statement{chain}")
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

    def _step(self, step: Step, place: Place) -> Iterator[str]:
        """A note at the script line that tried a transformation.

        The user cannot edit a ready-made site, so its steps appear only with details, and at `place`.
        """
        options = ", ".join(f"{key}={value}" for key, value in step.options.items()) if self._details else ""
        reason = f": {step.reason}" if self._details and step.reason else ""
        name = f"{step.name}({options})" if options else step.name
        said = f"{name} {step.outcome}"
        if where := self._in_script(step.script):
            yield diagnostic(where, "note", f"{said} here{wording.part_of(step)}{reason}", self._colour)
        elif self._details:
            yield self.at(place, "note", f"{said} by the ready-made site{wording.part_of(step)}{reason}")

    def _assumption(self, assumption: Assumption, place: Place) -> str:
        text = f"assumed, not proven: {assumption.text}"
        where = self._in_script(assumption.script)
        return diagnostic(where, "note", text, self._colour) if where else self.at(place, "note", text)

    def _code_block(self, block: CodeBlock) -> Iterator[str]:
        self._shown.add(block)
        place = Place(block.target.file or self._file.source, block.target.line)
        yield self.at(place, "note", f"a CodeBlock, which PSyclone cannot analyse: {block.reason}")
        yield from self._quote(place, block.text)

    def finding(self, finding: Finding, fallback: Place) -> Iterator[str]:
        severity = "warning" if wording.is_violation(finding) else "note"
        yield self.at(finding.place or fallback, severity, f"{wording.finding(finding)} [{finding.check}]")
        if severity == "warning" or self._details:
            yield from self._quote(finding.place or fallback, "")
            yield from (self.at(each.place or fallback, "note", each.text) for each in finding.related)
            for each in finding.directives:
                shown = each.text if self._details else wording.abridged(each.text, finding.variable)
                yield self.at(finding.loop or finding.place or fallback, "note", f"under {shown}")
            if finding.fix:
                yield self.at(finding.place or fallback, "advice", finding.fix)

    def _advice(self, advice: Advice, place: Place) -> Iterator[str]:
        if advice.id.endswith("-off") and not self._details:
            return  # said once, at the end
        yield self.at(place, "advice", f"{wording.advice(advice)} [{advice.id}]")
        for edit in advice.patch:
            yield _CONTROL.sub("?", f"{edit.place.line:5} - {edit.old}\n{edit.place.line:5} + {edit.new}")

    def at(self, place: Place, severity: str, message: str) -> str:
        path = files.shown(self._sources.path(self._unit, place.file))
        return diagnostic(f"{path}:{place.line}" if place.line else path, severity, message, self._colour)

    def _in_script(self, place: Place | None) -> str:
        """A script location as `path:line`: "psyclone" if there is none, and "" in a site installed with psybuild."""
        if place is None:
            return "psyclone"
        path = self._sources.script(self._unit, place.file)
        return f"{files.shown(path)}:{place.line}" if path else ""

    def _quote(self, place: Place, fallback: str) -> Iterator[str]:
        if text := self._sources.line(self._unit, place) or fallback:
            yield f"{place.line:5} | {_CONTROL.sub('?', text.rstrip())}"
