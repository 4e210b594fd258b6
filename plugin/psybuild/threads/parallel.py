"""Chooses a file's threaded loops and regions, and records them, as far as the limit on changes allows."""

from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.program.linked.calls import Calls
from psybuild.program.scopes.stack_use import THREAD_STACK
from psybuild.threads.analysis.sharing import FIRSTPRIVATE, LASTPRIVATE
from psybuild.threads.attempts import Attempt
from psybuild.threads.chooser import Chooser
from psybuild.threads.merging import region_hint
from psybuild.threads.parallel_region import ParallelRegion, own_region
from psybuild.threads.proposals import Proposals
from psybuild.threads.saved_locals import stack_setting_for
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


def thread(
    hinted: HintedSource, calls: Calls, proposals: Proposals, ledger: Ledger, in_python: bool
) -> list[ParallelRegion]:
    chooser = Chooser(hinted, calls, proposals, in_python)
    regions = chooser.choose()
    for given, loop, refusal in sorted(chooser.refusals, key=lambda refused: refused[1].first):
        ledger.refuse(given, loop, hinted.source, refusal)
    kept = set()
    for loop, attempt in chooser.attempts.items():
        if ledger.reserve(1 + len(attempt.promises())):
            _record_loop(attempt, hinted, ledger)
            kept.add(loop)
    regions = _record_regions(regions, kept, hinted, ledger)
    for region in regions:
        _record_nowait(region, hinted, ledger)
    if ledger.is_cut:
        proposals.clean.clear()
    return regions


def _record_loop(attempt: Attempt, hinted: HintedSource, ledger: Ledger) -> None:
    source = hinted.source
    parallel = attempt.parallel
    loop = attempt.loop
    asked = attempt.hints.get("collapse")
    if asked and (why := attempt.shallower) and parallel.depth < (asked.value or 0):
        refusal = Refusal(f"only {parallel.depth} of {asked.value} loops can be: {why.reason}", why.line, why.check)
        ledger.refuse(asked, loop, source, refusal)
    for promise in attempt.promises():
        ledger.applied(promise, [loop], source, {"names": promise.value})
    options = {
        "schedule": parallel.schedule,
        "collapse": parallel.depth if parallel.depth > 1 else None,
        "private": [name for name in parallel.sharing if matches(hinted.names(loop, "private"), [name])],
        FIRSTPRIVATE: parallel.with_clause(FIRSTPRIVATE),
        LASTPRIVATE: parallel.with_clause(LASTPRIVATE),
        "reductions": list(parallel.reductions),
        "if": parallel.work_test and parallel.work_test.condition(">="),
    }
    ledger.applied(parallel.given, [loop], source, options)
    if attempt.stack > THREAD_STACK:
        ledger.warn(source, loop.first, f"this loop's threads need large stacks; {stack_setting_for(attempt.stack)}")


def _record_regions(
    regions: list[ParallelRegion], kept: set[Loop], hinted: HintedSource, ledger: Ledger
) -> list[ParallelRegion]:
    """Records the merged regions, and splits those past the limit on changes into a region for each loop."""
    found = []
    for region in regions:
        given = region_hint(hinted, region.members[0].loop)
        if region.is_merged and given and ledger.reserve():
            ledger.applied(Given("region", None, given.place, given.required), region.outermost, hinted.source)
            found.append(region)
        else:
            found += [own_region(member) for member in region.members if member.loop in kept]
    return found


def _record_nowait(region: ParallelRegion, hinted: HintedSource, ledger: Ledger) -> None:
    """Records the barriers that are dropped, or puts them back if that is past the limit on changes."""
    loops = [member.loop for member in region.members if member in region.nowait]
    if not loops:
        return
    given = hinted.around(loops[0], "asynchronous")
    if given and ledger.reserve():
        ledger.applied(given, loops, hinted.source)
    else:
        region.nowait.clear()
