"""SARIF 2.1.0, for code scanning and editors."""

import json
from collections import Counter
from collections.abc import Iterator

from psybuild import __version__
from psybuild.errors import counted
from psybuild.records.finding import CHECKS
from psybuild.report.formats.sarif_results import Json, Results, message
from psybuild.report.join.advice import TOPICS
from psybuild.report.kinds import tally
from psybuild.report.model import Notice, Report
from psybuild.report.sources import Sources

MOST_RESULTS = 25_000  # GitHub rejects a run with more
_LEVELS = ("error", "warning", "note")
_RULES = {
    "lost-directive": "A loop that the source shares out is serial in the generated code",
    "ignored-directive": "The compiler ignored a loop's directive",
    "refused": "A transformation or a hint was refused",
    "assumption": "A script told PSyclone to take something on trust",
    "not-vectorised": "The compiler did not vectorise a loop",
    **{f"advice/{id}": topic for id, topic in TOPICS.items()},
    **{f"verify/{id}": f"The verifier checks whether {topic}" for id, topic in CHECKS.items()},
}


def render(report: Report, sources: Sources) -> tuple[str, list[Notice]]:
    """The report as SARIF text, and notices of what had to be left out."""
    results = [result for file in report.files for result in Results(file, sources).all()]
    results.sort(key=lambda each: (_LEVELS.index(each["level"]), -each.get("rank", 0), _urgency(each["ruleId"])))
    left_out = list(_left_out(report, results[MOST_RESULTS:]))
    del results[MOST_RESULTS:]
    rules = sorted({result["ruleId"] for result in results})
    notifications = [
        {
            "level": "warning" if each.is_warning or each.id == "too-many-results" else "note",
            "message": message(f"{each.file} {each.text}".strip()),
        }
        for each in (*report.notices, *left_out)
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
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1), left_out


def _urgency(rule: str) -> int:
    """A rule's sort key, for when results must be cut: verifier findings first, and `not-vectorised` last."""
    return 0 if rule.startswith("verify/") else 2 if rule == "not-vectorised" else 1


def _left_out(report: Report, excess: list[Json]) -> Iterator[Notice]:
    if waived := tally(report)["waived"]:
        # GitHub ignores `suppressions`, and would raise an alert for each.
        yield Notice("waived", f"left out of the SARIF: {counted(waived, 'finding')} that the site waives")
    if excess:
        counts = Counter(each["ruleId"] for each in excess)
        rules = ", ".join(f"{count} {rule}" for rule, count in counts.most_common())
        text = f"GitHub takes at most {MOST_RESULTS:,} results, so the least urgent are left out of the SARIF: {rules}"
        yield Notice("too-many-results", f"{text}; a filter such as --kind or --file selects others")
