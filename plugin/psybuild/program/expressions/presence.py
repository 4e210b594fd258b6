"""What becomes of a callee's expressions once it is known which of its optional arguments a call gives."""

from collections.abc import Mapping

from psybuild.fortran.expressions import BRACKETS, Expr, Keyword, Literal, Op, Part, Ref, map_children, value_of
from psybuild.program.scopes.names import Scope

Presence = Mapping[str, bool]  # by the dummy's name. One that is given the caller's own optional argument is left out
_TRUTH = {True: Literal(".true.", "logical"), False: Literal(".false.", "logical")}


def presence_of(callee: Scope, actuals: Mapping[str, Expr], scope: Scope) -> Presence:
    found = {}
    for name in callee.unit.arguments:
        dummy = callee.variable(name)
        actual = actuals.get(name)
        if dummy and dummy.has("optional"):
            given = scope.variable(actual.name) if isinstance(actual, Ref) and actual.bare else None
            if not (given and given.has("optional")):
                found[name] = actual is not None
    return found


def with_presence(expr: Expr, presence: Presence, callee: Scope) -> Expr:
    """With the value of each `present`, and without the absent arguments that it passes on by keyword or last."""
    if not isinstance(expr, Ref) or not expr.args:
        return map_children(expr, lambda each: with_presence(each, presence, callee))
    if expr.name == "present" and callee.find("present") is None:
        known = presence.get(_bare_name(expr.args[0]))
        return expr if known is None else _TRUTH[known]
    args = [arg for arg in expr.args if not isinstance(arg, Keyword) or presence.get(_bare_name(arg), True)]
    positional = sum(not isinstance(arg, Keyword) for arg in args)
    while positional and not presence.get(_bare_name(args[positional - 1]), True):
        positional -= 1
        del args[positional]
    shortened = Ref((*expr.parts[:-1], Part(expr.parts[-1].name, tuple(args))))
    return map_children(shortened, lambda each: with_presence(each, presence, callee))


def _bare_name(argument: Expr) -> str:
    value = value_of(argument)
    return value.name if isinstance(value, Ref) and value.bare else ""


def outcome(condition: Expr) -> bool | None:
    """The value of a condition, if its literals decide it. Fortran need not evaluate its other operands then."""
    if condition in _TRUTH.values():
        return condition == _TRUTH[True]
    if not isinstance(condition, Op) or condition.op not in (BRACKETS, ".not.", ".and.", ".or."):
        return None
    values = [outcome(each) for each in condition.operands]
    if condition.op in (BRACKETS, ".not."):
        return None if values[0] is None else values[0] == (condition.op == BRACKETS)
    decisive = condition.op == ".or."
    if decisive in values:
        return decisive
    return None if None in values else not decisive
