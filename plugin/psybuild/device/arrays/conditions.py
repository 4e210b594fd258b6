"""The invariant conditions under which statements use arrays.

An array that is used only under a switch need not exist while the switch is off: it may be a placeholder argument,
an undefined pointer or an unallocated component.
"""

from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Expr, Literal, Op, Ref, children, references, value_of
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.printer import Unwritable, operand, printed, with_brackets
from psybuild.program import intrinsics
from psybuild.program.arrays.data import ARRAY, SCALAR, Datum, locate
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope

Conjunction = tuple[str, ...]
GuardedUses = Iterator[tuple[Datum, Conjunction]]  # arrays, each with what holds where it is named


class Invariants:
    """Tells which expressions keep their values while some statements run, and are safe to evaluate before them."""

    def __init__(self, statements: s.Body, scope: Scope) -> None:
        self._scope = scope
        self._effects = effects_of(statements, scope)
        self._changed = {variable for variable, _ in self._effects.writes}

    def text(self, expr: Expr, scope: Scope) -> str:
        """The expression as Fortran that is valid before the statements, or empty if it is not invariant."""
        try:
            return printed(operand(with_brackets(expr))) if self._is_invariant(expr, scope) else ""
        except Unwritable:
            return ""

    def _is_invariant(self, expr: Expr, scope: Scope) -> bool:
        if isinstance(expr, Op):
            may_trap = expr.op == "/" and not constant(expr.operands[-1], scope)
            return not may_trap and all(self._is_invariant(each, scope) for each in expr.operands)
        if not isinstance(expr, Ref):
            return isinstance(expr, Literal)
        if not (callee := callee_of(expr, scope)):
            return self._is_invariant_variable(expr, scope)
        if callee.library and callee.name in intrinsics.GUARDS and len(expr.args) == 1:
            subject = value_of(expr.args[0])
            return isinstance(subject, Ref) and self._is_invariant_variable(subject, scope, is_inquiry=True)
        is_elemental = callee.library and callee.name in intrinsics.ELEMENTAL
        return is_elemental and all(self._is_invariant(arg, scope) for arg in expr.args)

    def _is_invariant_variable(self, ref: Ref, scope: Scope, is_inquiry: bool = False) -> bool:
        variable = scope.variable(ref.name)
        if variable is None or variable is not self._scope.variable(ref.name) or children(ref):
            return False
        located = locate(ref, scope)
        if located is None:
            return variable.has("parameter")
        if is_inquiry:
            return _always_exist(located.symbols[:-1])
        is_shared = variable.static or variable.has("target")
        may_change = variable in self._changed or (is_shared and self._effects.changes_anything)
        return located.kind == SCALAR and _always_exist(located.symbols) and not may_change


def _always_exist(symbols: tuple[Symbol, ...]) -> bool:
    return all(symbol.attributes.isdisjoint(intrinsics.EXISTENCE_TESTS) for symbol in symbols)


def use_conditions(statements: s.Body, scope: Scope) -> dict[Datum, str]:
    """The arrays that the statements name only under invariant conditions, each with a test that one of those holds."""
    if not any(isinstance(x, s.If) for x in s.walk(statements)):
        return {}
    guards: dict[Datum, dict[Conjunction, None]] = {}
    for datum, conjunction in _uses(statements, scope, (), Invariants(statements, scope)):
        guards.setdefault(datum, {})[conjunction] = None
    return {datum: _any_of(list(found)) for datum, found in guards.items() if () not in found}


def _any_of(conjunctions: list[Conjunction]) -> str:
    text = " .or. ".join(" .and. ".join(tests) for tests in conjunctions)
    return f"({text})" if len(conjunctions) > 1 else text


def _uses(body: s.Body, scope: Scope, guard: Conjunction, invariants: Invariants) -> GuardedUses:
    for statement in body:
        yield from _own_uses(statement, scope, guard)
        if not isinstance(statement, s.If) or statement.where:
            inner = scope.block(statement) if isinstance(statement, s.Block) else scope
            yield from _uses(s.nested(statement), inner, guard, invariants)
            continue
        tests = (invariants.text(conjunct, scope) for conjunct in _conjuncts(statement.condition))
        yield from _uses(statement.then, scope, (*guard, *filter(None, tests)), invariants)
        whole = invariants.text(statement.condition, scope)
        otherwise = (*guard, f"(.not. {whole})") if whole else guard
        yield from _uses(statement.otherwise, scope, otherwise, invariants)
        if whole and _ends_by_leaving(statement.then) and _only_leaves_loops(body):
            guard = otherwise


def _ends_by_leaving(body: s.Body) -> bool:
    last = body[-1] if body else None
    return isinstance(last, s.Jump) and last.kind in ("cycle", "exit")


def _only_leaves_loops(body: s.Body) -> bool:
    """Whether nothing can resume in the middle of these statements."""
    return not any(isinstance(x, s.Label) or (isinstance(x, s.Block) and x.name) for x in s.walk(body))


def _own_uses(statement: s.Statement, scope: Scope, guard: Conjunction) -> GuardedUses:
    for ref in references(*s.expressions(statement)):
        located = None if callee_of(ref, scope) else locate(ref, scope)
        if located and located.kind == ARRAY:
            yield located.datum, guard


def _conjuncts(expr: Expr) -> Iterator[Expr]:
    if isinstance(expr, Op) and expr.op in (".and.", BRACKETS):
        for inner in expr.operands:
            yield from _conjuncts(inner)
    else:
        yield expr
