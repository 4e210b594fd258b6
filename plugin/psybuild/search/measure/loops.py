"""Where the time goes, and what each loop gains."""

from collections.abc import Callable, Iterator
from functools import cache
from statistics import median

from psybuild.records.measurement import LoopTime
from psybuild.records.probes import KERNEL, SERIAL, THREADED, TRANSFER, Probed, kernel_of, place_of, source_of
from psybuild.records.record import Transformation
from psybuild.search import samples
from psybuild.search.counts import Count
from psybuild.search.model import Built, Run

_LEAST_SHARE = 0.001


def median_of(runs: list[Run], loop: str, value: Callable[[Count], float]) -> float:
    return median(value(run.counts.loops.get(loop, Count())) for run in runs)


def _own_seconds(runs: list[Run], loop: str) -> float:
    return median_of(runs, loop, lambda count: count.own_seconds)


def _seconds(runs: list[Run], loop: str) -> list[float]:
    return [run.counts.loops.get(loop, Count()).seconds for run in runs]


def _about(mean: float, noun: str) -> str:
    return f"1 {noun}" if mean == 1 else f"{mean:,.0f} {noun}s"


class Times:
    """Per-loop timings, from the serial runs and from the runs under the site."""

    def __init__(self, built: Built, serial: list[Run], runs: list[Run], seconds: Callable[[Run], float]) -> None:
        self._loops = built.loops
        self._record = cache(built.results.record)
        self._serial = serial
        self._runs = runs
        self._serial_seconds = median(map(seconds, serial))
        self._seconds = median(map(seconds, runs))

    def parallel_share(self) -> float | None:
        if not self._runs[0].counts.loops:
            return None
        shared = [name for name, each in self._loops.items() if each.how in (THREADED, KERNEL)]
        seconds = sum(_own_seconds(self._serial, name) for name in shared)
        return min(seconds / self._serial_seconds, 1)

    def transfer_seconds(self) -> float | None:
        if not any(each.how in (KERNEL, TRANSFER) for each in self._loops.values()):
            return None
        names = (name for name, each in self._loops.items() if each.how == TRANSFER)
        return sum(_own_seconds(self._runs, name) for name in names)

    def slowest_first(self) -> Iterator[LoopTime]:
        seconds = {name: _own_seconds(self._runs, name) for name in self._loops}
        for name in sorted(seconds, key=lambda each: -seconds[each]):
            if seconds[name] >= _LEAST_SHARE * self._seconds:
                yield self._loop_time(name, seconds[name])

    def _loop_time(self, name: str, seconds: float) -> LoopTime:
        loop = self._loops[name]
        place = place_of(name)
        hint = promise = ""
        if loop.how != SERIAL:
            detail = self._gain(loop)
        elif refusal := self._refusal(name):
            detail = refusal.reason
            hint = refusal.hint
            promise = refusal.promise
        else:
            detail = "no hint or script selects it"
        share = seconds / self._seconds
        source = source_of(name)
        return LoopTime(source, place.file, place.line, loop.label, loop.how, seconds, share, detail, hint, promise)

    def _refusal(self, name: str) -> Transformation | None:
        record = self._record(source_of(name))
        place = place_of(name)
        kernel = kernel_of(name)
        for step in record.transformations if record else ():
            if step.outcome != "refused" or step.name == "simd" or not step.targets:
                continue
            target = step.targets[0]
            if (target.file, target.line) == (place.file, place.line) and (not kernel or kernel in target.kernels):
                return step
        return None

    def _gain(self, loop: Probed) -> str:
        name = loop.loop
        parts = []
        serial = _seconds(self._serial, name)
        ours = _seconds(self._runs, name)
        if min(*serial, *ours) > 0:
            gain, least, most = samples.ratio(serial, ours)
            word = "gains" if least > 1 else "loses" if most < 1 else "gains nothing clear"
            parts.append(f"it {word}: {gain:.2f} times its serial speed")
        if loop.how == THREADED:
            forks = median_of(self._runs, name, lambda count: count.forks)
            imbalance = median_of(self._runs, name, lambda count: count.imbalance)
            parts.append("it shares the fork of the loop before" if loop.shares_fork else _about(forks, "fork"))
            if imbalance > 0:
                parts.append(f"imbalance {imbalance:.0%}")
        else:
            calls = median_of(self._runs, name, lambda count: count.calls)
            parts.append(_about(calls, "time"))
        return "; ".join(parts)
