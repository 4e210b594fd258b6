"""Filtering a report."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from psybuild.errors import UsageError, did_you_mean
from psybuild.records.origins import Place
from psybuild.records.record import CodeBlock
from psybuild.report.kinds import OF_FINDINGS, UNVERIFIED, of_finding, of_loop
from psybuild.report.model import Call, File, Loop, Report, Step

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

    @property
    def needs_hotness(self) -> bool:
        return bool(self.top) or self.min_share is not None


def select(report: Report, selection: Selection) -> Report:
    if selection == Selection():
        return report
    _check(report, selection)
    wanted = _Filter(selection)
    files = [wanted.part_of(file) for file in report.files if wanted.names(file)]
    if selection.top:
        ranked = replace(report, files=tuple(files)).hottest_first()
        hottest = {id(loop) for _, loop in ranked[: selection.top]}
        files = [_with_only(file, hottest) for file in files]
    return replace(report, filtered=True, files=tuple(filter(wanted.leaves_something_of, files)))


def _with_only(file: File, loop_ids: set[int]) -> File:
    return replace(file, loops=tuple(loop for loop in file.loops if id(loop) in loop_ids))


def _check(report: Report, selection: Selection) -> None:
    """Refuse a filter that matches nothing, so that a misspelling does not look like a clean report."""
    for pattern in selection.files:
        if not any(_is_named(file, pattern) for file in report.files):
            names = (name for file in report.files for name in _names(file))
            raise UsageError(f"--file '{pattern}' matches no file of the build{did_you_mean(pattern, names)}")
    owners: list[File | Loop] = [*report.files, *report.all_loops()]
    routines = {loop.routine for loop in report.all_loops()}
    for file in report.files:
        routines |= {each.routine for part in (file.steps, file.findings, file.calls) for each in part}
    for pattern in selection.routines:
        if not any(fnmatchcase(routine, pattern.lower()) for routine in routines):
            raise UsageError(f"--routine '{pattern}' matches no routine with a loop{did_you_mean(pattern, routines)}")
    passes = {*PASSES, *(step.name for owner in owners for step in owner.steps)}
    for name in selection.passes:
        if name.lower() not in {each.lower() for each in passes}:
            raise UsageError(f"--pass '{name}' is none of {', '.join(sorted(passes))}")
    if selection.needs_hotness and not any(loop.hotness for loop in report.all_loops()):
        raise UsageError("no loop has a measured hotness; give --perf, or compile with -fprofile-use")


def _names(file: File) -> tuple[str, ...]:
    base = file.source.rpartition("/")[2]
    return file.source, base, base.rpartition(".")[0]


def _is_named(file: File, pattern: str) -> bool:
    is_path = pattern.endswith("/" + file.source) or f"/{pattern.strip('/')}/" in f"/{file.source}"
    return is_path or any(name == pattern or fnmatchcase(name, pattern) for name in _names(file))


class _Filter:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._kinds = set(selection.kinds)
        self._passes = {name.lower() for name in selection.passes}
        self._kinds_of_passes = {kind for name in self._passes for kind in PASSES.get(name, ())}

    def names(self, file: File) -> bool:
        patterns = self._selection.files
        return not patterns or any(_is_named(file, pattern) for pattern in patterns)

    def leaves_something_of(self, part: File) -> bool:
        if UNVERIFIED in self._kinds and part.verified is False:
            return True
        details = (part.steps, part.findings, part.code_blocks, part.calls, part.assumptions, part.transfers)
        return bool(part.loops) or any(details)

    def part_of(self, file: File) -> File:
        """What the selection keeps of one file."""
        keeps = self._keeps_outside_loops
        return replace(
            file,
            loops=tuple(self._narrowed(loop) for loop in file.loops if self._keeps_loop(loop)),
            steps=tuple(step for step in file.steps if keeps(step.routine, step.place, [step.outcome], (step,))),
            transfers=tuple(each for each in file.transfers if keeps(each.routine, each.place, ["offloaded"])),
            passes=tuple(each for each in file.passes if keeps(each.routine, each.place, ["offloaded"])),
            assumptions=file.assumptions if keeps("", None, ["assumption"]) else (),
            code_blocks=tuple(filter(self._keeps_code_block, file.code_blocks)),
            findings=tuple(each for each in file.findings if keeps(each.routine, each.place, of_finding(each))),
            calls=tuple(filter(self._keeps_call, file.calls)),
        )

    def _keeps_code_block(self, block: CodeBlock) -> bool:
        return self._keeps_outside_loops(block.target.routine, Place("", block.target.line), ["code-block"])

    def _keeps_call(self, call: Call) -> bool:
        return self._keeps_outside_loops(call.routine, call.place, ["inlined" if call.inlined else "not-inlined"])

    def _keeps_outside_loops(
        self, routine: str, place: Place | None, kinds: list[str], steps: tuple[Step, ...] = ()
    ) -> bool:
        if self._selection.needs_hotness or self._selection.advice:
            return False
        line = place.line if place else 0
        return self._matches(routine, line, line, kinds, steps)

    def _keeps_loop(self, loop: Loop) -> bool:
        selection = self._selection
        if selection.needs_hotness and (loop.hotness is None or loop.hotness.share < (selection.min_share or 0)):
            return False
        if selection.advice and not any(each.id in selection.advice for each in loop.advice):
            return False
        kinds = of_loop(loop)
        for finding in loop.findings:
            kinds += of_finding(finding)
        return self._matches(loop.routine, loop.place.line, loop.end_line, kinds, loop.steps)

    def _matches(self, routine: str, first: int, last: int, kinds: list[str], steps: tuple[Step, ...]) -> bool:
        selection = self._selection
        if selection.routines and not any(fnmatchcase(routine, each.lower()) for each in selection.routines):
            return False
        if selection.lines and (first > selection.lines[1] or last < selection.lines[0]):
            return False
        if self._kinds and self._kinds.isdisjoint(kinds):
            return False
        if not self._passes or self._kinds_of_passes.intersection(kinds):
            return True
        return any(step.name.lower() in self._passes for step in steps)

    def _narrowed(self, loop: Loop) -> Loop:
        """If only kinds of finding were selected, drop the loop's other findings."""
        if not self._kinds or not self._kinds.issubset(OF_FINDINGS):
            return loop
        findings = tuple(each for each in loop.findings if self._kinds.intersection(of_finding(each)))
        return replace(loop, findings=findings)
