"""Follows a routine's pointers back to the arrays that they were pointed at, so that those can stay on the device.

This only finds what is worth keeping there. What is safe to keep is for the alias classes to say.
"""

from psybuild.device.dataflow.graph import Graph
from psybuild.device.summary.model import RoutineOutline
from psybuild.program.data import Datum

_MAX_STEPS = 6


class Pointees:
    def __init__(self, graph: Graph) -> None:
        self._points: dict[str, list[tuple[Datum, Datum]]] = {}  # by routine: each pointer, with a target
        for routine in map(graph.routines.__getitem__, reversed(graph.order)):
            points = self._points[routine.key] = []
            for touches in (node.touches for node in routine.root.walk()):
                points += [(pointer, target) for pointer, target in touches.points if target]
                for call in (x for x in touches.calls if x.receiver and graph.is_direct(x, routine)):
                    assert call.receiver
                    returned = self._returned(graph.routines[call.callee])
                    found = ((path, graph.in_caller(target, call)) for path, target in returned)
                    points += [(Datum(call.receiver.root, call.receiver.path + x), y) for x, y in found if y]

    def _returned(self, function: RoutineOutline) -> list[tuple[tuple[str, ...], Datum]]:
        """The pointers in a function's result, each as its components and a target."""
        pointers = sorted({pointer for pointer, _ in self._points[function.key] if pointer.root == function.result})
        return [(each.path, target) for each in pointers for target in self.of(each, function)]

    def of(self, datum: Datum, routine: RoutineOutline) -> list[Datum]:
        found, newest = dict[Datum, None](), [datum]
        for _ in range(_MAX_STEPS):
            newest = [
                Datum(target.root, target.path + each.path[len(pointer.path) :])
                for each in newest
                for pointer, target in self._points[routine.key]
                if pointer.meets(each) and not pointer.meets(target)  # `node => node%next` names ever new data
            ]
            newest = [each for each in dict.fromkeys(newest) if each not in found]
            found |= dict.fromkeys(newest)
        return list(found)
