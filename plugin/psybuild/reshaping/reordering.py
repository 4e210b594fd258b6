"""Decides whether a nest's two outer loops may be reordered, by proving that the outer one could be threaded."""

from psybuild.errors import UsageError
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.program.linked.calls import Calls
from psybuild.records.origins import Place
from psybuild.threads.analysis.cost import Costs
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.analysis.obstacles import check_place, collapsible_inner
from psybuild.threads.analysis.sharing import PRIVATE
from psybuild.threads.attempts import Attempt
from psybuild.threads.parallel_region import own_region
from psybuild.threads.proposals import Proposals
from psybuild.threads.threading_attempt import ThreadingAttempt
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


class _OuterAttempt(ThreadingAttempt):
    def _nest(self) -> list[LoopAnalysis]:
        return [self.analysis]


def may_be_reordered(loop: Loop, hinted: HintedSource, calls: Calls) -> bool:
    """Whether the outer loop is proven parallel, and each inner iteration sets its own scratch.

    Shared data then links only the inner iterations of one outer iteration, which keep their order. Scratch must be set
    anew, since the outer iterations will be interleaved.
    """
    source = hinted.source
    given = Given("parallel", "static", Place("", 0), required=False)
    try:
        check_place(loop)
        attempt = _OuterAttempt(loop, given, hinted, Costs(source, calls))
        if not _is_proven(attempt, Proposals(source, calls, {})):
            return False
        changing = attempt.analysis.written_names | {loop.variable}
        inner = analysis_of(collapsible_inner(loop, changing), attempt.analysis.scope.program)
    except (Refusal, UsageError):
        return False
    carried = {inner.names.get(variable) for variable in inner.body.exposed} - {loop.variable, inner.loop.variable}
    return not attempt.parallel.copies_in_or_out and carried.isdisjoint(attempt.parallel.with_clause(PRIVATE))


def _is_proven(attempt: Attempt, proposals: Proposals) -> bool:
    region = own_region(attempt.parallel)
    while attempt.learn(proposals.faults([region], lambda _: attempt.purity)[region]):
        pass
    return not attempt.obstacle
