"""What a name may stand for, besides a whole array that exists: a part of one, a placeholder, or nothing at all."""

from collections.abc import Iterable, Iterator

from psybuild.device.arrays.association import (
    ANY_PART,
    CONSTANT,
    MAY_FIT,
    OVERRUNS,
    SPANS_SLABS,
    WHOLE,
    Extents,
    outgrows,
)
from psybuild.device.dataflow.aliases import key_of, pointer_aliases
from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.summary.model import ALLOCATES, BRANCH, FREES, SummaryNode
from psybuild.program.arrays.data import Datum

Edges = dict[str, set[str]]  # between the keys of data


class Mappability:
    def __init__(self, graph: ProgramGraph) -> None:
        self._graph = graph
        links = sorted(link for facts in graph.facts for link in facts.parts)
        self._links = [(key_of(name), key_of(array), part) for name, array, part in links]
        self._names: Edges = {}  # the dummies and pointers that each array is given to
        for name, array, _ in self._links:
            self._names.setdefault(array, set()).add(name)
        self._parts = self._find_parts()
        self._too_long = self._passed_on([*self._with_fit(OVERRUNS), *self._outgrowing()])
        self._constant = self._passed_on(self._with_fit(CONSTANT))
        self._dangling = self._passed_on(self._undefined_pointers())
        unproven = self._with_fit(MAY_FIT, SPANS_SLABS)
        for key in graph.open:
            unproven += map(Datum, graph.routines[key].explicit_dummies)
        self._maybe_absent = self._passed_on(unproven) | self._dangling | self._too_long

    def _with_fit(self, *fits: str) -> list[Datum]:
        return [dummy for facts in self._graph.facts for dummy, fit in facts.fits if fit in fits]

    def _find_parts(self) -> dict[str, set[str]]:
        parts: dict[str, set[str]] = {name: set() for name, _, _ in self._links}
        is_growing = True
        while is_growing:
            is_growing = False
            for name, array, part in self._links:
                outer = parts.get(array, {WHOLE})
                if part == WHOLE:
                    new = outer
                elif ANY_PART in outer:
                    new = {ANY_PART}
                else:
                    new = {part}
                is_growing |= not new <= parts[name]
                parts[name] |= new
        return parts

    def _passed_on(self, data: Iterable[Datum]) -> set[str]:
        """The keys of these data, and of the dummies and pointers that may be given them."""
        return _reachable(map(key_of, data), self._names)

    def _outgrowing(self) -> Iterator[Datum]:
        """The dummies that are declared larger than some allocation of their argument."""
        allocations: dict[str, set[Extents]] = {}
        for facts in self._graph.facts:
            for datum, extents in facts.allocations:
                allocations.setdefault(key_of(datum), set()).add(extents)
        wholes: Edges = {}
        for name, array, part in self._links:
            if part == WHOLE:
                wholes.setdefault(name, set()).add(array)
        for facts in self._graph.facts:
            for dummy, actual, declared in facts.declared:
                arrays = _reachable([key_of(actual)], wholes)
                if any(outgrows(declared, extents) for key in arrays for extents in allocations.get(key, ())):
                    yield dummy

    def _undefined_pointers(self) -> Iterator[Datum]:
        """The pointers that may have no status, or a target that has been freed under another name."""
        graph = self._graph
        defined = self._defined_pointers()
        classes = pointer_aliases(graph)
        freed_as: dict[Datum | None, set[str]] = {}  # the names by which each class is freed
        for _, node in graph.nodes:
            for datum, how in node.accesses.allocations.items():
                if how == FREES and classes.of(datum):
                    freed_as.setdefault(classes.of(datum), set()).add(key_of(datum))
        for facts in graph.facts:
            for pointer in facts.pointers:
                others = freed_as.get(classes.of(pointer), set()) - {key_of(pointer)}
                if others or key_of(pointer) not in defined:
                    yield pointer

    def _defined_pointers(self) -> set[str]:
        defined = {datum for facts in self._graph.facts for datum in facts.nullified}
        for routine in self._graph.routines.values():
            for node in _unconditional(routine.root):
                defined.update(pointer for pointer, _ in node.accesses.pointer_assignments)
                defined.update(datum for datum, how in node.accesses.allocations.items() if how == ALLOCATES)
        return set(map(key_of, defined))

    def parts(self, datum: Datum) -> set[str]:
        """The parts of an array that the name may stand for."""
        return self._parts.get(key_of(datum)) or {WHOLE}

    def may_overlap_in_part(self, first: Datum, second: Datum) -> bool:
        """Whether two names for one array may overlap without being the same, which a device cannot map."""
        parts = self.parts(first) | self.parts(second)
        return len(parts) > 1 or ANY_PART in parts

    def may_overrun(self, datum: Datum) -> bool:
        return key_of(datum) in self._too_long

    def why_unmappable(self, datum: Datum) -> str:
        if self.may_overrun(datum):
            return "its declared size may run past the end of its argument"
        if key_of(datum) in self._constant:
            return "a caller gives a constant, which no copy may overwrite"
        return ""

    def may_dangle(self, datum: Datum) -> bool:
        """Whether a pointer may be undefined, which no test at run time can tell."""
        return key_of(datum) in self._dangling

    def may_be_absent(self, datum: Datum) -> bool:
        """Whether the array may be mapped or updated only where it is sure to be used."""
        return key_of(datum) in self._maybe_absent


def _reachable(keys: Iterable[str], edges: Edges) -> set[str]:
    found = set(keys)
    waiting = list(found)
    while waiting:
        new = edges.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found


def _unconditional(node: SummaryNode) -> Iterator[SummaryNode]:
    yield node
    if node.kind != BRANCH:
        for child in node.children:
            yield from _unconditional(child)
