"""Follows a routine's pointers back to the arrays that they were pointed at, so that those can stay on the device.

This only finds what is worth keeping there. What is safe to keep is for the alias classes to say.
"""

from collections.abc import Iterator

from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.summary.model import Call, RoutineSummary
from psybuild.program.arrays.data import Datum

_MAX_STEPS = 6


class PointsTo:
    def __init__(self, graph: ProgramGraph) -> None:
        self._graph = graph
        self._edges: dict[str, list[tuple[Datum, Datum]]] = {}  # by routine: each pointer, with a target
        for routine in reversed(graph.callers_first):
            edges = self._edges[routine.key] = []
            for node in routine.root.walk():
                edges += [(pointer, target) for pointer, target in node.accesses.pointer_assignments if target]
                for call in graph.direct_calls(node, routine):
                    edges += self._returned_by(call)

    def _returned_by(self, call: Call) -> Iterator[tuple[Datum, Datum]]:
        """The pointers in what receives a function's result, each with a target that the caller can name."""
        if call.receiver is None:
            return
        function = self._graph.routines[call.callee]
        pointers = {pointer for pointer, _ in self._edges[function.key] if pointer.root == function.result}
        for pointer in sorted(pointers):
            for target in self.targets(pointer, function):
                if outer := self._graph.in_caller(target, call):
                    yield Datum(call.receiver.root, call.receiver.path + pointer.path), outer

    def targets(self, datum: Datum, routine: RoutineSummary) -> list[Datum]:
        found: dict[Datum, None] = {}
        newest = [datum]
        for _ in range(_MAX_STEPS):
            further = dict.fromkeys(target for each in newest for target in self._step(each, routine))
            newest = [target for target in further if target not in found]
            found |= further
        return list(found)

    def _step(self, datum: Datum, routine: RoutineSummary) -> Iterator[Datum]:
        for pointer, target in self._edges[routine.key]:
            if pointer.meets(datum) and not pointer.meets(target):  # `node => node%next` names ever new data
                yield Datum(target.root, target.path + datum.path[len(pointer.path) :])
