"""What the front page shows: its sections, and under them the lists of loops, findings and files."""

import os
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from psybuild.records.finding import likeliest_first
from psybuild.report import kinds, traffic
from psybuild.report.formats.html import badges
from psybuild.report.formats.html.links import Links
from psybuild.report.formats.html.measured import measured
from psybuild.report.join.advice import TOPICS
from psybuild.report.model import Report
from psybuild.report.overview import overview
from psybuild.report.remarks.causes import explain
from psybuild.report.sources import Sources

# The filters that each list offers, by tag. A filter counts the rows of its own list.
CHIPS = {
    "loops": {
        "parallel": "parallel",
        "lost": "lost",
        "refused": "with a refusal",
        "vector-vectorised": "vectorised",
        "vector-missed": "not vectorised",
        "advice": "with advice",
        "assumption": "with assumptions",
        "code-block": "with CodeBlocks",
        "not-inlined": "with calls not inlined",
    },
    "findings": {
        "violation": "violations",
        "not-proven": "not proven",
        "dropped-directive": "dropped directives",
        "waived": "waived",
    },
    "files": {
        "violation": "with violations",
        "lost": "with lost loops",
        "refused": "with refused loops",
        "refused-outside": "with other refusals",
        "transformed": "transformed",
        "unverified": "not verified",
        "unreadable": "with no result",
    },
}
_MOST_CAUSES = 5


@dataclass(frozen=True)
class Section:
    """A template in templates/sections/, and what it is given beside `report`, `links` and `folder`."""

    template: str
    values: dict[str, Any] = field(default_factory=dict)


def sections(report: Report, sources: Sources) -> list[Section]:
    """The front page's sections, from top to bottom."""
    loops = report.all_loops()
    causes = Counter(loop.vector.cause for loop in loops if loop.vector.state == "missed")
    charts = {
        "threading": Counter(map(badges.threading, loops)),
        "vectorisation": Counter(loop.vector.state for loop in loops),
        "causes": [(cause, _cause(cause), count) for cause, count in causes.most_common(_MOST_CAUSES)],
    }
    return [
        *(Section("answer.html", {"answer": answer}) for answer in overview(report)),
        *(Section("measured.html", each) for each in [measured(sources.build)] if each),
        Section("traffic.html", {"passes": sorted(traffic.of_passes(report), key=lambda each: -len(each.transfers))}),
        Section("charts.html", charts),
    ]


def lists(report: Report, sources: Sources, links: Links) -> dict[str, Any]:
    loops = [(file, loop, badges.loop_tags(loop)) for file, loop in report.hottest_first()]
    findings = [(file, each, kinds.of_finding(each)) for file in report.files for each in file.all_findings()]
    findings.sort(key=lambda row: (bool(row[1].waived), likeliest_first(row[1].verdict, row[1].check)))
    counts: dict[int, Counter[str]] = {id(file): Counter() for file in links.files}
    for file, _, tags in (*loops, *findings):
        counts[id(file)].update(tags)
    top = os.path.commonpath([sources.build.directory, *(sources.unit(file).path for file in links.files)])
    return {
        "loops": loops,
        "findings": findings,
        "files": [(file, counts[id(file)]) for file in links.files],
        "heat": next((loop.hotness.basis for _, loop, _ in loops if loop.hotness), ""),
        "has_remarks": any(file.remarks for file in report.files),
        "chips": CHIPS,
        "labels": _labels(report),
        # Paths are relative to the top of the project, which is how a user types them.
        "paths": {f"in-{links.name(file)}": os.path.relpath(sources.unit(file).path, top) for file in links.files},
    }


def _labels(report: Report) -> dict[str, str]:
    """What the page calls each tag."""
    causes = [loop.vector.cause for _, loop in report.hottest_first() if loop.vector.cause]
    labels = {f"threads-{state}": label for state, (label, _) in badges.THREADING.items()}
    labels |= {f"vector-{state}": label for state, (label, _) in badges.VECTORISATION.items()}
    labels |= {f"cause-{cause}": _cause(cause) for cause in causes}
    labels |= {f"advice-{id}": f"advice: {id}" for id in TOPICS}
    return labels


def _cause(cause: str) -> str:
    return explain(cause, "", "another reason")
