"""`simd`: adds `!$omp simd` to the loops that are proven safe to vectorise."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from psybuild.costs import MAX_LANE_PRIVATE_BYTES
from psybuild.fortran import statements as s
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource, calls_in
from psybuild.policy.ledger import Ledger
from psybuild.program.calls import Calls
from psybuild.threads.analysis import sharing
from psybuild.threads.analysis.compiler_faults import allows_simd
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.obstacles import check_place
from psybuild.threads.analysis.rounding import inexact_function
from psybuild.threads.analysis.sharing import FIRST_AND_LASTPRIVATE, FIRSTPRIVATE, LASTPRIVATE, PRIVATE, SHARED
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


class _SimdAttempt(LoopAttempt):
    def _nest(self) -> list[LoopAnalysis]:
        return [self.analysis]

    def _propose(self) -> None:
        """Drops `firstprivate`, which `simd` lacks, and `lastprivate`, which is undefined after an empty loop."""
        for name, ways in self._candidates.items():
            size = sharing.stack_bytes(self._variables[name])
            fits = self._variables[name].scalar or 0 < (size or 0) <= MAX_LANE_PRIVATE_BYTES
            kept = [way for way in ways if way not in (FIRSTPRIVATE, LASTPRIVATE, FIRST_AND_LASTPRIVATE)] or [PRIVATE]
            self._candidates[name] = [way for way in kept if fits or way == SHARED] or [SHARED]
        self.parallel.sharing = {name: ways[0] for name, ways in self._candidates.items()}


def _scratch(lanes: ParallelLoop) -> list[str]:
    return [name for name in lanes.with_clause(PRIVATE) if name != lanes.loop.variable]


def _directive(lanes: ParallelLoop, source: Source) -> Edit:
    reduced = (f"reduction({operator}:{name})" for name, operator in lanes.reductions.items())
    return add_directive(source, [lanes.loop], ["simd", clause(PRIVATE, _scratch(lanes)), *reduced])


class _SimdProposals(Proposals):
    def _write(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine], safeguarded: bool) -> Edit:
        return combined(self._source, (_directive(region.members[0], self._source) for region in regions))


class _SimdChooser(Chooser):
    kind = "simd"

    def _open(self, loops: Iterable[Loop]) -> list[Attempt]:
        """Starts attempts on the loops with a `simd` hint. A routine's hint applies only to its innermost loops."""
        found = []
        for loop in loops:
            given, holds_loops = self._hinted.of(loop).get(self.kind), any(x.counts for x in loop.inner)
            is_meant = loop.counts and given and not (given.blanket and holds_loops)
            found += super()._open([loop]) if is_meant else self._open(loop.inner)
        return found

    def _regions(self, waiting: dict[Loop, Attempt]) -> list[ParallelRegion]:
        return [own_region(each.parallel) for each in waiting.values()]

    def _check_callees_know(self, attempt: Attempt) -> None:
        """Nothing to check, as a loop with calls is refused `simd`."""

    def _attempt(self, loop: Loop, given: Given) -> Attempt:
        check_place(loop)
        if call := next(calls_in(s.nested(loop.statement), loop, library=False), None):
            raise Refusal(f"it calls '{call.name}'")
        if not allows_simd(loop, self._hinted.source.compilation):
            raise Refusal(Fault.SIMD_WITH_OTHER_KINDS.value)
        if given.blanket and (function := inexact_function(s.nested(loop.statement), loop.scope)):
            raise Refusal(f"the vector form of '{function}' may change a last bit; name the loop to allow that")
        attempt = _SimdAttempt(loop, replace(given, blanket=False), self._hinted, self._costs)
        attempt.parallel.given = given
        return attempt


def vectorise(
    hinted: HintedSource, calls: Calls, regions: list[ParallelRegion], ledger: Ledger
) -> tuple[Edit, set[Loop]]:
    """Returns the edits and the vectorised loops. A loop that is itself threaded becomes `do simd` in its region."""
    edits, source, done = Edit(hinted.source), hinted.source, set[Loop]()
    if not hinted.having("simd"):
        return edits, done
    chooser = _SimdChooser(hinted, calls, _SimdProposals(source, calls, {}))
    chooser.choose()
    members, refusals = {each.loop: each for region in regions for each in region.members}, chooser.refusals
    for loop, attempt in chooser.attempts.items():
        lanes = attempt.parallel
        depth, threaded = next(
            ((n, members[x]) for n, x in enumerate((loop, *loop.enclosing)) if x in members), (0, None)
        )
        if why := _clash(loop, depth, threaded, members):
            refusals.append((lanes.given, loop, Refusal(why)))
        elif ledger.reserve(1 + len(attempt.promises())):
            for promise in attempt.promises():
                ledger.applied(promise, [loop], source, {"names": promise.value})
            ledger.applied(lanes.given, [loop], source, {"reductions": list(lanes.reductions)})
            done.add(loop)
            if threaded and threaded.loop is loop:
                threaded.vectors[loop] = _scratch(lanes)
            elif not (threaded and loop in threaded.vectors):
                edits.include(_directive(lanes, source))
    for given, loop, refusal in refusals:
        refusal.hint = refusal.promise = ""  # the report would offer the hint as a way to thread the loop
        ledger.refuse(given, loop, source, refusal)
    return edits, done


def _clash(loop: Loop, depth: int, threaded: ParallelLoop | None, members: dict[Loop, ParallelLoop]) -> str:
    """Why `simd` conflicts with the threading, or empty. `threaded` is this loop, or the one `depth` levels out."""
    if any(each in members for inner in loop.inner for each in inner.walk()):
        return "it holds a threaded loop"
    if threaded and depth < threaded.depth > 1:
        return "it is part of a collapsed nest"
    if threaded and not depth and (threaded.with_clause(FIRSTPRIVATE) or threaded.with_clause(LASTPRIVATE)):
        return "its threads keep a first or last value, which lanes cannot"
    return ""
