"""`region` and `asynchronous`: merges threaded loops into one parallel region, and drops needless barriers."""

from collections.abc import Iterator
from dataclasses import dataclass

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.program.callees import callee_of
from psybuild.program.footprint import Sections
from psybuild.program.names import Variable
from psybuild.program.storage import is_overlaid, may_overlap
from psybuild.threads.analysis.loop import analysis_of
from psybuild.threads.analysis.obstacles import check_place
from psybuild.threads.analysis.sharing import FIRSTPRIVATE, LASTPRIVATE, PRIVATE, why_not_private
from psybuild.threads.attempts import Attempt
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.threads.parallel_region import ParallelRegion, own_region
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop

Part = tuple[Variable, tuple[str, ...]]  # a variable, or one component of it


@dataclass(frozen=True)
class _Uses:
    """The shared data that a loop reads and writes."""

    reads: frozenset[Part]
    writes: frozenset[Part]

    def clashes(self, other: "_Uses") -> bool:
        return _meet(self.writes, other.reads | other.writes) or _meet(self.reads, other.writes)


def _meet(ours: frozenset[Part], theirs: frozenset[Part]) -> bool:
    return any(
        (a is b and p[: len(q)] == q[: len(p)]) or (is_overlaid(a) and may_overlap(a, b))
        for a, p in ours
        for b, q in theirs
    )


class Joiner:
    """Groups threaded loops into parallel regions, and decides which loops get `nowait`."""

    def __init__(self, hinted: HintedSource) -> None:
        self._hinted = hinted
        self._attempts: dict[Loop, Attempt] = {}
        self._apart: set[Loop] = set()  # loops that must not share a region, or be run by every thread
        self._waiting: set[Loop] = set()  # loops that must keep their barriers

    def wanted(self, loop: Loop) -> Given | None:
        """The hint that asks for a shared region. `asynchronous` counts, as `nowait` works only within one region."""
        return self._hinted.around(loop, "region") or self._hinted.around(loop, "asynchronous")

    def regions(self, attempts: dict[Loop, Attempt]) -> list[ParallelRegion]:
        self._attempts = attempts
        routines = dict.fromkeys(loop.routine for loop in self._attempts)
        return [
            region for each in routines for region in self._regions([loop for loop in each.loops if not loop.outer])
        ]

    def weaken(self, region: ParallelRegion, for_a_barrier: bool) -> None:
        """Backs off after the verifier objects to a region: restores its barriers, or else splits it up."""
        if region.nowait and for_a_barrier:
            self._waiting.update(each.loop for each in region.members)
        else:
            self._apart.update(region.serial or region.tops)

    def _regions(self, loops: list[Loop]) -> Iterator[ParallelRegion]:
        run: ParallelRegion | None = None
        for loop in loops:
            members = self._members(loop)
            own = ParallelRegion([loop], [each.parallel for each in members]) if members else None
            own = own if own and self._fits(own) else None
            if run and own and _follows(loop, run.tops[-1]):
                both = ParallelRegion([*run.tops, loop], run.members + own.members)
                if self._fits(both):
                    run = both
                    continue
            yield from self._finished(run)
            run = own
            if not own:
                yield from (
                    [own_region(self._attempts[loop].parallel)] if loop in self._attempts else self._regions(loop.inner)
                )
        yield from self._finished(run)

    def _members(self, loop: Loop) -> list[LoopAttempt]:
        """The threaded loops that make up the whole of this loop. Empty if it cannot share a region."""
        if loop in self._apart or loop.routine in self._hinted.apart:
            return []
        if attempt := self._attempts.get(loop):
            threaded = attempt.parallel
            plain = not (
                threaded.with_clause(FIRSTPRIVATE) or threaded.with_clause(LASTPRIVATE) or threaded.serial_if
            ) and self.wanted(loop)
            plain = None if "threshold" in attempt.hints or threaded.safeguards else plain
            return [attempt] if plain and not attempt.is_speculative and isinstance(attempt, LoopAttempt) else []
        if not loop.counts or s.nested(loop.statement) != tuple(inner.statement for inner in loop.inner):
            return []
        parts = [self._members(inner) for inner in loop.inner]
        return [each for part in parts for each in part] if parts and all(parts) and _may_be_everyones(loop) else []

    def _fits(self, region: ParallelRegion) -> bool:
        """Whether every thread would take the same path, and no name be private in one loop and shared in another."""
        attempts = [each for x in region.members if isinstance(each := self._attempts[x.loop], LoopAttempt)]
        counters, private = {loop.variable for loop in region.serial}, set(region.private)
        written = {name for x in attempts for each, name in x.analysis.names.items() if each in x.analysis.body.written}
        control = {ref.name for loop in region.serial for ref in references(*s.expressions(loop.statement))}
        for attempt in attempts:
            threaded, own = attempt.parallel, {*attempt.parallel.with_clause(PRIVATE)}
            own |= {outer.variable for outer in attempt.loop.enclosing}
            if (private - own) & {*attempt.analysis.names.values()} or counters & {*threaded.sharing}:
                return False
            if region.is_joint and threaded.exposure.bound_names & (written | private):
                return False
            guard = threaded.guard if region.guard and region.is_joint else None
            is_early = threaded.loop is not region.tops[0]
            if (
                guard
                and is_early
                and (guard.names & (written | private) or not (guard.is_safe or threaded.loop in region.tops))
            ):
                return False
        if control & (written | (private - counters)) or len({each.promised for each in attempts}) > 1:
            return False
        try:
            region.safeguards(self._hinted.source)
        except Refusal:
            return False
        return True

    def _finished(self, region: ParallelRegion | None) -> list[ParallelRegion]:
        if region and region.is_joint:
            uses = {each.loop: self._uses(each.loop) for each in region.members}
            for each in region.members:
                if self._hinted.around(each.loop, "asynchronous") and not (
                    each.reductions or each.loop in self._waiting
                ):
                    region.nowait.add(each)
                    if _running(region.tops, [], uses, {x.loop for x in region.nowait}) is None:
                        region.nowait.remove(each)
        return [region] if region else []

    def _uses(self, loop: Loop) -> _Uses:
        attempt = self._attempts[loop]
        assert isinstance(attempt, LoopAttempt)
        analysis, private = attempt.analysis, attempt.parallel.with_clause(PRIVATE)

        def parts(*found: Sections) -> frozenset[Part]:
            shared = (
                x for each in found for variable, x in each.items() if analysis.names.get(variable) not in private
            )
            return frozenset((section.variable, section.path) for sections in shared for section in sections)

        return _Uses(parts(analysis.header.exposed, analysis.body.exposed), parts(analysis.body.written))


