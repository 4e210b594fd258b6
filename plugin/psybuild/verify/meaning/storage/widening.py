"""Gives each iteration of a loop its own copy of a variable, by adding subscripts to it.

That keeps the meaning if every read follows a write in the same iteration, and the added subscripts do not change
during an iteration: the last write before each read is then the same in both texts. The subscripts need not differ
between iterations. Whether the variable is needed after the loop is the caller's question.
"""

from collections.abc import Sequence
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Part, Range, Ref, map_children, named, value_of
from psybuild.fortran.rewriting import map_all_expressions
from psybuild.program import intrinsics
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summaries.flow import Flow
from psybuild.program.summaries.footprint import Footprint
from psybuild.verify.meaning.normal import normal_expression
from psybuild.verify.meaning.storage.routine import Routine, Unproven, names_in_expressions, own_names
from psybuild.verify.meaning.storage.variables import (
    check_calls,
    check_invariant,
    declares,
    in_implied_do,
    is_scalar_integer,
)
from psybuild.verify.meaning.version import names_in

Subscripts = Sequence[Expr | None]  # of the wide array, with None for each dimension that the variable has itself


def widened(loop: s.Do, variable: Variable, wide: str, subscripts: Subscripts, routine: Routine) -> s.Do:
    """The loop with the array `wide` in place of the variable. Raises Unproven if that may change what it does."""
    _check_can_widen(loop, variable, subscripts, routine)
    name = variable.name
    scope = routine.scope_of(loop)

    def widen(expr: Expr) -> Expr:
        if isinstance(expr, Ref) and _inquires(expr, name, scope):
            return Ref((Part(expr.name, (expr.args[0], *map(widen, expr.args[1:]))),))
        expr = map_children(expr, widen)
        if not isinstance(expr, Ref) or expr.name != name:
            return expr
        own = list(expr.args or [Range()] * len(variable.symbol.shape))
        if len(own) != len(variable.symbol.shape) or len(expr.parts) > 1:
            raise Unproven(f"'{name}' is not used as it is declared")
        return named(wide, *(own.pop(0) if each is None else normal_expression(each) for each in subscripts))

    return replace(loop, body=map_all_expressions(loop.body, widen))


def _check_can_widen(loop: s.Do, variable: Variable, subscripts: Subscripts, routine: Routine) -> None:
    name = variable.name
    scope = routine.scope_of(loop)
    added = [each for each in subscripts if each is not None]
    if len(subscripts) - len(added) != len(variable.symbol.shape):
        raise Unproven(f"the subscripts do not fit the rank of '{name}'")
    if not all(is_scalar_integer(each, scope) for each in added) or name in names_in_expressions(added):
        raise Unproven("an added subscript is not a scalar integer of its own")
    if loop.kind != "do" or name in own_names(loop) or any(declares(x, name) for x in s.walk((loop,))):
        raise Unproven(f"'{name}' controls a loop, or its loop is not a plain one")
    if in_implied_do(name, loop.body):
        raise Unproven(f"'{name}' is used in an implied do")
    check_invariant(added, loop, routine)
    check_calls(variable, loop, routine)
    if variable in footprint(loop.body, scope).exposed:
        raise Unproven(f"an iteration may read a value of '{name}' that it has not set")


def _inquires(ref: Ref, name: str, scope: Scope) -> bool:
    """Whether this asks about the whole variable, as `lbound(w, 1)` does. A section would give another answer."""
    if ref.name not in intrinsics.INQUIRY or scope.find(ref.name) or len(ref.parts) > 1:
        return False
    if named(name) in map(value_of, ref.args[1:]) and scope.variable(name) and type_of(named(name), scope).rank:
        raise Unproven(f"the arguments of '{ref.name}' are not in their usual order")
    return bool(ref.args) and value_of(ref.args[0]) == named(name)


def footprint(body: s.Body, scope: Scope) -> Footprint:
    return Flow(scope.routine, whole=False).walk(body, scope)


def is_array_live(variable: Variable, loop: s.Do, routine: Routine) -> bool:
    """Whether a statement outside the loop may read an element of the array that the loop has set."""
    users = {x for x in s.walk(routine.body) if variable.name in own_names(x)} - set(s.walk((loop,)))
    if users and any(isinstance(x, s.Label) for x in s.walk(routine.body)):
        return True

    def is_exposed(body: s.Body, scope: Scope) -> bool:
        return any(variable.name in names_in(x) for x in body) and variable in footprint(body, scope).exposed

    def reads_around(body: s.Body, scope: Scope) -> bool:
        """The loop cuts each body that holds it in two, and each part must set all that it reads."""
        at = next((n for n, x in enumerate(body) if loop in s.walk((x,))), None)
        if at is None:
            return is_exposed(body, scope)
        if is_exposed(body[:at], scope) or is_exposed(body[at + 1 :], scope):
            return True
        holder = body[at]
        if holder is loop:
            return False
        inner = scope.block(holder) if isinstance(holder, s.Block) else scope
        return variable.name in own_names(holder) or any(reads_around(each, inner) for each in s.bodies(holder))

    return bool(users) and reads_around(routine.body, routine.scope)
