"""Which variables may be relocated: plain locals, which can be reached only by their name in their routine's text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Ref, children, references, value_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program import intrinsics
from psybuild.program.dataflow.callee_summaries import summary_of
from psybuild.program.dataflow.steadiness import may_change
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.verify.meaning.specification.entities import compare_symbols
from psybuild.verify.meaning.storage.routine import Routine, Unproven, names_in_expressions, own_names


def plain_local(name: str, routine: Routine, may_be_allocatable: bool = False) -> Variable:
    """The variable, if it is a numeric or logical local that nothing outside the routine's statements can reach."""
    scope = routine.scope
    variable = scope.variable(name)
    if not variable or variable.kind != "local" or variable.scope is not scope or scope.unit.entries:
        raise Unproven(f"'{name}' is not a local variable that lasts for one call")
    allowed = {"dimension", "allocatable"} if may_be_allocatable else {"dimension"}
    if others := variable.symbol.attributes - allowed:
        raise Unproven(f"'{name}' has the attribute '{min(others)}'")
    if variable.symbol.type in ("", "character", "type"):
        raise Unproven(f"'{name}' is not a number or a logical")
    if any(name in group for group in scope.declarations.namelists.values()):
        raise Unproven(f"'{name}' is in a namelist")
    for unit in scope.unit.routines.values():
        if name not in unit.declarations.symbols and _has_word(name, (*unit.specification, *unit.lines)):
            raise Unproven(f"the contained routine '{unit.name}' uses '{name}'")
    for statement in s.walk(routine.body):
        if _gives_another_name(statement, name):
            raise Unproven(f"'{name}' has another name or meaning in part of the routine")
    return variable


def new_local(name: str, old: Routine, new: Routine, may_be_allocatable: bool = False) -> Variable:
    """The result's variable, if it is a plain local that the original does not have."""
    if old.scope.find(name) or any(name in own_names(x) for x in s.walk(old.body)):
        raise Unproven(f"'{name}' is already a name in the original")
    return plain_local(name, new, may_be_allocatable)


def check_alike(was: Symbol, now: Symbol, old: Scope, new: Scope) -> None:
    """Check that two declarations have the same type, kind and bounds."""
    was = replace(was, attributes=frozenset())
    now = replace(now, attributes=frozenset())
    for difference in compare_symbols(was, now, old, new, now.name):
        raise Unproven(difference.message)


def check_invariant(exprs: Iterable[Expr], loop: s.Do, routine: Routine) -> None:
    """Check that the expressions have one value throughout an iteration of the loop."""
    scope = routine.scope_of(loop)
    effects = routine.version.effects(loop.body, scope)
    for ref in _values_used(exprs, scope):
        callee = routine.version.callee(ref, scope)
        if callee and not callee.library:
            raise Unproven(f"'{ref.name}' is a function, whose value may change in the loop")
        variable = None if callee else scope.variable(ref.name)
        is_hidden = any(declares(x, ref.name) for x in s.walk(loop.body))
        if is_hidden or may_change(variable, effects) or (variable and _is_unsteady(variable)):
            raise Unproven(f"'{ref.name}' may change inside the loop")


def _values_used(exprs: Iterable[Expr], scope: Scope) -> Iterator[Ref]:
    """The references in the expressions, but for an array of fixed bounds that is only asked for those."""
    for expr in exprs:
        inside = children(expr)
        if isinstance(expr, Ref):
            yield expr
            subject = inside[0] if expr.name in intrinsics.BOUND_INQUIRIES and inside else None
            array = scope.variable(subject.name) if isinstance(subject, Ref) and subject.bare else None
            if array and array.symbol.shape and not array.has("allocatable", "pointer") and not scope.find(expr.name):
                inside = inside[1:]
        yield from _values_used(inside, scope)


def check_calls(variable: Variable, loop: s.Do, routine: Routine) -> None:
    """Check that each callee that is given the variable uses only what it is given, and only during the call."""
    for statement, scope in scoped(loop.body, routine.scope_of(loop)):
        for ref in references(*s.expressions(statement)):
            given = [arg for arg in map(value_of, ref.args) if _designates(arg, variable)]
            callee = (
                routine.version.callee(ref, scope, isinstance(statement, s.Call) and ref == statement.callee)
                if given
                else None
            )
            if callee is None or callee.library:
                continue
            summaries = [summary_of(callee, specific) for specific in callee.specifics]
            if not summaries or any(summary.unseen or summary.library_calls for summary in summaries):
                raise Unproven(f"'{variable.name}' is given to '{callee.name}', which cannot be seen in full")
            for specific in callee.specifics:
                for name, actual in callee.actuals(specific, ref).items():
                    dummy = specific.variable(name)
                    if actual in given and not type_of(actual, scope).rank and (not dummy or dummy.symbol.shape):
                        raise Unproven(f"'{callee.name}' takes one element of '{variable.name}' for an array")


def is_scalar_integer(expr: Expr, scope: Scope) -> bool:
    found = type_of(expr, scope)
    return found.type == "integer" and found.rank == 0


def declares(statement: s.Statement, name: str) -> bool:
    """Whether a construct counts with the name, or has its own entity of that name."""
    if isinstance(statement, s.Do):
        return statement.variable == name or bool(re.search(_word(name), statement.locality))
    if isinstance(statement, s.Block):
        return name in dict(statement.associations) or _has_word(name, statement.declarations)
    return isinstance(statement, s.Action) and name in statement.counters


def _gives_another_name(statement: s.Statement, name: str) -> bool:
    if isinstance(statement, s.Block):
        return declares(statement, name) or name in own_names(statement)
    if isinstance(statement, s.Action) and statement.keyword == s.UNMODELLED:
        return name in own_names(statement)
    addresses = (ref.args for ref in references(*s.expressions(statement)) if ref.name == "loc")
    return any(name in names_in_expressions(args) for args in addresses)


def in_implied_do(name: str, body: s.Body) -> bool:
    """Whether the name is used in an implied do, whose counter the tree does not show."""
    stack = [expr for x in s.walk(body) for expr in s.expressions(x)]
    while stack:
        expr = stack.pop()
        if isinstance(expr, Op) and expr.op in ("implied do", "?") and name in names_in_expressions([expr]):
            return True
        stack += children(expr)
    return False


def _designates(expr: Expr, variable: Variable) -> bool:
    return getattr(expr, "name", "") == variable.name


def _is_unsteady(variable: Variable) -> bool:
    """Whether the variable can change with no statement that names it."""
    return variable.has("volatile", "asynchronous") or variable.associate is not None


def _word(name: str) -> str:
    return rf"(?i)(?<![a-z_$]){re.escape(name)}(?![\w$])"


def _has_word(name: str, lines: Iterable[Line]) -> bool:
    return any(re.search(_word(name), text) for line in lines for text in (line.text, line.source.text))
