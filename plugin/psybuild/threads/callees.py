"""The callees that must be told beforehand that a threaded loop calls them."""

from psybuild.costs import CALLEE_MAY_FORK_WORK
from psybuild.fortran import statements as s
from psybuild.policy.names import calls_in
from psybuild.program.scopes.names import Scope
from psybuild.threads.analysis import prechecks
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.attempts import Attempt
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


def called_on_threads(attempt: Attempt) -> list[str]:
    """The keys of the loop's callees that must be told that they run on threads."""
    if not isinstance(attempt, LoopAttempt):
        return []
    return sorted({callee.key for callee in _specifics(attempt.analysis) if _depends_on_context(callee)})


def may_have_callees_to_tell(loop: Loop) -> bool:
    """Whether threading the loop, or one inside it, may bear on how a callee is built."""
    if not isinstance(loop.statement, s.Do) or not any(calls_in(loop.statement.body, loop, library=False)):
        return False
    if not loop.counts:
        return True
    try:
        prechecks.check_no_ordered_effects(loop)
    except Refusal:
        return True  # it is refused at once, and the loops inside it are looked at
    return any(map(_depends_on_context, _specifics(analysis_of(loop, loop.scope.program))))


def _specifics(analysis: LoopAnalysis) -> list[Scope]:
    return [specific for callee, _ in analysis.callees for specific in callee.specifics]


def _depends_on_context(callee: Scope) -> bool:
    """Whether the callee might fork, or keep arrays off the stack, unless told that it runs on threads."""
    if callee.unit.interface_only:
        return False
    summary = callee.program.summary(callee)
    if summary.stack:
        return True
    if callee.unit.pure:
        return False
    is_heavy = any(factors or count > CALLEE_MAY_FORK_WORK for factors, count in summary.work)
    return is_heavy or bool(summary.unseen)
