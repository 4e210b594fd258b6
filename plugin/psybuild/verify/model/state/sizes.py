"""Restates the sizes that a routine uses in terms of those that the rest of the build derives them from."""

import re
from collections.abc import Iterable, Iterator

from psybuild.fortran.expressions import Expr, Literal, Op, Ref
from psybuild.program.linked.size_facts import EXTENT, of_dimension, of_element, quantity
from psybuild.program.scopes.derived import members
from psybuild.verify.model import operators
from psybuild.verify.model.graph import Access, Slot
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import Size, View
from psybuild.verify.symbolic.terms import Atom, Term, apply, replace_unknowns, unknowns


def restatements(builder: Builder, access: Access, slot: Slot, terms: Iterable[Term]) -> Iterator[dict[Atom, Term]]:
    """What the terms' unknowns evidently are, for each calling context of the routine."""
    part = slot[0]
    path = tuple(part.split("%")) if part and slot not in builder.graph.layouts else ()
    sizes = _sizes_in(builder, terms, View(access.variable, path, access.subscripts))
    if not sizes:
        return
    names = sorted(set(map(_name, sizes.values())))
    upper_bounds = sorted(atom for atom, size in sizes.items() if size.which == EXTENT)
    scope = builder.graph.scope
    for values in scope.program.others.sizes(scope.key, names):
        if len(set(values)) == len(values) and all(isinstance(value, Ref) for value in values):
            continue  # they are all unrelated
        by_name = dict(zip(names, map(_term, values), strict=True))
        found = {atom: by_name[_name(size)] for atom, size in sizes.items()}
        for atom in upper_bounds:
            found[atom] += replace_unknowns(sizes[atom].lower, found) - 1
        yield found


def _sizes_in(builder: Builder, terms: Iterable[Term], array: View) -> dict[Atom, Size]:
    """The unknowns of the terms that the build may know as quantities, with the lower bounds that they rest on."""
    sizes: dict[Atom, Size] = {}
    waiting = unknowns(terms)
    while waiting:
        atom = waiting.pop()
        size = builder.sizes.get(atom)
        if size and _name(size) and not _is_of_a_sibling(size.view, array):
            sizes[atom] = size
            waiting |= unknowns([size.lower]) - sizes.keys()
    return sizes


def _name(size: Size) -> str:
    """Its name as a quantity, or "" for an element whose subscripts vary."""
    name = re.sub(r"(#\d+)+$", "", quantity(size.view.variable, size.view.path))  # an instance counts as its original
    if size.which:
        return of_dimension(name, size.which, size.dimension)
    subscripts = [value for slot, value in size.view.subscripts if slot[0] == "%".join(size.view.path)]
    return "" if any(each.terms for each in subscripts) else of_element(name, [each.constant for each in subscripts])


def _is_of_a_sibling(size: View, array: View) -> bool:
    """Whether they are components of two structures of one type, which the build's facts do not tell apart."""
    if not (size.path and array.path):
        return False
    types = {members(each.variable, each.path[:-1])[-1][0].kind for each in (size, array)}
    return len(types) == 1 and _holder(size) != _holder(array)


def _holder(view: View) -> object:
    own = "%".join(view.path)
    return view.variable, view.path[:-1], [each for each in view.subscripts if each[0][0] != own]


def _term(value: Expr) -> Term:
    if isinstance(value, Literal):
        return operators.literal(value)
    if isinstance(value, Op):
        return operators.operate(value.op, list(map(_term, value.operands)))
    assert isinstance(value, Ref)
    return apply(f"size {value.name}")
