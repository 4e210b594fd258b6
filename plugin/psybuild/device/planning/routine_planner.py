"""Plans one routine: its data regions, its kernels' copies, and the updates that its host statements need."""

from dataclasses import replace
from typing import NamedTuple

from psybuild.device.dataflow.usage import Cause
from psybuild.device.planning.hazards import Hazards, may_move
from psybuild.device.planning.liveness import with_liveness
from psybuild.device.planning.plan import Launch, LoopPass, RoutinePlan
from psybuild.device.planning.regions import RegionPlacer
from psybuild.device.planning.residency import ArraySet, Residency, intersect
from psybuild.device.summary.model import ALLOCATES, BRANCH, LOOP, Call, Candidate, RoutineSummary, SummaryNode
from psybuild.program.arrays.data import Datum


class _State(NamedTuple):
    """What holds at one node."""

    resident: ArraySet  # may be on the device
    covered: ArraySet  # surely is
    is_repeated: bool  # it is under a loop, here or in a caller


class RoutinePlanner:
    """Its callers must have been planned."""

    def __init__(self, routine: RoutineSummary, hazards: Hazards, residency: Residency) -> None:
        graph = hazards.graph
        self._routine = routine
        self._key = routine.key
        self._hazards = hazards
        self._graph = graph
        self._usage = hazards.usage
        self._residency = residency
        self._plan = RoutinePlan(is_repeated=routine.key in graph.repeated)
        self._context = (routine.key, self._plan.is_repeated)
        self._covered_by_build = residency.arrays(residency.covered_by_build.get(self._context, set()))

    def plan(self) -> RoutinePlan:
        routine = self._routine
        residency = self._residency
        plan = self._plan
        usage = self._usage.nodes[routine.root]
        accessed = usage.accessed
        plan.noncontiguous = self._graph.noncontiguous & routine.dummies
        plan.maybe_absent = set(filter(self._hazards.flow.mappability.may_be_absent, accessed))
        plan.is_occasional = plan.is_repeated and self._key not in self._graph.regular
        promised = {datum for datum in accessed if any(map(datum.meets, routine.kept_by_callers))}
        plan.broken = [(datum, cause) for datum in sorted(promised) if (cause := self._hazards.cause(datum, usage))]

        always = residency.arrays(promised | residency.persistent)
        resident = always.plus(residency.plan.resident.get(self._key, set()))
        residency.plan.resident[self._key] = set(filter(resident.has, accessed))
        covered = always
        if self._key not in self._graph.entries:
            covered = always.plus(residency.covered.get(self._context, set()))
        uncovered = [datum for datum in usage.device if not covered.has(datum)]
        self._note_copying_layer(uncovered)
        self._place_regions(uncovered)
        self._node(routine.root, _State(resident, covered, plan.is_repeated))
        return plan

    def _note_copying_layer(self, uncovered: list[Datum]) -> None:
        routine = self._routine
        if not any(node.offloaded for node in routine.root.walk()):
            return
        from_outside = (datum for datum in uncovered if datum.path or not routine.owns(datum))
        if not all(map(self._covered_by_build.has, from_outside)):
            self._residency.copying_layers.add((self._graph.files[self._key].name, routine.name))

    def _place_regions(self, uncovered: list[Datum]) -> None:
        routine = self._routine
        plan = self._plan
        placer = RegionPlacer(self._hazards, routine)
        placer.place(routine.root.parts[0], {datum for datum in uncovered if not self._hazards.why_not_resident(datum)})
        plan.causes = self._residency.causes.get(self._key, {}) | placer.causes
        for placed in placer.regions:
            datum = placed.datum
            region = replace(
                with_liveness(placed, routine, self._hazards), is_covered=self._covered_by_build.has(datum)
            )
            plan.regions.append(region)
            is_repeated = plan.is_repeated or region.is_in_loop
            self._note_copied(datum, is_repeated)
            if is_repeated and not region.is_covered:
                ends = (not region.is_fresh, region.is_written and region.is_live_out)
                self._count_copies(region.first, datum, 0 if routine.is_scratch(datum) else sum(ends))

    def _note_copied(self, datum: Datum, is_repeated: bool) -> None:
        if is_repeated or self._graph.is_library_entry(self._routine):
            self._residency.recopied[datum] = self._key

    def _count_copies(self, number: int, datum: Datum, count: int) -> None:
        self._residency.copies.setdefault((self._key, number), {})[datum] = count

    def _node(self, node: SummaryNode, state: _State) -> None:
        in_regions = {region.datum for region in self._plan.regions if region.covers(node)}
        state = _State(state.resident.plus(in_regions), state.covered.plus(in_regions), state.is_repeated)
        self._plan_evictions(node, state.resident)
        self._plan_updates(node, state.resident)
        self._plan_deletions(node, state.resident)
        if node.candidate and self._usage.is_kernel(node, self._routine):
            self._plan_launch(node, node.candidate, state)
            self._plan_entries(node, list(node.candidate.arrays))
            return
        if node.kind == LOOP and not state.is_repeated and self._usage.nodes[node].launches:
            self._plan.passes[node.number] = self._loop_pass(node)
        self._plan_entries(node, node.accesses.actuals)
        for call in self._graph.direct_calls(node, self._routine):
            if call.callee in self._usage.aware:
                self._hand_down(call, state)
                if self._may_use_device(call, state.resident):
                    self._plan.barriers.add(node.number)
        for child in node.children:
            self._node(child, state._replace(is_repeated=state.is_repeated or node.kind == LOOP))

    def _plan_evictions(self, node: SummaryNode, resident: ArraySet) -> None:
        """Plans what leaves the device for a node's unseen calls, and what enters again after."""
        if evicted := sorted(filter(resident.has, self._usage.evictions.get(node, ()))):
            self._plan.evictions[node.number] = evicted
        if node.parts or not node.stands_alone:
            return
        for region in self._plan.regions:
            is_evicted = region.datum in self._usage.own[node].evicted
            if is_evicted and region.covers(node) and not region.is_paused(node, self._routine):
                self._plan.reentries.setdefault(node.number, []).append(region.datum)

    def _plan_updates(self, node: SummaryNode, resident: ArraySet) -> None:
        evicted = self._usage.evictions.get(node, ())
        for datum, use in self._usage.on_host[node].items():
            if datum not in evicted and self._may_be_resident(datum, node, resident):
                self._plan.updates.setdefault(node.number, {})[datum] = use

    def _may_be_resident(self, datum: Datum, node: SummaryNode, resident: ArraySet) -> bool:
        """An array that is unsafe at the node has left the device by then, even if its region only pauses."""
        return resident.has(datum) and not self._hazards.unsafe(datum, self._usage.own[node])

    def _plan_deletions(self, node: SummaryNode, resident: ArraySet) -> None:
        own = self._usage.own[node]
        for datum, how in sorted(node.accesses.allocations.items()):
            if how == ALLOCATES or not resident.has(datum):
                continue
            if datum in own.reshapes or (datum in own.frees and self._may_be_persistent(datum)):
                self._plan.deletions.setdefault(node.number, []).append(datum)

    def _may_be_persistent(self, datum: Datum) -> bool:
        group = self._hazards.flow.group
        return group(datum) in map(group, self._residency.persistent)

    def _plan_entries(self, node: SummaryNode, named: list[Datum]) -> None:
        """Puts persistent arrays on the device where a kernel or a call names them."""
        if not node.stands_alone:
            return
        for datum in sorted(self._residency.persistent & self._usage.own[node].device.keys()):
            is_named = any(map(datum.meets, named))
            if is_named and may_move(self._hazards.name_in(self._key, datum), self._hazards.dialect):
                self._plan.entries.setdefault(node.number, []).append(datum)

    def _plan_launch(self, node: SummaryNode, kernel: Candidate, state: _State) -> None:
        copied: dict[Datum, Cause | None] = {}
        for datum, use in sorted(kernel.arrays.items()):
            if state.covered.has(datum):
                continue
            self._note_copied(datum, state.is_repeated)
            if self._covered_by_build.has(datum):
                continue
            why = self._hazards.why_not_resident(datum)
            copied[datum] = Cause(f"cannot stay: {why}", "", 0) if why else self._plan.causes.get(datum)
            if state.is_repeated:
                self._count_copies(node.number, datum, 2 if use.writes else 1)
        self._plan.launches[node.number] = Launch(
            resident=frozenset(datum for datum in kernel.arrays if self._may_be_resident(datum, node, state.resident)),
            copied=copied,
            aliased=frozenset(filter(self._usage.aliases.of, kernel.arrays)),
            scalars=tuple(sorted(self._residency.plan.on_device & {*kernel.callees.scalars, *kernel.read_scalars})),
            has_aliased_parts=any(map(self._hazards.is_aliased_part, kernel.arrays)),
        )

    def _hand_down(self, call: Call, state: _State) -> None:
        """Tells a callee what holds at this call, in its own names."""
        residency = self._residency
        with_gaps = {binding.dummy for binding in call.bindings if binding.has_gaps}
        accessed = self._usage.routines[call.callee].accessed
        outer_names = {datum: self._graph.in_caller(datum, call) for datum in accessed if datum.root not in with_gaps}
        residency.plan.resident.setdefault(call.callee, set()).update(state.resident.in_callee(outer_names))
        context = (call.callee, state.is_repeated)
        intersect(residency.covered, context, state.covered.in_callee(outer_names))
        by_build = state.covered.plus(self._covered_by_build.members)
        intersect(residency.covered_by_build, context, by_build.in_callee(outer_names))
        causes = residency.causes.setdefault(call.callee, {})
        for datum, outer in outer_names.items():
            if outer and outer in self._plan.causes:
                causes.setdefault(datum, self._plan.causes[outer])

    def _may_use_device(self, call: Call, resident: ArraySet) -> bool:
        """Whether a callee may launch a kernel, or reach a resident array by a name or through a pointer."""
        theirs = self._usage.routines[call.callee]
        if theirs.launches:
            return True
        if any(resident.has(datum) or resident.has(self._graph.in_caller(datum, call)) for datum in theirs.accessed):
            return True
        below = (self._usage.routines[key] for key in self._graph.reached([call.callee]))
        return any(self._usage.aliases.of(datum) for usage in below for datum in usage.accessed)

    def _loop_pass(self, loop: SummaryNode) -> LoopPass:
        graph = self._graph
        reached = graph.reached_from(loop, self._routine)
        aware = sorted((graph.files[key].name, graph.routines[key].name) for key in reached if key in self._usage.aware)
        foreign = sorted(graph.routines[key].name for key in reached if graph.is_foreign(key))
        return LoopPass(self._launches_in(loop, self._routine), tuple(aware), tuple(foreign))

    def _launches_in(self, node: SummaryNode, routine: RoutineSummary) -> int:
        if self._usage.is_kernel(node, routine) or node.offloaded:
            return 1
        count = 0
        known = self._residency.launch_counts
        for call in self._graph.direct_calls(node, routine):
            count += self._graph.bottom_up(call.callee, known, lambda callee: self._launches_in(callee.root, callee))
        in_parts = []
        for part in node.parts:
            in_parts.append(sum(self._launches_in(child, routine) for child in part))
        return count + (max(in_parts, default=0) if node.kind == BRANCH else sum(in_parts))
