"""Calls of the intrinsics that take whole arrays, and either rearrange their elements or reduce them to one value."""

from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, ONE, Expr, Keyword, Literal, Op, Part, Ref, children, references
from psybuild.fortran.printer import show
from psybuild.program import intrinsics
from psybuild.program.callees import callee_of
from psybuild.program.data import locate
from psybuild.program.expression_types import extents_in, type_of
from psybuild.program.names import Scope
from psybuild.program.operations import with_explicit_calls


class Rearrangement(NamedTuple):
    """A call of `transpose`, `spread`, `cshift` or `reshape`."""

    name: str
    source: Expr
    rank: int  # of the result
    dimension: int = 0  # that is shifted or added, counted from 0
    amounts: tuple[Expr, ...] = ()  # the shift, the number of copies, or the new extents


class Reduction(NamedTuple):
    """A call of `sum`, `maxval` or their like, whose result is a scalar."""

    name: str  # "sum" for a dot product
    values: Expr
    mask: Expr | None
    declaration: str  # the result's type and kind, as a routine can declare them


def _arguments(ref: Ref, scope: Scope) -> dict[str, Expr]:
    callee = callee_of(ref, scope)
    return intrinsics.by_keyword(ref) if callee and callee.library and not callee.bound else {}


def rearrangement(ref: Ref, scope: Scope) -> Rearrangement | None:
    """What the call does, if it is one of the forms that are understood."""
    given = _arguments(ref, scope) if ref.name in intrinsics.REARRANGING else {}
    rank, dimension = type_of(ref, scope).rank, given.get("dim", ONE)
    if not (given and rank and isinstance(dimension, Literal) and dimension.text.isdigit()):
        return None
    source, shape = given.get("source") or given.get("array") or given["matrix"], given.get("shape")
    amounts = extents_in(shape, scope) if shape else tuple(given[x] for x in ("shift", "ncopies") if x in given)
    if given.keys() & {"pad", "order"} or any(type_of(each, scope).rank != 0 for each in amounts):
        return None
    at = int(dimension.text) - 1
    return Rearrangement(ref.name, source, rank, at, amounts) if 0 <= at < rank else None


def reduction(ref: Ref, scope: Scope, keeps_brackets: bool = False) -> Reduction | None:
    """What the call does, if it is one of the forms that are understood. It was parsed as `keeps_brackets` says."""
    given = _arguments(ref, scope) if ref.name in intrinsics.REDUCING else {}
    if "array" in given and "dim" in given and type_of(given["dim"], scope).type == "logical":
        given["mask"] = given.pop("dim")
    if not given or given.keys() & {"dim", "kind"}:
        return None
    if ref.name in ("any", "all", "count"):
        is_default = type_of(given["mask"], scope).kind in ("", "4") and type_of(given["mask"], scope).rank
        declaration = "integer(kind(0))" if ref.name == "count" else "logical(kind(.true.))"
        return Reduction(ref.name, given["mask"], None, declaration) if is_default else None
    values = given.get("array") or Op("*", tuple(Op(BRACKETS, (x,)) if keeps_brackets else x for x in given.values()))
    leaves = _leaves(values, scope)
    if leaves is None or not type_of(values, scope).rank:
        return None
    spelt = "real" if any(each == "real" for each, _ in leaves) else "integer"
    kinds = sorted({kind for each, kind in leaves if each == spelt})
    declaration = f"{spelt}({_widest(kinds)})"
    return Reduction("sum" if ref.name == "dot_product" else ref.name, values, given.get("mask"), declaration)


def _widest(kinds: list[str]) -> str:
    """The kind of an operation on operands of these kinds, each of which is given as a call of `kind`.

    Fortran 95 allows `huge` in a declaration, but no conversion to real. Each term is zero, so that none overflows.
    """
    if len(kinds) == 1:
        return kinds[0]
    largest = (f"huge{kind.removeprefix('kind')}" for kind in kinds)
    zeros = (f"({each}-{each})" for each in largest)
    return f"kind({'+'.join(zeros)})"


