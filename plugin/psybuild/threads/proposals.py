"""Writes proposed parallel regions into the text, and asks the verifier what is wrong with them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from psybuild.errors import UsageError
from psybuild.fortran.layout import CONDITIONAL
from psybuild.fortran.printer import Unwritable
from psybuild.program.calls import Calls
from psybuild.records.finding import NOT_PROVEN, NOTE, Finding
from psybuild.threads.parallel_region import ParallelRegion
from psybuild.threads.safeguards import modes
from psybuild.threads.safeguards.lines import Lines
from psybuild.threads.writing import region_edit
from psybuild.transform.arrays.elements import WIDE
from psybuild.transform.copies import Copier
from psybuild.transform.edit import Edit
from psybuild.transform.result import Result
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source
from psybuild.verify.api import Options, Proposal, verify

Promised = tuple[tuple[str, ...], bool]  # the arguments of `Source.program`


class Proposals:
    def __init__(self, source: Source, calls: Calls, saved: dict[Routine, list[str]]) -> None:
        """`saved` names the local arrays that are kept off the stack."""
        self._source, self._calls, self._saved = source, calls, saved
        self._known: dict[tuple[Promised, Routine, tuple[str, ...]], list[Finding]] = {}
        self._before: dict[Routine, set[tuple[str, str, int]]] = {}
        self.clean: set[Routine] = set()  # routines last verified with no finding and no promise

    def edit(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine]) -> Edit:
        """The edit that writes these regions, with their safeguards."""
        edit = self._write(regions, routines, safeguarded=True)
        if any(each.shares_modes for region in regions for each in region.members):
            edit.append(*modes.helper(self._source))
        return edit

    def draft(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine]) -> Edit:
        """The same with no safeguards, which is what the verifier is asked about."""
        return self._write(regions, routines, safeguarded=False)

    def _write(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine], safeguarded: bool) -> Edit:
        source, edit = self._source, Edit(self._source)
        for routine in routines:
            if names := self._saved.get(routine):
                edit.declare(routine, f"save :: {', '.join(names)}", CONDITIONAL)
            own = [region for region in regions if region.tops[0].routine is routine]
            for elements in (each.elements for region in own for each in region.members if each.elements):
                edit.add_variables(routine, WIDE, elements.counters, CONDITIONAL)
            copier = Copier(source, routine)
            for region in sorted(own, key=lambda region: region.tops[0].first):
                safeguards = Lines()
                for safeguard in region.safeguards(source) if safeguarded else ():
                    safeguards.include(safeguard.lines(source, copier))
                edit.include(region_edit(region, source, copier, safeguards))
                for text in safeguards.declarations:
                    edit.declare(routine, text, CONDITIONAL)
        return edit

    def faults(
        self, regions: list[ParallelRegion], promised: Callable[[ParallelRegion], Promised]
    ) -> dict[ParallelRegion, list[Finding]]:
        """The verifier's findings for each region, with the source's line numbers.

        A finding outside every region counts against all those of its routine, unless the source has it too.
        """
        routines = list(dict.fromkeys(region.tops[0].routine for region in regions))
        try:
            self.edit(regions, routines)  # only to find out whether the safeguards can be written too
            result = self.draft(regions, routines).apply()
        except Unwritable:
            return self._unwritable(regions, promised)
        found: dict[ParallelRegion, list[Finding]] = {region: [] for region in regions}
        self.clean |= set(routines)
        for promise in dict.fromkeys(map(promised, regions)):
            group = [region for region in regions if promised(region) == promise]
            for routine, findings in self._verify(result, {x.tops[0].routine for x in group}, promise).items():
                self.clean -= {routine} if findings or promise != ((), False) else set()
                own = [region for region in regions if region.tops[0].routine is routine]
                for finding in (each for each in findings if each.verdict != NOTE):
                    for region in self._suspects(finding, own, routine):
                        found[region] += [finding] if region in group else []
        return found

    def _unwritable(
        self, regions: list[ParallelRegion], promised: Callable[[ParallelRegion], Promised]
    ) -> dict[ParallelRegion, list[Finding]]:
        kept, found = list[ParallelRegion](), {}
        for region in regions:
            try:
                routine = region.tops[0].routine
                self.edit([*(each for each in kept if each.tops[0].routine is routine), region], [routine])
                kept.append(region)
            except Unwritable:
                message = "the lines that it needs cannot be written in this source form"
                found[region] = [Finding("unmodelled", NOT_PROVEN, "", region.tops[0].first, "", message, "")]
        return found | self.faults(kept, promised)

    def _suspects(self, finding: Finding, regions: list[ParallelRegion], routine: Routine) -> list[ParallelRegion]:
        for line in (finding.loop_line or 0, finding.line):
            if covering := [x for x in regions if x.tops[0].top.number <= line <= x.tops[-1].last]:
                return covering
        if finding.check == "unmodelled" and finding.line < routine.unit.lines[0].number:
            return regions  # it is about the whole routine
        if routine not in self._before and finding.routine:
            findings = self._verify(Edit(self._source).apply(), {routine}, ((), False))[routine]
            self._before[routine] = {(each.check, each.variable, each.line) for each in findings if each.routine}
        return [] if (finding.check, finding.variable, finding.line) in self._before.get(routine, ()) else regions

    def _verify(self, result: Result, routines: set[Routine], promise: Promised) -> dict[Routine, list[Finding]]:
        """The findings for each routine. One with the same added lines as an earlier proposal is not reverified."""
        source = self._source
        added = [(result.old_row(row), result.tree.rows[row - 1]) for row in sorted(result.added)]
        keys = {
            each: (promise, each, tuple(f"{line} {text}" for line, text in added if _holds(each, line)))
            for each in source.routines
            if each in routines
        }
        if new := [each for each, key in keys.items() if key not in self._known]:
            overlaps = {each.unit.path: self._calls.overlaps(each.scope.key) for each in new}
            is_pure = source.program(*promise).is_promised_pure
            proposal = Proposal(result.added, overlaps, is_pure)
            options = Options(source.build, source.file, routines=overlaps.keys(), proposal=proposal)
            try:
                findings = [
                    _moved(x, result) for x in verify(result.tree, source.tree, result.storage, options).findings
                ]
            except UsageError as error:
                message = f"the verifier cannot read the file with its directives: {error.message}"
                findings = [Finding("unmodelled", NOT_PROVEN, "", each.unit.line, "", message, "") for each in new]
            for each in new:
                own = (x for x in findings if _holds(each, x.line) and x.routine in ("", each.unit.name))
                self._known[keys[each]] = [*own, *(x for x in findings if not any(_holds(r, x.line) for r in new))]
        return {each: self._known[key] for each, key in keys.items()}


def _holds(routine: Routine, line: int) -> bool:
    return routine.unit.line <= line <= routine.unit.end_line


def _moved(finding: Finding, result: Result) -> Finding:
    return replace(finding, line=result.old_row(finding.line), loop_line=result.old_row(finding.loop_line or 0))
