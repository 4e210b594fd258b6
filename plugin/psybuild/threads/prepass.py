"""A first pass over the loops with calls, which tells the build which routines will run on threads."""

from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.program.linked.calls import Calls
from psybuild.threads.attempts import Attempt
from psybuild.threads.callees import called_on_threads, may_have_callees_to_tell
from psybuild.threads.chooser import Chooser, unproven_refusal
from psybuild.threads.parallel_region import ParallelRegion, own_region
from psybuild.threads.proposals import Proposals
from psybuild.transform.routines import Loop, Routine


def threaded_calls(hinted: HintedSource, calls: Calls) -> list[tuple[str, str]]:
    """The calls that threaded loops will make, each as the caller's name and the callee's key."""
    chooser = _PrepassChooser(hinted, calls, Proposals(hinted.source, calls, {}))
    chooser.choose()
    found = []
    for loop, attempt in chooser.attempts.items():
        found += [(loop.routine.unit.name, key) for key in called_on_threads(attempt)]
    return found


class _PrepassChooser(Chooser):
    """It cannot ask which routines run on threads, as that is worked out from its own answers."""

    def _check_callers(self, routine: Routine) -> None:
        pass

    def _check_callees_know(self, attempt: Attempt) -> None:
        pass

    def _visit(self, loop: Loop) -> None:
        if may_have_callees_to_tell(loop):
            super()._visit(loop)

    def _regions(self, waiting: dict[Loop, Attempt]) -> list[ParallelRegion]:
        return [own_region(attempt.parallel) for attempt in waiting.values()]

    def _attempt(self, loop: Loop, given: Given) -> Attempt:
        attempt = super()._attempt(loop, given)
        if attempt.is_speculative:
            raise unproven_refusal(attempt)
        return attempt
