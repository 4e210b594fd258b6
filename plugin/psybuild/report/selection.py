"""Filtering a report."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from psybuild.errors import UsageError, did_you_mean
from psybuild.records.origins import Place
from psybuild.report.kinds import OF_FINDINGS, UNVERIFIED, of_finding, of_loop
from psybuild.report.model import File, Loop, Report, Step

PASSES = {
    "script": ("applied", "refused", "assumption", "code-block"),
    "verifier": ("finding",),
    "vectoriser": ("vectorised", "missed", "library-call"),
    "inliner": ("inlined", "not-inlined"),
}


@dataclass(frozen=True)
class Selection:
    """The report's filters. An item is kept if it matches at least one value of every field that is set."""

    files: tuple[str, ...] = ()
    routines: tuple[str, ...] = ()
    lines: tuple[int, int] | None = None
    kinds: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()  # those of PASSES, or the names of transformations
    min_share: float | None = None
    top: int | None = None
    advice: tuple[str, ...] = ()  # identifiers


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
        f
        for f in kept.files
        if any((f.loops, f.steps, f.findings, f.code_blocks, f.calls, f.assumptions, f.transfers))
        or (UNVERIFIED in selection.kinds and f.verified is False)
    )
    return replace(kept, files=tuple(left))


def _check(report: Report, selection: Selection) -> None:
    """Refuse a filter that matches nothing, so that a misspelling does not look like a clean report."""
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
    """What the selection keeps of one file."""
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

    def outside_loops(routine: str, place: Place | None, *kinds: str, steps: tuple[Step, ...] = ()) -> bool:
        line = place.line if place else 0
        return not by_heat and not selection.advice and wanted(routine, line, line, set(kinds), steps)

    def is_hot(loop: Loop) -> bool:
        return not by_heat or (loop.hotness is not None and loop.hotness.share >= (selection.min_share or 0))

    def is_kept(loop: Loop) -> bool:
        kinds = {*of_loop(loop), *(kind for each in loop.findings for kind in of_finding(each))}
        is_advised = not selection.advice or any(each.id in selection.advice for each in loop.advice)
        return is_hot(loop) and is_advised and wanted(loop.routine, loop.place.line, loop.end_line, kinds, loop.steps)

    def narrowed(loop: Loop) -> Loop:
        """If only kinds of finding were selected, drop the loop's other findings."""
        if not selection.kinds or not {*selection.kinds} <= {*OF_FINDINGS}:
            return loop
        return replace(loop, findings=tuple(x for x in loop.findings if {*selection.kinds} & {*of_finding(x)}))

    return replace(
        file,
        loops=tuple(narrowed(loop) for loop in file.loops if is_kept(loop)),
        steps=tuple(
            each for each in file.steps if outside_loops(each.routine, each.place, each.outcome, steps=(each,))
        ),
        transfers=tuple(each for each in file.transfers if outside_loops(each.routine, each.place, "offloaded")),
        passes=tuple(each for each in file.passes if outside_loops(each.routine, each.place, "offloaded")),
        assumptions=file.assumptions if outside_loops("", None, "assumption") else (),
        code_blocks=tuple(
            each
            for each in file.code_blocks
            if outside_loops(each.target.routine, Place("", each.target.line), "code-block")
        ),
        findings=tuple(each for each in file.findings if outside_loops(each.routine, each.place, *of_finding(each))),
        calls=tuple(
            each
            for each in file.calls
            if outside_loops(each.routine, each.place, "inlined" if each.inlined else "not-inlined")
        ),
    )
