"""What `psybuild measure` left in the build tree, as the front page shows it."""

import math
from contextlib import suppress
from typing import Any

from psybuild import files
from psybuild.cache.digests import Digests
from psybuild.records import codec
from psybuild.records.measurement import FILE, Measurement
from psybuild.report.builds import Build

# The plot's sizes.
WIDTH = 360
HEIGHT = 220
MARGIN = 36


def measured(build: Build) -> dict[str, Any] | None:
    """The template values for the measurement, if any. Each output directory has a copy, so the first is used."""
    outs = dict.fromkeys(unit.out for unit in build.units)
    for out in outs:
        with suppress(OSError, ValueError):
            found = codec.loads(Measurement, files.read(f"{out}/{FILE}"))
            return {"found": found, "is_stale": _is_stale(found, list(outs)), "plot": _plot(found)}
    return None


def _is_stale(found: Measurement, outs: list[str]) -> bool:
    """Whether a file has been built differently since it was measured."""
    digests = Digests()
    for name, measured_digest in found.records.items():
        if all(digests.file(f"{out}/{name}") != measured_digest for out in outs):
            return True
    return False


def _plot(found: Measurement) -> dict[str, Any]:
    """Speed-up against threads, both on linear scales from zero, with the ideal and Amdahl's law."""
    timings = [each for each in found.timings if each.threads]
    if not timings:
        return {}
    most = timings[-1].threads
    top = math.ceil(max(most, *(each.speed_up[2] for each in timings)))

    def x(threads: float) -> float:
        return round(MARGIN + (WIDTH - 2 * MARGIN) * threads / most, 1)

    def y(speed_up: float) -> float:
        return round(HEIGHT - MARGIN - (HEIGHT - 1.4 * MARGIN) * speed_up / top, 1)

    steps = [1 + (most - 1) * each / 20 for each in range(21)]
    share = found.parallel_share
    return {
        "size": (WIDTH, HEIGHT),
        "corner": (x(0), y(0), x(most), y(top)),
        "points": [(x(each.threads), *map(y, each.speed_up), each) for each in timings],
        "levels": [(y(level), level) for level in sorted({1, top, math.ceil(top / 2)})],
        "ideal": f"{x(0)},{y(0)} {x(most)},{y(most)}",
        "amdahl": "" if share is None else " ".join(f"{x(n)},{y(1 / (1 - share + share / n))}" for n in steps),
    }
