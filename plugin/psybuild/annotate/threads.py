"""`parallel`: in each nest, the outermost loop that can take it, and is worth it, does."""

from collections.abc import Iterable

from psybuild.annotate.advice import advise
from psybuild.annotate.arrays import array_attempt
from psybuild.annotate.attempts import Attempt, LoopAttempt
from psybuild.annotate.cost import Costs, TooLittle
from psybuild.annotate.hinted import Hinted, calls_in
from psybuild.annotate.ledger import Refusal
from psybuild.annotate.obstacles import check_place
from psybuild.annotate.source import Loop
from psybuild.annotate.teams import alone
from psybuild.annotate.trials import Trials
from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.text import Malformed
from psybuild.hints.matching import Given
from psybuild.program.callees import callee_of
from psybuild.program.calls import Calls


class Chooser:
    def __init__(self, hinted: Hinted, calls: Calls, trials: Trials, in_python: bool = False, scouts: bool = False):
        """One that `scouts` looks only at loops with calls, to tell the build which routines they put on threads."""
        self._hinted, self._calls, self._trials = hinted, calls, trials
        self._in_python, self._scouts = in_python, scouts
        self._costs = Costs(hinted.source, calls)
        self.refusals: list[tuple[Given, Loop, Refusal]] = []

    def choose(self) -> list[Attempt]:
        """Each is proven on its own, and they come in the order of their lines."""
        routines, accepted = self._hinted.source.routines, list[Attempt]()
        pending = self._open(loop for routine in routines for loop in routine.loops if not loop.outer)
        while pending:
            teams = {alone(each.threaded): each for each in pending}
            faults, pending = self._trials.faults(list(teams), lambda team: teams[team].promised), []  # noqa: B023
            for team, attempt in teams.items():
                try:
                    if attempt.learn(faults[team]):
                        pending.append(attempt)
                    elif attempt.obstacle:
                        raise advise(attempt.obstacle, attempt.loop, attempt.wants, self._in_python)
                    else:
                        accepted.append(attempt)
                except Refusal as refusal:
                    pending += self._refuse(attempt.threaded.given, attempt.loop, refusal)
        for attempt in accepted:
            self._refuse_inside(attempt)
        return sorted(accepted, key=lambda each: each.loop.first)

    def _open(self, loops: Iterable[Loop]) -> list[Attempt]:
        found = []
        for loop in (each for each in loops if not self._scouts or _callees(each)):
            given = self._hinted.of(loop).get("parallel")
            if given is None:
                found += self._pass_over(loop)
                continue
            try:
                found.append(self._attempt(loop, given))
            except Refusal as refusal:
                found += self._refuse(given, loop, refusal)
            except (UsageError, Malformed, RecursionError) as error:
                found += self._refuse(given, loop, Refusal(f"it cannot be analysed: {error}"))
        return found

    def _pass_over(self, loop: Loop) -> list[Attempt]:
        if rule := self._hinted.skipping(loop):
            given = Given("parallel", None, rule.place, False)
            self.refusals.append((given, loop, Refusal(f"the rule skips {rule.skip}")))
        return self._open(loop.inner)

    def _attempt(self, loop: Loop, given: Given) -> Attempt:
        check_place(loop)
        key, name = loop.routine.scope.key, loop.routine.unit.name
        is_weighed = given.blanket and not (given.required and loop.counts)
        if is_weighed and not self._scouts and (caller := self._calls.threads(key).inside):
            raise Refusal(f"'{name}' runs on threads already, under a parallel loop or region of '{caller}'")
        if isinstance(loop.statement, s.Assign):
            return array_attempt(loop, self._hinted, self._costs)
        attempt = LoopAttempt(loop, given, self._hinted, self._costs)
        if self._scouts and attempt.obstacle:
            raise attempt.obstacle
        return attempt

    def _refuse(self, given: Given, loop: Loop, refusal: Refusal) -> list[Attempt]:
        """Gives the attempts that this opens."""
        self.refusals.append((given, loop, refusal))
        inner = [each for child in loop.inner for each in child.walk()]
        if not isinstance(refusal, TooLittle) or any(self._hinted.of(each).get("parallel") != given for each in inner):
            return self._open(loop.inner)
        within = Refusal(f"the whole loop over {loop.variable} has too little work for threads")
        self.refusals += [(given, each, within) for each in inner]
        return []

    def _refuse_inside(self, attempt: Attempt) -> None:
        outer = attempt.loop
        for loop in (each for inner in outer.inner for each in inner.walk() if each.counts):
            given = self._hinted.of(loop).get("parallel")
            if given and not given.blanket and given != attempt.threaded.given:
                reason = f"it is inside the loop over {outer.variable}, which another rule has made parallel"
                self.refusals.append((given, loop, Refusal(reason)))


def _callees(loop: Loop) -> bool:
    body = s.nested(loop.statement)
    callees = (callee_of(ref, loop.scope, True) for ref in calls_in(body, loop))
    return any(callee and callee.specifics for callee in callees)


def called_on_threads(attempt: Attempt) -> set[str]:
    """The keys of the routines that could otherwise fork, or keep arrays off the stack."""
    callees = attempt.study.callees if isinstance(attempt, LoopAttempt) else ()
    specifics = (each for callee, _ in callees for each in callee.specifics)
    return {each.key for each in specifics if not (each.unit.interface_only or each.unit.pure)}
