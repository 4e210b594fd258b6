"""The report for a terminal: every loop or, for a large build, an overview."""

import os
from collections.abc import Iterable, Iterator

from psybuild import files
from psybuild.errors import counted
from psybuild.report import traffic
from psybuild.report.formats.diagnostics import Printer, diagnostic
from psybuild.report.kinds import tally
from psybuild.report.model import Notice, Report
from psybuild.report.overview import Topic, overview
from psybuild.report.sources import Sources

MOST_LISTED = 100  # loops and findings; with more, the default is the overview
_TOTALS = {
    "threaded": "threaded",
    "offloaded": "offloaded",
    "ignored": "with an ignored directive",
    "lost": "lost",
    "refused": "refused",
    "vectorised": "vectorised",
    "missed": "not vectorised",
    "advice": "with advice",
}
_MOST_BRANCHES = 10  # transfers on branches that are listed; more are only counted
_MOST_NOTICES = _MOST_PASSES = 5
_WIDTH = 160  # of an example's text in the overview


def is_long(report: Report) -> bool:
    return sum(len(file.loops) + len(file.all_findings()) for file in report.files) > MOST_LISTED


def listing(report: Report, sources: Sources, details: bool, colour: bool) -> Iterator[str]:
    printers = {id(file): Printer(file, sources, details, colour) for file in report.files}
    for file, loop in report.hottest_first():
        yield from printers[id(file)].loop(loop)
    for printer in printers.values():
        yield from printer.rest()
    for each in (*traffic.of_routines(report), *traffic.of_passes(report)):
        yield printers[id(each.file)].at(each.place, "remark", each.summary)
        on_branches = sum(transfer.conditional for _, transfer in each.transfers)
        lists_all = details or on_branches <= _MOST_BRANCHES
        for file, transfer in each.transfers:
            if lists_all or not transfer.conditional:
                yield printers[id(file)].at(transfer.place, "note", traffic.describe(transfer))
    yield from _notices(report.notices, sources, colour)
    yield _totals(report)


def summary(report: Report, sources: Sources, colour: bool) -> Iterator[str]:
    """The overview: a few examples of each topic, with the option that lists them all."""
    printers = {id(file): Printer(file, sources, False, colour) for file in report.files}
    for answer in overview(report):
        yield f"\x1b[1m{answer.question}\x1b[m" if colour else answer.question
        yield from _notices(answer.notices[:_MOST_NOTICES], sources, colour)
        if left := answer.notices[_MOST_NOTICES:]:
            yield f"  and {counted(len(left), 'more such notice')} (--all)"
        for topic in answer.topics:
            yield f"  {topic.title} ({_option(topic)})"
            for item in topic.examples:
                text = item.text if topic.is_advice or len(item.text) <= _WIDTH else item.text[: _WIDTH - 3] + "..."
                severity = "note" if topic.severity == "note" or topic.kind == "not-proven" else "warning"
                yield printers[id(item.file)].at(item.place, severity, text)
        if answer.remark:
            yield f"  {answer.remark}"
        yield ""
    for each in sorted(traffic.of_passes(report), key=lambda each: -len(each.transfers))[:_MOST_PASSES]:
        yield printers[id(each.file)].at(each.place, "remark", each.summary)
    yield "psybuild: this is an overview; --all lists every loop, and a filter such as --file lists some"
    yield _totals(report)


def _option(topic: Topic) -> str:
    return f"--{topic.kind.replace('-', ' ', 1)}" if topic.is_advice else f"--kind {topic.kind}"


def _notices(notices: Iterable[Notice], sources: Sources, colour: bool) -> Iterator[str]:
    for notice in notices:
        path = os.path.join(sources.build.directory, notice.file)
        where = "psybuild" if not notice.file else files.shown(path) if os.path.exists(path) else notice.file
        yield diagnostic(where, "warning" if notice.is_warning else "note", notice.text, colour)


def _totals(report: Report) -> str:
    counts = tally(report)
    outside = sum(step.outcome == "refused" for file in report.files for step in file.steps)
    parts = [f"{counts[kind]} {name}" for kind, name in _TOTALS.items() if counts[kind]]
    if outside:
        parts.append(f"{counted(outside, 'refusal')} outside loops")
    if counts["violation"]:
        parts.append(counted(counts["violation"], "verifier violation"))
    if counts["not-proven"]:
        parts.append(f"{counted(counts['not-proven'], 'finding')} not proven")
    with_loops = sum(bool(file.loops) for file in report.files)
    text = f"psybuild: {counted(counts['loops'], 'loop')} in {counted(with_loops, 'file')}"
    if report.filtered:
        text += " selected"
    if parts:
        text += f": {', '.join(parts)}"
    if not report.complete:
        text += "; the report is incomplete"
    return text
