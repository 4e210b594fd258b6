"""The hill-climbing search: in each round, every nest tries its next change on top of those that it has kept."""

from collections.abc import Callable
from operator import add
from statistics import median

from psybuild.errors import counted
from psybuild.records.probes import place_of, source_of
from psybuild.search.model import Built, Model, Run, Variant
from psybuild.search.tune.drift import leave_controls, slowdown
from psybuild.search.tune.units import TunedNest, total_seconds, usual_time

_BUILDS_A_ROUND = 4  # rebuilds let a round replace the changes that leave the Fortran as it was


class HillClimb:
    def __init__(
        self,
        model: Model,
        units: list[TunedNest],
        variant: Callable[[list[TunedNest]], Variant],
        run: Callable[[Variant, str], Run | str],
    ) -> None:
        """`variant` gives the build in which some units try their changes. `run` gives a message if a run is faulty."""
        self._model = model
        self.units = units
        self._variant = variant
        self._run = run
        self._suspects: list[list[TunedNest]] = []  # groups of which some change broke the build or the answers
        built = model.build(variant([]))
        self._violations = _violations(built)
        for unit in units:
            unit.fingerprints[_fingerprint(unit, built, False)] = None

    def step(self) -> bool:
        """Does one round, with at most one run. Returns False if there is nothing left to try."""
        for left in range(_BUILDS_A_ROUND)[::-1]:
            active = self._suspects.pop() if self._suspects else leave_controls(self.units, self._choose())
            if not active:
                return False
            built = self._model.build(self._variant(active))
            if built.failed or _violations(built) - self._violations:
                self._blame(active, "it fails to build" if built.failed else "the verifier finds a fault")
                return True
            idle = [each for each in active if not _note_fingerprint(each, built)]
            is_worth_a_run = usual_time(idle) < 0.3 * usual_time(active)
            if is_worth_a_run or (not left and len(idle) < len(active)):
                self._try(active, idle)
                break
            for unit in idle:
                unit.trying = None
                unit.tries = []
        return True

    def _choose(self) -> list[TunedNest]:
        """Gives each free unit its next change, and returns the units that are trying one.

        A fusion needs both nests: the other one tries nothing meanwhile.
        """
        for unit in self.units:
            if unit.trying or any(self._partner(each) is unit for each in self.units):
                continue
            if not unit.waiting and unit.near_misses:
                unit.waiting = unit.near_misses
                unit.near_misses = []
            for change in unit.waiting:
                partner = self._starting_with(change.fuses_with)
                if not change.fuses_with or (partner and not partner.trying and not partner.kept):
                    unit.trying = change
                    unit.tries = []
                    unit.waiting.remove(change)
                    break
        return [each for each in self.units if each.trying]

    def _partner(self, unit: TunedNest) -> TunedNest | None:
        return self._starting_with(unit.trying.fuses_with) if unit.trying else None

    def _starting_with(self, loop: str) -> TunedNest | None:
        return next((each for each in self.units if each.loops[0] == loop), None)

    def _blame(self, active: list[TunedNest], why: str) -> None:
        """Splits a failing group of changes in two to be tried again, or drops a single change that fails."""
        if active[1:]:
            self._suspects += [active[len(active) // 2 :], active[: len(active) // 2]]
        elif change := active[0].trying:
            print(f"    {active[0].label}: {change.name} is dropped, as {why}", flush=True)
            active[0].trying = None

    def _try(self, active: list[TunedNest], idle: list[TunedNest]) -> None:
        run = self._run(self._variant(active), f"trying {counted(len(active) - len(idle), 'change')}")
        live = [each for each in active if each not in idle]
        for unit in idle:
            unit.trying = None
        if isinstance(run, str):
            return self._blame(live, run)
        partners = [self._partner(each) for each in live]
        controls = {each: each.usual for each in self.units if each not in live and each not in partners}
        slower = slowdown(run, controls, self.units) or 1
        for unit in controls:
            unit.times.append(unit.seconds(run) / slower)
        for unit, partner in zip(live, partners, strict=True):
            self._judge(unit, partner, run, slower)
        return None

    def _judge(self, unit: TunedNest, partner: TunedNest | None, run: Run, slower: float) -> None:
        """Records a change's time, and keeps the change once it has been faster twice. Fresh runs confirm it later."""
        change = unit.trying
        both = [unit, partner] if partner else [unit]
        assert change
        unit.tries.append(total_seconds(both, run) / slower)
        before = usual_time(both)
        wins = [each for each in unit.tries if 0 < each < before * (1 - unit.margin)]
        if len(wins) == 2:
            print(f"    {unit.label}: {change.name} takes {1 - median(wins) / before:.0%} off", flush=True)
            unit.kept = [*unit.kept, change]
            unit.times = unit.tries
            unit.trying = None
            if partner:
                unit.loops += partner.loops
                unit.baseline = tuple(map(add, unit.baseline, partner.baseline))
                self.units.remove(partner)
        elif not wins or len(unit.tries) == 3:
            is_near = min(unit.tries) < 1.1 * before and change not in unit.retried
            if is_near:
                unit.near_misses.append(change)
            unit.retried.add(change)
            unit.trying = None


def _note_fingerprint(unit: TunedNest, built: Built) -> bool:
    """Records the Fortran that a unit's change gives. Returns False if an earlier change, or none, gave the same."""
    first_change = unit.fingerprints.setdefault(_fingerprint(unit, built, True), unit.trying)
    return first_change == unit.trying


def _fingerprint(unit: TunedNest, built: Built, is_trying: bool) -> object:
    """A fingerprint of the unit's generated Fortran, to detect changes that have no effect."""
    on_callees = [hint for hint in unit.hints(is_trying) if not hint.loop]
    callees = {hint.scope.split("'")[1] for hint in on_callees}
    vectorised = []
    for source in sorted({hint.source for hint in on_callees}):
        vectorised += [step.targets for step in built.applied(source, "simd") if step.targets[0].routine in callees]
    outermost = unit.loops[0]
    line = place_of(outermost).line
    inlined = [step.targets for step in built.applied(source_of(outermost), "inline") if step.targets[0].line == line]
    digests = [built.loops[each].digest for each in unit.loops if each in built.loops]
    return tuple(digests), tuple(vectorised), tuple(inlined)


def _violations(built: Built) -> set[object]:
    found: set[object] = set()
    for name in built.results.files:
        record = built.results.record(name)
        for finding in record.findings if record else ():
            if finding.verdict == "violation" and not finding.waived:
                found.add((name, finding.check, finding.routine, finding.variable))
    return found
