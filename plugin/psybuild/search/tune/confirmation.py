"""The tests on fresh runs that tell a tuning's gain from luck."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from psybuild.search import samples
from psybuild.search.model import Run
from psybuild.search.tune.drift import slowdown
from psybuild.search.tune.units import TunedNest, total_seconds

_LEAST_GAIN = 0.01
# The two tests use separate runs, so luck passes both, or the strict one alone, about once in a hundred.
_ALONE = 0.008
_WITH_THE_NESTS = 0.15
_NESTS = 0.05


@dataclass(frozen=True)
class Crossover:
    """Runs with one half of the changed nests tuned, and runs with the other half. Each is the other's control."""

    units: list[TunedNest]
    halves: tuple[list[TunedNest], list[TunedNest]]
    runs: tuple[list[Run], list[Run]]  # with each half tuned

    def times(self, unit: TunedNest) -> tuple[list[float], list[float]]:
        """A nest's times without its changes and with them, at the baseline's speed if there are controls."""
        own = int(unit in self.halves[1])
        other = 1 - own
        old = self._without_drift(unit, other)
        new = self._without_drift(unit, own)
        if old is None or new is None:
            return list(map(unit.seconds, self.runs[other])), list(map(unit.seconds, self.runs[own]))
        return [*unit.baseline, *old], new

    def _without_drift(self, unit: TunedNest, side: int) -> list[float] | None:
        """A nest's times in one side's runs, at the baseline's speed. None if a run has too few controls."""
        times = []
        for run in self.runs[side]:
            slower = self._slowdown(run, side)
            if not slower:
                return None
            times.append(unit.seconds(run) / slower)
        return times

    def p_value(self) -> float:
        """For the first half taking a smaller share of the time when it is the tuned one. It uses no earlier run."""
        tuned = [self._first_half(run) for run in self.runs[0]]
        untuned = [self._first_half(run) for run in self.runs[1]]
        return samples.mann_whitney(tuned, untuned)

    def _first_half(self, run: Run) -> float:
        return total_seconds(self.halves[0], run) / (self._slowdown(run, 0) or 1)

    def _slowdown(self, run: Run, side: int) -> float | None:
        controls = {each: median(each.baseline) for each in self.units if each not in self.halves[side]}
        return slowdown(run, controls, self.units)


def is_confirmed(new: Sequence[float], old: Sequence[float], p_of_nests: float) -> bool:
    """Whether whole runs show a gain. Less is asked of them if the crossover, which drift cannot fool, showed one."""
    allowed = _WITH_THE_NESTS if p_of_nests <= _NESTS else _ALONE
    return samples.p_value(new, old) <= allowed and median(new) <= (1 - _LEAST_GAIN) * median(old)
