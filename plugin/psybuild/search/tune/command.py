"""Runs a tuning: the search, then fresh runs that confirm each nest's gain and the overall gain."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from psybuild import files
from psybuild.errors import PsybuildError, UsageError, counted
from psybuild.records.probes import Nest, Probes, place_of
from psybuild.search import samples
from psybuild.search.model import Built, Model, OutOfTimeError, Run, Variant
from psybuild.search.survey import fault_in, on_threads, serial_run, survey
from psybuild.search.tune import drift, units
from psybuild.search.tune.candidates import Hint
from psybuild.search.tune.confirmation import Crossover, is_confirmed
from psybuild.search.tune.hill_climb import HillClimb
from psybuild.search.tune.site_files import Group, check_is_free, site_files, write_site
from psybuild.search.tune.units import TunedNest, total_seconds

MAX_RUNS = 40
# Numbers of runs; for a comparison, of each side.
_BASELINE = 3
_EACH_NEST = 3
_WHOLE = 6
LEAST_RUNS = 2 + _BASELINE + 2 + 2 * (_EACH_NEST + _WHOLE)
_SIGNIFICANCE = 0.1
_ADVICE_ON_A_DIFFERENCE = (
    "If only the last digits differ, give --tolerance. Otherwise see to that first, with psybuild measure."
)
_SHOWN_IN_RECORDS = ("simd", "directive", "interchange", "tile", "inline")


def tune(model: Model, into: str, threads: int, budget: int | None, most_runs: int) -> int:
    check_is_free(into)
    if model.runner.trials:
        print("psybuild: resuming", flush=True)
    model.deadline = time.monotonic() + budget if budget else None
    try:
        with model.restoring():
            said = _Tuning(model, into, threads, most_runs).run()
    except OutOfTimeError:
        print("psybuild: the budget ran out before a gain was confirmed, so nothing is written; run it again to go on")
        return 0
    except PsybuildError:
        model.runner.forget()
        raise
    model.runner.forget()
    print("", *said, sep="\n")
    return 0


class _Tuning:
    def __init__(self, model: Model, into: str, threads: int, most_runs: int) -> None:
        self._model = model
        self._into = into
        self._threads = threads
        self._most_runs = most_runs
        self._survey = found = survey(model, threads)
        self._results = found.built.results
        sites = {tree.site for tree in self._results.trees}
        if len(sites) != 1:
            raise UsageError(f"tuning needs a build with one site, and this has {len(sites)}")
        used = map(os.path.realpath, (*sites, *self._results.inputs))
        if any(files.is_within(path, os.path.realpath(into)) for path in used):
            raise UsageError("the build uses this site; tune the one that it extends, or give --into another", into)
        self._serial = serial_run(model, found.serial)
        if fault := fault_in(found.run, self._serial, model):
            serial_run(model, found.serial, self._serial)
            raise PsybuildError(f"under the site as it stands, {fault}\n{_ADVICE_ON_A_DIFFERENCE}")
        self._timers: Probes | None = None
        self._limit = None if found.is_timed_inside else 10 * max(found.run.seconds, self._serial.seconds) + 5

    def run(self) -> list[str]:
        nests = self._hot_nests()
        if not nests:
            return ["psybuild: no timed loop is in a file whose script is hints, so there is nothing to tune"]
        self._timers = replace(self._model.timers, timed=tuple(sorted(each.loops[0] for each in nests)))
        whole = self._time_baseline(nests)
        reached = [each for each in nests if min(each.times)]
        climb = HillClimb(self._model, reached, partial(self._trying, nests), self._run)
        while self._has_room(2 * (_EACH_NEST + _WHOLE) + 1) and climb.step():
            pass
        groups, p_of_nests = self._confirm_nests(climb.units, whole)
        return self._confirm_whole_runs(groups, p_of_nests) if groups else [self._nothing("no change beat the noise")]

    def _hot_nests(self) -> list[TunedNest]:
        found = self._survey
        model = self._model
        hot = units.hottest(found.built, found.run, found.timed)
        describing = Variant(probes=replace(model.timers, described=tuple(hot)))
        nests: dict[str, Nest] = {}
        for catalogue in model.must_build(describing, "with psybuild's timers").catalogues:
            nests |= catalogue.nests
        return units.units_of(hot, nests, found.built, found.run, not model.commands.tolerance)

    def _time_baseline(self, nests: list[TunedNest]) -> float:
        """Gives each nest its times under the site as it stands, and returns the time of a whole run."""
        runs = [self._must_run(self._variant([]), "as it stands") for _ in range(_BASELINE)]
        totals = [total_seconds(nests, run) for run in runs]
        usual = median(totals)
        for nest in nests:
            nest.start([nest.seconds(run) * usual / (total or 1) for run, total in zip(runs, totals, strict=True)])
        whole = median(map(self._survey.seconds, runs))
        share = min(usual / whole, 1)
        print(
            f"psybuild: tuning {counted(len(nests), 'nest')} with {share:.0%} of the time, {on_threads(self._threads)}"
        )
        return whole

    def _nothing(self, why: str) -> str:
        return f"psybuild: {why} in {counted(self._model.runs, 'run')}, so nothing is written"

    def _has_room(self, needed: int) -> bool:
        """Whether `--runs` and `--budget` allow this many more runs."""
        model = self._model
        # A run's purpose is that of its build, with more words.
        builds = [trial.seconds for trial in model.runner.trials if " " not in trial.purpose]
        runs = [trial.seconds for trial in model.runner.trials if " " in trial.purpose]
        seconds = 1.2 * (needed * median(runs) + (needed / 2 + 6) * median(builds))
        is_in_time = not model.deadline or time.monotonic() + seconds < model.deadline
        return is_in_time and model.runs + needed <= self._most_runs

    def _variant(self, groups: Sequence[Group]) -> Variant:
        return Variant(probes=self._timers, site=site_files(groups, self._results, self._model.site))

    def _trying(self, everything: list[TunedNest], active: list[TunedNest]) -> Variant:
        return self._variant([Group(each.hints(each in active)) for each in everything])

    def _run(self, variant: Variant, what: str) -> Run | str:
        run = self._model.run(variant, self._threads, what, self._limit)
        return run.failure or fault_in(run, self._serial, self._model).partition("\n")[0] or run

    def _must_run(self, variant: Variant, what: str) -> Run:
        self._model.must_build(variant, what)
        run = self._run(variant, what)
        if isinstance(run, str):
            raise PsybuildError(f"{what}, {run}, though it had passed; psybuild measure may say why")
        return run

    def _in_turns(self, variants: dict[str, Variant], count: int, what: str) -> tuple[list[Run], list[Run]]:
        """Runs two builds `count` times each, in ABBA order so that drift affects both alike."""
        runs: tuple[list[Run], list[Run]] = [], []
        for side in ([1, 0, 0, 1] * count)[: 2 * count]:
            name, variant = list(variants.items())[side]
            runs[side].append(self._must_run(variant, f"{what}, {name}"))
        return runs

    def _confirm_nests(self, units: list[TunedNest], whole: float) -> tuple[list[Group], float]:
        """The changes that win on fresh runs, and the p-value of all the changes together."""
        changed = [each for each in units if each.kept]
        sides = drift.halves(changed)
        if not sides[0]:
            return [], 1
        variants = [self._trying(side, []) for side in sides]
        builds = [self._model.must_build(each, "with the changes together") for each in variants]
        named = dict(zip(("one half tuned", "the other half"), variants, strict=True))
        crossover = Crossover(units, sides, self._in_turns(named, _EACH_NEST, "testing each nest"))
        groups = []
        for unit in changed:
            old, new = crossover.times(unit)
            gain = median(old) - median(new)
            if samples.mann_whitney(new, old) <= _SIGNIFICANCE and gain >= 0.002 * whole:
                comment = f"{unit.label}: {median(old):.3g} s to {median(new):.3g} s, {gain / whole:.1%} of the run"
                built = builds[1] if unit in sides[1] else builds[0]
                followed = tuple(hint for hint in unit.hints() if _is_followed(hint, built))
                groups.append(Group(followed, comment))
        return groups, crossover.p_value()

    def _confirm_whole_runs(self, groups: list[Group], p_of_nests: float) -> list[str]:
        """Writes the site if whole runs confirm it. Only they can show that a nest's gain is not another's loss."""
        if not self._survey.is_timed_inside:
            self._timers = None
        affordable = [count for count in (_WHOLE + 2, _WHOLE + 4) if self._has_room(2 * count)]
        variants = {"before": self._variant([]), "tuned": self._variant(groups)}
        runs = self._in_turns(variants, max(affordable, default=_WHOLE), "confirming")
        old, new = (list(map(self._survey.seconds, each)) for each in runs)
        share, least, most = samples.ratio(new, old)
        if not is_confirmed(new, old, p_of_nests):
            return [self._nothing(f"the changes together took {share:.2f} of the time, which did not beat the noise,")]
        times = f"{median(old):.3g} s to {median(new):.3g} s {on_threads(self._threads)}"
        gain = f"{times}: {1 - share:.0%} off ({1 - most:.0%} to {1 - least:.0%})"
        write_site(site_files(groups, self._results, self._into, f"# {gain}\n"), self._into)
        done = f"psybuild: {gain}, in {counted(self._model.runs, 'run')}; build with the site {files.shown(self._into)}"
        return [*map(_summary, groups), done]


def _summary(group: Group) -> str:
    kinds = dict.fromkeys(hint.kind for hint in group.hints)
    return f"{group.comment}: {', '.join(kinds)}"


def _is_followed(hint: Hint, built: Built) -> bool:
    """Whether the build applied a hint. Kinds that records do not show count as applied."""
    if hint.kind not in _SHOWN_IN_RECORDS:
        return True
    line = place_of(hint.loop).line if hint.loop else 0
    targets = (target for step in built.applied(hint.source, hint.kind) for target in step.targets)
    return any(target.line == line or hint.scope == f"{{routines: '{target.routine}'}}" for target in targets)
