"""Recognises an upper bound that only keeps a trip count from being negative, as in `do i = 2, max(n, 1)`."""

from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Op, Ref, named
from psybuild.program.callees import callee_of
from psybuild.program.constants import constant
from psybuild.program.names import Scope


def unclamped(x: s.Do, scope: Scope) -> s.Do:
    """The loop without such a clamp, which has the same iterations."""
    step = constant(x.step, scope)
    bound = x.upper
    name, sign = ("max", -1) if step and step > 0 else ("min", 1)
    if not (step and isinstance(bound, Ref) and bound.name == name and len(bound.args) == 2):
        return x
    if not ((callee := callee_of(bound, scope)) and callee.library):
        return x
    upper, limit = bound.args
    if isinstance(limit, Ref) and limit.name == "int" and limit.args[1:] == (named("kind", upper),):
        limit = limit.args[0]
    lower = constant(x.lower, scope)
    is_before = limit == Op("-" if sign < 0 else "+", (x.lower, ONE))
    is_before |= lower is not None and constant(limit, scope) == lower + sign
    return unclamped(replace(x, upper=upper), scope) if is_before else x


def without_clamps(body: s.Body, scope: Scope) -> s.Body:
    """A kernel's statements, with `unclamped` loops at any depth of loops and directives."""
    found: list[s.Statement] = []
    for x in body:
        if isinstance(x, s.Do):
            x = unclamped(x, scope)
        if isinstance(x, s.Do | s.Construct):
            x = replace(x, body=without_clamps(x.body, scope))
        found.append(x)
    return tuple(found)