def _running(loops: list[Loop], before: list[_Uses], uses: dict[Loop, _Uses], nowait: set[Loop]) -> list[_Uses] | None:
    """The uses that may still be running after these loops, or None if a loop would clash with a running one."""
    running: list[_Uses] | None = before
    for loop in loops:
        assert running is not None
        if loop in uses:
            clashes = any(uses[loop].clashes(other) for other in running)
            running = None if clashes else [*running, uses[loop]] if loop in nowait else []
        else:  # a serial loop, which may run any number of times
            once = _running(loop.inner, running, uses, nowait)
            again = None if once is None else _running(loop.inner, once, uses, nowait)
            running = None if again is None else [*running, *again]
        if running is None:
            return None
    return running


def _follows(loop: Loop, other: Loop) -> bool:
    siblings = loop.siblings
    return siblings is other.siblings and siblings.index(loop.statement) == siblings.index(other.statement) + 1


def _may_be_everyones(loop: Loop) -> bool:
    """Whether every thread can run this serial loop, with a counter of its own."""
    try:
        check_place(loop)
    except Refusal:
        return False
    callees = (callee_of(ref, loop.scope) for ref in references(*s.expressions(loop.statement)))
    counter = loop.scope.variable(loop.variable)
    if counter is None or counter.kind != "local" or any(each and not each.library for each in callees):
        return False
    return not why_not_private(counter, analysis_of(loop, loop.scope.program))
