"""Chooses a file's threaded loops and regions, and records them, as far as the limit on changes allows."""

from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import Hinted
from psybuild.policy.ledger import Ledger
from psybuild.program.calls import Calls
from psybuild.program.stack_use import THREAD_STACK
from psybuild.threads.analysis.sharing import FIRST, LAST
from psybuild.threads.analysis.stack import setting_for
from psybuild.threads.attempts import Attempt
from psybuild.threads.chooser import Chooser
from psybuild.threads.proposals import Proposals
from psybuild.threads.teams import Team, alone
from psybuild.transform.refusal import Refusal


def thread(hinted: Hinted, calls: Calls, proposals: Proposals, ledger: Ledger, in_python: bool) -> list[Team]:
    chooser = Chooser(hinted, calls, proposals, in_python)
    teams, attempts = chooser.choose(), chooser.attempts
    for given, loop, refusal in sorted(chooser.refusals, key=lambda each: each[1].first):
        ledger.refuse(given, loop, hinted.source, refusal)
    kept = [each for each in attempts.values() if ledger.reserve(1 + len(each.promises()))]
    for attempt in kept:
        _record(attempt, hinted, ledger)
    teams = _within_limit(teams, kept, hinted, ledger)
    if ledger.is_cut:
        proposals.clean.clear()
    return teams


def _record(attempt: Attempt, hinted: Hinted, ledger: Ledger) -> None:
    source, threaded, loop = hinted.source, attempt.threaded, attempt.loop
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
        FIRST: threaded.named(FIRST),
        LAST: threaded.named(LAST),
        "reductions": list(threaded.reductions),
        "if": threaded.guard and threaded.guard.test(">="),
    }
    ledger.applied(threaded.given, [loop], source, options)
    if attempt.stack > THREAD_STACK:
        ledger.warn(source, loop.first, f"this loop's threads need large stacks; {setting_for(attempt.stack)}")


def _within_limit(teams: list[Team], kept: list[Attempt], hinted: Hinted, ledger: Ledger) -> list[Team]:
    """Records the shared regions, and splits those past the limit on changes into a region for each loop."""
    loops, found = {each.loop for each in kept}, []
    for team in teams:
        members = [each for each in team.members if each.loop in loops]
        given = hinted.around(team.members[0].loop, "region") or hinted.around(team.members[0].loop, "asynchronous")
        if team.is_joint and given and ledger.reserve():
            ledger.applied(Given("region", None, given.place, given.required), team.tops, hinted.source)
            found.append(team)
        else:
            found += map(alone, members)
    for team in (each for each in found if each.nowait):
        given = hinted.around(next(each for each in team.members if each in team.nowait).loop, "asynchronous")
        if given and ledger.reserve():
            waitless = [each.loop for each in team.members if each in team.nowait]
            ledger.applied(given, waitless, hinted.source)
        else:
            team.nowait.clear()
    return found
