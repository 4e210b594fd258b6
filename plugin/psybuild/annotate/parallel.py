"""From the loops that are chosen to the regions that are written: verified together, and recorded."""

from psybuild.annotate.advice import refusal_for
from psybuild.annotate.attempts import THREAD_STACK, Attempt
from psybuild.annotate.hinted import Hinted
from psybuild.annotate.ledger import Ledger, Refusal
from psybuild.annotate.regions import Joiner
from psybuild.annotate.sharing import FIRST, LAST
from psybuild.annotate.source import Loop
from psybuild.annotate.stack import setting_for
from psybuild.annotate.teams import Team, alone
from psybuild.annotate.threads import Chooser, called_on_threads
from psybuild.annotate.trials import Trials
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.program.calls import Calls


def thread(hinted: Hinted, calls: Calls, trials: Trials, ledger: Ledger, in_python: bool) -> list[Team]:
    chooser, attempts = Chooser(hinted, calls, trials, in_python), dict[Loop, Attempt]()
    for attempt in chooser.choose():
        # The build was told of such loops beforehand, so that their callees would neither fork nor save arrays.
        if all(calls.threads(key).inside for key in sorted(called_on_threads(attempt))):
            attempts[attempt.loop] = attempt
        else:
            refusal = Refusal("what it calls has been left to fork for itself")
            chooser.refusals.append((attempt.threaded.given, attempt.loop, refusal))
    teams = _settled(hinted, attempts, trials, chooser.refusals)
    for given, loop, refusal in sorted(chooser.refusals, key=lambda each: each[1].first):
        ledger.refuse(given, loop, hinted.source, refusal)
    kept = [each for each in attempts.values() if ledger.reserve(1 + len(each.promises()))]
    for attempt in kept:
        _record(attempt, hinted, ledger)
    teams = _within_limit(teams, kept, hinted, ledger)
    if ledger.is_cut:
        trials.clean.clear()
    return teams


def _settled(
    hinted: Hinted, attempts: dict[Loop, Attempt], trials: Trials, refusals: list[tuple[Given, Loop, Refusal]]
) -> list[Team]:
    """Regions that the verifier passes. A loop that it refuses now leaves `attempts`."""
    joiner = Joiner(hinted, list(attempts.values()))
    while True:
        teams, changed = joiner.teams(), False
        for team, findings in trials.faults(teams, lambda team: attempts[team.members[0].loop].promised).items():
            members = [attempts[each.loop] for each in team.members]
            findings = [each for each in findings if not any(member.is_excused(each) for member in members)]
            changed |= bool(findings)
            if findings and team.is_joint:
                joiner.weaken(team, all(each.check == "missing-barrier" for each in findings))
            elif findings:
                joiner.drop(team.tops[0])
                refusals.append((attempts.pop(team.tops[0]).threaded.given, team.tops[0], refusal_for(findings[0])))
        if not changed:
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
    """Records the regions, and takes apart those that come after the last change allowed."""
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
