"""Alias analysis: which names may refer to one array. A component is identified by its name, whatever holds it."""

from collections.abc import Callable, Iterable
from itertools import combinations

from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.program.arrays.data import Datum

_CLASS = "*"  # prefix of the root of a datum that stands for a whole alias class


def key_of(datum: Datum) -> str:
    return f"%{datum.path[-1]}" if datum.path else datum.root


def is_class(datum: Datum) -> bool:
    return datum.root[0] == _CLASS


class AliasClasses:
    """Disjoint sets of data (union-find)."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def join(self, first: Datum, second: Datum) -> None:
        keys = key_of(first), key_of(second)
        for key in keys:
            self._parents.setdefault(key, key)
        ours, theirs = sorted(map(self._find, keys))
        self._parents[theirs] = ours

    def _find(self, key: str) -> str:
        while (parent := self._parents[key]) != key:
            grandparent = self._parents[parent]
            self._parents[key] = grandparent
            key = grandparent
        return key

    def of(self, datum: Datum) -> Datum | None:
        """The datum that stands for this one's class, or None if it was never joined, not even to itself."""
        if is_class(datum):
            return datum
        key = key_of(datum)
        return Datum(_CLASS + self._find(key)) if key in self._parents else None

    def or_own(self, datum: Datum) -> Datum:
        """The same, with a class of its own for a datum that was never joined."""
        return self.of(datum) or Datum(_CLASS + key_of(datum))


def pointer_aliases(graph: ProgramGraph) -> AliasClasses:
    """The classes that pointer assignments alone make."""
    classes = AliasClasses()
    for first, second in sorted(pair for facts in graph.facts for pair in facts.aliases):
        classes.join(first, second)
    return classes


def aliases_in(graph: ProgramGraph, accessed_by: Callable[[str], Iterable[Datum]]) -> AliasClasses:
    """The build's alias classes, from pointer assignments and from calls that pass one array under two names."""
    classes = pointer_aliases(graph)
    calls = [call for routine in graph.callers_first for call in graph.calls_under(routine.root, routine)]
    for call in reversed(calls):
        for binding in call.bindings:
            dummy = Datum(binding.dummy)
            if binding.is_array and binding.may_be_pointed_at and classes.of(dummy):
                classes.join(dummy, binding.actual)
    for call in calls:
        names: dict[Datum, list[Datum]] = {}  # the callee's, for each of the caller's arrays
        for datum in sorted(accessed_by(call.callee)):
            if outer := graph.in_caller(datum, call):
                names.setdefault(classes.of(outer) or outer, []).append(datum)
        for same in names.values():
            for first, second in combinations(same, 2):
                classes.join(first, second)
    return classes
