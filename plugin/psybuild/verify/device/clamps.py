"""Recognises an upper bound that only keeps a trip count from being negative, as in `do i = 2, max(n, 1)`."""

from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Op, Ref, named
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope


def unclamped(loop: s.Do, scope: Scope) -> s.Do:
    """The loop without such a clamp, which has the same iterations."""
    step = constant(loop.step, scope)
    bound = loop.upper
    name, sign = ("max", -1) if step and step > 0 else ("min", 1)
    if not (step and isinstance(bound, Ref) and bound.name == name and len(bound.args) == 2):
        return loop
    if not ((callee := callee_of(bound, scope)) and callee.library):
        return loop
    upper, limit = bound.args
    if isinstance(limit, Ref) and limit.name == "int" and limit.args[1:] == (named("kind", upper),):
        limit = limit.args[0]
    lower = constant(loop.lower, scope)
    is_before = limit == Op("-" if sign < 0 else "+", (loop.lower, ONE))
    is_before |= lower is not None and constant(limit, scope) == lower + sign
    return unclamped(replace(loop, upper=upper), scope) if is_before else loop


def without_clamps(body: s.Body, scope: Scope) -> s.Body:
    """A kernel's statements, with `unclamped` loops at any depth of loops and directives."""
    found: list[s.Statement] = []
    for statement in body:
        if isinstance(statement, s.Do):
            statement = unclamped(statement, scope)
        if isinstance(statement, s.Do | s.Construct):
            statement = replace(statement, body=without_clamps(statement.body, scope))
        found.append(statement)
    return tuple(found)
