"""Chooses kernels: in each nest, the outermost loops that a device can share out, and inner loops for vector lanes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from psybuild.costs import FEW_TRIPS
from psybuild.device.arrays.local_names import spelling_of
from psybuild.device.dialect import BOTH, Syntax, clause
from psybuild.device.kernels import legality, trip_counts
from psybuild.device.kernels.data import Needs, needs_of
from psybuild.device.kernels.extremes import Extremes, extremes_of
from psybuild.device.kernels.legality import Callees, Fit
from psybuild.device.kernels.overlaps import check_reductions, check_sections, overlap_tests
from psybuild.device.kernels.renaming import Renamer
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.fortran.printer import Unwritable
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.program.calls import Calls
from psybuild.program.data import Datum
from psybuild.program.names import scoped
from psybuild.records.finding import Finding
from psybuild.threads.analysis.cost import Costs
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.analysis.obstacles import check_place, collapsible_inner
from psybuild.threads.analysis.sharing import FIRST_AND_LASTPRIVATE, FIRSTPRIVATE, LASTPRIVATE, PRIVATE, SHARED
from psybuild.threads.attempts import Attempt
from psybuild.threads.chooser import Chooser
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.threads.parallel_region import ParallelLoop, ParallelRegion, own_region
from psybuild.threads.proposals import Proposals
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.copies import Copier
from psybuild.transform.edit import Edit, combined
from psybuild.transform.loops.directive import add_directive
from psybuild.transform.placement import check_own_rows
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source


@dataclass(eq=False)
class Kernel(ParallelLoop):
    """A loop nest to run on a device. Its `schedule` holds the programming model, "acc" or "omp"."""

    nest: list[Loop] = field(default_factory=list)  # the loops that are collapsed
    lanes: list[list[Loop]] = field(default_factory=list)  # inner nests for vector lanes, that suit memory better
    needs: Needs = field(default_factory=Needs)
    callees: Callees = field(default_factory=Callees)
    extremes: Extremes = field(default_factory=Extremes)
    width: int = 0  # the vector length, if a hint gives one

    @property
    def syntax(self) -> Syntax:
        return Syntax.of(self.schedule, self.loop.scope)

    @property
    def clamped(self) -> list[Loop]:
        """The collapsed loops whose trip counts must be kept from being negative."""
        nests = (self.nest, *self.lanes) if self.syntax.has(DeviceFault.NEGATIVE_TRIP_COUNTS) else ()
        return [each for nest in nests for each in trip_counts.to_clamp(nest)]

    @property
    def may_fall_back(self) -> bool:
        """Whether a test at run time may send the loop to the host."""
        needs = self.needs
        switched = {text for text, each in needs.arrays.items() if each.located.datum in needs.conditions}
        return bool(needs.tests.levels or needs.gapped or switched - needs.may_map_none or self.extremes.may_rerun)

    def along_memory(self, loop: Loop) -> int:
        """How many of the kernel's array references have the loop's counter in their first subscript."""
        firsts = (
            ref.parts[max(array.located.at, 0)].args for array in self.needs.arrays.values() for ref, _ in array.refs
        )
        return sum(any(each.name == loop.variable for each in references(args[0])) for args in firsts if args)

    def directives(self, source: Source, launch: Iterable[str], flags: Iterable[tuple[int, str]] = ()) -> Edit:
        """The edits that put directives round the unchanged loops.

        `launch` holds the data and queue clauses. `flags` are added logicals to reduce, each with a line that sets it.
        """
        syntax, flags = self.syntax, list(flags)
        words = [syntax.launch, *launch, syntax.width(self.width, "acc")]
        edit = add_directive(source, [self.loop], words, f"end {syntax.launch}", syntax.sentinel)
        edit.nest(self._loop_directive(source, self.nest, set(self.sharing), flags))
        for lane in self.lanes:
            analysis = analysis_of(lane[0], lane[0].scope.program)
            written = {name for each, name in analysis.names.items() if each in analysis.body.written}
            edit.nest(self._loop_directive(source, lane, written | {lane[0].variable}, flags))
        return edit

    def _loop_directive(self, source: Source, nest: list[Loop], names: set[str], flags: list[tuple[int, str]]) -> Edit:
        """The directive that shares out a nest, which writes these names."""
        syntax, outer = self.syntax, nest[0]
        is_top = outer is self.loop
        name, level = syntax.loop(is_top, not (is_top and self.lanes))
        raised = {flag for line, flag in flags if outer.first <= line <= outer.last}
        words = [
            name,
            level,
            f"collapse({len(nest)})" if len(nest) > 1 else "",
            clause("private(", (each for each in self.with_clause(PRIVATE) if each in names)),
            *(f"reduction({operator}:{each})" for each, operator in self.reductions.items() if each in names),
            clause("reduction(.or.:", sorted(raised)),
            syntax.width(self.width if is_top else 0, "omp"),
        ]
        return add_directive(source, [outer], words, f"end {name}" if syntax.model == "omp" else "", syntax.sentinel)


class KernelAttempt(LoopAttempt):
    parallel: Kernel
    loop_type, keeps_shapes = Kernel, True  # a device allocates nothing

    def __init__(self, loop: Loop, given: Given, hinted: HintedSource, costs: Costs, fit: Fit, calls: Calls) -> None:
        key = loop.routine.scope.key
        self._aliases, self._overlaps = calls.aliases(key), calls.overlaps(key)
        self._callees = legality.check_statements(scoped((loop.statement,), loop.scope), fit)
        self._has_lanes = False
        super().__init__(loop, replace(given, blanket=False), hinted, costs)
        self.parallel.given, self.parallel.callees = given, self._callees
        self.parallel.width = self.hints["vector_length"].value if "vector_length" in self.hints else 0
        for identity in self._callees.scalars:
            if not spelling_of(Datum(identity), loop.scope):
                raise Refusal(f"what it calls uses '{identity.rpartition(':')[2]}', which cannot be named here")
            if any(each.identity == identity for each in self.analysis.body.written):
                raise Refusal(f"it sets '{identity.rpartition(':')[2]}', which what it calls uses")

    def _changing(self, analysis: LoopAnalysis) -> set[str]:
        """The names that the loop writes. Components count separately, as each gets its own associate name."""
        written = ((name, analysis.body.written.get(variable, ())) for variable, name in analysis.names.items())
        return {"%".join((name, *each.path)) for name, sections in written for each in sections}

    def _nest(self) -> list[LoopAnalysis]:
        nest = super()._nest()
        return nest[: len(self._collapsible([each.loop for each in nest]))]

    def _collapsible(self, nest: list[Loop]) -> list[Loop]:
        return trip_counts.clampable(nest) if self.parallel.syntax.has(DeviceFault.NEGATIVE_TRIP_COUNTS) else nest

    def _propose(self) -> None:
        """Drops `firstprivate`, `lastprivate` and array reductions, which kernels do not use."""
        for name, ways in self._candidates.items():
            kept = [way for way in ways if way not in (FIRSTPRIVATE, LASTPRIVATE, FIRST_AND_LASTPRIVATE)] or [PRIVATE]
            is_array = bool(self._variables[name].symbol.shape)
            self._candidates[name] = [way for way in kept if way in (PRIVATE, SHARED) or not is_array] or [SHARED]
        kernel = self.parallel
        kernel.sharing = {name: ways[0] for name, ways in self._candidates.items()}
        kernel.nest, kernel.lanes, self._has_lanes = [each.loop for each in self._analyses], [], False

    def learn(self, findings: list[Finding]) -> bool:
        kernel = self.parallel
        if kernel.lanes:
            return self._narrow([each for each in findings if not self.is_excused(each)])
        if super().learn(findings):
            return True
        if self._has_lanes:
            return False
        if len(kernel.nest) == 1 and kernel.syntax.has(DeviceFault.UNNAMED_CYCLE):
            legality.check_no_unnamed_cycle(s.nested(self.loop.statement))
        own = {name for name, way in kernel.sharing.items() if way != SHARED}
        kernel.needs = needs_of(self.analysis, own, kernel.syntax)
        check_sections(kernel.needs)
        check_reductions(kernel.reductions, self._overlaps)
        if "reductions" not in self.hints:
            kernel.extremes = extremes_of(self.analysis, kernel.reductions, kernel.with_clause(SHARED))
            kernel.needs.tests.add_last(kernel.extremes.initial)
        if self.hinted.around(self.loop, "proven"):
            vouched = self.names("assume_independent")
            kernel.needs.tests.add_last(overlap_tests(self.analysis, kernel.needs, self._aliases, vouched))
        self._has_lanes = True
        best, lanes = max(map(kernel.along_memory, kernel.nest)), self._lanes(kernel.nest[-1].inner)
        kernel.lanes = [each for each in lanes if kernel.along_memory(each[-1]) > best]
        self._check_width()
        self._check_copy()
        return bool(kernel.lanes) and not self.obstacle

    def _is_long(self, loop: Loop) -> bool:
        return loop.counts and (self._costs.trips([analysis_of(loop, loop.scope.program)]) or FEW_TRIPS + 1) > FEW_TRIPS

    def _lanes(self, loops: list[Loop]) -> Iterator[list[Loop]]:
        for loop in (each for each in loops if each.counts):
            nest, analysis = [loop], analysis_of(loop, loop.scope.program)
            changing = self._changing(analysis) | {loop.variable}
            try:
                check_place(loop)
                check_own_rows(loop)
            except Refusal:
                continue
            try:
                while "collapse" in self.hints:
                    nest.append(collapsible_inner(nest[-1], changing, self.keeps_shapes))
            except Refusal:
                pass
            yield from self._fitted(self._collapsible(nest))

    def _fitted(self, nest: list[Loop]) -> Iterator[list[Loop]]:
        """Cuts the nest after its last long unit-stride loop. If it has none, looks for lanes further in."""
        ends = [at for at, each in enumerate(nest) if self.parallel.along_memory(each) and self._is_long(each)]
        yield from [nest[: ends[-1] + 1]] if ends else self._lanes(nest[-1].inner)

    def _narrow(self, findings: list[Finding]) -> bool:
        kernel, lanes = self.parallel, list[list[Loop]]()
        blamed = [x for x in kernel.lanes if any(x[0].first <= each.line <= x[0].last for each in findings)]
        for lane in kernel.lanes:
            is_blamed = lane in blamed or (findings and not blamed)
            lanes += (self._fitted(lane[1:]) if lane[1:] else self._lanes(lane[0].inner)) if is_blamed else [lane]
        kernel.lanes = lanes
        return bool(findings)

    def _check_width(self) -> None:
        """Refuses a kernel if there are more iterations further in, as a device needs thousands."""
        kernel, trips = self.parallel, self._costs.trips(self._analyses)
        if not kernel.given.blanket or kernel.given.required:
            return
        if (
            trips is not None
            and trips <= FEW_TRIPS
            and any(self._is_long(x) for each in kernel.nest[-1].inner for x in each.walk())
        ):
            raise Refusal(f"it has only {trips} iteration{'s' * (trips != 1)}")
        called = (each.program.summary(each).work for callee, _ in self.analysis.callees for each in callee.specifics)
        if any(len(factors) > len(kernel.nest) for work in called for factors, _ in work):
            raise Refusal("what it calls has more iterations to share out than it has")

    def _check_copy(self) -> None:
        kernel, needs = self.parallel, self.parallel.needs
        renamer = Renamer(dict.fromkeys(needs.renamed, "psy_name"), needs.hidden)
        try:
            if needs.renamed or kernel.may_fall_back:
                copier = Copier(self.hinted.source, self.loop.routine, "")
                copier.copy([self.loop], lambda _, statement: renamer.statement(statement))
        except Unwritable:
            raise Refusal("it needs other names on a device, and its lines cannot be written anew") from None


class KernelProposals(Proposals):
    def _write(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine], safeguarded: bool) -> Edit:
        """The kernels' directives, with no arrays mapped. Transfers are verified later, with the whole plan."""
        kernels = (each for region in regions for each in region.members if isinstance(each, Kernel))
        made = (x.directives(self._source, x.syntax.maps(dict.fromkeys(x.reductions, BOTH))) for x in kernels)
        return combined(self._source, made)


