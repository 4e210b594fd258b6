"""`region`: merges adjacent threaded loops into one parallel region."""

from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.program.expressions.callees import callee_of
from psybuild.threads.analysis.loop import analysis_of
from psybuild.threads.analysis.obstacles import check_place
from psybuild.threads.analysis.privatisation import why_not_private
from psybuild.threads.analysis.sharing import PRIVATE
from psybuild.threads.attempts import Attempt
from psybuild.threads.barriers import drop_barriers
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.threads.parallel_region import ParallelLoop, ParallelRegion, own_region
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


def region_hint(hinted: HintedSource, loop: Loop) -> Given | None:
    """The hint that asks for a merged region. `asynchronous` counts, as `nowait` works only within one region."""
    return hinted.around(loop, "region") or hinted.around(loop, "asynchronous")


class RegionMerger:
    """Groups threaded loops into parallel regions, and remembers which groupings the verifier has turned down."""

    def __init__(self, hinted: HintedSource) -> None:
        self._hinted = hinted
        self._attempts: dict[Loop, Attempt] = {}
        self._unmerged: set[Loop] = set()  # loops that must not share a region, or be run by every thread
        self._keep_barrier: set[Loop] = set()

    def regions(self, attempts: dict[Loop, Attempt]) -> list[ParallelRegion]:
        self._attempts = attempts
        routines = dict.fromkeys(loop.routine for loop in attempts)
        regions = [region for routine in routines for region in self._regions_among(routine.outermost_loops)]
        for region in regions:
            if region.is_merged:
                wanted = [member for member in region.members if self._wants_nowait(member)]
                drop_barriers(region, self._attempts_in(region), wanted)
        return regions

    def back_off(self, region: ParallelRegion, lacks_a_barrier: bool) -> None:
        """After the verifier objects to a region, restores its barriers, or else splits it up."""
        if region.nowait and lacks_a_barrier:
            self._keep_barrier.update(member.loop for member in region.members)
        else:
            self._unmerged.update(region.serial_loops or region.outermost)

    def _wants_nowait(self, member: ParallelLoop) -> bool:
        if member.reductions or member.loop in self._keep_barrier:
            return False
        return bool(self._hinted.around(member.loop, "asynchronous"))

    def _regions_among(self, loops: list[Loop]) -> Iterator[ParallelRegion]:
        growing: ParallelRegion | None = None
        for loop in loops:
            own = self._mergeable_region(loop)
            if growing and own and (merged := self._merged(growing, own)):
                growing = merged
                continue
            if growing:
                yield growing
            growing = own
            if own:
                continue
            if attempt := self._attempts.get(loop):
                yield own_region(attempt.parallel)
            else:
                yield from self._regions_among(loop.inner)
        if growing:
            yield growing

    def _mergeable_region(self, loop: Loop) -> ParallelRegion | None:
        """A region around just this loop, if others may join it."""
        region = ParallelRegion([loop], self._members(loop))
        return region if region.members and self._is_legal(region) else None

    def _merged(self, first: ParallelRegion, second: ParallelRegion) -> ParallelRegion | None:
        if not _follows(second.outermost[0], first.outermost[-1]):
            return None
        both = ParallelRegion(first.outermost + second.outermost, first.members + second.members)
        return both if self._is_legal(both) else None

    def _members(self, loop: Loop) -> list[ParallelLoop]:
        """The threaded loops that make up the whole of this loop. Empty if it cannot share a region."""
        if loop in self._unmerged or loop.routine in self._hinted.apart:
            return []
        if attempt := self._attempts.get(loop):
            return [attempt.parallel] if self._may_share_a_region(attempt) else []
        holds_only_loops = s.nested(loop.statement) == tuple(inner.statement for inner in loop.inner)
        if not (loop.counts and holds_only_loops):
            return []
        parts = [self._members(inner) for inner in loop.inner]
        if not (parts and all(parts) and _can_run_redundantly(loop)):
            return []
        return [member for part in parts for member in part]

    def _may_share_a_region(self, attempt: Attempt) -> bool:
        parallel = attempt.parallel
        if not isinstance(attempt, LoopAttempt) or attempt.is_speculative or "threshold" in attempt.hints:
            return False
        if parallel.copies_in_or_out or parallel.serial_if or parallel.safeguards:
            return False
        return bool(region_hint(self._hinted, attempt.loop))

    def _attempts_in(self, region: ParallelRegion) -> list[LoopAttempt]:
        attempts = [self._attempts[member.loop] for member in region.members]
        return [attempt for attempt in attempts if isinstance(attempt, LoopAttempt)]

    def _is_legal(self, region: ParallelRegion) -> bool:
        """Whether every thread would take the same path, and no name be private in one loop and shared in another."""
        attempts = self._attempts_in(region)
        private = set(region.private)
        counters = {loop.variable for loop in region.serial_loops}
        written = {name for attempt in attempts for name in attempt.analysis.written_names}
        if not all(_agrees_on_sharing(attempt, private, counters) for attempt in attempts):
            return False
        if region.is_merged and not _tests_can_be_hoisted(region, written | private):
            return False
        in_bounds = {ref.name for loop in region.serial_loops for ref in references(*s.expressions(loop.statement))}
        if in_bounds & (written | (private - counters)):
            return False
        if len({attempt.purity for attempt in attempts}) > 1:
            return False
        try:
            region.safeguards(self._hinted.source)
        except Refusal:
            return False
        return True


def _agrees_on_sharing(attempt: LoopAttempt, private: set[str], serial_counters: set[str]) -> bool:
    """Whether the loop shares none of the region's private names, and sets no counter of its serial loops."""
    own = set(attempt.parallel.with_clause(PRIVATE))
    own.update(outer.variable for outer in attempt.loop.enclosing)
    uses_others_copy = not (private - own).isdisjoint(attempt.analysis.variables)
    return not uses_others_copy and serial_counters.isdisjoint(attempt.parallel.sharing)


def _tests_can_be_hoisted(region: ParallelRegion, changing: set[str]) -> bool:
    """Whether each loop's tests of overlap and of work can be evaluated before the whole region."""
    if any(member.exposure.bound_names & changing for member in region.members):
        return False
    if not region.work_test:
        return True
    for member in region.members:
        test = member.work_test
        if test is None or member.loop is region.outermost[0]:
            continue
        is_always_reached = member.loop in region.outermost
        if test.names & changing or not (test.is_safe or is_always_reached):
            return False
    return True


def _follows(loop: Loop, other: Loop) -> bool:
    siblings = loop.siblings
    return siblings is other.siblings and siblings.index(loop.statement) == siblings.index(other.statement) + 1


def _can_run_redundantly(loop: Loop) -> bool:
    """Whether every thread can run this serial loop, with a counter of its own."""
    try:
        check_place(loop)
    except Refusal:
        return False
    counter = loop.scope.variable(loop.variable)
    if counter is None or counter.kind != "local":
        return False
    callees = (callee_of(ref, loop.scope) for ref in references(*s.expressions(loop.statement)))
    if any(callee and not callee.library for callee in callees):
        return False
    return not why_not_private(counter, analysis_of(loop, loop.scope.program))
