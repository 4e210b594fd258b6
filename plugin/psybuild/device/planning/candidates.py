"""The proven loops that may still become kernels, less those that only the whole build shows to be unsafe."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from psybuild.device.arrays.identities import name_of, variable_name
from psybuild.device.dataflow.aliases import AliasClasses, aliases_in
from psybuild.device.dataflow.array_flow import ArrayFlow
from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.dataflow.usage_analysis import NodeId, UsageAnalysis
from psybuild.device.summary.model import Candidate, RoutineSummary, SummaryNode


class Candidates:
    def __init__(self, graph: ProgramGraph, flow: ArrayFlow) -> None:
        self._graph = graph
        self._flow = flow
        self.open: dict[NodeId, Candidate] = {}
        self.refused: dict[NodeId, str] = {}
        for routine, node in graph.nodes:
            if node.candidate and graph.takes_directives(routine.key):
                self.open[routine.key, node.number] = node.candidate
        self._refuse_unsafe()
        self.usage = UsageAnalysis(graph, set(self.open), (), AliasClasses(), flow)  # as if all were chosen
        self.aliases = aliases_in(graph, lambda key: self.usage.routines[key].accessed)
        for node_id, candidate in list(self.open.items()):
            if why := next(self._overlaps(candidate), ""):
                self.refuse([node_id], why)

    def refuse(self, node_ids: Iterable[NodeId], why: str) -> None:
        for node_id in list(node_ids):
            if self.open.pop(node_id, None):
                self.refused[node_id] = why

    def under(self, node: SummaryNode, routine: RoutineSummary) -> dict[NodeId, Candidate]:
        """The open candidates in a node, and in all that it calls."""
        node_ids = [(routine.key, inner.number) for inner in node.walk() if inner.candidate]
        for key in sorted(self._graph.reached_from(node, routine)):
            node_ids += [(key, inner.number) for inner in self._graph.routines[key].root.walk() if inner.candidate]
        return {node_id: self.open[node_id] for node_id in node_ids if node_id in self.open}

    def _refuse_unsafe(self) -> None:
        is_mixed = any(map(self._graph.is_foreign, self._graph.routines))
        private = {identity for candidate in self.open.values() for identity in candidate.private_scalars}
        for node_id, candidate in list(self.open.items()):
            if why := next(self._unmappable(candidate), ""):
                self.refuse([node_id], why)
            for identity in candidate.callees.scalars:
                if identity in private or is_mixed:
                    name = variable_name(identity)
                    self.refuse([node_id], f"what it calls uses '{name}', which other kernels may use too")
        on_device = {key for candidate in self.open.values() for key in candidate.callees.routines}
        nested = [(key, number) for key, number in self.open if key in on_device]
        self.refuse(nested, "its routine is called from a loop on the device")

    def _unmappable(self, candidate: Candidate) -> Iterator[str]:
        """The reasons why a kernel could not map its data."""
        flow = self._flow
        for datum in sorted((*candidate.arrays, *candidate.reduced)):
            if why := flow.why_only_on_host(datum):
                yield f"'{name_of(datum)}' stays on the host: {why}"
        for datum, use in sorted(candidate.arrays.items()):
            if use.writes and (writer := flow.later_writer(datum)):
                yield f"copying '{name_of(datum)}' back could undo what '{writer}' receives into it"
        for datum in sorted(filter(flow.mappability.may_be_absent, candidate.switched_scalars)):
            yield f"a kernel would always read '{name_of(datum)}', which a caller may not have"
        for datum in sorted(filter(flow.mappability.may_dangle, candidate.masked)):
            yield f"a kernel would always copy '{name_of(datum)}', whose target may be gone"

    def _overlaps(self, candidate: Candidate) -> Iterator[str]:
        """The reasons why two of a kernel's arrays must not be names for one."""
        for first, second in combinations(sorted(filter(self.aliases.of, candidate.arrays)), 2):
            if self.aliases.of(first) != self.aliases.of(second):
                continue
            both = f"'{name_of(first)}' and '{name_of(second)}'"
            if self._flow.mappability.may_overlap_in_part(first, second):
                yield f"{both} may overlap in part, which a device cannot map"
            elif candidate.may_rerun and (candidate.arrays[first].writes or candidate.arrays[second].writes):
                yield f"it may have to run again for a NaN or a zero, and {both} may be one array"
