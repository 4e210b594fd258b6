"""Runs a bisection: lists each file's switch settings for the search, runs the trials and prints the result."""

import shlex
from collections.abc import Iterator

from psybuild.build.output.steering import BuildResults, Steering
from psybuild.build.planning.switches import VARIABLE
from psybuild.errors import PsybuildError, UsageError, counted
from psybuild.search.bisection import verdict
from psybuild.search.bisection.search import (
    BAD,
    GOOD,
    UNTESTABLE,
    Culprit,
    FailsAnywayError,
    NothingFailsError,
    Rungs,
    Search,
)
from psybuild.search.runner import Runner, Trial, call

_WORDS = {GOOD: "passes", BAD: "fails", UNTESTABLE: "cannot be tested"}
_CANNOT_TEST = 125  # as in git bisect
_MAX_FAULTS = 3


def bisect(runner: Runner, command: list[str], repeats: int, time_limit: int | None) -> None:
    if runner.trials:
        print(f"psybuild: resuming after {counted(len(runner.trials), 'run')}", flush=True)
    try:
        _Bisection(runner, command, time_limit).run(repeats)
    except PsybuildError:
        runner.forget()
        raise
    runner.forget()


def _ladder(name: str, results: BuildResults) -> list[str]:
    """A file's switch settings, from least to most transformed. A PSy layer is generated, so it has no "untouched"."""
    seen = results.files[name]
    count = len(verdict.applied(results.record(name)))
    steps = ["plain", *(f"first:{each}" for each in range(count)), "full"] if seen.script else ["plain"]
    return ["untouched", *steps] if seen.mode == "transmute" else steps


def _result(trial: Trial) -> str:
    """Classifies a trial by its exit status. A hang counts as a failure."""
    if trial.status == _CANNOT_TEST:
        return UNTESTABLE
    return BAD if trial.status else GOOD


class _Bisection:
    def __init__(self, runner: Runner, command: list[str], time_limit: int | None) -> None:
        self._runner = runner
        self._command = command
        self._time_limit = time_limit
        first = runner.trials[0] if runner.trials else self._run({}, "as it stands")
        if _result(first) == UNTESTABLE:
            raise PsybuildError("the build fails before anything is tested; mend that first", runner.log(1))
        results = runner.results(first)
        ladders = {name: _ladder(name, results) for name in results.files}
        self._ladders = {name: ladder for name, ladder in ladders.items() if len(ladder) > 1}
        self._tops = tuple(len(ladder) - 1 for ladder in self._ladders.values())

    def run(self, repeats: int) -> None:
        runner = self._runner
        plain = tuple(ladder.index("plain") for ladder in self._ladders.values())
        search = Search(self._tops, plain, self._trial, least_repeats=repeats)
        for trial in runner.trials:
            search.history.setdefault(self._rungs(trial), []).append(_result(trial))
        try:
            for _ in range(_MAX_FAULTS):
                culprits = search.run()
                self._announce(culprits, search)
                if not search.fails_without(culprits):
                    print("With that undone, the rest passes.")
                    return
                print("With that undone, the rest still fails: there is another fault.", flush=True)
        except NothingFailsError:
            runs = counted(len(runner.trials), "run")
            strays = counted(search.strays, "failure")
            passed = (
                f"passed in {runs}, but for {strays} that did not recur"
                if search.strays
                else f"passed in all of {runs}"
            )
            raise PsybuildError(f"the command {passed}; for a rarer failure give --repeat") from None
        except FailsAnywayError:
            message = "the command fails with every file untouched, so no transformation is at fault"
            raise PsybuildError(message, runner.log(self._last((0,) * len(self._tops)).number)) from None

    def _announce(self, culprits: list[Culprit], search: Search) -> None:
        heading = f"psybuild: found in {counted(len(self._runner.trials), 'run')}"
        if search.repeats() > 1:
            heading += f", repeating each pass {search.repeats()} times"
        if search.strays:
            heading += f"; {counted(search.strays, 'failure')} did not recur, and counted for nothing"
        print(f"\n{heading}")
        if len(culprits) > 1:
            print(f"These {len(culprits)} files fail only together.")
        for culprit in culprits:
            print("", *self._describe(culprit), "", sep="\n")
        print(f"It fails with {self._assignment(culprits[0].bad)}", flush=True)
        print(f"It passes with {self._assignment(culprits[0].good)}", flush=True)

    def _describe(self, culprit: Culprit) -> Iterator[str]:
        name = list(self._ladders)[culprit.file]
        failing_trial = self._last(culprit.bad)
        passed = self._runner.results(self._last(culprit.good))
        failed = self._runner.results(failing_trial)
        if name not in failed.files:
            raise PsybuildError(f"the build stopped before it reached {name}", self._runner.log(failing_trial.number))
        switches = self._switches(culprit.good)[name], self._switches(culprit.bad)[name]
        return verdict.describe(name, passed, failed, switches)

    def _assignment(self, rungs: Rungs) -> str:
        """The shell's assignment that gives a build these settings."""
        words = ["*=untouched"]
        words += [f"{shlex.quote(name)}={switch}" for name, switch in self._changed(rungs).items()]
        return f"{VARIABLE}={shlex.quote(' '.join(words))}"

    def _trial(self, rungs: Rungs) -> str:
        changed = self._changed(rungs)
        if rungs == self._tops:
            what = "as it stands"
        elif len(changed) <= 2:
            what = ", ".join(f"{name}={switch}" for name, switch in changed.items()) or "every file untouched"
        else:
            what = f"{len(changed)} of {len(rungs)} files transformed"
        return _result(self._run(self._switches(rungs), what))

    def _run(self, switches: dict[str, str], what: str) -> Trial:
        runner = self._runner
        number, variables = runner.prepare(switches, Steering())
        status, seconds = call(self._command, variables, runner.log(number), self._time_limit)
        results = BuildResults(runner.place(number))
        if not results.files or (status == 0 and switches.keys() - results.files.keys()):
            where = " on every file" if results.files else ""
            raise UsageError(
                f"the command did not run psybuild{where}; it must build and then test, "
                "keep the environment, and force a rebuild where psybuild-psyclone is used; here is its output",
                runner.log(number),
            )
        if results.has_failure:
            status = _CANNOT_TEST
        trial = runner.keep(Trial(number, what, status, seconds, switches), results.inputs)
        print(f"[{number}] {what}: {_WORDS[_result(trial)]}", flush=True)
        return trial

    def _switches(self, rungs: Rungs) -> dict[str, str]:
        return {name: ladder[rung] for (name, ladder), rung in zip(self._ladders.items(), rungs, strict=True)}

    def _changed(self, rungs: Rungs) -> dict[str, str]:
        return dict(switch for switch, rung in zip(self._switches(rungs).items(), rungs, strict=True) if rung)

    def _rungs(self, trial: Trial) -> Rungs:
        return tuple(steps.index(trial.switches.get(name, steps[-1])) for name, steps in self._ladders.items())

    def _last(self, rungs: Rungs) -> Trial:
        same = [trial for trial in self._runner.trials if self._rungs(trial) == rungs]
        return max(same, key=lambda trial: (_result(trial) == BAD, trial.number))
