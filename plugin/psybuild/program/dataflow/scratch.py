"""Recognising scalars, such as `i` or `tmp`, whose values are not needed beyond the statements that set them."""

import re

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.text import NOT_ANALYSABLE
from psybuild.program.dataflow.access import Access
from psybuild.program.dataflow.accesses import Event, accesses_of
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.dataflow.control_flow import Point
from psybuild.program.dataflow.liveness import Liveness, is_used_by_internal_procedure, liveness_of
from psybuild.program.expressions.operations import finalised_locals
from psybuild.program.scopes.names import Scope, Variable

_DECLARING = ("integer", "real", "double", "complex", "logical", "private", "save")


def is_scratch(variable: Variable, user: Scope) -> bool:
    """Whether every read of the variable is of a value that the same routine has just set."""
    owner = variable.scope
    name = variable.name
    if owner.unit.top is not user.unit.top or variable.kind not in ("local", "saved", "module"):
        return False
    if not variable.scalar or owner.lookup(name) is not variable:  # a private copy is another variable
        return False
    if variable.symbol.common or variable.symbol.attributes - {"save", "private"} or owner.block_line:
        return False
    if not owner.unit.is_routine and (owner.exported(name) or owner.unit.kind != "module" or _has_submodules(owner)):
        return False
    if ("scratch", name) not in owner.known:
        scopes = map(owner.program.scope, owner.unit.walk())
        users = (each for each in scopes if each.find(name) in (variable, None))
        owner.known["scratch", name] = all(_is_scratch_in(each, variable) for each in users)
    return bool(owner.known["scratch", name])


def only_counts(name: str, routine: Scope) -> bool:
    """Whether a routine's local integer is dead after each loop that it controls, none of them inside another."""
    variable = routine.variable(name)
    if not (variable and variable.scalar and variable.kind == "local" and variable.scope is routine):
        return False
    if variable.symbol.type != "integer" or variable.symbol.attributes or variable.symbol.common:
        return False
    if ("only counts", name) not in routine.known:
        routine.known["only counts", name] = _is_dead_after_its_loops(variable, routine)
    return bool(routine.known["only counts", name])


def _is_dead_after_its_loops(counter: Variable, routine: Scope) -> bool:
    liveness = liveness_of(routine.unit.body, routine)
    contexts = liveness.flow.contexts
    loops = tuple(x for x in contexts if isinstance(x, s.Do) and x.variable == counter.name)
    if any(contexts[loop].loop_over(counter.name) for loop in loops) or is_used_by_internal_procedure(counter, routine):
        return False
    exits = [point for loop in loops for point in liveness.flow.exits((loop,))]
    return not liveness.readers(counter, exits)


def _has_submodules(module: Scope) -> bool:
    return any("module" in each.prefix for each in module.unit.routines.values())


def _is_scratch_in(scope: Scope, variable: Variable) -> bool:
    word = re.compile(rf"(?i)(?<![a-z_$]){re.escape(variable.name)}(?![\w$])")
    for line in scope.unit.specification:
        is_declaration = scope is variable.scope and line.text.startswith(_DECLARING)
        if word.search(line.source.text) and not is_declaration:
            return False
    if not any(variable.name in line.text for line in scope.unit.lines):
        return True
    try:
        liveness = liveness_of(scope.unit.body, scope)
        return not liveness.readers(variable, _set_elsewhere(variable, liveness))
    except NOT_ANALYSABLE:
        return False


def _set_elsewhere(variable: Variable, liveness: Liveness) -> list[Point]:
    """The points at which the variable may have a value from another routine, or from an earlier call."""
    flow = liveness.flow
    found = list(flow.entries)
    for statement, context in flow.contexts.items():
        loop = context.loop_over(variable.name)
        if loop and loop.kind == "do":  # nothing may change the counter of a loop that is running
            continue
        if any(map(_may_run_impure_code, accesses_of(statement, context.scope))) and not liveness.kills(
            statement, variable
        ):
            found += flow.successors[statement]
        if isinstance(statement, s.Block) and finalised_locals(context.scope.block(statement)):
            found += flow.exits((statement,))
    return found


def _may_run_impure_code(event: Event) -> bool:
    if isinstance(event, ResolvedCall):
        callee = event.callee
        return not (callee.library or (callee.specifics and all(each.unit.pure for each in callee.specifics)))
    return not isinstance(event, Access) and bool(event.unseen)
