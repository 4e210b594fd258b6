"""The SARIF results for one file, limited to what the user may want to act on."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from psybuild import files
from psybuild.records.origins import Place
from psybuild.report import wording
from psybuild.report.kinds import OF_LOOPS
from psybuild.report.model import Advice, Assumption, Edit, File, Finding, Loop, Step
from psybuild.report.sources import Sources

Json = dict[str, Any]


def message(text: str) -> Json:
    """A SARIF message, with square brackets (links) and braces (placeholders) escaped."""
    return {"text": text.translate({ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})}


def _artifact(path: str) -> Json:
    """A file's SARIF location. Services expect it relative to the checkout, taken to be the working directory."""
    shown = files.shown(path)
    return {"uri": Path(shown).as_uri() if os.path.isabs(shown) else quote(os.fsencode(shown))}


class Results:
    def __init__(self, file: File, sources: Sources) -> None:
        self._file = file
        self._unit = sources.unit(file)
        self._sources = sources
        self._seen: Counter[str] = Counter()

    def all(self) -> Iterator[Json]:
        file = self._file
        top = Place(self._file.source, 0)
        for step in (each for each in file.steps if each.outcome == "refused"):
            yield self._refused([step], step.place or top, step.routine)
        yield from self._assumptions(file.assumptions, top, "")
        yield from (self._finding(finding, top, "") for finding in file.findings if not finding.waived)
        for loop in file.loops:
            rank = {"rank": round(100 * loop.hotness.share, 2)} if loop.hotness else {}
            yield from (result | rank for result in self._of_loop(loop, f"{loop.routine}/{loop.identity.body}"))

    def _of_loop(self, loop: Loop, key: str) -> Iterator[Json]:
        for kind in (each for each in ("lost", "ignored") if OF_LOOPS[each](loop)):
            text = f"{wording.subject(loop)}: {wording.why(loop)}"
            yield self._result(f"{kind}-directive", "warning", text, loop.place, key, [])
        if refusals := wording.refusals(loop):
            yield self._refused(refusals, loop.place, key)
        yield from self._assumptions(loop.assumptions, loop.place, key)
        yield from (self._finding(finding, loop.place, key) for finding in loop.findings if not finding.waived)
        if loop.vector.state == "missed":
            yield self._missed(loop, key)
        yield from (self._advice(advice, loop, key) for advice in loop.advice if not advice.id.endswith("-off"))

    def _refused(self, steps: list[Step], place: Place, key: str) -> Json:
        """One result for all the refusals of a loop, as the other formats count loops."""
        text = "; ".join(dict.fromkeys(f"{step.name} was refused: {wording.short_reason(step)}" for step in steps))
        scripts = []
        for script in dict.fromkeys(step.script for step in steps):
            scripts += self._script(script)
        return self._result("refused", "note", text, place, key, scripts)

    def _assumptions(self, assumptions: Iterable[Assumption], place: Place, key: str) -> Iterator[Json]:
        for each in assumptions:
            yield self._result("assumption", "note", f"Assumed: {each.text}", place, key, self._script(each.script))

    def _missed(self, loop: Loop, key: str) -> Json:
        blame = loop.vector.blame
        related = (
            [self._location(blame.place, f"because of this statement {wording.chain(blame.chain)}")] if blame else []
        )
        text = f"{wording.title(loop)} was {wording.vectorisation(loop.vector)}"
        return self._result("not-vectorised", "note", text, loop.place, key, related)

    def _finding(self, finding: Finding, place: Place, key: str) -> Json:
        related = [self._location(each.place, each.text) for each in finding.related if each.place]
        text = "; ".join(filter(None, (wording.finding(finding), finding.fix)))
        level = "error" if finding.verdict == "violation" else "note"
        # Keying on the variable keeps an alert's identity when another finding in its loop is fixed.
        key = f"{key or finding.routine}/{finding.variable}"
        return self._result(f"verify/{finding.check}", level, text, finding.place or place, key, related)

    def _advice(self, advice: Advice, loop: Loop, key: str) -> Json:
        result = self._result(f"advice/{advice.id}", "note", wording.advice(advice), loop.place, key, [])
        if advice.patch:
            names = dict.fromkeys(edit.place.file for edit in advice.patch)
            changes = [self._change(name, advice.patch) for name in names]
            result["fixes"] = [{"description": message(advice.text), "artifactChanges": changes}]
        return result

    def _change(self, name: str, patch: tuple[Edit, ...]) -> Json:
        """The part of a patch that is for one file."""
        replacements = [
            {"deletedRegion": {"startLine": edit.place.line}, "insertedContent": {"text": edit.new}}
            for edit in patch
            if edit.place.file == name
        ]
        return {"artifactLocation": _artifact(self._sources.path(self._unit, name)), "replacements": replacements}

    def _result(self, rule: str, level: str, text: str, place: Place, key: str, related: list[Json]) -> Json:
        fingerprint = f"{self._file.source}/{key}/{rule}"
        self._seen[fingerprint] += 1
        count = self._seen[fingerprint]
        digest = hashlib.sha256(fingerprint.encode(errors="replace")).hexdigest()[:16]
        return {
            "ruleId": rule,
            "level": level,
            "message": message(text),
            "locations": [self._location(place)],
            "relatedLocations": [{"id": number, **each} for number, each in enumerate(related)],
            # GitHub reads only the first key.
            "partialFingerprints": {
                "primaryLocationLineHash": f"{digest}:{count}",
                "psybuild/v1": f"{fingerprint}/{count}",
            },
        }

    def _script(self, place: Place | None) -> list[Json]:
        path = self._sources.script(self._unit, place.file) if place else None
        return [_located(path, place.line, "in this script")] if path and place else []

    def _location(self, place: Place, text: str = "") -> Json:
        return _located(self._sources.path(self._unit, place.file), place.line, text.strip())


def _located(path: str, line: int, text: str) -> Json:
    physical = {"artifactLocation": _artifact(path)}
    if line > 0:
        physical["region"] = {"startLine": line}
    location = {"physicalLocation": physical}
    if text:
        location["message"] = message(text)
    return location
