"""Integer expressions in linear form: a constant plus multiples of atoms, the subexpressions that are not linear."""

from functools import lru_cache
from typing import NamedTuple

from psybuild.fortran.expressions import Expr, Literal, Op, Ref, named, references
from psybuild.fortran.printer import show

TEMPORARY = "#"  # starts the name of a loop's counter, or of a value that is not known


class Linear(NamedTuple):
    constant: int = 0
    terms: frozenset[tuple[Expr, int]] = frozenset()

    def plus(self, other: "Linear | int", times: int = 1) -> "Linear":
        if isinstance(other, int):
            return Linear(self.constant + other * times, self.terms)
        if not other.terms:
            return Linear(self.constant + other.constant * times, self.terms)
        total = dict(self.terms)
        for atom, factor in other.terms:
            total[atom] = total.get(atom, 0) + factor * times
        return Linear(self.constant + other.constant * times, frozenset(term for term in total.items() if term[1]))

    def above(self, other: "Linear") -> int | None:
        """`self - other`, if that is a constant; otherwise None."""
        return self.constant - other.constant if self.terms == other.terms else None

    @property
    def temporaries(self) -> frozenset[int]:
        return _temporaries(self.terms)

    @property
    def expr(self) -> Expr:
        return _expr(self)


def atom(expr: Expr) -> Linear:
    return Linear(0, frozenset([(expr, 1)]))


def linear_of(expr: Expr) -> Linear:
    """The inverse of `Linear.expr`."""
    if isinstance(expr, Literal):
        return Linear(int(expr.text))
    if isinstance(expr, Op) and expr.op in ("+", "-"):
        left = linear_of(expr.operands[0]) if expr.operands[1:] else Linear()
        return left.plus(linear_of(expr.operands[-1]), -1 if expr.op == "-" else 1)
    if isinstance(expr, Op) and expr.op == "*" and isinstance(expr.operands[0], Literal):
        return Linear().plus(linear_of(expr.operands[1]), int(expr.operands[0].text))
    return atom(expr)


def temporary(number: int) -> Ref:
    return named(f"{TEMPORARY}{number}")


@lru_cache(maxsize=50_000)
def _temporaries(terms: frozenset[tuple[Expr, int]]) -> frozenset[int]:
    names = (ref.name for ref in references(*(each for each, _ in terms)))
    return frozenset(int(name[1:]) for name in names if name[0] == TEMPORARY)


@lru_cache(maxsize=50_000)
def _expr(value: Linear) -> Expr:
    """A linear form as an expression, with its terms in a fixed order and the positive ones first."""
    parts = [(factor, term) for term, factor in sorted(value.terms, key=lambda each: (each[1] < 0, show(each[0])))]
    total: Expr | None = None
    for factor, term in [*parts, *([(value.constant, None)] if value.constant or not parts else [])]:
        size = Literal(str(abs(factor)), "integer")
        part = size if term is None else term if abs(factor) == 1 else Op("*", (size, term))
        sign = "-" if factor < 0 else "+"
        total = Op(sign, (total, part)) if total else Op("-", (part,)) if factor < 0 else part
    assert total
    return total
