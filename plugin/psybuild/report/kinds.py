"""The kinds that loops and findings are counted and selected by. Every format uses these, so their counts agree."""

from collections import Counter
from collections.abc import Callable, Iterable

from psybuild.records.finding import NOT_PROVEN
from psybuild.report import wording
from psybuild.report.model import Finding, Loop, Report

OF_LOOPS: dict[str, Callable[[Loop], object]] = {
    "threaded": lambda loop: loop.parallel.state in ("threaded", "orphaned"),
    "offloaded": lambda loop: loop.parallel.state == "offloaded",
    "serial": lambda loop: loop.parallel.state in ("serial", "ignored") and not loop.parallel.inside,
    "lost": lambda loop: loop.parallel.dropped and not (loop.parallel.inside or loop.parallel.moved_in),
    "ignored": lambda loop: loop.parallel.state == "ignored",
    "applied": lambda loop: loop.script == "applied",
    "refused": lambda loop: loop.steps and wording.refusals(loop),
    "untouched": lambda loop: not loop.steps,
    "assumption": lambda loop: loop.assumptions,
    "code-block": lambda loop: loop.code_blocks,
    "vectorised": lambda loop: loop.vector.state == "vectorised",
    "missed": lambda loop: loop.vector.state in ("missed", "off"),
    "library-call": lambda loop: loop.vector.state == "library-call" or loop.vector.library_call,
    "inlined": lambda loop: loop.calls and any(call.inlined for call in loop.calls),
    "not-inlined": lambda loop: loop.calls and any(not call.inlined for call in loop.calls),
    "advice": lambda loop: loop.advice,
}
# A finding is counted on its own, whether or not it is in a loop.
OF_FINDINGS: dict[str, Callable[[Finding], object]] = {
    "finding": lambda finding: True,
    "violation": wording.is_violation,
    "not-proven": lambda finding: finding.verdict == NOT_PROVEN and not finding.waived,
    "waived": lambda finding: finding.waived,
    "dropped-directive": lambda finding: finding.check == "dropped-directive" and not finding.waived,
}
UNVERIFIED = "unverified"  # the only kind that applies to files
KINDS = (*OF_LOOPS, *OF_FINDINGS, UNVERIFIED)


def of_loop(loop: Loop) -> list[str]:
    return [kind for kind, applies in OF_LOOPS.items() if applies(loop)]


def of_finding(finding: Finding) -> list[str]:
    return [kind for kind, applies in OF_FINDINGS.items() if applies(finding)]


def count(subjects: Iterable[Loop | Finding], kind: str) -> int:
    """How many of these loops, or of these findings, are of a kind."""
    return sum(bool(OF_LOOPS[kind](x) if isinstance(x, Loop) else OF_FINDINGS[kind](x)) for x in subjects)


def tally(report: Report) -> Counter[str]:
    """How many there are of each kind, and of `loops` in all."""
    counts: Counter[str] = Counter()
    for loop in report.all_loops():
        counts.update(["loops", *of_loop(loop)])
    for file in report.files:
        for finding in file.all_findings():
            counts.update(of_finding(finding))
    return counts
