"""The invariant conditions under which statements use arrays.

An array that is used only under a switch need not exist while the switch is off: it may be a placeholder argument,
an undefined pointer or an unallocated component.
"""

from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Expr, Literal, Op, Ref, children, references, value_of
from psybuild.fortran.printer import Unwritable, operand, printed, with_brackets
from psybuild.program import intrinsics
from psybuild.program.callees import callee_of
from psybuild.program.constants import constant
from psybuild.program.data import ARRAY, SCALAR, Datum, locate
from psybuild.program.effects import effects_of
from psybuild.program.names import Scope

Conjunction = tuple[str, ...]
_MAY_BE_ABSENT = ("optional", "pointer", "allocatable")


class Invariants:
    """Tells which expressions keep their values while some statements run, and are safe to evaluate before them."""

    def __init__(self, statements: s.Body, scope: Scope) -> None:
        self._scope, self._effects = scope, effects_of(statements, scope)
        self._changed = {variable for variable, _ in self._effects.writes}

    def text(self, expr: Expr, scope: Scope) -> str:
        """The expression as Fortran that is valid before the statements, or empty if it is not invariant."""
        try:
            return printed(operand(with_brackets(expr))) if self._holds(expr, scope) else ""
        except Unwritable:
            return ""

    def _holds(self, expr: Expr, scope: Scope) -> bool:
        if isinstance(expr, Op):
            may_trap = expr.op == "/" and not constant(expr.operands[-1], scope)
            return not may_trap and all(self._holds(each, scope) for each in expr.operands)
        if not isinstance(expr, Ref):
            return isinstance(expr, Literal)
        if not (callee := callee_of(expr, scope)):
            return self._is_steady(expr, scope)
        if callee.library and callee.name in intrinsics.GUARDS and len(expr.args) == 1:
            subject = value_of(expr.args[0])
            return isinstance(subject, Ref) and self._is_steady(subject, scope, is_asked_about=True)
        is_elemental = callee.library and callee.name in intrinsics.ELEMENTAL
        return is_elemental and all(self._holds(each, scope) for each in expr.args)

    def _is_steady(self, ref: Ref, scope: Scope, is_asked_about: bool = False) -> bool:
        variable, located = scope.variable(ref.name), locate(ref, scope)
        if variable is None or variable is not self._scope.variable(ref.name) or children(ref):
            return False
        if located is None:
            return variable.has("parameter")
        if is_asked_about:
            return all(each.attributes.isdisjoint(_MAY_BE_ABSENT) for each in located.symbols[:-1])
        is_there = all(each.attributes.isdisjoint(_MAY_BE_ABSENT) for each in located.symbols)
        is_shared = variable.static or variable.has("target")
        may_change = variable in self._changed or (is_shared and self._effects.changes_anything)
        return located.kind == SCALAR and is_there and not may_change


def use_conditions(statements: s.Body, scope: Scope) -> dict[Datum, str]:
    """The arrays that the statements name only under invariant conditions, each with a test that one of those holds."""
    if not any(isinstance(x, s.If) for x in s.walk(statements)):
        return {}
    found: dict[Datum, dict[Conjunction, None]] = {}
    for datum, conjunction in _uses(statements, scope, (), Invariants(statements, scope)):
        found.setdefault(datum, {})[conjunction] = None
    return {datum: _any_of(list(each)) for datum, each in found.items() if () not in each}


def _any_of(conjunctions: list[Conjunction]) -> str:
    text = " .or. ".join(" .and. ".join(each) for each in conjunctions)
    return f"({text})" if conjunctions[1:] else text


def _uses(body: s.Body, scope: Scope, held: Conjunction, invariants: Invariants) -> Iterator[tuple[Datum, Conjunction]]:
    for x in body:
        if not isinstance(x, s.If) or x.where:
            yield from _named(x, scope, held)
            inner = scope.block(x) if isinstance(x, s.Block) else scope
            yield from _uses(s.nested(x), inner, held, invariants)
            continue
        tests = (invariants.text(each, scope) for each in _conjuncts(x.condition))
        inside = (*held, *filter(None, tests))
        yield from _named(x, scope, held)
        yield from _uses(x.then, scope, inside, invariants)
        whole = invariants.text(x.condition, scope)
        otherwise = (*held, f"(.not. {whole})") if whole else held
        yield from _uses(x.otherwise, scope, otherwise, invariants)
        if whole and x.then and isinstance(x.then[-1], s.Jump) and x.then[-1].kind in ("cycle", "exit"):
            held = otherwise if _only_leaves_loops(body) else held


def _only_leaves_loops(body: s.Body) -> bool:
    """Whether nothing can resume in the middle of these statements."""
    return not any(isinstance(x, s.Label) or (isinstance(x, s.Block) and x.name) for x in s.walk(body))


def _named(x: s.Statement, scope: Scope, held: Conjunction) -> Iterator[tuple[Datum, Conjunction]]:
    for ref in references(*s.expressions(x)):
        located = None if callee_of(ref, scope) else locate(ref, scope)
        if located and located.kind == ARRAY:
            yield located.datum, held


def _conjuncts(expr: Expr) -> list[Expr]:
    if isinstance(expr, Op) and expr.op in (".and.", BRACKETS):
        return [each for inner in expr.operands for each in _conjuncts(inner)]
    return [expr]
