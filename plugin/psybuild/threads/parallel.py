"""Chooses a file's threaded loops and regions, and records them, as far as the limit on changes allows."""

from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.program.calls import Calls
from psybuild.program.stack_use import THREAD_STACK
from psybuild.threads.analysis.sharing import FIRSTPRIVATE, LASTPRIVATE
from psybuild.threads.analysis.stack import setting_for
from psybuild.threads.attempts import Attempt
from psybuild.threads.chooser import Chooser
from psybuild.threads.parallel_region import ParallelRegion, own_region
from psybuild.threads.proposals import Proposals
from psybuild.transform.refusal import Refusal


def thread(
    hinted: HintedSource, calls: Calls, proposals: Proposals, ledger: Ledger, in_python: bool
) -> list[ParallelRegion]:
    chooser = Chooser(hinted, calls, proposals, in_python)
    regions, attempts = chooser.choose(), chooser.attempts
    for given, loop, refusal in sorted(chooser.refusals, key=lambda each: each[1].first):
        ledger.refuse(given, loop, hinted.source, refusal)
    kept = [each for each in attempts.values() if ledger.reserve(1 + len(each.promises()))]
    for attempt in kept:
        _record(attempt, hinted, ledger)
    regions = _within_limit(regions, kept, hinted, ledger)
    if ledger.is_cut:
        proposals.clean.clear()
    return regions


def _record(attempt: Attempt, hinted: HintedSource, ledger: Ledger) -> None:
    source, threaded, loop = hinted.source, attempt.parallel, attempt.loop
    asked = attempt.hints.get("collapse")
    if asked and attempt.shallower and threaded.depth < (asked.value or 0):
        why = attempt.shallower
        refusal = Refusal(f"only {threaded.depth} of {asked.value} loops can be: {why.reason}", why.line, why.check)
        ledger.refuse(asked, loop, source, refusal)
    for promise in attempt.promises():
        ledger.applied(promise, [loop], source, {"names": promise.value})
    options = {
        "schedule": threaded.schedule,
        "collapse": threaded.depth if threaded.depth > 1 else None,
        "private": [name for name in threaded.sharing if matches(hinted.names(loop, "private"), [name])],
        FIRSTPRIVATE: threaded.with_clause(FIRSTPRIVATE),
        LASTPRIVATE: threaded.with_clause(LASTPRIVATE),
        "reductions": list(threaded.reductions),
        "if": threaded.guard and threaded.guard.test(">="),
    }
    ledger.applied(threaded.given, [loop], source, options)
    if attempt.stack > THREAD_STACK:
        ledger.warn(source, loop.first, f"this loop's threads need large stacks; {setting_for(attempt.stack)}")


def _within_limit(
    regions: list[ParallelRegion], kept: list[Attempt], hinted: HintedSource, ledger: Ledger
) -> list[ParallelRegion]:
    """Records the shared regions, and splits those past the limit on changes into a region for each loop."""
    loops, found = {each.loop for each in kept}, []
    for region in regions:
        members = [each for each in region.members if each.loop in loops]
        given = hinted.around(region.members[0].loop, "region") or hinted.around(region.members[0].loop, "asynchronous")
        if region.is_joint and given and ledger.reserve():
            ledger.applied(Given("region", None, given.place, given.required), region.tops, hinted.source)
            found.append(region)
        else:
            found += map(own_region, members)
    for region in (each for each in found if each.nowait):
        given = hinted.around(next(each for each in region.members if each in region.nowait).loop, "asynchronous")
        if given and ledger.reserve():
            waitless = [each.loop for each in region.members if each in region.nowait]
            ledger.applied(given, waitless, hinted.source)
        else:
            region.nowait.clear()
    return found
