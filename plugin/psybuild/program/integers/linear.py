"""Integer expressions in linear form. The atoms are the subexpressions that are not linear."""

from functools import lru_cache

from psybuild.fortran.expressions import BRACKETS, Expr, Literal, Op, Ref, named, references
from psybuild.fortran.printer import show
from psybuild.program.integers.linear_form import LinearForm

TEMPORARY = "#"  # starts the name of a loop's counter, or of a value that is not known


@lru_cache(maxsize=50_000)
def _atom_text(term: tuple[Expr, int]) -> str:
    return show(term[0])


class Linear(LinearForm[Expr]):
    __slots__ = ()
    sort_key = _atom_text

    @property
    def temporaries(self) -> frozenset[int]:
        """The numbers of the temporaries that it mentions, inside its atoms too."""
        return _temporaries(self)

    @property
    def expr(self) -> Expr:
        """It as an expression, with the positive terms first."""
        return _expression(self)


def atom(expr: Expr) -> Linear:
    return Linear(0, ((expr, 1),))


def linear_of(expr: Expr) -> Linear:
    """An integer expression's form, with each name as an atom. It is the inverse of `Linear.expr`."""
    if isinstance(expr, Literal) and expr.text.isdigit():
        return Linear(int(expr.text))
    if not isinstance(expr, Op) or expr.op not in ("+", "-", "*", BRACKETS):
        return atom(expr)
    left = linear_of(expr.operands[0]) if len(expr.operands) == 2 else Linear()
    right = linear_of(expr.operands[-1])
    if expr.op != "*":
        return left - right if expr.op == "-" else left + right
    if left.terms and right.terms:
        return atom(expr)
    return left.scaled(right.constant) if left.terms else right.scaled(left.constant)


def temporary(number: int) -> Ref:
    return named(f"{TEMPORARY}{number}")


@lru_cache(maxsize=50_000)
def _temporaries(value: Linear) -> frozenset[int]:
    atoms = [each for each, _ in value.terms]
    return frozenset(int(ref.name[1:]) for ref in references(*atoms) if ref.name[0] == TEMPORARY)


@lru_cache(maxsize=50_000)
def _expression(value: Linear) -> Expr:
    positive_first = sorted(value.terms, key=lambda term: term[1] < 0)
    summands = [(factor < 0, _multiple(abs(factor), each)) for each, factor in positive_first]
    if value.constant or not summands:
        summands.append((value.constant < 0, _literal(abs(value.constant))))
    is_negative, total = summands[0]
    if is_negative:
        total = Op("-", (total,))
    for is_negative, summand in summands[1:]:
        total = Op("-" if is_negative else "+", (total, summand))
    return total


def _multiple(factor: int, expr: Expr) -> Expr:
    return expr if factor == 1 else Op("*", (_literal(factor), expr))


def _literal(value: int) -> Literal:
    return Literal(str(value), "integer")
