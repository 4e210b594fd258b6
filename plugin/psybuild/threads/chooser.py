"""`parallel`: chooses, in each nest, the outermost loop that is safe to thread and worth it."""

from collections.abc import Iterable
from dataclasses import replace

from psybuild.costs import CALLEE_MAY_FORK_WORK
from psybuild.fortran import statements as s
from psybuild.fortran.text import NOT_ANALYSABLE
from psybuild.hints.kinds import SHARING
from psybuild.hints.matching import SERIAL, Given, held_serial
from psybuild.policy.hinted import HintedSource, calls_in
from psybuild.program.calls import Calls
from psybuild.program.names import Scope
from psybuild.records.finding import Finding
from psybuild.threads.analysis import prechecks
from psybuild.threads.analysis.advice import advise
from psybuild.threads.analysis.cost import Costs, TooLittle
from psybuild.threads.analysis.loop import analysis_of
from psybuild.threads.analysis.obstacles import check_place
from psybuild.threads.arrays import array_attempt
from psybuild.threads.attempts import Attempt
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.threads.parallel_region import ParallelRegion, own_region
from psybuild.threads.proposals import Proposals
from psybuild.threads.regions import Joiner
from psybuild.threads.safeguarding import Safeguards
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine


class Chooser:
    """Chooses the loops that get a directive, by proposing clauses and revising them until the verifier agrees."""

    kind = "parallel"

    def __init__(
        self, hinted: HintedSource, calls: Calls, proposals: Proposals, in_python: bool = False, scouts: bool = False
    ):
        """With `scouts`, it looks only at loops with calls, to tell the build which routines will run on threads."""
        self._hinted, self._calls, self._proposals = hinted, calls, proposals
        self._in_python, self._scouts = in_python, scouts
        self._costs = Costs(hinted.source, calls)
        self._safeguards = Safeguards(hinted, calls)
        self._joiner = Joiner(hinted)
        self._advised: dict[Loop, Refusal] = {}
        self.attempts: dict[Loop, Attempt] = {}  # after `choose`, only the proven ones
        self.refusals: list[tuple[Given, Loop, Refusal]] = []

    def choose(self) -> list[ParallelRegion]:
        """Returns the proven regions. Each round verifies all of a routine's proposals together, until none changes."""
        source, settled = self._hinted.source, dict[Routine, list[ParallelRegion]]()
        self._add(self._open(loop for routine in source.routines for loop in routine.loops if not loop.outer))
        while waiting := {loop: each for loop, each in self.attempts.items() if loop.routine not in settled}:
            regions = self._regions(waiting)
            faults = self._proposals.faults(regions, lambda region: self.attempts[region.members[0].loop].promised)
            changed = {region.tops[0].routine for region in regions if self._learn(region, faults[region])}
            for region in (each for each in regions if each.tops[0].routine not in changed):
                settled.setdefault(region.tops[0].routine, []).append(region)
        self.attempts = dict(sorted(self.attempts.items(), key=lambda each: each[0].first))
        for attempt in self.attempts.values():
            self._refuse_inside(attempt)
        return sorted(
            (region for regions in settled.values() for region in regions), key=lambda region: region.tops[0].first
        )

    def _regions(self, waiting: dict[Loop, Attempt]) -> list[ParallelRegion]:
        return (
            [own_region(each.parallel) for each in waiting.values()] if self._scouts else self._joiner.regions(waiting)
        )

    def _add(self, attempts: list[Attempt]) -> None:
        self.attempts |= {each.loop: each for each in attempts}

    def _learn(self, region: ParallelRegion, findings: list[Finding]) -> bool:
        """Passes a region's findings to its attempts. Returns whether any proposal changed."""
        attempts = [self.attempts[each.loop] for each in region.members]
        own = {each: [x for x in findings if not region.is_joint or _is_about(x, each.loop)] for each in attempts}
        changed = [self._teach(each, own[each]) for each in attempts]
        rest = [x for x in findings if not any(x in own[each] or each.is_excused(x) for each in attempts)]
        if rest and not any(changed):
            self._joiner.weaken(region, all(each.check == "missing-barrier" for each in rest))
        return bool(rest) or any(changed)

    def _teach(self, attempt: Attempt, findings: list[Finding]) -> bool:
        try:
            if attempt.learn(findings):
                return True
            if attempt.obstacle:
                refusal = advise(attempt.obstacle, attempt.loop, attempt.wants, self._in_python)
                self._advised[attempt.loop] = refusal
                raise refusal
            self._check_callees_know(attempt)
        except Refusal as refusal:
            del self.attempts[attempt.loop]
            self._add(self._refuse(attempt.parallel.given, attempt.loop, refusal))
            return True
        return False

    def _check_callees_know(self, attempt: Attempt) -> None:
        """Refuses a loop whose callees were not marked beforehand as threaded, and so may fork or `save` arrays."""
        if not (self._scouts or all(self._calls.threads(key).inside for key in sorted(called_on_threads(attempt)))):
            raise Refusal("what it calls has been left to fork for itself")

    def _open(self, loops: Iterable[Loop]) -> list[Attempt]:
        found = []
        for loop in (each for each in loops if not self._scouts or _heavy_callees(each)):
            given = self._hinted.of(loop).get(self.kind)
            if loop in self._hinted.taken:
                found += self._open(loop.inner)
                continue
            if given is None:
                found += self._pass_over(loop)
                continue
            if self.kind in SHARING and (
                held := held_serial(given, self._hinted.of(loop), self._hinted.around(loop, "serial"))
            ):
                self.refusals.append((replace(given, place=held.place, required=False), loop, Refusal(SERIAL)))
                found += self._open(loop.inner)
                continue
            try:
                found.append(self._attempt(loop, given))
            except Refusal as refusal:
                found += self._refuse(given, loop, refusal)
            except NOT_ANALYSABLE as error:
                found += self._refuse(given, loop, Refusal(f"it cannot be analysed: {error}"))
        return found

    def _pass_over(self, loop: Loop) -> list[Attempt]:
        if rule := self._hinted.skipping(loop, self.kind):
            given = Given(self.kind, None, rule.place, False)
            self.refusals.append((given, loop, Refusal(f"the rule skips {rule.skip}")))
        return self._open(loop.inner)

    def _attempt(self, loop: Loop, given: Given) -> Attempt:
        check_place(loop)
        key, name = loop.routine.scope.key, loop.routine.unit.name
        is_weighed = given.blanket and not (given.required and loop.counts)
        if is_weighed and not self._scouts and (caller := self._calls.threads(key).inside):
            raise Refusal(f"'{name}' runs on threads already, under a parallel loop or region of '{caller}'")
        if is_weighed and not self._scouts and (owner := self._calls.threads(key).reads_flags):
            raise Refusal(f"'{owner}' reads the floating-point flags, and threads do not share those")
        if isinstance(loop.statement, s.Assign):
            return array_attempt(loop, self._hinted, self._costs, self._safeguards)
        attempt = LoopAttempt(loop, given, self._hinted, self._costs, self._safeguards)
        outer = next((self._advised[each] for each in loop.enclosing if each in self._advised), None)
        if attempt.is_speculative and (self._scouts or outer):
            attempt.conclude()
            assert attempt.obstacle
            if outer:  # suggest the outer loop's hint, which would gain more
                attempt.obstacle.hint, attempt.obstacle.promise = outer.hint, outer.promise
            raise attempt.obstacle
        return attempt

    def _refuse(self, given: Given, loop: Loop, refusal: Refusal) -> list[Attempt]:
        """Records a refusal, and returns the attempts to make instead on the loops inside."""
        self.refusals.append((given, loop, refusal))
        inner = [each for child in loop.inner for each in child.walk()]
        if not isinstance(refusal, TooLittle) or any(self._hinted.of(each).get(self.kind) != given for each in inner):
            return self._open(loop.inner)
        within = Refusal(f"the whole loop over {loop.variable} has too little work for threads")
        self.refusals += [(given, each, within) for each in inner]
        return []

    def _refuse_inside(self, attempt: Attempt) -> None:
        outer = attempt.loop
        for loop in (each for inner in outer.inner for each in inner.walk() if each.counts):
            given = self._hinted.of(loop).get(self.kind)
            if given and not given.blanket and given != attempt.parallel.given:
                reason = f"it is inside the loop over {outer.variable}, which another rule has made parallel"
                self.refusals.append((given, loop, Refusal(reason)))