def may_go_first(x: s.Statement, scope: Scope) -> bool:
    """Whether a statement's reductions can be worked out before it: each is evaluated once, and is not changed."""
    is_output = isinstance(x, s.Action) and x.keyword in ("write", "print") and not x.counters
    is_plain = (
        isinstance(x, s.Call) or (isinstance(x, s.Assign) and not x.pointer) or (isinstance(x, s.If) and not x.where)
    )
    exprs = s.expressions(x)
    if (
        not (is_output or is_plain)
        or any(map(_repeats, exprs))
        or s.expressions(with_explicit_calls(x, scope)) != exprs
    ):
        return False
    refs = (ref for ref in references(*exprs) if not (isinstance(x, s.Call) and ref == x.callee))
    callees = [callee for ref in refs if (callee := callee_of(ref, scope))]
    return all(
        (each.library and each.name not in intrinsics.GUARDS)
        or (each.specifics and all(y.unit.pure for y in each.specifics))
        for each in callees
    )


def _repeats(expr: Expr) -> bool:
    return (isinstance(expr, Op) and expr.op == "implied do") or any(map(_repeats, children(expr)))


def declaration_like(ref: Ref, scope: Scope) -> str:
    """The type and kind of an array of integers or reals, as its routine can declare them; otherwise empty."""
    return "".join(f"{spelt}({kind})" for spelt, kind in _leaves(ref, scope) or ())


def _leaves(expr: Expr, scope: Scope) -> list[tuple[str, str]] | None:
    """The type and kind of each operand that bears on an expression's own; None if any is not a known number.

    A kind is an expression that the compiler works out, so that it is right under any flag that promotes reals.
    """
    spelt, inner = type_of(expr, scope).type, tuple[Expr, ...]()
    if isinstance(expr, Literal) and spelt in ("integer", "real"):
        named = expr.text.partition("_")[2]
        is_in_sight = not named or named.isdigit() or scope.find(named) is scope.routine.find(named)
        return [(spelt, f"kind({expr.text})")] if is_in_sight else None
    if isinstance(expr, Op) and expr.op in ("+", "-", "*", "/", "**", BRACKETS):
        inner = expr.operands
    elif isinstance(expr, Ref) and not callee_of(expr, scope):
        name = _name_in_declarations(expr, scope) if spelt in ("integer", "real") else ""
        return [(spelt, f"kind({name})")] if name else None
    elif isinstance(expr, Ref) and (made := rearrangement(expr, scope)):
        inner = (made.source,)
    elif isinstance(expr, Ref) and (callee := callee_of(expr, scope)) and callee.library and not callee.bound:
        if any(isinstance(each, Keyword) for each in expr.args):
            return None
        if expr.name == "dble":
            return [("real", "kind(0d0)")]
        inner = (
            expr.args if intrinsics.result_of(expr.name) == "same" else expr.args[:2] if expr.name == "merge" else ()
        )
    found = [_leaves(each, scope) for each in inner]
    return None if not found or None in found else [leaf for each in found for leaf in each or ()]


def _name_in_declarations(ref: Ref, scope: Scope) -> str:
    """A designator of the same type and kind that the routine's declarations can use, or empty if there is none."""
    located = locate(ref, scope)
    variable = located.variable if located else scope.variable(ref.name)
    names = (ref.name, variable.name) if variable else ()
    name = next((each for each in names if scope.routine.find(each) is variable and each != scope.unit.result), "")
    if not (variable and name):
        return ""
    if located is None:
        return name if variable.has("parameter") and not ref.parts[1:] else ""
    *holders, leaf = located.symbols
    if leaf.type == "type" or not variable.symbol.typed or any(x.shape and x.shape[0] != ":" for x in holders):
        return ""
    parts = [Part(x.name, (ONE,) * len(x.shape) or None) for x in holders] + [Part(leaf.name)]
    return show(Ref((parts[0]._replace(name=name), *parts[1:])))
