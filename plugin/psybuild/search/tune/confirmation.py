"""The tests on fresh runs that tell a tuning's gain from luck."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from psybuild.search import samples
from psybuild.search.model import Run
from psybuild.search.tune.drift import slowdown
from psybuild.search.tune.units import Unit

_LEAST_GAIN = 0.01
# The two tests use separate runs, so luck passes both, or the strict one alone, about once in a hundred.
_ALONE = 0.008
_WITH_THE_NESTS = 0.15
_NESTS = 0.05


@dataclass(frozen=True)
class Crossover:
    """Runs with one half of the changed nests tuned, and runs with the other half. Each is the other's control."""

    units: list[Unit]
    halves: tuple[list[Unit], list[Unit]]
    runs: tuple[list[Run], list[Run]]  # with each half tuned

    def times(self, unit: Unit) -> tuple[list[float], list[float]]:
        """A nest's times without its changes and with them, at the baseline's speed if there are controls."""
        own = int(unit in self.halves[1])
        raw = [[unit.seconds(run) for run in self.runs[side]] for side in (1 - own, own)]
        slower = [[self._slowdown(run, side) for run in self.runs[side]] for side in (1 - own, own)]
        if not all(map(all, slower)):
            return raw[0], raw[1]
        old, new = ([x / (y or 1) for x, y in zip(*each, strict=True)] for each in zip(raw, slower, strict=True))
        return [*unit.baseline, *old], new

    def p_value(self) -> float:
        """For the first half taking a smaller share of the time when it is the tuned one. It uses no earlier run."""
        tuned, untuned = (
            [sum(each.seconds(run) for each in self.halves[0]) / (self._slowdown(run, 0) or 1) for run in runs]
            for runs in self.runs
        )
        return samples.p_value_by_ranks(tuned, untuned)

    def _slowdown(self, run: Run, side: int) -> float | None:
        controls = {each: median(each.baseline) for each in self.units if each not in self.halves[side]}
        return slowdown(run, controls, self.units)


def is_confirmed(new: Sequence[float], old: Sequence[float], luck_of_the_nests: float) -> bool:
    """Whether whole runs show a gain. Less is asked of them if the crossover, which drift cannot fool, showed one."""
    allowed = _WITH_THE_NESTS if luck_of_the_nests <= _NESTS else _ALONE
    return samples.p_value(new, old) <= allowed and median(new) <= (1 - _LEAST_GAIN) * median(old)
