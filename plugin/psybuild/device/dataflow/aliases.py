"""Alias analysis: which names may refer to one array. A component is identified by its name, whatever holds it."""

from collections.abc import Callable, Iterable
from itertools import combinations

from psybuild.device.dataflow.graph import Graph
from psybuild.program.data import Datum

CLASS = "*"  # prefix of the root of a datum that stands for a whole alias class


def key_of(datum: Datum) -> str:
    return f"%{datum.path[-1]}" if datum.path else datum.root


class Classes:
    """Disjoint sets of data (union-find)."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def join(self, first: Datum, second: Datum) -> None:
        for each in (first, second):
            self._parents.setdefault(key_of(each), key_of(each))
        ours, theirs = sorted(self._top(key_of(each)) for each in (first, second))
        self._parents[theirs] = ours

    def _top(self, key: str) -> str:
        while self._parents[key] != key:
            self._parents[key] = key = self._parents[self._parents[key]]
        return key

    def of(self, datum: Datum) -> Datum | None:
        """The datum that stands for this one's class, or None if it was never joined, not even to itself."""
        if datum.root[0] == CLASS:
            return datum
        return Datum(CLASS + self._top(key_of(datum))) if key_of(datum) in self._parents else None


def aliases_in(graph: Graph, touched: Callable[[str], Iterable[Datum]]) -> Classes:
    """The build's alias classes, from pointer assignments and from calls that pass one array under two names."""
    found = Classes()
    for first, second in sorted(pair for each in graph.shared for pair in each.aliases):
        found.join(first, second)
    calls = [call for key in graph.order for _, call in graph.calls(graph.routines[key].root, graph.routines[key])]
    for binding in (each for call in calls[::-1] for each in call.bindings):
        if binding.is_array and binding.may_be_pointed_at and found.of(Datum(binding.dummy)):
            found.join(Datum(binding.dummy), binding.actual)
    for call in calls:
        names: dict[Datum, list[Datum]] = {}
        for datum in sorted(touched(call.callee)):
            if outer := graph.in_caller(datum, call):
                names.setdefault(found.of(outer) or outer, []).append(datum)
        for first, second in (pair for each in names.values() for pair in combinations(each, 2)):
            found.join(first, second)
    return found