def _is_about(finding: Finding, loop: Loop) -> bool:
    """Whether the finding is about the loop's own clauses, and not about the region that it shares."""
    return finding.check != "missing-barrier" and loop.first <= finding.line <= loop.last


def _heavy_callees(loop: Loop) -> bool:
    if not isinstance(loop.statement, s.Do) or not any(calls_in(loop.statement.body, loop, library=False)):
        return False
    try:
        if loop.counts:
            prechecks.check_no_ordered_effects(loop)
    except Refusal:
        return True  # it is refused at once, and the loops inside it are looked at
    if not loop.counts:
        return True
    specifics = (each for callee, _ in analysis_of(loop, loop.scope.program).callees for each in callee.specifics)
    return any(map(_may_mind, specifics))


def called_on_threads(attempt: Attempt) -> set[str]:
    """The keys of the loop's callees that must be told that they run on threads."""
    callees = attempt.analysis.callees if isinstance(attempt, LoopAttempt) else ()
    return {each.key for callee, _ in callees for each in callee.specifics if _may_mind(each)}


def _may_mind(callee: Scope) -> bool:
    """Whether the callee might fork, or keep arrays off the stack, unless told that it runs on threads."""
    if callee.unit.interface_only:
        return False
    summary = callee.program.summary(callee)
    if callee.unit.pure:
        return bool(summary.stack)
    return bool(summary.stack or summary.unseen) or any(
        factors or count > CALLEE_MAY_FORK_WORK for factors, count in summary.work
    )
