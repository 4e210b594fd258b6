"""`parallel`: chooses, in each nest, the outermost loop that is safe to thread and worth it."""

from collections.abc import Iterable
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.text import NOT_ANALYSABLE
from psybuild.hints.kinds import SHARING
from psybuild.hints.matching import SERIAL, Given, held_serial
from psybuild.policy.hinted import HintedSource
from psybuild.program.linked.calls import Calls
from psybuild.records.finding import Finding
from psybuild.threads.analysis.advice import advise
from psybuild.threads.analysis.cost import Costs, TooLittle
from psybuild.threads.analysis.obstacles import check_place
from psybuild.threads.arrays import array_attempt
from psybuild.threads.attempts import Attempt
from psybuild.threads.callees import called_on_threads
from psybuild.threads.merging import RegionMerger
from psybuild.threads.parallel_region import ParallelRegion
from psybuild.threads.proposals import Proposals
from psybuild.threads.safeguarding import Safeguards
from psybuild.threads.threading_attempt import ThreadingAttempt
from psybuild.transform.programs import Purity
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine


class Chooser:
    """Chooses the loops that get a directive, by proposing clauses and revising them until the verifier agrees."""

    kind = "parallel"

    def __init__(self, hinted: HintedSource, calls: Calls, proposals: Proposals, in_python: bool = False) -> None:
        self._hinted = hinted
        self._calls = calls
        self._proposals = proposals
        self._in_python = in_python
        self._costs = Costs(hinted.source, calls)
        self._safeguards = Safeguards(hinted, calls)
        self._merger = RegionMerger(hinted)
        self._advised: dict[Loop, Refusal] = {}  # the refusals that suggest a hint
        self.attempts: dict[Loop, Attempt] = {}  # after `choose`, only the proven ones
        self.refusals: list[tuple[Given, Loop, Refusal]] = []

    def choose(self) -> list[ParallelRegion]:
        """Returns the proven regions. Each round verifies all of a routine's proposals together, until none changes."""
        for routine in self._hinted.source.routines:
            self._visit_all(routine.outermost_loops)
        proven: list[ParallelRegion] = []
        settled: set[Routine] = set()
        while waiting := {loop: attempt for loop, attempt in self.attempts.items() if loop.routine not in settled}:
            unchanged = self._verify_once(waiting)
            proven += unchanged
            settled.update(region.routine for region in unchanged)
        self.attempts = {loop: self.attempts[loop] for loop in sorted(self.attempts, key=lambda loop: loop.first)}
        for attempt in self.attempts.values():
            self._refuse_inside(attempt)
        return sorted(proven, key=lambda region: region.first)

    def _verify_once(self, waiting: dict[Loop, Attempt]) -> list[ParallelRegion]:
        """Returns the regions of the routines in which the findings changed no proposal."""
        regions = self._regions(waiting)
        faults = self._proposals.faults(regions, self._purity_of)
        changed = set()
        for region in regions:
            if self._revise_region(region, faults[region]):
                changed.add(region.routine)
        return [region for region in regions if region.routine not in changed]

    def _regions(self, waiting: dict[Loop, Attempt]) -> list[ParallelRegion]:
        return self._merger.regions(waiting)

    def _purity_of(self, region: ParallelRegion) -> Purity:
        return self.attempts[region.members[0].loop].purity

    def _revise_region(self, region: ParallelRegion, findings: list[Finding]) -> bool:
        """Passes a region's findings to its attempts. Returns whether any proposal changed."""
        attempts = [self.attempts[member.loop] for member in region.members]
        has_changed = False
        unanswered = findings
        for attempt in attempts:
            own = [finding for finding in findings if not region.is_merged or _is_about(finding, attempt.loop)]
            has_changed |= self._revise(attempt, own)
            unanswered = [finding for finding in unanswered if not (finding in own or attempt.is_excused(finding))]
        if unanswered and not has_changed:
            self._merger.back_off(region, all(finding.check == "missing-barrier" for finding in unanswered))
        return has_changed or bool(unanswered)

    def _revise(self, attempt: Attempt, findings: list[Finding]) -> bool:
        try:
            if attempt.learn(findings):
                return True
            if attempt.obstacle:
                refusal = advise(attempt.obstacle, attempt.loop, attempt.missing_hints, self._in_python)
                self._advised[attempt.loop] = refusal
                raise refusal
            self._check_callees_know(attempt)
        except Refusal as refusal:
            del self.attempts[attempt.loop]
            self._refuse(attempt.parallel.given, attempt.loop, refusal)
            return True
        return False

    def _check_callees_know(self, attempt: Attempt) -> None:
        """Refuses a loop whose callees were not marked beforehand as threaded, and so may fork or `save` arrays."""
        if not all(self._calls.threads(key).inside for key in called_on_threads(attempt)):
            raise Refusal("what it calls has been left to fork for itself")

    def _visit_all(self, loops: Iterable[Loop]) -> None:
        for loop in loops:
            self._visit(loop)

    def _visit(self, loop: Loop) -> None:
        """Starts an attempt on the loop, or else on the loops inside it."""
        given = None if loop in self._hinted.taken else self._hint_to_follow(loop)
        if given is None:
            self._visit_all(loop.inner)
            return
        try:
            self.attempts[loop] = self._attempt(loop, given)
        except Refusal as refusal:
            self._refuse(given, loop, refusal)
        except NOT_ANALYSABLE as error:
            self._refuse(given, loop, Refusal(f"it cannot be analysed: {error}"))

    def _hint_to_follow(self, loop: Loop) -> Given | None:
        """The loop's hint of this kind. If `skip` or `serial` holds it back, that is recorded instead."""
        hints = self._hinted.of(loop)
        given = hints.get(self.kind)
        if given is None:
            if rule := self._hinted.skipping(loop, self.kind):
                skipped = Given(self.kind, None, rule.place, required=False)
                self.refusals.append((skipped, loop, Refusal(f"the rule skips {rule.skip}")))
            return None
        if self.kind in SHARING and (held := held_serial(given, hints, self._hinted.around(loop, "serial"))):
            self.refusals.append((replace(given, place=held.place, required=False), loop, Refusal(SERIAL)))
            return None
        return given

    def _attempt(self, loop: Loop, given: Given) -> Attempt:
        check_place(loop)
        if given.blanket and not (given.required and loop.counts):
            self._check_callers(loop.routine)
        if isinstance(loop.statement, s.Assign):
            return array_attempt(loop, self._hinted, self._costs, self._safeguards)
        attempt = ThreadingAttempt(loop, given, self._hinted, self._costs, self._safeguards)
        outer = next((self._advised[around] for around in loop.enclosing if around in self._advised), None)
        if outer and attempt.is_speculative:  # suggest the outer loop's hint, which would gain more
            refusal = unproven_refusal(attempt)
            refusal.hint = outer.hint
            refusal.promise = outer.promise
            raise refusal
        return attempt

    def _check_callers(self, routine: Routine) -> None:
        context = self._calls.threads(routine.scope.key)
        if caller := context.inside:
            name = routine.unit.name
            raise Refusal(f"'{name}' runs on threads already, under a parallel loop or region of '{caller}'")
        if owner := context.reads_flags:
            raise Refusal(f"'{owner}' reads the floating-point flags, and threads do not share those")

    def _refuse(self, given: Given, loop: Loop, refusal: Refusal) -> None:
        """Records a refusal, and goes on to the loops inside unless it holds for them too."""
        self.refusals.append((given, loop, refusal))
        inside = loop.descendants
        if isinstance(refusal, TooLittle) and all(self._hinted.of(inner).get(self.kind) == given for inner in inside):
            too_little = Refusal(f"the whole loop over {loop.variable} has too little work for threads")
            self.refusals += [(given, inner, too_little) for inner in inside]
        else:
            self._visit_all(loop.inner)

    def _refuse_inside(self, attempt: Attempt) -> None:
        outer = attempt.loop
        for loop in outer.descendants:
            given = self._hinted.of(loop).get(self.kind)
            if loop.counts and given and not given.blanket and given != attempt.parallel.given:
                reason = f"it is inside the loop over {outer.variable}, which another rule has made parallel"
                self.refusals.append((given, loop, Refusal(reason)))


def unproven_refusal(attempt: Attempt) -> Refusal:
    """The refusal of a speculative attempt, without asking the verifier whether its missing hints would be enough."""
    attempt.conclude()
    assert attempt.obstacle
    return attempt.obstacle


def _is_about(finding: Finding, loop: Loop) -> bool:
    """Whether the finding is about the loop's own clauses, and not about the region that it shares."""
    return finding.check != "missing-barrier" and loop.first <= finding.line <= loop.last
