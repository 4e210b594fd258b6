"""Keeping only part of a report."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from psybuild.errors import UsageError, did_you_mean
from psybuild.records.origins import Place
from psybuild.report.model import File, Loop, Report, Step
from psybuild.report.wording import is_violation

KINDS: dict[str, Callable[[Loop], object]] = {
    "threaded": lambda loop: loop.parallel.state in ("threaded", "orphaned"),
    "offloaded": lambda loop: loop.parallel.state == "offloaded",
    "serial": lambda loop: loop.parallel.state in ("serial", "ignored") and not loop.parallel.inside,
    "applied": lambda loop: any(step.outcome == "applied" for step in loop.steps),
    "refused": lambda loop: any(step.outcome == "refused" for step in loop.steps),
    "untouched": lambda loop: not loop.steps,
    "assumption": lambda loop: loop.assumptions,
    "code-block": lambda loop: loop.code_blocks,
    "finding": lambda loop: loop.findings,
    "violation": lambda loop: any(map(is_violation, loop.findings)),
    "vectorised": lambda loop: loop.vector.state == "vectorised",
    "missed": lambda loop: loop.vector.state in ("missed", "off"),
    "library-call": lambda loop: loop.vector.state == "library-call" or loop.vector.library_call,
    "inlined": lambda loop: any(call.inlined for call in loop.calls),
    "not-inlined": lambda loop: any(not call.inlined for call in loop.calls),
    "advice": lambda loop: loop.advice,
}
PASSES = {
    "script": ("applied", "refused", "assumption", "code-block"),
    "verifier": ("finding",),
    "vectoriser": ("vectorised", "missed", "library-call"),
    "inliner": ("inlined", "not-inlined"),
}


@dataclass(frozen=True)
class Selection:
    """Something is kept if it meets every field that is set, in any one of its values."""

    files: tuple[str, ...] = ()
    routines: tuple[str, ...] = ()
    lines: tuple[int, int] | None = None
    kinds: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()  # those of PASSES, or the names of transformations
    min_share: float | None = None
    top: int | None = None


def kinds_of(loop: Loop) -> list[str]:
    return [kind for kind, applies in KINDS.items() if applies(loop)]


def tally(report: Report) -> Counter[str]:
    counts = Counter(kind for file in report.files for loop in file.loops for kind in ("loops", *kinds_of(loop)))
    findings = [each for file in report.files for each in file.all_findings()]
    counts["violation"] = sum(map(is_violation, findings))
    return counts


def select(report: Report, selection: Selection) -> Report:
    if selection == Selection():
        return report
    _check(report, selection)
    named = [file for file in report.files if not selection.files or any(_is_named(file, p) for p in selection.files)]
    kept = replace(report, filtered=True, files=tuple(_part(file, selection) for file in named))
    if selection.top:
        hottest = {id(loop) for _, loop in kept.hottest_first()[: selection.top]}
        parts = (replace(file, loops=tuple(each for each in file.loops if id(each) in hottest)) for file in kept.files)
        kept = replace(kept, files=tuple(parts))
    left = (
        f for f in kept.files if any((f.loops, f.steps, f.findings, f.code_blocks, f.calls, f.assumptions, f.transfers))
    )
    return replace(kept, files=tuple(left))


def _check(report: Report, selection: Selection) -> None:
    """A misspelt filter must not look like a clean report."""
    for pattern in selection.files:
        if not any(_is_named(file, pattern) for file in report.files):
            names = (name for file in report.files for name in _names(file))
            raise UsageError(f"--file '{pattern}' matches no file of the build{did_you_mean(pattern, names)}")
    owners: list[File | Loop] = [*report.files, *(loop for file in report.files for loop in file.loops)]
    routines = {loop.routine for file in report.files for loop in file.loops}
    for file in report.files:
        routines |= {each.routine for part in (file.steps, file.findings, file.calls) for each in part}
    for pattern in selection.routines:
        if not any(fnmatchcase(routine, pattern.lower()) for routine in routines):
            raise UsageError(f"--routine '{pattern}' matches no routine with a loop{did_you_mean(pattern, routines)}")
    passes = {*PASSES, *(step.name for owner in owners for step in owner.steps)}
    for name in selection.passes:
        if name.lower() not in {each.lower() for each in passes}:
            raise UsageError(f"--pass '{name}' is none of {', '.join(sorted(passes))}")
    if (selection.top or selection.min_share is not None) and not any(
        loop.hotness for _, loop in report.hottest_first()
    ):
        raise UsageError("no loop has a measured hotness; give --perf, or compile with -fprofile-use")


def _names(file: File) -> tuple[str, ...]:
    base = file.source.rpartition("/")[2]
    return file.source, base, base.rpartition(".")[0]


def _is_named(file: File, pattern: str) -> bool:
    is_path = pattern.endswith("/" + file.source) or f"/{pattern.strip('/')}/" in f"/{file.source}"
    return is_path or any(name == pattern or fnmatchcase(name, pattern) for name in _names(file))


def _part(file: File, selection: Selection) -> File:
    passes = {name.lower() for name in selection.passes}
    of_passes = {kind for name in passes for kind in PASSES.get(name, ())}
    by_heat = bool(selection.top) or selection.min_share is not None

    def wanted(routine: str, first: int, last: int, kinds: set[str], steps: tuple[Step, ...] = ()) -> bool:
        return (
            (not selection.routines or any(fnmatchcase(routine, each.lower()) for each in selection.routines))
            and (not selection.lines or (first <= selection.lines[1] and last >= selection.lines[0]))
            and (not selection.kinds or not kinds.isdisjoint(selection.kinds))
            and (not passes or bool(kinds & of_passes) or any(step.name.lower() in passes for step in steps))
        )

    def loose(routine: str, place: Place | None, *kinds: str, steps: tuple[Step, ...] = ()) -> bool:
        line = place.line if place else 0
        return not by_heat and wanted(routine, line, line, set(kinds), steps)

    def is_hot(loop: Loop) -> bool:
        return not by_heat or (loop.hotness is not None and loop.hotness.share >= (selection.min_share or 0))

    return replace(
        file,
        loops=tuple(
            loop
            for loop in file.loops
            if is_hot(loop) and wanted(loop.routine, loop.place.line, loop.end_line, set(kinds_of(loop)), loop.steps)
        ),
        steps=tuple(each for each in file.steps if loose(each.routine, each.place, each.outcome, steps=(each,))),
        transfers=tuple(each for each in file.transfers if loose(each.routine, each.place, "offloaded")),
        passes=tuple(each for each in file.passes if loose(each.routine, each.place, "offloaded")),
        assumptions=file.assumptions if loose("", None, "assumption") else (),
        code_blocks=tuple(
            each for each in file.code_blocks if loose(each.target.routine, Place("", each.target.line), "code-block")
        ),
        findings=tuple(
            each
            for each in file.findings
            if loose(each.routine, each.place, "finding", "violation" * is_violation(each))
        ),
        calls=tuple(
            each for each in file.calls if loose(each.routine, each.place, "inlined" if each.inlined else "not-inlined")
        ),
    )
