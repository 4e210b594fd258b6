"""Recovers the dimensions of a subscript such as `i + n*(j-1) + n*m*(k-1)`, which linear reasoning cannot compare."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Term, at_least, term


def dimensions(gap: Term, given: Sequence[Term]) -> list[Term]:
    """Split a difference of linearised subscripts into one term a dimension, all zero exactly when `gap` is.

    Each term but the last must be provably smaller than the next one's stride. Otherwise `gap` is returned whole.
    """
    levels: dict[frozenset[tuple[Term, int]], Term] = {frozenset(): Term(gap.constant)}
    for atom, factor in gap.terms:
        count = term(atom)
        strides = Counter[Term]()
        while count.function == "mul" and count.args[0].indices and not count.args[1].indices:
            strides.update(_factors(count.args[1]))
            count = count.args[0]
        key = frozenset(strides.items())
        levels[key] = levels.get(key, Term()) + count.scaled(factor)
    order = sorted(levels, key=lambda key: sum(power for _, power in key))
    if len(order) < 3:
        return [gap]
    for inner, outer in pairwise(order):
        low = Counter(dict(inner))
        high = Counter(dict(outer))
        widths = list((high - low).elements())
        if low - high or len(widths) != 1:
            return [gap]
        if any(possible(*given, at_least(levels[inner].scaled(sign), widths[0])) for sign in (1, -1)):
            return [gap]
    return [levels[key] for key in order]


def _factors(stride: Term) -> list[Term]:
    return [factor for arg in stride.args for factor in _factors(arg)] if stride.function == "mul" else [stride]
