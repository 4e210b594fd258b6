"""Calls of the intrinsics that take whole arrays, and either rearrange their elements or reduce them to one value."""

from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, ONE, Expr, Keyword, Literal, Op, Part, Ref, children, references
from psybuild.fortran.printer import show
from psybuild.program import intrinsics
from psybuild.program.arrays.data import locate
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.expressions.expression_types import extents_in, type_of
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.scopes.names import Scope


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


class _OperandType(NamedTuple):
    type: str  # "integer" or "real"
    kind: str  # a call of `kind`, which is right under any flag that promotes reals


def _arguments(ref: Ref, scope: Scope) -> dict[str, Expr]:
    """An intrinsic's arguments by keyword. Empty if the reference is to anything else."""
    return intrinsics.by_keyword(ref) if _is_library_call(ref, scope) else {}


def _is_library_call(ref: Ref, scope: Scope) -> bool:
    callee = callee_of(ref, scope)
    return bool(callee and callee.library and not callee.bound)


def rearrangement(ref: Ref, scope: Scope) -> Rearrangement | None:
    """What the call does, if it is one of the forms that are understood."""
    given = _arguments(ref, scope) if ref.name in intrinsics.REARRANGING else {}
    if not given or given.keys() & {"pad", "order"}:
        return None
    rank = type_of(ref, scope).rank
    dimension = given.get("dim", ONE)
    if not (rank and isinstance(dimension, Literal) and dimension.text.isdigit() and 1 <= int(dimension.text) <= rank):
        return None
    if "shape" in given:
        amounts = extents_in(given["shape"], scope)
    else:
        amounts = tuple(given[name] for name in ("shift", "ncopies") if name in given)
    source = given.get("source") or given.get("array") or given.get("matrix")
    if source is None or any(type_of(each, scope).rank != 0 for each in amounts):
        return None
    return Rearrangement(ref.name, source, rank, int(dimension.text) - 1, amounts)


def reduction(ref: Ref, scope: Scope, keeps_brackets: bool = False) -> Reduction | None:
    """What the call does, if it is one of the forms that are understood. It was parsed as `keeps_brackets` says."""
    given = _arguments(ref, scope) if ref.name in intrinsics.REDUCING else {}
    if "array" in given and "dim" in given and type_of(given["dim"], scope).type == "logical":  # sum(a, mask)
        given["mask"] = given.pop("dim")
    if not given or given.keys() & {"dim", "kind"}:
        return None
    if ref.name in ("any", "all", "count"):
        return _logical_reduction(ref.name, given["mask"], scope)
    if ref.name == "dot_product":
        factors = tuple(Op(BRACKETS, (each,)) if keeps_brackets else each for each in given.values())
        return _numeric_reduction("sum", Op("*", factors), None, scope)
    return _numeric_reduction(ref.name, given["array"], given.get("mask"), scope) if "array" in given else None


def _logical_reduction(name: str, mask: Expr, scope: Scope) -> Reduction | None:
    typed = type_of(mask, scope)
    if typed.kind not in ("", "4") or not typed.rank:
        return None
    return Reduction(name, mask, None, "integer(kind(0))" if name == "count" else "logical(kind(.true.))")


def _numeric_reduction(name: str, values: Expr, mask: Expr | None, scope: Scope) -> Reduction | None:
    operands = _operand_types(values, scope)
    if operands is None or not type_of(values, scope).rank:
        return None
    type_ = "real" if any(each.type == "real" for each in operands) else "integer"
    kinds = sorted({each.kind for each in operands if each.type == type_})
    return Reduction(name, values, mask, f"{type_}({_widest_kind(kinds)})")


def _widest_kind(kinds: list[str]) -> str:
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
    exprs = s.expressions(x)
    if not _evaluates_once(x) or any(map(_has_implied_do, exprs)):
        return False
    if s.expressions(with_explicit_calls(x, scope)) != exprs:  # an operator or an assignment hides a call
        return False
    for ref in references(*exprs):
        is_subroutine = isinstance(x, s.Call) and ref == x.callee
        callee = None if is_subroutine else callee_of(ref, scope)
        if callee and not _may_be_overtaken(callee):
            return False
    return True


