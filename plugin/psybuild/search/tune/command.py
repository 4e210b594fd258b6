"""Runs a tuning: the search, then fresh runs that confirm each nest's gain and the overall gain."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median

from psybuild import files
from psybuild.errors import PsybuildError, UsageError, counted
from psybuild.records.probes import Probes, place_of
from psybuild.search import samples
from psybuild.search.model import Built, Model, OutOfTimeError, Run, Variant
from psybuild.search.survey import fault_in, on, serial_run, survey
from psybuild.search.tune import drift, units
from psybuild.search.tune.candidates import Hint
from psybuild.search.tune.climb import Climb
from psybuild.search.tune.confirmation import Crossover, is_confirmed
from psybuild.search.tune.site_files import Group, check_is_free, site_files, write_site
from psybuild.search.tune.units import Unit

MAX_RUNS = 40
_BASELINE, _EACH_NEST, _WHOLE = 3, 3, 6  # numbers of runs; for a comparison, of each side
LEAST_RUNS = 2 + _BASELINE + 2 + 2 * (_EACH_NEST + _WHOLE)
_LUCK_OF_A_NEST = 0.1
_SEE_TO_IT = "If only the last digits differ, give --tolerance. Otherwise see to that first, with psybuild measure."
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
        self._told = found.built.told
        sites = {tree.site for tree in self._told.trees}
        if len(sites) != 1:
            raise UsageError(f"tuning needs a build with one site, and this has {len(sites)}")
        if any(files.is_within(os.path.realpath(x), os.path.realpath(into)) for x in (*sites, *self._told.inputs)):
            raise UsageError("the build uses this site; tune the one that it extends, or give --into another", into)
        self._serial = serial_run(model, found.serial)
        if fault := fault_in(found.run, self._serial, model):
            serial_run(model, found.serial, self._serial)
            raise PsybuildError(f"under the site as it stands, {fault}\n{_SEE_TO_IT}")
        self._timers: Probes | None = None
        self._limit = None if found.is_timed_inside else 10 * max(found.run.seconds, self._serial.seconds) + 5

    def run(self) -> list[str]:
        found = self._survey
        model = self._model
        hot = units.hottest(found.built, found.run, found.timed)
        described = model.must_build(
            Variant(probes=replace(model.timers, described=tuple(hot))), "with psybuild's timers"
        )
        nests = {name: nest for each in described.catalogues for name, nest in each.nests.items()}
        nested = units.units_of(hot, nests, found.built, found.run, not model.commands.tolerance)
        if not nested:
            return ["psybuild: no timed loop is in a file whose script is hints, so there is nothing to tune"]
        self._timers = replace(model.timers, timed=tuple(sorted(each.loops[0] for each in nested)))
        baseline = [self._sure(self._variant([]), "as it stands") for _ in range(_BASELINE)]
        totals = [sum(x.seconds(run) for x in nested) for run in baseline]
        whole = median(map(found.seconds, baseline))
        for unit in nested:
            unit.start([unit.seconds(x) * median(totals) / (y or 1) for x, y in zip(baseline, totals, strict=True)])
        share = median(totals) / whole
        print(
            f"psybuild: tuning {counted(len(nested), 'nest')} with {min(share, 1):.0%} of the time, {on(self._threads)}"
        )
        climb = Climb(
            model, [x for x in nested if min(x.times)], lambda active: self._trying(nested, active), self._run
        )
        while self._has_room(2 * (_EACH_NEST + _WHOLE) + 1) and climb.step():
            pass
        groups, luck = self._each_nest(climb.units, whole)
        return self._whole(groups, luck) if groups else [self._nothing("no change beat the noise")]

    def _nothing(self, why: str) -> str:
        return f"psybuild: {why} in {counted(self._model.runs, 'run')}, so nothing is written"

    def _has_room(self, needed: int) -> bool:
        """Whether `--runs` and `--budget` allow this many more runs."""
        model = self._model
        builds, runs = (
            [x.seconds for x in model.runner.trials if (" " in x.purpose) == kind] for kind in (False, True)
        )
        seconds = 1.2 * (needed * median(runs) + (needed / 2 + 6) * median(builds))
        return model.runs + needed <= self._most_runs and (
            not model.deadline or time.monotonic() + seconds < model.deadline
        )

    def _variant(self, groups: Sequence[Group]) -> Variant:
        return Variant(probes=self._timers, site=site_files(groups, self._told, self._model.site))

    def _trying(self, everything: list[Unit], active: list[Unit]) -> Variant:
        return self._variant([Group(each.hints(each in active)) for each in everything])

    def _run(self, variant: Variant, what: str) -> Run | str:
        run = self._model.run(variant, self._threads, what, self._limit)
        return run.failure or fault_in(run, self._serial, self._model).partition("\n")[0] or run

    def _sure(self, variant: Variant, what: str) -> Run:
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
            runs[side].append(self._sure(variant, f"{what}, {name}"))
        return runs

    def _each_nest(self, units: list[Unit], whole: float) -> tuple[list[Group], float]:
        """The changes that win on fresh runs, and the p-value of all the changes together."""
        sides = drift.halves([each for each in units if each.kept])
        if not sides[0]:
            return [], 1
        variants = [self._variant([Group(each.hints()) for each in side]) for side in sides]
        builds = [self._model.must_build(each, "with the changes together") for each in variants]
        named = dict(zip(("one half tuned", "the other half"), variants, strict=True))
        crossover = Crossover(units, sides, self._in_turns(named, _EACH_NEST, "testing each nest"))
        groups = []
        for unit in (each for each in units if each.kept):
            old, new = crossover.times(unit)
            gain = median(old) - median(new)
            if samples.p_value_by_ranks(new, old) <= _LUCK_OF_A_NEST and gain >= 0.002 * whole:
                comment = f"{unit.label}: {median(old):.3g} s to {median(new):.3g} s, {gain / whole:.1%} of the run"
                groups.append(Group(tuple(filter(_followed_in(builds[unit in sides[1]]), unit.hints())), comment))
        return groups, crossover.p_value()

    def _whole(self, groups: list[Group], luck_of_the_nests: float) -> list[str]:
        """Writes the site if whole runs confirm it. Only they can show that a nest's gain is not another's loss."""
        self._timers = self._timers if self._survey.is_timed_inside else None
        count = _WHOLE + 2 * max((more for more in (1, 2) if self._has_room(2 * (_WHOLE + 2 * more))), default=0)
        runs = self._in_turns({"before": self._variant([]), "tuned": self._variant(groups)}, count, "confirming")
        old, new = (list(map(self._survey.seconds, each)) for each in runs)
        share, least, most = samples.ratio(new, old)
        if not is_confirmed(new, old, luck_of_the_nests):
            return [self._nothing(f"the changes together took {share:.2f} of the time, which did not beat the noise,")]
        times = f"{median(old):.3g} s to {median(new):.3g} s {on(self._threads)}"
        gain = f"{times}: {1 - share:.0%} off ({1 - most:.0%} to {1 - least:.0%})"
        write_site(site_files(groups, self._told, self._into, f"# {gain}\n"), self._into)
        done = f"psybuild: {gain}, in {counted(self._model.runs, 'run')}; build with the site {files.shown(self._into)}"
        return [*(f"{x.comment}: {', '.join(dict.fromkeys(hint.kind for hint in x.hints))}" for x in groups), done]


def _followed_in(built: Built) -> Callable[[Hint], bool]:
    """A predicate for whether the build applied a hint. Kinds that records do not show count as applied."""

    def is_followed(hint: Hint) -> bool:
        record = built.told.record(hint.source)
        steps = (x for x in (record.transformations if record else ()) if (x.name, x.outcome) == (hint.kind, "applied"))
        lines = {(target.line, f"{{routines: '{target.routine}'}}") for step in steps for target in step.targets}
        own = place_of(hint.loop).line if hint.loop else 0
        return hint.kind not in _SHOWN_IN_RECORDS or any(own == x or hint.scope == y for x, y in lines)

    return is_followed
