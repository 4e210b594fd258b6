"""A bisection from start to end: ladders of switches for the search, and its result in words."""

import shlex
from collections import Counter

from psybuild.build.bisection import verdict
from psybuild.build.bisection.search import BAD, UNTESTABLE, Culprit, FailsAnywayError, NothingFailsError, Rungs, Search
from psybuild.build.bisection.trials import Trial, Trials
from psybuild.build.switches import VARIABLE
from psybuild.build.witness import Seen
from psybuild.errors import PsybuildError, counted

_WORDS = {"good": "passes", "bad": "fails", "untestable": "cannot be tested"}


def bisect(trials: Trials, repeats: int) -> None:
    if trials.done:
        print(f"psybuild: resuming after {counted(len(trials.done), 'run')}", flush=True)
    try:
        _Bisection(trials).run(repeats)
    except PsybuildError:
        trials.forget()
        raise
    trials.forget()


def _ladder(seen: Seen) -> list[str]:
    """A PSy layer has no form but the generated one."""
    steps = ["plain", *(f"first:{count}" for count in range(len(seen.applied))), "full"] if seen.script else ["plain"]
    return ["untouched", *steps] if seen.mode == "transmute" else steps


class _Bisection:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        first = trials.done[0] if trials.done else self._announce(trials.run({}), "as it stands")
        if first.result == UNTESTABLE:
            raise PsybuildError("the build fails before anything is tested; mend that first", trials.log(1))
        ladders = {name: _ladder(seen) for name, seen in trials.seen(first).items()}
        self._ladders = {name: ladder for name, ladder in ladders.items() if len(ladder) > 1}
        self._tops = tuple(len(ladder) - 1 for ladder in self._ladders.values())

    def run(self, repeats: int) -> None:
        trials = self._trials
        plain = tuple(ladder.index("plain") for ladder in self._ladders.values())
        search = Search(self._tops, plain, self._trial, least_repeats=repeats)
        for trial in trials.done:
            search.history.setdefault(self._rungs(trial), []).append(trial.result)
        try:
            culprits = search.run()
        except NothingFailsError:
            runs = counted(len(trials.done), "run")
            raise PsybuildError(f"the command passed in all of {runs}; for a rarer failure give --repeat") from None
        except FailsAnywayError:
            message = "the command fails with every file untouched, so no transformation is at fault"
            raise PsybuildError(message, trials.log(self._last((0,) * len(self._tops)).number)) from None
        unsteady = f", repeating each pass {search.repeats()} times" * (search.repeats() > 1)
        print(f"\npsybuild: found in {counted(len(trials.done), 'run')}{unsteady}")
        if len(culprits) > 1:
            print(f"These {len(culprits)} files fail only together.")
        for culprit in culprits:
            self._describe(culprit)
        for word, rungs in (("fails", culprits[0].bad), ("passes", culprits[0].good)):
            given = [f"{shlex.quote(name)}={switch}" for name, switch in self._changed(rungs).items()]
            print(f"It {word} with {VARIABLE}={shlex.quote(' '.join(['*=untouched', *given]))}")

    def _describe(self, culprit: Culprit) -> None:
        trials, name = self._trials, list(self._ladders)[culprit.file]
        good, bad = self._last(culprit.good), self._last(culprit.bad)
        switches = self._switches(culprit.good)[name], self._switches(culprit.bad)[name]
        texts = trials.fortran(good, name), trials.fortran(bad, name)
        if name not in trials.seen(bad):
            raise PsybuildError(f"the build stopped before it reached {name}", trials.log(bad.number))
        print("", *verdict.describe(trials.seen(good).get(name), trials.seen(bad)[name], switches, texts), "", sep="\n")

    def _trial(self, rungs: Rungs) -> str:
        changed = self._changed(rungs)
        counts = Counter(changed.values())
        if rungs == self._tops:
            what = "as it stands"
        elif len(changed) <= 2:
            what = ", ".join(f"{name}={switch}" for name, switch in changed.items()) or "every file untouched"
        else:
            what = f"{counts.total()} of {len(rungs)} files transformed"
        return self._announce(self._trials.run(self._switches(rungs)), what).result

    def _announce(self, trial: Trial, what: str) -> Trial:
        print(f"[{trial.number}] {what}: {_WORDS[trial.result]}", flush=True)
        return trial

    def _switches(self, rungs: Rungs) -> dict[str, str]:
        return {name: ladder[rung] for (name, ladder), rung in zip(self._ladders.items(), rungs, strict=True)}

    def _changed(self, rungs: Rungs) -> dict[str, str]:
        return dict(switch for switch, rung in zip(self._switches(rungs).items(), rungs, strict=True) if rung)

    def _rungs(self, trial: Trial) -> Rungs:
        return tuple(steps.index(trial.switches.get(name, steps[-1])) for name, steps in self._ladders.items())

    def _last(self, rungs: Rungs) -> Trial:
        same = [trial for trial in self._trials.done if self._rungs(trial) == rungs]
        return max(same, key=lambda trial: (trial.result == BAD, trial.number))
