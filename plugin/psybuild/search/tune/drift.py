"""Takes the machine's changing speed out of a nest's time, by using unchanged nests of the same run as controls.

On a shared machine whole runs differ by tens of per cent. Nests take turns every few milliseconds, so they all meet the
same load, and the ratio of their times hardly moves.
"""

from collections.abc import Sequence

from psybuild.search.model import Run
from psybuild.search.tune.units import TunedNest, total_seconds, usual_time

# Shares of all the nests' time.
_ENOUGH_CONTROLS = 0.2
_LEAST_CONTROLS = 0.05
_LARGEST_CONTROL = 0.6


def slowdown(run: Run, controls: dict[TunedNest, float], everything: Sequence[TunedNest]) -> float | None:
    """The controls' time in this run over their usual time, which `controls` gives. None if they are too short."""
    usual = sum(controls.values())
    now = total_seconds(controls, run)
    return now / usual if now and usual >= _LEAST_CONTROLS * usual_time(everything) else None


def leave_controls(units: Sequence[TunedNest], active: Sequence[TunedNest]) -> list[TunedNest]:
    """The active units, less those that must sit this run out as controls. The hottest do so least often."""
    total = usual_time(units)
    resting = list[TunedNest]()
    held = total - usual_time(active)
    for unit in sorted(active, key=lambda each: (each.rests + 1) * each.usual**0.5):
        if (
            held < _ENOUGH_CONTROLS * total
            and unit.usual <= _LARGEST_CONTROL * total
            and len(resting) + 1 < len(active)
        ):
            resting.append(unit)
            unit.rests += 1
            held += unit.usual
    return [each for each in active if each not in resting]


def halves(units: Sequence[TunedNest]) -> tuple[list[TunedNest], list[TunedNest]]:
    """Two groups of about equal time, so that each can be the other's control."""
    groups: tuple[list[TunedNest], list[TunedNest]] = [], []
    for unit in sorted(units, key=lambda each: -each.usual):
        min(groups, key=usual_time).append(unit)
    return groups
