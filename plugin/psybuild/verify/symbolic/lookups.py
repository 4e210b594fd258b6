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
    for (function, version), elements in _elements_by_array(values, lookups).items():
        for first, second in combinations(sorted(elements)[:_MAX_ELEMENTS], 2):
            if version.function == INCREASING and len(first.args) == len(second.args) == 2:
                yield _increasing(first, second, version), None
            for known in lookups.get(function, ()):
                if known.kind != "columns" and _in_one_array(first, second, known.rank):
                    constraint = _injective if known.kind == "injective" else _monotonic
                    yield constraint(first, second, known.rank), known.fact


def _elements_by_array(values: Sequence[Term], lookups: Lookups) -> dict[tuple[str, Term], list[Atom]]:
    """The elements of index arrays in the terms, by the array's function name and the version of its value."""
    arrays: dict[tuple[str, Term], list[Atom]] = {}
    for atom in atoms_in(values, opaque_too=True):
        if atom.function.startswith("part"):
            version = atom.args[0]
            if atom.function in lookups or version.function == INCREASING:
                arrays.setdefault((atom.function, version), []).append(atom)
    return arrays


def _in_one_array(first: Atom, second: Atom, rank: int) -> bool:
    """Whether two elements differ only in their last `rank` subscripts."""
    return first.args[:-rank] == second.args[:-rank]


def _increasing(first: Atom, second: Atom, version: Term) -> Term:
    _, after, last = version.args
    in_range = []
    for element in (first, second):
        subscript = element.args[1]
        in_range += [at_least(subscript, after + 1), at_least(last, subscript)]
    return any_of([negate(all_of(in_range)), _injective(first, second, 1)])


def _injective(first: Atom, second: Atom, rank: int) -> Term:
    same_place = all_of(map(equal, first.args[-rank:], second.args[-rank:]))
    return any_of([differ(term(first), term(second)), same_place])


def _monotonic(first: Atom, second: Atom, rank: int) -> Term:
    other_dimensions = zip(first.args[-rank:-1], second.args[-rank:-1], strict=True)
    in_other_row = [differ(*pair) for pair in other_dimensions]
    ordered = all_of([_never_falls(first, second), _never_falls(second, first)])
    return any_of([*in_other_row, ordered])


def _never_falls(first: Atom, second: Atom) -> Term:
    """The condition that the first element comes later than the second, or is no greater."""
    comes_later = at_least(first.args[-1] - 1, second.args[-1])
    return any_of([comes_later, at_least(term(second), term(first))])


def same_column(left: Term, right: Term, lookups: Lookups) -> tuple[Term, StatedFact | None] | None:
    """A necessary condition for two subscripts such as `map(1, cell) + k` to be equal, with the fact it rests on."""
    ours = column_of(left, lookups)
    theirs = column_of(right, lookups)
    if not (ours and theirs):
        return None
    first, known = ours
    second, _ = theirs
    if first.function != second.function or not _in_one_array(first, second, known.rank):
        return None
    return equal(first.args[-1], second.args[-1]), known.fact


def column_of(subscript: Term, lookups: Lookups) -> tuple[Atom, Lookup] | None:
    """The element of a `columns` map that a subscript is an offset from; None unless there is exactly one."""
    found = None
    for atom, factor in subscript.terms:
        columns = [known for known in lookups.get(atom.function, ()) if known.kind == "columns"]
        if not columns:
            continue
        if found or factor != 1:
            return None
        found = (atom, columns[0])
    return found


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
