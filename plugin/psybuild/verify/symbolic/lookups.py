"""What is known of the elements of index arrays: from a site's facts, a kernel's metadata, or how they were filled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from psybuild.records.stated import StatedFact
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Atom, Term, all_of, any_of, at_least, atoms_in, differ, equal, negate, term

INCREASING = "increasing"  # the function of an array's value, whose elements rise after one position and up to another
_MAX_ELEMENTS = 8


@dataclass(frozen=True)
class Lookup:
    """One thing that is known of an index array."""

    kind: str  # "injective", "monotonic" or "columns"
    rank: int
    fact: StatedFact | None = None  # None if it needs nobody's word


Lookups = dict[str, tuple[Lookup, ...]]  # by the function of the array's elements


def consequences(values: Sequence[Term], lookups: Lookups) -> Iterator[tuple[Term, StatedFact | None]]:
    """What holds between any two elements of one array that these values have in them."""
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
    """The condition that two subscripts such as `map(1, cell) + k` need, if they are to be equal."""
    found = [column_of(each, lookups) for each in (left, right)]
    if not (found[0] and found[1]):
        return None
    (a, known), (b, _) = found[0], found[1]
    alike = a.function == b.function and a.args[: -known.rank] == b.args[: -known.rank]
    return (equal(a.args[-1], b.args[-1]), known.fact) if alike else None


def column_of(subscript: Term, lookups: Lookups) -> tuple[Atom, Lookup] | None:
    """The one element of a map of columns that a subscript is an offset from."""
    found = [
        (x, n, known) for x, n in subscript.parts for known in lookups.get(x.function, ()) if known.kind == "columns"
    ]
    return (found[0][0], found[0][2]) if found and {(x, n) for x, n, _ in found} == {(found[0][0], 1)} else None


def leaves(offset: Term, height: Term | None, conditions: Sequence[Term]) -> bool:
    """Whether an offset evidently goes below its column, or past the top. Like a subscript, it is otherwise trusted."""
    for inside in (at_least(offset), *([at_least(height - 1, offset)] if height else [])):
        involved = {atom for atom in atoms_in([inside]) if atom.function not in ("ge", "index")}
        bounding = [x for x in conditions if not x.indices.isdisjoint(offset.indices)]
        free = {atom for atom in atoms_in(bounding) if atom.function not in ("ge", "and", "index")} | involved
        # With no unknown but the height, the conditions say all that there is to say.
        if free <= set(atoms_in([height] if height else [])) and possible(*bounding, negate(inside), *_tall(height)):
            return True
    return False


def _tall(height: Term | None) -> list[Term]:
    return [at_least(height, 1000)] if height else []