class KernelChooser(Chooser):
    kind = "offload"

    def __init__(
        self,
        hinted: HintedSource,
        calls: Calls,
        fit: Fit,
        obstacles: dict[str, str],
        unlowered: dict[int, Refusal],
        model: str,
        in_python: bool,
    ) -> None:
        """`obstacles` is keyed by routine path. `unlowered` says, by line, why an array assignment was not expanded."""
        super().__init__(hinted, calls, KernelProposals(hinted.source, calls, {}), in_python)
        self._fit, self._obstacles, self._unlowered, self._model = fit, obstacles, unlowered, model

    def _regions(self, waiting: dict[Loop, Attempt]) -> list[ParallelRegion]:
        return [own_region(each.parallel) for each in waiting.values()]

    def _check_callees_know(self, attempt: Attempt) -> None:
        """Nothing to check, as the plan declares a kernel's callees for the device."""

    def _attempt(self, loop: Loop, given: Given) -> Attempt:
        if isinstance(loop.statement, s.Assign) and loop.first in self._unlowered:
            raise self._unlowered[loop.first]
        check_place(loop)
        check_own_rows(loop)
        if why := self._obstacles[loop.routine.unit.path]:
            raise Refusal(why)
        if given.value != self._model:
            raise Refusal(f"the file's first hint for a device asks for {self._model}")
        if isinstance(loop.statement, s.Assign):
            raise Refusal("here it gives its target another shape")
        return KernelAttempt(loop, given, self._hinted, self._costs, self._fit, self._calls)


def why_no_kernels(routine: Routine, calls: Calls) -> str:
    """Why the routine cannot have device directives, or empty if it can."""
    unit, threads = routine.unit, calls.threads(routine.scope.key)
    if has_device_directives(routine):
        return f"'{unit.name}' has directives for a device of its own"
    if threads.inside:
        return f"'{unit.name}' runs on threads already, under a parallel loop or region of '{threads.inside}'"
    if threads.arithmetic:
        return f"'{threads.arithmetic}' sets a floating-point mode or reads the flags, which a device does not share"
    if unit.pure or (unit.host and unit.host.pure):
        return "a pure or elemental routine may not hold such a directive"
    return f"'{unit.name}' has several entries" if unit.entries else ""


def has_device_directives(routine: Routine) -> bool:
    unit = routine.unit
    directives = (line.directive for line in (*unit.specification, *unit.lines) if line.directive)
    return calls_device_library(routine) or any(each.is_for_device for each in directives)


def calls_device_library(routine: Routine) -> bool:
    return any(line.text.startswith(("callacc_", "callomp_target")) for line in routine.unit.lines)
