"""SARIF 2.1.0, for code scanning and editors. Only what the user may want to act on becomes a result."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from psybuild import __version__, files
from psybuild.records.finding import CHECKS
from psybuild.records.origins import Place
from psybuild.records.record import RecordedFinding
from psybuild.report import wording
from psybuild.report.join.advice import TOPICS
from psybuild.report.model import Advice, Assumption, File, Loop, Report, Step
from psybuild.report.sources import Sources

Json = dict[str, Any]
_RULES = {
    "refused": "PSyclone refused a transformation",
    "assumption": "A script told PSyclone to take something on trust",
    "not-vectorised": "The compiler did not vectorise a loop",
    **{f"advice/{id}": topic for id, topic in TOPICS.items()},
    **{f"verify/{id}": f"The verifier checks whether {topic}" for id, topic in CHECKS.items()},
}


def render(report: Report, sources: Sources) -> str:
    results = [result for file in report.files for result in _Results(file, sources).all()]
    rules = sorted({result["ruleId"] for result in results})
    notifications = [
        {"level": "warning" if each.incomplete else "note", "message": _message(f"{each.file} {each.text}".strip())}
        for each in report.notices
    ]
    driver = {
        "name": "psybuild",
        "version": __version__,
        "rules": [{"id": rule, "shortDescription": {"text": _RULES.get(rule, rule)}} for rule in rules],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": report.complete, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1)


def _message(text: str) -> Json:
    """Square brackets would make a link, and braces a placeholder."""
    return {"text": text.translate({ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})}


def _artifact(path: str) -> Json:
    """Services expect paths from the top of the checkout, which is taken to be the working directory."""
    shown = files.shown(path)
    return {"uri": Path(shown).as_uri() if os.path.isabs(shown) else quote(os.fsencode(shown))}


class _Results:
    def __init__(self, file: File, sources: Sources) -> None:
        self._file, self._unit, self._sources = file, sources.unit(file), sources
        self._seen: Counter[str] = Counter()

    def all(self) -> Iterator[Json]:
        top = Place(self._file.source, 0)
        yield from self._of_script(self._file.steps, self._file.assumptions, top, "")
        yield from (self._finding(finding, top, "") for finding in self._file.findings)
        for loop in self._file.loops:
            key = f"{loop.routine}/{loop.identity.body}"
            yield from self._of_script(loop.steps, loop.assumptions, loop.place, key)
            yield from (self._finding(finding, loop.place, key) for finding in loop.findings)
            if loop.vector.state == "missed":
                yield self._missed(loop, key)
            yield from (self._advice(advice, loop, key) for advice in loop.advice if not advice.id.endswith("-off"))

    def _of_script(
        self, steps: Iterable[Step], assumptions: Iterable[Assumption], place: Place, key: str
    ) -> Iterator[Json]:
        for step in steps:
            if step.outcome == "refused":
                text = f"{step.name} was refused: {wording.short_reason(step)}"
                yield self._result("refused", "note", text, step.place or place, key, self._script(step.script))
        for each in assumptions:
            yield self._result("assumption", "note", f"Assumed: {each.text}", place, key, self._script(each.script))

    def _missed(self, loop: Loop, key: str) -> Json:
        blame = loop.vector.blame
        related = (
            [self._location(blame.place, f"because of this statement {wording.chain(blame.chain)}")] if blame else []
        )
        text = f"{wording.title(loop)} was {wording.vectorisation(loop.vector)}"
        result = self._result("not-vectorised", "note", text, loop.place, key, related)
        return result | ({"rank": round(100 * loop.hotness.share, 2)} if loop.hotness else {})

    def _finding(self, finding: RecordedFinding, place: Place, key: str) -> Json:
        related = [self._location(each.place, each.text) for each in finding.related if each.place]
        text = "; ".join(filter(None, (wording.finding(finding), finding.fix)))
        level = "error" if finding.verdict == "violation" else "note"
        result = self._result(f"verify/{finding.check}", level, text, finding.place or place, key, related)
        return result | (
            {"suppressions": [{"kind": "external", "justification": finding.waived}]} if finding.waived else {}
        )

    def _advice(self, advice: Advice, loop: Loop, key: str) -> Json:
        text = advice.text + f" ({advice.flag})" * bool(advice.flag)
        changes = [
            {
                "artifactLocation": _artifact(self._sources.path(self._unit, name)),
                "replacements": [
                    {"deletedRegion": {"startLine": edit.place.line}, "insertedContent": {"text": edit.new}}
                    for edit in advice.patch
                    if edit.place.file == name
                ],
            }
            for name in dict.fromkeys(edit.place.file for edit in advice.patch)
        ]
        result = self._result(f"advice/{advice.id}", "note", text, loop.place, key, [])
        return result | (
            {"fixes": [{"description": _message(advice.text), "artifactChanges": changes}]} if changes else {}
        )

    def _result(self, rule: str, level: str, text: str, place: Place, key: str, related: list[Json]) -> Json:
        fingerprint = f"{self._file.source}/{key}/{rule}"
        self._seen[fingerprint] += 1
        return {
            "ruleId": rule,
            "level": level,
            "message": _message(text),
            "locations": [self._location(place)],
            "relatedLocations": [{"id": number, **each} for number, each in enumerate(related)],
            "partialFingerprints": {"psybuild/v1": f"{fingerprint}/{self._seen[fingerprint]}"},
        }

    def _script(self, place: Place | None) -> list[Json]:
        return [_located(self._sources.script(self._unit, place.file), place.line, "in this script")] if place else []

    def _location(self, place: Place, text: str = "") -> Json:
        return _located(self._sources.path(self._unit, place.file), place.line, text.strip())


def _located(path: str, line: int, text: str) -> Json:
    physical = {"artifactLocation": _artifact(path), **({"region": {"startLine": line}} if line > 0 else {})}
    return {"physicalLocation": physical, **({"message": _message(text)} if text else {})}
