"""Which of the safe loops are worth offloading. This affects speed, never results."""

from collections import Counter
from collections.abc import Iterator

from psybuild.costs import LAUNCH_TRIPS, TRANSFER_WORK
from psybuild.device.arrays.identities import name_of
from psybuild.device.dataflow.array_flow import ArrayFlow
from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.dataflow.usage_analysis import NodeId
from psybuild.device.planning.candidates import Candidates
from psybuild.device.planning.cost_model import Copies, CostModel, Estimate
from psybuild.device.summary.model import LOOP, Candidate, RoutineSummary, SummaryNode, Use
from psybuild.program.arrays.data import Datum


class KernelSelection:
    """Splits the candidates into those `chosen` as kernels and those that are refused."""

    def __init__(self, graph: ProgramGraph, flow: ArrayFlow) -> None:
        self._graph = graph
        self._flow = flow
        self.candidates = Candidates(graph, flow)
        self._open = self.candidates.open
        self._pinned = set[Datum]()  # the groups of the arrays that hints keep on the device
        for routine in graph.routines.values():
            self._pinned.update(map(flow.group, routine.on_device | routine.kept_by_callers))
        self._refuse_slices()
        self.chosen = self._choose({})

    def reconsider(self, copies: Copies) -> bool:
        """Weighs the kernels again, against the copies that their plan makes again and again. Returns if any is out."""
        before = self.chosen
        if copies:
            self.chosen = self._choose(copies)
        return self.chosen != before

    def _refuse_slices(self) -> None:
        """Refuses kernels in a serial loop over columns, which would need a launch or a transfer for each column."""
        costs = CostModel(self._graph, self._open, {}, only_bulk=False)
        for routine in self._graph.callers_first:
            for loop in routine.root.walk():
                is_serial = loop in self.candidates.usage.nodes and (routine.key, loop.number) not in self._open
                if loop.sliced and is_serial:
                    self._refuse_within(loop, routine, costs)

    def _refuse_within(self, loop: SummaryNode, routine: RoutineSummary, costs: CostModel) -> None:
        usage = self.candidates.usage.nodes[loop]
        on_device = loop.sliced & usage.device.keys()
        sliced = {datum for datum in on_device if usage.device[datum].writes or usage.host.get(datum, Use()).writes}
        under = self.candidates.under(loop, routine) if sliced else {}
        if not under:
            return
        optional = {node_id: candidate for node_id, candidate in under.items() if not candidate.is_forced}
        if mixed := sliced & costs.of_body(loop.parts[0], routine).transfers.keys():
            why = f"the host also works on '{name_of(min(mixed))}' in each pass of a loop of '{routine.name}'"
            self.candidates.refuse(optional, why)
        for (key, number), candidate in optional.items():
            is_narrow = candidate.width < LAUNCH_TRIPS
            is_called_for_a_column = key != routine.key and (candidate.depth == 1 or is_narrow)
            if is_called_for_a_column or (is_narrow and not sliced.isdisjoint(candidate.arrays)):
                self.candidates.refuse([(key, number)], f"it is one row or column of a loop of '{routine.name}'")

    def _choose(self, copies: Copies) -> set[NodeId]:
        paying = self._paying(CostModel(self._graph, self._open, copies))
        chosen = {node_id for node_id, candidate in self._open.items() if self._is_imposed(candidate)}
        chosen |= {node_id for node_id in paying if self._open[node_id].width >= LAUNCH_TRIPS}
        # A narrow loop joins them if it saves a large array from coming to the host.
        large = set[Datum]()
        for node_id in chosen:
            sizes = self._open[node_id].sizes
            large.update(self._flow.group(datum) for datum, size in sizes.items() if size >= LAUNCH_TRIPS)
        chosen |= {node_id for node_id in paying if self._uses_any(self._open[node_id], large)}

        left = [node_id for node_id in self._open if node_id not in chosen]
        narrow = [node_id for node_id in left if self._open[node_id].width < LAUNCH_TRIPS]
        self.candidates.refuse(narrow, "it has too few iterations for a device, and saves no transfer there")
        self.candidates.refuse(left, "moving its arrays would cost more than running it")
        return self._within_limits(chosen)

    def _is_imposed(self, candidate: Candidate) -> bool:
        # Transfer costs depend on the callers, so in a library a site's own rule is obeyed without weighing them.
        is_obeyed = candidate.is_asked and not self._graph.has_main
        return candidate.is_forced or is_obeyed or self._uses_any(candidate, self._pinned)

    def _uses_any(self, candidate: Candidate, groups: set[Datum]) -> bool:
        return not groups.isdisjoint(map(self._flow.group, candidate.arrays))

    def _paying(self, costs: CostModel) -> set[NodeId]:
        """The candidates under each outermost loop or library routine that gains by offloading them all."""
        graph = self._graph
        paying = set[NodeId]()
        for key, routine in graph.routines.items():
            if key in graph.repeated and key not in graph.entries:
                continue
            nodes = list(_outermost(routine.root))
            if graph.is_library_entry(routine):
                nodes.append(routine.root)
            for node in nodes:
                under = self.candidates.under(node, routine)
                if under and self._pays(costs.of_node(node, routine), node, routine):
                    paying.update(under)
        return paying

    def _pays(self, estimate: Estimate, node: SummaryNode, routine: RoutineSummary) -> bool:
        usage = self.candidates.usage.nodes.get(node)
        on_device = usage.device if usage else {}
        moved = 0.0
        for datum, size in estimate.sizes.items():
            if self._flow.group(datum) in self._pinned:
                continue
            if node is routine.root and routine.is_scratch(datum):
                at_ends = 0
            else:
                at_ends = 2 if on_device.get(datum, Use()).writes else 1
            moved += size * (at_ends + estimate.transfers.get(datum, 0))
        return estimate.work > TRANSFER_WORK * moved

    def _within_limits(self, chosen: set[NodeId]) -> set[NodeId]:
        """Those that come within each file's limit on changes, in the order of their lines."""
        kept = set()
        spent = Counter[str]()
        for routine, node in self._graph.nodes:
            node_id = (routine.key, node.number)
            if node_id in chosen:
                file = self._graph.files[routine.key]
                spent[file.name] += self._open[node_id].changes
                if file.max_changes is None or spent[file.name] <= file.max_changes:
                    kept.add(node_id)
        return kept


def _outermost(node: SummaryNode) -> Iterator[SummaryNode]:
    """The outermost loops and candidates at or under a node."""
    if node.kind == LOOP or node.candidate:
        yield node
    else:
        for child in node.children:
            yield from _outermost(child)
