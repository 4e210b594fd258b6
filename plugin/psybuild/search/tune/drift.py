"""Takes the machine's changing speed out of a nest's time, by using unchanged nests of the same run as controls.

On a shared machine whole runs differ by tens of per cent. Nests take turns every few milliseconds, so they all meet the
same load, and the ratio of their times hardly moves.
"""

from collections.abc import Sequence

from psybuild.search.model import Run
from psybuild.search.tune.units import Unit, usual_time

_ENOUGH, _TOO_LITTLE, _TOO_DEAR = 0.2, 0.05, 0.6  # shares of all the nests' time


def slowdown(run: Run, controls: dict[Unit, float], everything: Sequence[Unit]) -> float | None:
    """The controls' time in this run over their usual time, which `controls` gives. None if they are too short."""
    usual = sum(controls.values())
    now = sum(each.seconds(run) for each in controls)
    return now / usual if now and usual >= _TOO_LITTLE * usual_time(everything) else None


def leave_controls(units: Sequence[Unit], active: Sequence[Unit]) -> list[Unit]:
    """The active units, less those that must sit this run out as controls. The hottest do so least often."""
    total = usual_time(units)
    resting = list[Unit]()
    held = total - usual_time(active)
    for unit in sorted(active, key=lambda each: (each.rests + 1) * each.usual**0.5):
        if held < _ENOUGH * total and unit.usual <= _TOO_DEAR * total and len(resting) + 1 < len(active):
            resting.append(unit)
            unit.rests, held = unit.rests + 1, held + unit.usual
    return [each for each in active if each not in resting]


def halves(units: Sequence[Unit]) -> tuple[list[Unit], list[Unit]]:
    """Two groups of about equal time, so that each can be the other's control."""
    groups: tuple[list[Unit], list[Unit]] = [], []
    for unit in sorted(units, key=lambda each: -each.usual):
        min(groups, key=usual_time).append(unit)
    return groups
