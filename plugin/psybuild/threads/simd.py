"""`simd`: adds `!$omp simd` to the loops that are proven safe to vectorise."""

from collections.abc import Iterable, Sequence

from psybuild.costs import MAX_LANE_PRIVATE_BYTES
from psybuild.fortran import statements as s
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.names import calls_in
from psybuild.program.linked.calls import Calls
from psybuild.program.scopes.names import Variable
from psybuild.threads.analysis.compiler_faults import allows_simd
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.obstacles import check_place
from psybuild.threads.analysis.rounding import inexact_function
from psybuild.threads.analysis.sharing import FIRST_AND_LASTPRIVATE, FIRSTPRIVATE, LASTPRIVATE, PRIVATE, SHARED
from psybuild.threads.analysis.stack import copy_bytes
from psybuild.threads.attempts import Attempt
from psybuild.threads.chooser import Chooser
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.threads.parallel_region import ParallelLoop, ParallelRegion, clause, own_region
from psybuild.threads.proposals import Proposals
from psybuild.toolchain.faults.threads import Fault
from psybuild.transform.edit import Edit, combined
from psybuild.transform.loops.directive import add_directive
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source

# `simd` has no `firstprivate`, and its `lastprivate` is undefined after an empty loop.
_NOT_FOR_LANES = (FIRSTPRIVATE, LASTPRIVATE, FIRST_AND_LASTPRIVATE)


def vectorise(
    hinted: HintedSource, calls: Calls, regions: list[ParallelRegion], ledger: Ledger
) -> tuple[Edit, set[Loop]]:
    """Returns the edit and the vectorised loops. A loop that is itself threaded becomes `do simd` in its region."""
    source = hinted.source
    edit = Edit(source)
    vectorised = set[Loop]()
    if not hinted.having("simd"):
        return edit, vectorised
    chooser = _SimdChooser(hinted, calls, _SimdProposals(source, calls, {}))
    chooser.choose()
    threaded = {member.loop: member for region in regions for member in region.members}
    refusals = chooser.refusals
    for loop, attempt in chooser.attempts.items():
        lanes = attempt.parallel
        if why := _conflict_with_threads(loop, threaded):
            refusals.append((lanes.given, loop, Refusal(why)))
        elif ledger.reserve(1 + len(attempt.promises())):
            for promise in attempt.promises():
                ledger.applied(promise, [loop], source, {"names": promise.value})
            ledger.applied(lanes.given, [loop], source, {"reductions": list(lanes.reductions)})
            vectorised.add(loop)
            around = _nearest_threaded(loop, threaded)
            if loop in threaded:
                threaded[loop].simd_loops[loop] = _private_scalars(lanes)
            elif not (around and loop in around.simd_loops):
                edit.include(_directive(lanes, source))
    for given, loop, refusal in refusals:
        refusal.hint = refusal.promise = ""  # the report would offer the hint as a way to thread the loop
        ledger.refuse(given, loop, source, refusal)
    return edit, vectorised


def _nearest_threaded(loop: Loop, threaded: dict[Loop, ParallelLoop]) -> ParallelLoop | None:
    return next((threaded[outer] for outer in (loop, *loop.enclosing) if outer in threaded), None)


def _conflict_with_threads(loop: Loop, threaded: dict[Loop, ParallelLoop]) -> str:
    """Why `simd` does not go with the threading, or empty."""
    if any(inner in threaded for inner in loop.descendants):
        return "it holds a threaded loop"
    around = _nearest_threaded(loop, threaded)
    if around and around.depth > 1 and around.shares_out(loop):
        return "it is part of a collapsed nest"
    if loop in threaded and threaded[loop].copies_in_or_out:
        return "its threads keep a first or last value, which lanes cannot"
    return ""


def _private_scalars(lanes: ParallelLoop) -> list[str]:
    return [name for name in lanes.with_clause(PRIVATE) if name != lanes.loop.variable]


def _directive(lanes: ParallelLoop, source: Source) -> Edit:
    words = ["simd", clause(PRIVATE, _private_scalars(lanes)), *lanes.reduction_clauses]
    return add_directive(source, [lanes.loop], words)


def _fits_in_a_lane(variable: Variable) -> bool:
    return variable.scalar or 0 < (copy_bytes(variable) or 0) <= MAX_LANE_PRIVATE_BYTES


class _SimdAttempt(LoopAttempt):
    def _nest(self) -> list[LoopAnalysis]:
        return [self.analysis]

    def _propose(self) -> None:
        for name, candidates in self._candidates.items():
            if _fits_in_a_lane(self._variables[name]):
                self._candidates[name] = [choice for choice in candidates if choice not in _NOT_FOR_LANES] or [PRIVATE]
            else:
                self._candidates[name] = [SHARED]
        self.parallel.sharing = self._first_candidates()


class _SimdProposals(Proposals):
    def _write(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine], safeguarded: bool) -> Edit:
        return combined(self._source, (_directive(region.members[0], self._source) for region in regions))


class _SimdChooser(Chooser):
    kind = "simd"

    def _visit(self, loop: Loop) -> None:
        """Starts attempts on the loops with a `simd` hint. A routine's hint applies only to its innermost loops."""
        given = self._hinted.of(loop).get(self.kind)
        holds_loops = any(inner.counts for inner in loop.inner)
        if loop.counts and given and not (given.blanket and holds_loops):
            super()._visit(loop)
        else:
            self._visit_all(loop.inner)

    def _regions(self, waiting: dict[Loop, Attempt]) -> list[ParallelRegion]:
        return [own_region(attempt.parallel) for attempt in waiting.values()]

    def _check_callees_know(self, attempt: Attempt) -> None:
        """Nothing to check, as a loop with calls is refused `simd`."""

    def _attempt(self, loop: Loop, given: Given) -> Attempt:
        check_place(loop)
        body = s.nested(loop.statement)
        if call := next(calls_in(body, loop, library=False), None):
            raise Refusal(f"it calls '{call.name}'")
        if not allows_simd(loop, self._hinted.source.compilation):
            raise Refusal(Fault.SIMD_WITH_OTHER_KINDS.value)
        if given.blanket and (function := inexact_function(body, loop.scope)):
            raise Refusal(f"the vector form of '{function}' may change a last bit; name the loop to allow that")
        return _SimdAttempt(loop, given, self._hinted, self._costs)
