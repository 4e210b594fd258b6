"""Decides whether a nest's two outer loops may be reordered, by proving that the outer one could be threaded."""

from psybuild.errors import UsageError
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.program.calls import Calls
from psybuild.records.origins import Place
from psybuild.threads.analysis.cost import Costs
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.analysis.obstacles import check_place, collapsible_inner
from psybuild.threads.analysis.sharing import FIRSTPRIVATE, LASTPRIVATE, PRIVATE
from psybuild.threads.attempts import Attempt
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.threads.parallel_region import own_region
from psybuild.threads.proposals import Proposals
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


class _OuterAttempt(LoopAttempt):
    def _nest(self) -> list[LoopAnalysis]:
        return [self.analysis]


def may_be_reordered(loop: Loop, hinted: HintedSource, calls: Calls) -> bool:
    """Whether the outer loop is proven parallel, and each inner iteration sets its own scratch.

    Shared data then links only the inner iterations of one outer iteration, which keep their order. Scratch must be set
    anew, since the outer iterations will be interleaved.
    """
    source = hinted.source
    try:
        check_place(loop)
        attempt = _OuterAttempt(loop, Given("parallel", "static", Place("", 0), False), hinted, Costs(source, calls))
        if not _is_proven(attempt, Proposals(source, calls, {})):
            return False
        analysis, threaded = attempt.analysis, attempt.parallel
        written = {name for variable, name in analysis.names.items() if variable in analysis.body.written}
        inner = analysis_of(collapsible_inner(loop, written | {loop.variable}), analysis.scope.program)
    except (Refusal, UsageError):
        return False
    carried = {inner.names.get(each) for each in inner.body.exposed} - {loop.variable, inner.loop.variable}
    return not (
        threaded.with_clause(FIRSTPRIVATE)
        or threaded.with_clause(LASTPRIVATE)
        or carried & {*threaded.with_clause(PRIVATE)}
    )


def _is_proven(attempt: Attempt, proposals: Proposals) -> bool:
    region = own_region(attempt.parallel)
    while attempt.learn(proposals.faults([region], lambda _: attempt.promised)[region]):
        pass
    return not attempt.obstacle
