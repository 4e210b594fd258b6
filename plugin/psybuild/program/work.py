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
from psybuild.fortran.expressions import Expr, Op, Ref, children, show
from psybuild.fortran.text import words
from psybuild.program.linear import Linear
from psybuild.program.summary import Work

UNKNOWN = Op("?", ())  # a trip count that cannot be expressed before the loop
_DEAR = words("""
    exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh erf erfc gamma log_gamma hypot dexp dlog dlog10 dsin
    dcos dtan dasin dacos datan datan2 dsinh dcosh dtanh alog alog10
""")


@lru_cache(maxsize=200_000)
def operations(expr: Expr) -> float:
    if isinstance(expr, Op):
        power = expr.op == "**" and getattr(expr.operands[1], "type", "") != "integer"
        return (REAL_POWER_WORK if power else DIVISION_WORK if expr.op == "/" else 1) + sum(
            map(operations, expr.operands)
        )
    if isinstance(expr, Ref) and expr.args:
        dear = MATHS_FUNCTION_WORK if expr.name in _DEAR else SQUARE_ROOT_WORK if expr.name.endswith("sqrt") else 1
        return dear + sum(operations(arg) for arg in children(expr) if not isinstance(arg, Op) or dear > 1)
    return 0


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
