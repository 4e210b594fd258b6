"""The attempt on one nest: first the clauses that make it a kernel, and then inner loops for vector lanes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from psybuild.costs import FEW_TRIPS
from psybuild.device.arrays.identities import variable_name
from psybuild.device.arrays.local_names import local_name
from psybuild.device.kernels.extremes import extreme_tests
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.kernels.legality import CalleeCheck, check_no_unnamed_cycle, check_statements
from psybuild.device.kernels.mapping import kernel_data
from psybuild.device.kernels.overlaps import check_reductions, check_sections, overlap_tests
from psybuild.device.kernels.trip_counts import clampable
from psybuild.fortran import statements as s
from psybuild.fortran.printer import Unwritable
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.program.arrays.data import Datum
from psybuild.program.linked.calls import Calls
from psybuild.program.scopes.names import scoped
from psybuild.records.finding import Finding
from psybuild.threads.analysis.cost import Costs
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.analysis.obstacles import check_place, collapsible_inner
from psybuild.threads.analysis.sharing import FIRST_AND_LASTPRIVATE, FIRSTPRIVATE, LASTPRIVATE, PRIVATE, SHARED
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.copies import Copier
from psybuild.transform.placement import check_own_rows
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.statements.rename import Renamer


class KernelAttempt(LoopAttempt):
    parallel: Kernel
    loop_type = Kernel
    keeps_shapes = True  # a device allocates nothing

    def __init__(
        self, loop: Loop, given: Given, hinted: HintedSource, costs: Costs, check_callee: CalleeCheck, calls: Calls
    ) -> None:
        key = loop.routine.scope.key
        self._aliases = calls.aliases(key)
        self._overlaps = calls.overlaps(key)
        self._has_chosen_lanes = False
        callees = check_statements(scoped((loop.statement,), loop.scope), check_callee)
        super().__init__(loop, replace(given, blanket=False), hinted, costs)
        self.kernel.given = given
        self.kernel.callees = callees
        if hint := self.hints.get("vector_length"):
            self.kernel.vector_length = hint.value
        self._check_scalars_of_callees()

    @property
    def kernel(self) -> Kernel:
        return self.parallel

    def _check_scalars_of_callees(self) -> None:
        """The host must update their copies on the device before the launch, and they must then hold."""
        for identity in self.kernel.callees.scalars:
            name = variable_name(identity)
            if not local_name(Datum(identity), self.loop.scope):
                raise Refusal(f"what it calls uses '{name}', which cannot be named here")
            if any(variable.identity == identity for variable in self.analysis.body.written):
                raise Refusal(f"it sets '{name}', which what it calls uses")

    def _changing(self, analysis: LoopAnalysis) -> set[str]:
        """The names that the loop writes. Components count separately, as each gets its own associate name."""
        changing = set[str]()
        for variable, name in analysis.names.items():
            changing.update("%".join((name, *section.path)) for section in analysis.body.written.get(variable, ()))
        return changing

    def _nest(self) -> list[LoopAnalysis]:
        nest = super()._nest()
        return nest[: len(self._collapsible([analysis.loop for analysis in nest]))]

    def _collapsible(self, nest: list[Loop]) -> list[Loop]:
        return clampable(nest) if self.kernel.dialect.has(DeviceFault.NEGATIVE_TRIP_COUNTS) else nest

    def _propose(self) -> None:
        """Drops `firstprivate`, `lastprivate` and array reductions, which kernels do not use."""
        for name, clauses in self._candidates.items():
            kept = [
                clause for clause in clauses if clause not in (FIRSTPRIVATE, LASTPRIVATE, FIRST_AND_LASTPRIVATE)
            ] or [PRIVATE]
            if self._variables[name].symbol.shape:
                kept = [clause for clause in kept if clause in (PRIVATE, SHARED)] or [SHARED]
            self._candidates[name] = kept
        self.kernel.sharing = {name: clauses[0] for name, clauses in self._candidates.items()}
        self.kernel.nest = [analysis.loop for analysis in self._analyses]
        self.kernel.lanes = []
        self._has_chosen_lanes = False

    def learn(self, findings: list[Finding]) -> bool:
        if self.kernel.lanes:
            objections = [finding for finding in findings if not self.is_excused(finding)]
            self._narrow_lanes(objections)
            return bool(objections)
        if super().learn(findings):
            return True
        if self._has_chosen_lanes:
            return False
        self._map_data()
        self._choose_lanes()
        self._check_width()
        self._check_copy()
        return bool(self.kernel.lanes) and not self.obstacle

    def _map_data(self) -> None:
        """Finds the data of a nest whose clauses are proven, and the tests that must hold to launch it."""
        kernel = self.kernel
        if len(kernel.nest) == 1 and kernel.dialect.has(DeviceFault.UNNAMED_CYCLE):
            check_no_unnamed_cycle(s.nested(self.loop.statement))
        private = {name for name, clause in kernel.sharing.items() if clause != SHARED}
        kernel.data = kernel_data(self.analysis, private, kernel.dialect)
        check_sections(kernel.data)
        check_reductions(kernel.reductions, self._overlaps)
        if "reductions" not in self.hints:
            kernel.extremes = extreme_tests(self.analysis, kernel.reductions, kernel.with_clause(SHARED))
            kernel.data.tests.add_last(kernel.extremes.initial)
        if self.hinted.around(self.loop, "proven"):
            vouched = self.names("assume_independent")
            kernel.data.tests.add_last(overlap_tests(self.analysis, kernel.data, self._aliases, vouched))

    def _choose_lanes(self) -> None:
        """Takes the inner nests that run along memory better than any of the collapsed loops."""
        kernel = self.kernel
        self._has_chosen_lanes = True
        best = max(map(kernel.unit_stride_references, kernel.nest))
        lanes = self._lanes_in(kernel.nest[-1].inner)
        kernel.lanes = [lane for lane in lanes if kernel.unit_stride_references(lane[-1]) > best]

    def _is_long(self, loop: Loop) -> bool:
        if not loop.counts:
            return False
        trips = self._costs.trips([analysis_of(loop, loop.scope.program)])
        return not trips or trips > FEW_TRIPS

    def _lanes_in(self, loops: list[Loop]) -> Iterator[list[Loop]]:
        for loop in loops:
            if loop.counts and _can_take_a_directive(loop):
                yield from self._cut_to_lanes(self._collapsible(self._inner_nest(loop)))

    def _inner_nest(self, loop: Loop) -> list[Loop]:
        nest = [loop]
        changing = self._changing(analysis_of(loop, loop.scope.program)) | {loop.variable}
        with suppress(Refusal):
            while "collapse" in self.hints:
                nest.append(collapsible_inner(nest[-1], changing, self.keeps_shapes))
        return nest

    def _cut_to_lanes(self, nest: list[Loop]) -> Iterator[list[Loop]]:
        """Cuts the nest after its last long unit-stride loop. If it has none, looks for lanes further in."""
        ends = [at for at, loop in enumerate(nest) if self.kernel.unit_stride_references(loop) and self._is_long(loop)]
        if ends:
            yield nest[: ends[-1] + 1]
        else:
            yield from self._lanes_in(nest[-1].inner)

    def _narrow_lanes(self, objections: list[Finding]) -> None:
        """Moves each lane that is objected to one loop further in. If no objection is in a lane, moves them all."""
        if not objections:
            return
        blamed = [lane for lane in self.kernel.lanes if _holds_any(lane[0], objections)] or self.kernel.lanes
        lanes = []
        for lane in self.kernel.lanes:
            if lane not in blamed:
                lanes.append(lane)
            elif len(lane) > 1:
                lanes += self._cut_to_lanes(lane[1:])
            else:
                lanes += self._lanes_in(lane[0].inner)
        self.kernel.lanes = lanes

    def _check_width(self) -> None:
        """Refuses a kernel if there are more iterations further in, as a device needs thousands."""
        kernel = self.kernel
        if not kernel.given.blanket or kernel.given.required:
            return
        trips = self._costs.trips(self._analyses)
        further_in = (loop for inner in kernel.nest[-1].inner for loop in inner.walk())
        if trips is not None and trips <= FEW_TRIPS and any(map(self._is_long, further_in)):
            raise Refusal("it has only 1 iteration" if trips == 1 else f"it has only {trips} iterations")
        for callee, _ in self.analysis.callees:
            for specific in callee.specifics:
                if any(len(factors) > len(kernel.nest) for factors, _ in specific.program.summary(specific).work):
                    raise Refusal("what it calls has more iterations to share out than it has")

    def _check_copy(self) -> None:
        data = self.kernel.data
        if not (data.renamed or self.kernel.may_fall_back):
            return
        renamer = Renamer(dict.fromkeys(data.renamed, "psy_name"), data.hidden)
        copier = Copier(self.hinted.source, self.loop.routine)
        try:
            copier.copy([self.loop], lambda _, statement: renamer.statement(statement))
        except Unwritable:
            raise Refusal("it needs other names on a device, and its lines cannot be written anew") from None


def _can_take_a_directive(loop: Loop) -> bool:
    try:
        check_place(loop)
        check_own_rows(loop)
    except Refusal:
        return False
    return True


def _holds_any(loop: Loop, findings: list[Finding]) -> bool:
    return any(loop.first <= finding.line <= loop.last for finding in findings)
