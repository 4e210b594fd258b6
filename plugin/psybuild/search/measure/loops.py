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


class Times:
    """Per-loop timings, from the serial runs and from the runs under the site."""

    def __init__(self, built: Built, serial: list[Run], runs: list[Run], seconds: Callable[[Run], float]) -> None:
        self._loops = built.loops
        self._record = cache(built.told.record)
        self._serial = serial
        self._runs = runs
        self._serial_seconds = median(map(seconds, serial))
        self._seconds = median(map(seconds, runs))

    def parallel_share(self) -> float | None:
        if not self._runs[0].counts.loops:
            return None
        shared = (name for name, each in self._loops.items() if each.how in (THREADED, KERNEL))
        return min(
            sum(median_of(self._serial, name, lambda x: x.own_seconds) for name in shared) / self._serial_seconds, 1
        )

    def transfer_seconds(self) -> float | None:
        if not any(each.how in (KERNEL, TRANSFER) for each in self._loops.values()):
            return None
        names = (name for name, each in self._loops.items() if each.how == TRANSFER)
        return sum(median_of(self._runs, name, lambda x: x.own_seconds) for name in names)

    def dearest_first(self) -> Iterator[LoopTime]:
        own = {name: median_of(self._runs, name, lambda x: x.own_seconds) for name in self._loops}
        for name in sorted((x for x in own if own[x] >= _LEAST_SHARE * self._seconds), key=lambda x: -own[x]):
            loop = self._loops[name]
            place = place_of(name)
            refusal = self._refusal(name) if loop.how == SERIAL else None
            detail = (
                refusal.reason
                if refusal
                else "no hint or script selects it"
                if loop.how == SERIAL
                else self._gain(loop)
            )
            advice = (refusal.hint, refusal.promise) if refusal else ("", "")
            share = own[name] / self._seconds
            yield LoopTime(
                source_of(name), place.file, place.line, loop.label, loop.how, own[name], share, detail, *advice
            )

    def _refusal(self, name: str) -> Transformation | None:
        record = self._record(source_of(name))
        place = place_of(name)
        kernel = kernel_of(name)
        refused = (x for x in (record.transformations if record else ()) if x.outcome == "refused" and x.name != "simd")
        own = (
            each
            for each in refused
            for target in each.targets[:1]
            if (target.file, target.line) == (place.file, place.line) and (not kernel or kernel in target.kernels)
        )
        return next(own, None)

    def _gain(self, loop: Probed) -> str:
        name = loop.loop
        parts = []
        serial, ours = ([run.counts.loops.get(name, Count()).seconds for run in x] for x in (self._serial, self._runs))
        if min(*serial, *ours) > 0:
            gain, least, most = samples.ratio(serial, ours)
            word = "gains" if least > 1 else "loses" if most < 1 else "gains nothing clear"
            parts.append(f"it {word}: {gain:.2f} times its serial speed")
        if loop.how == THREADED:
            forks = median_of(self._runs, name, lambda x: x.forks)
            imbalance = median_of(self._runs, name, lambda x: x.imbalance)
            parts.append(
                "it shares the fork of the loop before"
                if loop.shares_fork
                else f"{forks:,.0f} fork{'s' * (forks != 1)}"
            )
            if imbalance > 0:
                parts.append(f"imbalance {imbalance:.0%}")
        else:
            calls = median_of(self._runs, name, lambda x: x.calls)
            parts.append(f"{calls:,.0f} time{'s' * (calls != 1)}")
        return "; ".join(parts)
