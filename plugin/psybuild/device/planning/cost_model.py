"""The device's cost model: the work that some statements offload, against the transfers that they need."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from psybuild.costs import LAUNCH_TRIPS
from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.dataflow.usage_analysis import NodeId
from psybuild.device.summary.model import BRANCH, LOOP, Body, Call, Candidate, RoutineSummary, SummaryNode
from psybuild.program.arrays.data import Datum

PerArray = dict[Datum, float]
Copies = dict[NodeId, PerArray]  # how often each array is copied at a node, since it cannot stay on the device


@dataclass
class Estimate:
    """The offloaded work and the transfers of one execution of some statements."""

    work: float = 0  # that the device takes over
    sizes: PerArray = field(default_factory=dict)  # of the arrays that it uses
    transfers: PerArray = field(default_factory=dict)  # how many host statements always force

    def add(self, other: "Estimate", times: float = 1) -> None:
        self.work += other.work * times
        for datum, size in other.sizes.items():
            self.sizes[datum] = max(size, self.sizes.get(datum, 0))
        for datum, count in other.transfers.items():
            self.transfers[datum] = self.transfers.get(datum, 0) + count * times


class CostModel:
    """Estimates as if all the candidates were kernels. It keeps each routine's first estimate."""

    def __init__(
        self, graph: ProgramGraph, candidates: Mapping[NodeId, Candidate], copies: Copies, only_bulk: bool = True
    ) -> None:
        """Any `copies` are those of an earlier plan, and count in place of the host's uses."""
        self._graph = graph
        self._candidates = candidates
        self._copies = copies
        self._only_bulk = only_bulk  # the host's use of a few elements costs nothing
        self._routines: dict[str, Estimate] = {}

    def of_body(self, body: Body, routine: RoutineSummary) -> Estimate:
        total = Estimate()
        is_always_reached = True
        for node in body:
            estimate = self.of_node(node, routine)
            total.add(estimate if is_always_reached else Estimate(estimate.work, estimate.sizes))
            is_always_reached &= not routine.exits_from(node.numbers)
        return total

    def of_node(self, node: SummaryNode, routine: RoutineSummary) -> Estimate:
        copies = dict(self._copies.get((routine.key, node.number), {}))
        if kernel := self._candidates.get((routine.key, node.number)):
            return Estimate(kernel.work, dict(kernel.sizes), copies) if kernel.width >= LAUNCH_TRIPS else Estimate()
        total = Estimate(transfers=copies)
        if not (node.is_rare or self._copies):
            for datum, use in node.accesses.uses.items():
                if use.bulk or not self._only_bulk:
                    total.transfers[datum] = use.reads + use.writes
        for call in self._graph.direct_calls(node, routine):
            total.add(self._of_call(call))
        parts = [self.of_body(part, routine) for part in node.parts]
        if node.kind == BRANCH and parts:
            total.add(_one_of(parts))
        else:
            for part in parts:
                total.add(part, node.trips if node.kind == LOOP and part.work else 1)
        if not total.work:  # with no kernel here, one update before and one after are enough
            total.transfers = {datum: min(count, 2) for datum, count in total.transfers.items()}
        return total

    def _of_call(self, call: Call) -> Estimate:
        theirs = self._graph.bottom_up(call.callee, self._routines, lambda callee: self.of_node(callee.root, callee))
        in_caller = partial(self._graph.in_caller, call=call)
        sizes = {outer: size for datum, size in theirs.sizes.items() if (outer := in_caller(datum))}
        transfers = {outer: count for datum, count in theirs.transfers.items() if (outer := in_caller(datum))}
        return Estimate(theirs.work, sizes, transfers)


def _one_of(branches: list[Estimate]) -> Estimate:
    """The most work of any branch, all their arrays, and the transfers that every branch forces."""
    either = Estimate(work=max(branch.work for branch in branches))
    for datum in branches[0].transfers:
        if count := min(branch.transfers.get(datum, 0) for branch in branches):
            either.transfers[datum] = count
    for branch in branches:
        either.add(Estimate(sizes=branch.sizes))
    return either
