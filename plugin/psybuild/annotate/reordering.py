"""Decides whether a nest's two outer loops may be reordered, by proving that the outer one could be threaded."""

from psybuild.annotate.attempts import Attempt
from psybuild.annotate.cost import Costs
from psybuild.annotate.hinted import Hinted
from psybuild.annotate.ledger import Refusal
from psybuild.annotate.loop_attempt import LoopAttempt
from psybuild.annotate.obstacles import check_place, collapsible_inner
from psybuild.annotate.proposals import Proposals
from psybuild.annotate.sharing import FIRST, LAST, PRIVATE
from psybuild.annotate.source import Loop
from psybuild.annotate.study import Study, study_of
from psybuild.annotate.teams import alone
from psybuild.errors import UsageError
from psybuild.hints.matching import Given
from psybuild.program.calls import Calls
from psybuild.records.origins import Place


class _OuterAttempt(LoopAttempt):
    def _nest(self) -> list[Study]:
        return [self.study]


def may_be_reordered(loop: Loop, hinted: Hinted, calls: Calls) -> bool:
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
        study, threaded = attempt.study, attempt.threaded
        written = {name for variable, name in study.names.items() if variable in study.body.written}
        inner = study_of(collapsible_inner(loop, written | {loop.variable}), study.scope.program)
    except (Refusal, UsageError):
        return False
    carried = {inner.names.get(each) for each in inner.body.exposed} - {loop.variable, inner.loop.variable}
    return not (threaded.named(FIRST) or threaded.named(LAST) or carried & {*threaded.named(PRIVATE)})


def _is_proven(attempt: Attempt, proposals: Proposals) -> bool:
    team = alone(attempt.threaded)
    while attempt.learn(proposals.faults([team], lambda _: attempt.promised)[team]):
        pass
    return not attempt.obstacle