def _evaluates_once(x: s.Statement) -> bool:
    if isinstance(x, s.Action):
        return x.keyword in ("write", "print") and not x.counters
    if isinstance(x, s.Assign):
        return not x.pointer
    return isinstance(x, s.Call) or (isinstance(x, s.If) and not x.where)


def _may_be_overtaken(callee: Callee) -> bool:
    """Whether a function changes nothing, and does not guard the rest of its statement as `present` may."""
    if callee.library and callee.name not in intrinsics.GUARDS:
        return True
    return bool(callee.specifics) and all(each.unit.pure for each in callee.specifics)


def _has_implied_do(expr: Expr) -> bool:
    return (isinstance(expr, Op) and expr.op == "implied do") or any(map(_has_implied_do, children(expr)))


def declaration_like(ref: Ref, scope: Scope) -> str:
    """The type and kind of an array of integers or reals, as its routine can declare them; otherwise empty."""
    return "".join(f"{each.type}({each.kind})" for each in _operand_types(ref, scope) or ())


def _operand_types(expr: Expr, scope: Scope) -> list[_OperandType] | None:
    """The type of each operand that bears on an expression's own; None if any is not a known number."""
    is_variable = isinstance(expr, Ref) and not callee_of(expr, scope)
    if isinstance(expr, Literal) or is_variable:
        type_ = type_of(expr, scope).type
        example = _example_in_declarations(expr, scope) if type_ in ("integer", "real") else ""
        return [_OperandType(type_, f"kind({example})")] if example else None
    if isinstance(expr, Ref) and expr.name == "dble" and _arguments(expr, scope):
        return [_OperandType("real", "kind(0d0)")]
    found = []
    for operand in _deciding_operands(expr, scope):
        types = _operand_types(operand, scope)
        if types is None:
            return None
        found += types
    return found or None


def _deciding_operands(expr: Expr, scope: Scope) -> tuple[Expr, ...]:
    """The operands whose types give an operation's or an intrinsic's. Empty if that is not known."""
    if isinstance(expr, Op):
        return expr.operands if expr.op in ("+", "-", "*", "/", "**", BRACKETS) else ()
    if not (isinstance(expr, Ref) and _is_library_call(expr, scope)):
        return ()
    if made := rearrangement(expr, scope):
        return (made.source,)
    if any(isinstance(each, Keyword) for each in expr.args):
        return ()
    if expr.name == "merge":
        return expr.args[:2]
    return expr.args if intrinsics.result_of(expr.name) == "same" else ()


def _example_in_declarations(expr: Expr, scope: Scope) -> str:
    """A literal or a designator of the same type and kind that the routine's declarations can use; or empty."""
    if not isinstance(expr, Literal):
        return _designator_in_declarations(expr, scope) if isinstance(expr, Ref) else ""
    kind = expr.text.partition("_")[2]
    is_in_sight = not kind or kind.isdigit() or scope.find(kind) is scope.routine.find(kind)
    return expr.text if is_in_sight else ""


def _designator_in_declarations(ref: Ref, scope: Scope) -> str:
    located = locate(ref, scope)
    variable = located.variable if located else scope.variable(ref.name)
    if variable is None:
        return ""
    visible = [each for each in (ref.name, variable.name) if scope.routine.find(each) is variable]
    name = next((each for each in visible if each != scope.unit.result), "")
    if not name:
        return ""
    if located is None:
        return name if variable.has("parameter") and not ref.parts[1:] else ""
    *holders, leaf = located.symbols
    has_fixed_holder = any(each.shape and each.shape[0] != ":" for each in holders)  # it may have no element 1
    if leaf.type == "type" or not variable.symbol.typed or has_fixed_holder:
        return ""
    parts = [Part(each.name, (ONE,) * len(each.shape) or None) for each in holders]
    parts.append(Part(leaf.name))
    parts[0] = parts[0]._replace(name=name)
    return show(Ref(tuple(parts)))
