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
    strided: dict[Term, dict[Term, Term]] = {}
    for atom in dict.fromkeys(atom for condition in conditions for atom in _defined(condition)):
        value = term(atom)
        args = atom.args
        if atom.function in ("min", "max"):
            sign = 1 if atom.function == "max" else -1
            yield all_of(at_least((value - arg).scaled(sign)) for arg in args)
            yield any_of(at_least((arg - value).scaled(sign)) for arg in args)
        elif atom.function == "if":
            yield any_of([all_of([args[0], equal(value, args[1])]), all_of([negate(args[0]), equal(value, args[2])])])
        elif atom.function in ("div", "floor"):
            rest = args[0] - value.scaled(args[1].constant)
            most = args[1] - 1
            down = all_of([at_least(rest), at_least(most, rest)])
            up = all_of([at_least(-rest), at_least(rest, -most), at_least(-args[0], 1)])
            yield down if atom.function == "floor" else any_of([all_of([down, at_least(args[0])]), up])
        elif atom.function == "div/" and atom.indices:
            product = multiply(value, args[1])
            yield _remainder(args[0] - product, *args)
            if product.function == "mul":
                strided.setdefault(product.args[1], {Term(): Term()})[product.args[0]] = product
        elif atom.function == "mul" and args[0].indices:
            strided.setdefault(args[1], {Term(): Term()})[args[0]] = value
    for stride, products in strided.items():
        pairs = [(a - b, pa - pb) for (a, pa), (b, pb) in combinations(products.items(), 2)]
        yield any_of(
            all_of(
                [at_least(stride.scaled(sign)), *(_apart(n, gap.scaled(sign), stride.scaled(sign)) for n, gap in pairs)]
            )
            for sign in (1, -1)
        )


@lru_cache(maxsize=50_000)
def _defined(condition: Term) -> tuple[Atom, ...]:
    return tuple(atom for atom in atoms_in([condition]) if atom.function in INTERPRETED - {"ge", "and", "or"})


def _remainder(rest: Term, dividend: Term, divisor: Term) -> Term:
    """The condition that a remainder is smaller in magnitude than the divisor, and has the dividend's sign."""
    return any_of(
        all_of(
            [at_least(dividend.scaled(a)), at_least(rest.scaled(a)), at_least(divisor.scaled(b), rest.scaled(a) + 1)]
        )
        for a in (1, -1)
        for b in (1, -1)
    )


@lru_cache(maxsize=5000)
def _apart(count: Term, gap: Term, stride: Term) -> Term:
    """A linear approximation of `gap == count * stride`, for a stride that is not negative."""
    near = [all_of([equal(count, Term(n)), equal(gap, stride.scaled(n))]) for n in (1, -1, 0)]
    far = [all_of([at_least(count.scaled(n), 2), at_least(gap.scaled(n), stride.scaled(2))]) for n in (1, -1)]
    return any_of(near + far)
