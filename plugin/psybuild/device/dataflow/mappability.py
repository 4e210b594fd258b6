"""What a name may stand for, besides a whole array that exists: a part of one, a placeholder, or nothing at all."""

from collections.abc import Iterable, Iterator

from psybuild.device.arrays.association import (
    ANY_PART,
    CONSTANT,
    MAY_FIT,
    OVERRUNS,
    SPANS_SLABS,
    WHOLE,
    Lengths,
    outgrows,
)
from psybuild.device.dataflow.aliases import Classes, key_of
from psybuild.device.dataflow.graph import Graph
from psybuild.device.summary.model import ALLOCATES, BRANCH, FREES, Node
from psybuild.program.data import Datum


class Doubts:
    def __init__(self, graph: Graph) -> None:
        self._links = sorted(each for shared in graph.shared for each in shared.parts)
        self._parts = self._find_parts()
        fits = [each for shared in graph.shared for each in shared.fits]
        self._too_long = self._passed_on((*(x for x, fit in fits if fit == OVERRUNS), *self._outgrowing(graph)))
        self._constant = self._passed_on(dummy for dummy, fit in fits if fit == CONSTANT)
        self._dangling = self._passed_on(self._undefined(graph))
        unproven = [dummy for dummy, fit in fits if fit in (MAY_FIT, SPANS_SLABS)]
        unproven += [Datum(each) for key in graph.open for each in graph.routines[key].explicit_dummies]
        self._doubtful = self._passed_on(unproven) | self._dangling

    def _find_parts(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {key_of(name): set() for name, _, _ in self._links}
        is_growing = True
        while is_growing:
            is_growing = False
            for name, array, part in self._links:
                new = {part} if part != WHOLE else found.get(key_of(array), {WHOLE})
                if part != WHOLE and ANY_PART in found.get(key_of(array), ()):
                    new = {ANY_PART}
                is_growing |= not new <= found[key_of(name)]
                found[key_of(name)] |= new
        return found

    def _passed_on(self, data: Iterable[Datum]) -> set[str]:
        """The keys of these data, and of the dummies and pointers that may be given them."""
        found = set(map(key_of, data))
        while new := {key_of(name) for name, array, _ in self._links if key_of(array) in found} - found:
            found |= new
        return found

    def _outgrowing(self, graph: Graph) -> Iterator[Datum]:
        """The dummies that are declared larger than some allocation of their argument."""
        allocations: dict[str, set[Lengths]] = {}
        for datum, lengths in (each for shared in graph.shared for each in shared.allocations):
            allocations.setdefault(key_of(datum), set()).add(lengths)
        wholes: dict[str, set[str]] = {}
        for name, array, _ in (each for each in self._links if each[2] == WHOLE):
            wholes.setdefault(key_of(name), set()).add(key_of(array))
        for dummy, actual, declared in (each for shared in graph.shared for each in shared.declared):
            sources = {key_of(actual)}
            while new := {each for key in sources for each in wholes.get(key, ())} - sources:
                sources |= new
            if any(outgrows(declared, lengths) for key in sources for lengths in allocations.get(key, ())):
                yield dummy

    def _undefined(self, graph: Graph) -> Iterator[Datum]:
        """The pointers that may have no status, or a target that has been freed under another name."""
        defined = {key_of(datum) for shared in graph.shared for datum in shared.nullified}
        freed: set[Datum] = set()
        for routine in graph.routines.values():
            for node in _unconditional(routine.root):
                defined.update(key_of(pointer) for pointer, _ in node.touches.points)
                defined.update(key_of(datum) for datum, how in node.touches.frees.items() if how == ALLOCATES)
            for node in routine.root.walk():
                freed.update(datum for datum, how in node.touches.frees.items() if how == FREES)
        targets = Classes()
        for first, second in sorted(pair for shared in graph.shared for pair in shared.aliases):
            targets.join(first, second)
        freers: dict[Datum | None, set[str]] = {}
        for datum in filter(targets.of, freed):
            freers.setdefault(targets.of(datum), set()).add(key_of(datum))
        for pointer in (datum for shared in graph.shared for datum in shared.pointers):
            if key_of(pointer) not in defined or freers.get(targets.of(pointer), set()) - {key_of(pointer)}:
                yield pointer

    def parts(self, datum: Datum) -> set[str]:
        """The parts of an array that the name may stand for."""
        return self._parts.get(key_of(datum)) or {WHOLE}

    def may_straddle(self, first: Datum, second: Datum) -> bool:
        """Whether two names for one array may overlap without being the same, which a device cannot map."""
        parts = self.parts(first) | self.parts(second)
        return len(parts) > 1 or ANY_PART in parts

    def why_too_long(self, datum: Datum) -> str:
        return "its declared size may run past the end of its argument" if key_of(datum) in self._too_long else ""

    def why_unwritable(self, datum: Datum) -> str:
        return "a caller gives a constant, which no copy may overwrite" if key_of(datum) in self._constant else ""

    def may_dangle(self, datum: Datum) -> bool:
        """Whether a pointer may be undefined, which no test at run time can tell."""
        return key_of(datum) in self._dangling

    def may_not_exist(self, datum: Datum) -> bool:
        """Whether the array may be mapped or updated only where it is sure to be used."""
        return key_of(datum) in self._doubtful or key_of(datum) in self._too_long


def _unconditional(node: Node) -> Iterator[Node]:
    yield node
    if node.kind != BRANCH:
        for inner in (each for part in node.parts for each in part):
            yield from _unconditional(inner)
