"""Alias analysis: which names may refer to one array. A component is identified by its name, whatever holds it."""

from collections.abc import Callable, Iterable
from itertools import combinations

from psybuild.annotate.device.graph import Graph, name_of
from psybuild.annotate.device.pointees import Pointees
from psybuild.program.data import Datum

CLASS = "*"  # prefix of the root of a datum that stands for a whole alias class


def _key(datum: Datum) -> str:
    return f"%{datum.path[-1]}" if datum.path else datum.root


class Classes:
    """Disjoint sets of data (union-find)."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def join(self, first: Datum, second: Datum) -> None:
        for each in (first, second):
            self._parents.setdefault(_key(each), _key(each))
        ours, theirs = sorted(self._top(_key(each)) for each in (first, second))
        self._parents[theirs] = ours

    def _top(self, key: str) -> str:
        while self._parents[key] != key:
            self._parents[key] = key = self._parents[self._parents[key]]
        return key

    def of(self, datum: Datum) -> Datum | None:
        """The datum that stands for this one's class, or None if it was never joined, not even to itself."""
        if datum.root[0] == CLASS:
            return datum
        return Datum(CLASS + self._top(_key(datum))) if _key(datum) in self._parents else None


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


class Flows:
    """Follows arrays through arguments and pointers, to find those that cannot stay on, or go to, the device."""

    def __init__(self, graph: Graph) -> None:
        self.classes, self.pointees = Classes(), Pointees(graph)
        self._down: dict[str, set[str]] = {}
        self._up: dict[str, set[str]] = {}
        nodes = [node for each in graph.routines.values() for node in each.root.walk()]
        pairs = [
            (x.actual, Datum(x.dummy), x.is_array)
            for node in nodes
            for call in node.touches.calls
            for x in call.bindings
        ]
        pairs += [(*each, True) for shared in graph.shared for pair in shared.aliases for each in (pair, pair[::-1])]
        for outer, inner, is_array in pairs:
            self._down.setdefault(_key(outer), set()).add(_key(inner))
            self._up.setdefault(_key(inner), set()).add(_key(outer))
            self.classes.join(outer, inner if is_array else outer)
        escaping = {datum: why for each in graph.shared for datum, why in each.escaping.items()}
        returning = (graph.routines[key] for key in sorted(graph.entries) if graph.routines[key].returns_pointer)
        self._escaping = self._spread(
            escaping | {Datum(x.result): f"'{x.name}' returns a pointer to it" for x in returning}
        )
        pinned = {datum: "a hint keeps it on the host" for each in graph.routines.values() for datum in each.on_host}
        for routine in (each for each in graph.routines.values() if each.has_own_directives):
            touches = [node.touches for node in routine.root.walk()]
            named = [*(x for each in touches for x in (*each.uses, *each.unsafe)), *routine.named_by_directives]
            named += [x.actual for each in touches for call in each.calls for x in call.bindings]
            pinned |= dict.fromkeys(named, f"'{routine.name}' uses it under its own directives for a device")
        for datum in (each for node in nodes if node.candidate for each in node.candidate.arrays):
            if name_of(datum).partition("%")[0] in graph.unread or (datum.root[1] == "[" and "common" in graph.unread):
                pinned[datum] = "something that cannot be read may use it"
        self._pinned = self._spread(pinned)

    def _spread(self, marked: dict[Datum, str]) -> dict[str, str]:
        """Spreads each reason up to the actuals that may be passed for its datum, then down to their dummies."""
        found = {_key(datum): why for datum, why in sorted(marked.items())}
        for edges in (self._up, self._down):
            waiting = list(found)
            while waiting:
                key = waiting.pop()
                new = sorted(edges.get(key, set()) - found.keys())
                found |= dict.fromkeys(new, found[key])
                waiting += new
        return found

    def group(self, datum: Datum) -> Datum:
        return self.classes.of(datum) or Datum(CLASS + _key(datum))

    def why_not_resident(self, datum: Datum) -> str:
        """Why the array cannot stay on the device, or empty. A kernel may still copy it in and out."""
        return _marked(self._escaping, datum) or self.why_only_on_host(datum)

    def why_only_on_host(self, datum: Datum) -> str:
        return _marked(self._pinned, datum)


def _marked(keys: dict[str, str], datum: Datum) -> str:
    return next((keys[key] for key in (datum.root, *(f"%{name}" for name in datum.path)) if key in keys), "")
