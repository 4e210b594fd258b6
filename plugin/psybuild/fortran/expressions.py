"""Expression trees. They are tuples, as making, hashing and comparing them is much of the work."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

BRACKETS = "()"


class Literal(NamedTuple):
    text: str
    type: str  # "integer", "real", "logical" or "character"


class Part(NamedTuple):
    name: str
    args: "tuple[Expr, ...] | None" = None


class Ref(NamedTuple):
    """A variable, an element, a component or a function call: only the declarations can tell which."""

    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        return self.parts[0].name

    @property
    def args(self) -> "tuple[Expr, ...]":
        return self.parts[-1].args or ()

    @property
    def bare(self) -> bool:
        return len(self.parts) == 1 and self.parts[0].args is None


class Op(NamedTuple):
    op: str  # an operator, BRACKETS, "complex", "[]" for a constructor, "implied do", or "?" for an unknown value
    operands: "tuple[Expr, ...]"


class Range(NamedTuple):
    lower: "Expr | None" = None
    upper: "Expr | None" = None
    step: "Expr | None" = None


class Keyword(NamedTuple):
    name: str
    value: "Expr"


Expr = Literal | Ref | Op | Range | Keyword
ZERO = Literal("0", "integer")
ONE = Literal("1", "integer")


def named(name: str, *args: Expr) -> Ref:
    return Ref((Part(name, args or None),))


def value_of(argument: Expr) -> Expr:
    return argument.value if isinstance(argument, Keyword) else argument


def children(expr: Expr) -> tuple[Expr, ...]:
    if isinstance(expr, Ref):
        return tuple(arg for part in expr.parts for arg in part.args or ())
    if isinstance(expr, Op):
        return expr.operands
    if isinstance(expr, Range):
        return tuple(bound for bound in (expr.lower, expr.upper, expr.step) if bound)
    return (expr.value,) if isinstance(expr, Keyword) else ()


def references(*exprs: Expr) -> tuple[Ref, ...]:
    """All the references in the expressions, each before those in its own subscripts."""
    return _references(exprs[0]) if len(exprs) == 1 else tuple(ref for expr in exprs for ref in _references(expr))


@lru_cache(maxsize=200_000)
def _references(expr: Expr) -> tuple[Ref, ...]:
    found = []
    stack = [expr]
    while stack:
        expr = stack.pop()
        if type(expr) is Ref:
            found.append(expr)
            for part in expr.parts[::-1]:
                if part.args:
                    stack += part.args[::-1]
        elif type(expr) is not Literal:
            stack += children(expr)[::-1]
    return tuple(found)


@lru_cache(maxsize=200_000)
def operands(expr: Expr) -> tuple[Ref, ...]:
    """The outermost references in an expression, without duplicates: a call that is made twice counts once."""
    found: dict[Ref, None] = {}
    stack = [expr]
    while stack:
        expr = stack.pop()
        if type(expr) is Ref:
            found[expr] = None
        elif type(expr) is not Literal:
            stack += children(expr)[::-1]
    return tuple(found)


@lru_cache(maxsize=200_000)
def within(ref: Ref) -> tuple[Ref, ...]:
    """The `operands` of a reference's subscripts or arguments."""
    return tuple(dict.fromkeys(inner for child in children(ref) for inner in operands(child)))


def map_children(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    if isinstance(expr, Ref):
        return Ref(tuple(Part(part.name, part.args and tuple(map(change, part.args))) for part in expr.parts))
    if isinstance(expr, Op):
        return Op(expr.op, tuple(map(change, expr.operands)))
    if isinstance(expr, Range):
        return Range(*(bound and change(bound) for bound in (expr.lower, expr.upper, expr.step)))
    return Keyword(expr.name, change(expr.value)) if isinstance(expr, Keyword) else expr


def without_brackets(expr: Expr) -> Expr:
    if isinstance(expr, Op) and expr.op == BRACKETS:
        return without_brackets(expr.operands[0])
    return map_children(expr, without_brackets)


def replace_names(expr: Expr, values: dict[str, Expr]) -> Expr:
    if isinstance(expr, Ref) and expr.bare:
        return values.get(expr.name, expr)
    return map_children(expr, lambda child: replace_names(child, values))
