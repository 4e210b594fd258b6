"""The loop nests that are tuned. Each has its own timer, so one run can try a change on every nest."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from statistics import median

from psybuild.build.output.steering import BuildResults
from psybuild.hints.python_file import stated_plan
from psybuild.records.probes import TRANSFER, Nest, source_of
from psybuild.search.counts import Count
from psybuild.search.model import Built, Run
from psybuild.search.tune.candidates import Change, Hint, candidates

_LEAST_SHARE = 0.005
_MAX_UNITS = 60
# Bounds on the share of a nest's time that a change must save. Noise raises it.
_LEAST_GAIN = 0.03
_MOST_NEEDED = 0.15


@dataclass(eq=False)
class TunedNest:
    """A loop nest being tuned, with the state of its search."""

    label: str
    loops: list[str]  # whose times are summed: the nest's outermost loop, and those fused with it
    waiting: list[Change]
    times: list[float] = field(default_factory=list)  # with the changes that it keeps
    kept: list[Change] = field(default_factory=list)
    trying: Change | None = None
    tries: list[float] = field(default_factory=list)
    near_misses: list[Change] = field(default_factory=list)  # they get one more try, if runs are left
    retried: set[Change] = field(default_factory=set)
    fingerprints: dict[object, Change | None] = field(default_factory=dict)  # each fingerprint seen, and its change
    margin: float = _LEAST_GAIN
    baseline: tuple[float, ...] = ()  # its times under the site as it stands
    rests: int = 0  # runs in which it has waited, as a control

    def hints(self, is_trying: bool = False) -> tuple[Hint, ...]:
        """The hints of the kept changes, and optionally the one being tried. For one scope and kind, the last wins."""
        changes = [*self.kept, self.trying] if is_trying and self.trying else self.kept
        found = {hint.key: hint for change in changes for hint in change.hints}
        return tuple(found.values())

    def seconds(self, run: Run) -> float:
        return sum(run.counts.loops.get(each, Count()).seconds for each in self.loops)

    @property
    def usual(self) -> float:
        """Its time with the changes that it keeps."""
        return median(self.times)

    def start(self, times: list[float]) -> None:
        self.times = times
        self.baseline = tuple(times)
        spread = median(abs(each - self.usual) for each in times) / (self.usual or 1)
        self.margin = min(max(_LEAST_GAIN, spread), _MOST_NEEDED)


def usual_time(units: Iterable[TunedNest]) -> float:
    return sum(each.usual for each in units)


def total_seconds(units: Iterable[TunedNest], run: Run) -> float:
    return sum(each.seconds(run) for each in units)


def hottest(built: Built, run: Run, timed: tuple[str, ...]) -> list[str]:
    """The loops with enough exclusive time to tune, slowest first, in files whose hints a site can add to."""
    least = _LEAST_SHARE * run.counts.seconds
    hot = {}
    for loop in timed:
        seconds = run.counts.loops[loop].own_seconds
        if built.loops[loop].how != TRANSFER and seconds >= least and takes_hints(source_of(loop), built.results):
            hot[loop] = seconds
    return sorted(hot, key=lambda loop: -hot[loop])[:_MAX_UNITS]


def takes_hints(source: str, results: BuildResults) -> bool:
    seen = results.files.get(source)
    record = results.record(source)
    if not (seen and seen.script and record) or source.rpartition("/")[2].partition(".")[0] in ("global", "local"):
        return False
    if record.annotated:
        return True
    return seen.mode == "psykal" and (seen.script.endswith(".yaml") or bool(stated_plan(seen.script)))


def units_of(hot: list[str], nests: dict[str, Nest], built: Built, run: Run, is_exact: bool) -> list[TunedNest]:
    """A unit for each hot nest, except those that contain or call another: a change would show in both times."""
    described = [name for name in hot if name in nests]
    tops = {nests[name].loop: nests[name] for name in described}
    units: dict[str, TunedNest] = {}
    for name in described:
        top = nests[name]
        count = run.counts.loops[name]
        loop = built.loops[name]
        if top.loop not in units and count.own_seconds >= 0.8 * count.seconds:
            record = built.results.record(source_of(name))
            family = record.compiler.family if record else ""
            changes = candidates(top, name, loop.how, count, tops.get(top.twin), is_exact, family)
            possible = [_where_possible(change, built.results) for change in changes]
            units[top.loop] = TunedNest(loop.label, [top.loop], [change for change in possible if change.hints])
    return list(units.values())


def _where_possible(change: Change, results: BuildResults) -> Change:
    return replace(change, hints=tuple(hint for hint in change.hints if takes_hints(hint.source, results)))
