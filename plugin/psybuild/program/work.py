"""Cost estimates, in rough operations. They steer choices, and correctness never depends on them."""

import math
from collections.abc import Iterable
from functools import lru_cache

from psybuild.costs import (
    DIVISION_WORK,
    LEAST_SUMMARY_WORK,
    MATHS_FUNCTION_WORK,
    MAX_WORK_TERMS,
    NEGLIGIBLE_TERM_RATIO,
    NEGLIGIBLE_TRIPS,
    NOMINAL_TRIPS,
    REAL_POWER_WORK,
    SQUARE_ROOT_WORK,
    SUMMARY_WORK_STEP,
    UNKNOWN_TRIPS,
)
from psybuild.fortran.expressions import Expr, Literal, Op, Ref, children
from psybuild.fortran.printer import show
from psybuild.program import intrinsics
from psybuild.program.integers.linear import Linear
from psybuild.program.summary import Work

UNKNOWN = Op("?", ())  # a trip count that cannot be expressed before the loop

_Term = tuple[tuple[Expr, ...], float]  # trip counts, and the operations that their product multiplies


@lru_cache(maxsize=200_000)
def operations(expr: Expr) -> float:
    if isinstance(expr, Op):
        return _operator_work(expr) + sum(map(operations, expr.operands))
    if not (isinstance(expr, Ref) and expr.args):
        return 0
    if expr.name in intrinsics.MATHS_LIBRARY:
        return MATHS_FUNCTION_WORK + sum(map(operations, children(expr)))
    if intrinsics.generic_name(expr.name) == "sqrt":
        return SQUARE_ROOT_WORK + sum(map(operations, children(expr)))
    # It is most likely an array element, and the compiler folds a subscript's arithmetic into the address.
    return 1 + sum(operations(arg) for arg in children(expr) if not isinstance(arg, Op))


def _operator_work(op: Op) -> int:
    if op.op == "**":
        exponent = op.operands[1]
        return 1 if isinstance(exponent, Literal) and exponent.type == "integer" else REAL_POWER_WORK
    return DIVISION_WORK if op.op == "/" else 1


def add(total: Work, more: Work, times: float = 1) -> None:
    for factors, count in more.items():
        total[factors] = total.get(factors, 0) + count * times


def repeated(work: Work, trips: Iterable[Linear | None]) -> Work:
    """The work multiplied by each of the trip counts."""
    for count in trips:
        if count and not count.terms:
            work = {factors: each * max(count.constant, 0) for factors, each in work.items()}
            continue
        factor = _as_factor(count)
        grown: Work = {}
        for factors, each in work.items():
            add(grown, {tuple(sorted((*factors, factor), key=show)): each})
        work = grown
    return work


def _as_factor(trips: Linear | None) -> Expr:
    if trips is None:
        return UNKNOWN
    if abs(trips.constant) <= NEGLIGIBLE_TRIPS:
        return (trips - trips.constant).expr
    return trips.expr


def guess(trips: Expr) -> int:
    return UNKNOWN_TRIPS if trips == UNKNOWN else NOMINAL_TRIPS


def nominal(work: Work) -> float:
    """The work as one number, with a guess for each trip count that is not a constant."""
    return sum(map(_nominal_term, work.items()))


def _nominal_term(term: _Term) -> float:
    factors, count = term
    return count * math.prod(map(guess, factors))


def leading(work: Work) -> Work:
    """The few largest terms of the work."""
    terms = sorted(work.items(), key=_nominal_term, reverse=True)
    return dict(terms[:MAX_WORK_TERMS])


def rounded(work: Work) -> tuple[_Term, ...]:
    """The largest terms, rounded so that editing the arithmetic seldom changes a summary."""
    terms = [(factors, _rounded_count(count)) for factors, count in leading(work).items()]
    if not terms:
        return (((), LEAST_SUMMARY_WORK),)
    largest = max(map(_nominal_term, terms))
    kept = [term for term in terms if _nominal_term(term) * NEGLIGIBLE_TERM_RATIO > largest]
    return tuple(sorted(kept, key=lambda term: list(map(show, term[0]))))


def _rounded_count(count: float) -> float:
    steps = round(math.log(max(count, 1), SUMMARY_WORK_STEP))
    return max(SUMMARY_WORK_STEP**steps, LEAST_SUMMARY_WORK)
