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
from psybuild.program.linear import Linear
from psybuild.program.summary import Work

UNKNOWN = Op("?", ())  # a trip count that cannot be expressed before the loop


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
        else:  # a few trips more or less hardly matter
            factor = (
                UNKNOWN
                if count is None
                else (count if abs(count.constant) > NEGLIGIBLE_TRIPS else Linear(0, count.terms)).expr
            )
            grown: Work = {}
            for factors, each in work.items():
                add(grown, {tuple(sorted((*factors, factor), key=show)): each})
            work = grown
    return work


def guess(trips: Expr) -> int:
    return UNKNOWN_TRIPS if trips == UNKNOWN else NOMINAL_TRIPS


def nominal(work: Work) -> float:
    """The work as one number, with a guess for each trip count that is not a constant."""
    return sum(count * math.prod(map(guess, factors)) for factors, count in work.items())


def leading(work: Work) -> Work:
    """The few largest terms of the work."""
    terms = sorted(work.items(), key=lambda term: -nominal({term[0]: term[1]}))
    return dict(terms[:MAX_WORK_TERMS])


def rounded(work: Work) -> tuple[tuple[tuple[Expr, ...], float], ...]:
    """The largest terms, rounded to powers of four so that editing the arithmetic seldom changes a summary."""
    terms = [
        (factors, max(SUMMARY_WORK_STEP ** round(math.log(max(count, 1), SUMMARY_WORK_STEP)), LEAST_SUMMARY_WORK))
        for factors, count in leading(work).items()
    ]
    most = max((nominal({factors: count}) for factors, count in terms), default=0)
    kept = [term for term in terms if nominal({term[0]: term[1]}) * NEGLIGIBLE_TERM_RATIO > most]
    return tuple(sorted(kept, key=lambda term: list(map(show, term[0])))) or (((), LEAST_SUMMARY_WORK),)
