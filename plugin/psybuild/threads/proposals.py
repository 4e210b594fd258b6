"""Writes proposed parallel regions into the text, and asks the verifier what is wrong with them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from psybuild.cache.digests import digest
from psybuild.errors import UsageError
from psybuild.fortran.layout import CONDITIONAL
from psybuild.fortran.lexing.encoding import encode
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.tree import print_tree
from psybuild.program.linked.calls import Calls
from psybuild.records.finding import NOT_PROVEN, NOTE, Finding
from psybuild.threads.parallel_region import ParallelRegion
from psybuild.threads.safeguards import modes
from psybuild.threads.writing import write_regions
from psybuild.transform.edit import Edit
from psybuild.transform.programs import NO_PROMISE, Purity
from psybuild.transform.result import Result
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source
from psybuild.verify.api import Options, Proposal, verify

Faults = dict[ParallelRegion, list[Finding]]
PurityOf = Callable[[ParallelRegion], Purity]
# The findings for a routine, by the digest of its file, what is promised, its path and its added lines.
Verdicts = dict[tuple[str, Purity, str, tuple[str, ...]], list[Finding]]


class Proposals:
    def __init__(
        self, source: Source, calls: Calls, saved: dict[Routine, list[str]], known: Verdicts | None = None
    ) -> None:
        """`saved` names the local arrays that are kept off the stack. What is not `known` is verified and added."""
        self._source = source
        self._calls = calls
        self._saved = saved
        self._verified: Verdicts = {} if known is None else known
        self._digest = "" if known is None else digest(encode(print_tree(source.tree)))
        self._own_faults: dict[Routine, set[tuple[str, str, int]]] = {}  # those of the source with nothing added
        self.clean: set[Routine] = set()  # routines last verified with no finding and no promise

    def edit(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine]) -> Edit:
        """The edit that writes these regions, with their safeguards."""
        edit = self._write(regions, routines, safeguarded=True)
        if any(member.shares_modes for region in regions for member in region.members):
            edit.append(*modes.helper(self._source))
        return edit

    def draft(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine]) -> Edit:
        """The same with no safeguards, which is what the verifier is asked about."""
        return self._write(regions, routines, safeguarded=False)

    def _write(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine], safeguarded: bool) -> Edit:
        edit = Edit(self._source)
        for routine in routines:
            if names := self._saved.get(routine):
                edit.declare(routine, f"save :: {', '.join(names)}", CONDITIONAL)
            write_regions(edit, self._source, routine, _in_routine(regions, routine), safeguarded)
        return edit

    def faults(self, regions: list[ParallelRegion], purity_of: PurityOf) -> Faults:
        """The verifier's findings for each region, with the source's line numbers.

        A finding outside every region counts against all those of its routine, unless the source has it too.
        """
        routines = list(dict.fromkeys(region.routine for region in regions))
        try:
            self.edit(regions, routines)  # only to find out whether the safeguards can be written too
            result = self.draft(regions, routines).apply()
        except Unwritable:
            return self._faults_with_unwritable(regions, purity_of)
        self.clean.update(routines)
        found: Faults = {region: [] for region in regions}
        for purity in dict.fromkeys(map(purity_of, regions)):
            group = [region for region in regions if purity_of(region) == purity]
            for routine, findings in self._verify(result, {region.routine for region in group}, purity).items():
                if findings or purity.assumes_any:
                    self.clean.discard(routine)
                for region, finding in self._blame(findings, _in_routine(regions, routine), routine):
                    if region in group:
                        found[region].append(finding)
        return found

    def _faults_with_unwritable(self, regions: list[ParallelRegion], purity_of: PurityOf) -> Faults:
        writable: list[ParallelRegion] = []
        found = {}
        for region in regions:
            try:
                self.edit([*_in_routine(writable, region.routine), region], [region.routine])
            except Unwritable:
                message = "the lines that it needs cannot be written in this source form"
                found[region] = [unmodelled(region.first, message)]
            else:
                writable.append(region)
        return found | self.faults(writable, purity_of)

    def _blame(
        self, findings: list[Finding], regions: list[ParallelRegion], routine: Routine
    ) -> list[tuple[ParallelRegion, Finding]]:
        faults = [finding for finding in findings if finding.verdict != NOTE]
        return [(region, fault) for fault in faults for region in self._suspects(fault, regions, routine)]

    def _suspects(self, finding: Finding, regions: list[ParallelRegion], routine: Routine) -> list[ParallelRegion]:
        for line in (finding.loop_line or 0, finding.line):
            if covering := [region for region in regions if _covers(region, line)]:
                return covering
        if finding.check == "unmodelled" and finding.line < routine.unit.lines[0].number:
            return regions  # it is about the whole routine
        if routine not in self._own_faults and finding.routine:
            unedited = self._verify(Edit(self._source).apply(), {routine}, NO_PROMISE)[routine]
            self._own_faults[routine] = {_identity(own) for own in unedited if own.routine}
        return [] if _identity(finding) in self._own_faults.get(routine, ()) else regions

    def _verify(self, result: Result, routines: set[Routine], purity: Purity) -> dict[Routine, list[Finding]]:
        """The findings for each routine. One with the same added lines as an earlier proposal is not reverified."""
        added = [(result.old_row(row), result.tree.rows[row - 1]) for row in sorted(result.added)]
        keys = {}
        for routine in self._source.routines:
            if routine in routines:
                own_lines = tuple(f"{line} {text}" for line, text in added if _holds(routine, line))
                keys[routine] = (self._digest, purity, routine.unit.path, own_lines)
        if new := [routine for routine, key in keys.items() if key not in self._verified]:
            findings = self._run_verifier(result, new, purity)
            elsewhere = [finding for finding in findings if not _any_holds(new, finding.line)]
            for routine in new:
                self._verified[keys[routine]] = [*_findings_in(routine, findings), *elsewhere]
        return {routine: self._verified[key] for routine, key in keys.items()}

    def _run_verifier(self, result: Result, routines: list[Routine], purity: Purity) -> list[Finding]:
        source = self._source
        overlaps = {routine.unit.path: self._calls.overlaps(routine.scope.key) for routine in routines}
        proposal = Proposal(result.added, overlaps, source.program(purity).is_promised_pure)
        options = Options(source.build, source.file, routines=overlaps.keys(), proposal=proposal)
        try:
            findings = verify(result.tree, source.tree, result.storage, options).findings
        except UsageError as error:
            message = f"the verifier cannot read the file with its directives: {error.message}"
            return [unmodelled(routine.unit.line, message) for routine in routines]
        return [_on_old_rows(finding, result) for finding in findings]


def unmodelled(line: int, message: str) -> Finding:
    """A finding for what the verifier could not be asked."""
    return Finding("unmodelled", NOT_PROVEN, "", line, "", message, "")


def _in_routine(regions: Iterable[ParallelRegion], routine: Routine) -> list[ParallelRegion]:
    return [region for region in regions if region.routine is routine]


def _covers(region: ParallelRegion, line: int) -> bool:
    return region.outermost[0].top.number <= line <= region.outermost[-1].last


def _holds(routine: Routine, line: int) -> bool:
    return routine.unit.line <= line <= routine.unit.end_line


def _any_holds(routines: list[Routine], line: int) -> bool:
    return any(_holds(routine, line) for routine in routines)


def _findings_in(routine: Routine, findings: list[Finding]) -> list[Finding]:
    """Those on its lines, but for those of the routines that it contains."""
    on_its_lines = [finding for finding in findings if _holds(routine, finding.line)]
    return [finding for finding in on_its_lines if finding.routine in ("", routine.unit.name)]


def _identity(finding: Finding) -> tuple[str, str, int]:
    return finding.check, finding.variable, finding.line


def _on_old_rows(finding: Finding, result: Result) -> Finding:
    return replace(finding, line=result.old_row(finding.line), loop_line=result.old_row(finding.loop_line or 0))
