"""Makes the build's plan: chooses kernels, and then plans each routine, from the callers down."""

from functools import partial

from psybuild.device.arrays.identities import is_global
from psybuild.device.arrays.local_names import LocalName
from psybuild.device.dataflow.array_flow import ArrayFlow
from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.dataflow.usage_analysis import UsageAnalysis
from psybuild.device.dialect import Dialect
from psybuild.device.planning.awareness import aware_routines
from psybuild.device.planning.hazards import Hazards, NameLookup, may_enter, may_move
from psybuild.device.planning.plan import Plan, RoutinePlan
from psybuild.device.planning.residency import Residency
from psybuild.device.planning.routine_planner import RoutinePlanner
from psybuild.device.planning.selection import KernelSelection
from psybuild.device.summary.model import SummaryNode
from psybuild.program.arrays.data import Datum
from psybuild.toolchain.faults.devices import DeviceFault


def plan_for(graph: ProgramGraph, look_up: NameLookup, dialect: Dialect) -> Plan:
    return _Planner(graph, look_up, dialect).plan()


class _Planner:
    def __init__(self, graph: ProgramGraph, look_up: NameLookup, dialect: Dialect) -> None:
        self._graph = graph
        self._look_up = look_up
        self._dialect = dialect
        self._flow = ArrayFlow(graph)
        self._selection = KernelSelection(graph, self._flow)

    def plan(self) -> Plan:
        residency = self._residency()
        if self._selection.reconsider(residency.copies):
            residency = self._residency()
        plan = residency.plan
        for (key, number), why in self._selection.candidates.refused.items():
            plan.routines.setdefault(key, RoutinePlan()).refused[number] = why
        has_threads = any(facts.has_threads for facts in self._graph.facts)
        for key, routine_plan in plan.routines.items():
            if has_threads and self._dialect.has(DeviceFault.QUEUE_BEFORE_THREADS):
                routine_plan.why_no_queues = DeviceFault.QUEUE_BEFORE_THREADS.value
            for datum in routine_plan.named:
                if name := self._name_in(key, datum):
                    plan.published.update(name.private)
        return plan

    def _name_in(self, key: str, datum: Datum) -> LocalName | None:
        routine = self._graph.routines[key]
        if routine.is_generated:
            return None
        name = routine.temporaries.get(datum) or self._look_up(key, datum)
        if name is None or (self._dialect.needs_alias(datum.root) and not name.may_alias):
            return None
        return name if all(map(self._graph.may_publish, name.private)) else None

    def _residency(self) -> Residency:
        """Plans for the chosen kernels. Plans again if some array that is copied repeatedly can persist instead."""
        hazards = Hazards(self._usage(), self._flow, self._name_in, self._dialect)
        residency = self._plan_routines(hazards, set())
        persistent = {datum for datum, key in residency.recopied.items() if _may_persist(datum, key, hazards)}
        return self._plan_routines(hazards, persistent) if persistent else residency

    def _plan_routines(self, hazards: Hazards, persistent: set[Datum]) -> Residency:
        residency = Residency(hazards.usage.aliases, persistent)
        for node_id in self._selection.chosen:
            callees = self._selection.candidates.open[node_id].callees
            residency.plan.on_device.update(callees.routines, callees.scalars)
        for routine in self._graph.callers_first:
            if routine.key in hazards.usage.aware:
                residency.plan.routines[routine.key] = RoutinePlanner(routine, hazards, residency).plan()
        residency.note_unplanned_copies()
        return residency

    def _usage(self) -> UsageAnalysis:
        graph = self._graph
        flow = self._flow
        candidates = self._selection.candidates
        aliases = candidates.aliases
        wanted = self._groups_on_device()

        def can_name(key: str, node: SummaryNode, datum: Datum) -> bool:
            if not (flow.group(datum) in wanted or aliases.of(datum)):
                return False  # it is never on the device, so its routine's file need not be asked
            name = self._name_in(key, datum)
            if not (name and name.has_end) or name.name in node.shadowed:
                return False
            return datum not in node.accesses.allocations or may_move(name, self._dialect)

        def can_evict(datum: Datum, key: str) -> bool:
            return may_enter(datum, self._name_in(key, datum), graph.routines[key], self._dialect)

        evictable = {}
        for datum in {datum for usage in candidates.usage.routines.values() for datum in usage.device}:
            if is_global(datum) and flow.group(datum) in wanted and not aliases.of(datum) and flow.is_exposed(datum):
                evictable[datum] = partial(can_evict, datum)
        kernels = self._selection.chosen
        return UsageAnalysis(graph, kernels, aware_routines(graph, kernels), aliases, flow, can_name, evictable)

    def _groups_on_device(self) -> set[Datum]:
        data = set[Datum]()
        for node_id in self._selection.chosen:
            data.update(self._selection.candidates.open[node_id].arrays)
        for routine in self._graph.routines.values():
            data |= routine.kept_by_callers
        for _, node in self._graph.nodes:
            data.update(node.offloaded)
        return set(map(self._flow.group, data))


def _may_persist(datum: Datum, key: str, hazards: Hazards) -> bool:
    """Whether an array can stay on the device from its first use there until it is freed. Every use must be visible."""
    graph = hazards.graph
    name = hazards.name_in(key, datum)
    if not (name and name.is_static) or name.has_containers or hazards.usage.aliases.of(datum):
        return False
    if (name.is_exported and not graph.has_main) or not hazards.may_enter(datum, graph.routines[key]):
        return False
    for entry in graph.entries:
        usage = hazards.usage.routines[entry]
        if hazards.unsafe(datum, usage):
            return False
        if entry not in hazards.usage.aware and hazards.overlapping(datum, usage.accessed):
            return False
    return not hazards.flow.why_not_resident(datum)
