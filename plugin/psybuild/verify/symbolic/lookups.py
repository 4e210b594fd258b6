"""What is known of the elements of index arrays: from a site's facts, a kernel's metadata, or how they were filled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from psybuild.records.stated import StatedFact
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Atom, Term, all_of, any_of, at_least, atoms_in, differ, equal, negate, term

INCREASING = "increasing"  # names an array value whose elements rise between two given positions
_MAX_ELEMENTS = 8


@dataclass(frozen=True)
class Lookup:
    """One known property of an index array."""

    kind: str  # "injective", "monotonic" or "columns"
    rank: int
    fact: StatedFact | None = None  # the site's fact that states it; None if it needs none


Lookups = dict[str, tuple[Lookup, ...]]  # by the function name of the atoms for the array's elements


def consequences(values: Sequence[Term], lookups: Lookups) -> Iterator[tuple[Term, StatedFact | None]]:
    """Yield the constraints between pairs of index-array elements in `values`, each with the fact that it rests on."""
    arrays: dict[tuple[str, Term], list[Atom]] = {}
    for atom in atoms_in(values, opaque_too=True):
        if atom.function.startswith("part") and (atom.function in lookups or atom.args[0].function == INCREASING):
            arrays.setdefault((atom.function, atom.args[0]), []).append(atom)
    for (function, version), elements in arrays.items():
        for a, b in combinations(sorted(elements)[:_MAX_ELEMENTS], 2):
            if version.function == INCREASING and len(a.args) == len(b.args) == 2:
                _, after, last = version.args
                inside = all_of(at_least(*x) for e in (a, b) for x in ((e.args[1], after + 1), (last, e.args[1])))
                yield any_of([negate(inside), _injective(a, b, 1)]), None
            for known in lookups.get(function, ()):
                if known.kind != "columns" and a.args[: -known.rank] == b.args[: -known.rank]:
                    yield (_injective if known.kind == "injective" else _monotonic)(a, b, known.rank), known.fact


def _injective(a: Atom, b: Atom, rank: int) -> Term:
    return any_of([differ(term(a), term(b)), all_of(map(equal, a.args[-rank:], b.args[-rank:]))])


def _monotonic(a: Atom, b: Atom, rank: int) -> Term:
    elsewhere = [differ(x, y) for x, y in zip(a.args[-rank:-1], b.args[-rank:-1], strict=True)]
    ordered = (any_of([at_least(x.args[-1] - 1, y.args[-1]), at_least(term(y), term(x))]) for x, y in ((a, b), (b, a)))
    return any_of([*elsewhere, all_of(ordered)])


def same_column(left: Term, right: Term, lookups: Lookups) -> tuple[Term, StatedFact | None] | None:
    """A necessary condition for two subscripts such as `map(1, cell) + k` to be equal, with the fact it rests on."""
    found = [column_of(each, lookups) for each in (left, right)]
    if not (found[0] and found[1]):
        return None
    (a, known) = found[0]
    (b, _) = found[1]
    alike = a.function == b.function and a.args[: -known.rank] == b.args[: -known.rank]
    return (equal(a.args[-1], b.args[-1]), known.fact) if alike else None


def column_of(subscript: Term, lookups: Lookups) -> tuple[Atom, Lookup] | None:
    """The element of a `columns` map that a subscript is an offset from; None unless there is exactly one."""
    found = [
        (x, n, known) for x, n in subscript.terms for known in lookups.get(x.function, ()) if known.kind == "columns"
    ]
    return (found[0][0], found[0][2]) if found and {(x, n) for x, n, _ in found} == {(found[0][0], 1)} else None


def leaves(offset: Term, height: Term | None, conditions: Sequence[Term]) -> bool:
    """Whether an offset evidently goes outside its column. Like a subscript, it is otherwise trusted to stay inside."""
    for inside in (at_least(offset), *([at_least(height - 1, offset)] if height else [])):
        involved = {atom for atom in atoms_in([inside]) if atom.function not in ("ge", "index")}
        bounding = [x for x in conditions if not x.indices.isdisjoint(offset.indices)]
        free = {atom for atom in atoms_in(bounding) if atom.function not in ("ge", "and", "index")} | involved
        # Decide only if the height is the sole unknown, as the conditions then describe the offset fully.
        if free <= set(atoms_in([height] if height else [])) and possible(*bounding, negate(inside), *_tall(height)):
            return True
    return False


def _tall(height: Term | None) -> list[Term]:
    return [at_least(height, 1000)] if height else []
