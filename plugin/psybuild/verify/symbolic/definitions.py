"""Linear constraints that describe `min`, `max`, conditional values, quotients and products to the solver."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from psybuild.verify.symbolic.terms import (
    INTERPRETED,
    Atom,
    Term,
    all_of,
    any_of,
    at_least,
    atoms_in,
    equal,
    multiply,
    negate,
    term,
)


def definitions(conditions: Sequence[Term]) -> Iterator[Term]:
    """Yield the constraints that define the non-linear atoms in these conditions."""
    multiples: dict[Term, dict[Term, Term]] = {}  # for each stride, its products by their counts

    def note_product(count: Term, stride: Term, product: Term) -> None:
        multiples.setdefault(stride, {Term(): Term()})[count] = product

    for atom in dict.fromkeys(atom for condition in conditions for atom in _defined(condition)):
        value = term(atom)
        if atom.function in ("min", "max"):
            sign = 1 if atom.function == "max" else -1
            yield all_of(at_least((value - arg).scaled(sign)) for arg in atom.args)
            yield any_of(at_least((arg - value).scaled(sign)) for arg in atom.args)
        elif atom.function == "if":
            yield _choice(value, *atom.args)
        elif atom.function in ("div", "floor"):
            yield _quotient(value, *atom.args)
        elif atom.function == "div/" and atom.indices:
            dividend, divisor = atom.args
            product = multiply(value, divisor)
            yield _remainder(dividend - product, dividend, divisor)
            if product.function == "mul":
                count, stride = product.args
                note_product(count, stride, product)
        elif atom.function == "mul" and atom.args[0].indices:
            count, stride = atom.args
            note_product(count, stride, value)
    for stride, products in multiples.items():
        yield _multiples(stride, products)


def _choice(value: Term, condition: Term, yes: Term, no: Term) -> Term:
    chooses_yes = all_of([condition, equal(value, yes)])
    chooses_no = all_of([negate(condition), equal(value, no)])
    return any_of([chooses_yes, chooses_no])


def _quotient(value: Term, dividend: Term, divisor: Term) -> Term:
    """The condition that defines a "div" or a "floor" by a positive constant."""
    rest = dividend - value.scaled(divisor.constant)
    most = divisor - 1
    rounds_down = all_of([at_least(rest), at_least(most, rest)])
    if value.function == "floor":
        return rounds_down
    if_positive = all_of([rounds_down, at_least(dividend)])
    if_negative = all_of([at_least(-rest), at_least(rest, -most), at_least(-dividend, 1)])
    return any_of([if_positive, if_negative])


def _multiples(stride: Term, products: dict[Term, Term]) -> Term:
    """The condition that each two products of a stride are as far apart as their counts say, for either sign of it."""
    differences = [(ours - theirs, products[ours] - products[theirs]) for ours, theirs in combinations(products, 2)]
    cases = []
    for sign in (1, -1):
        size = stride.scaled(sign)
        spaced = [_apart(count, gap.scaled(sign), size) for count, gap in differences]
        cases.append(all_of([at_least(size), *spaced]))
    return any_of(cases)


@lru_cache(maxsize=50_000)
def _defined(condition: Term) -> tuple[Atom, ...]:
    return tuple(atom for atom in atoms_in([condition]) if atom.function in INTERPRETED - {"ge", "and", "or"})


def _remainder(rest: Term, dividend: Term, divisor: Term) -> Term:
    """The condition that a remainder is smaller in magnitude than the divisor, and has the dividend's sign."""
    cases = []
    for sign in (1, -1):
        size = rest.scaled(sign)
        same_sign = [at_least(dividend.scaled(sign)), at_least(size)]
        for divisor_sign in (1, -1):
            is_smaller = at_least(divisor.scaled(divisor_sign), size + 1)
            cases.append(all_of([*same_sign, is_smaller]))
    return any_of(cases)


@lru_cache(maxsize=5000)
def _apart(count: Term, gap: Term, stride: Term) -> Term:
    """A linear approximation of `gap == count * stride`, for a stride that is not negative."""
    near = [all_of([equal(count, Term(n)), equal(gap, stride.scaled(n))]) for n in (1, -1, 0)]
    far = [all_of([at_least(count.scaled(n), 2), at_least(gap.scaled(n), stride.scaled(2))]) for n in (1, -1)]
    return any_of(near + far)
