"""Whether an expression keeps its value while some statements run."""

from psybuild.fortran.expressions import Expr, Literal, Ref, children, references, value_of
from psybuild.program import intrinsics
from psybuild.program.dataflow.access import is_read_only
from psybuild.program.dataflow.effects import Effects, effects_of
from psybuild.program.expressions.callees import callee_of, is_variable
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summary import ASSOCIATION, BOUNDS


def may_change(entity: object, effects: Effects) -> bool:
    """Whether a variable may be written: by its own name, through an alias, or in a callee that cannot be seen."""
    if not isinstance(entity, Variable) or is_read_only(entity):
        return False
    written = {variable for variable, _ in effects.writes}
    shared = ("pointer", "target", "equivalence", "cray")
    block = entity.symbol.common
    loose = entity.has(*shared)
    reached = any((loose and each.has(*shared)) or (block and each.has("equivalence")) for each in written)
    reached |= bool(block) and any(each.symbol.common == block and each.scope is not entity.scope for each in written)
    return entity in written or reached or (effects.changes_anything and (entity.static or loose))


def is_steady(bound: Expr, declared_in: Scope, used_in: Scope) -> bool:
    """Whether a declared bound still has the value that it had on entry."""
    routine = declared_in.routine
    if not routine.unit.is_routine:
        return all(declared_in.lookup(ref.name) is used_in.lookup(ref.name) for ref in references(bound))
    found = [(declared_in.lookup(ref.name), ref) for ref in references(bound) if ref.bare or ref.parts[1:]]
    return all(
        entity is used_in.lookup(ref.name) and (_is_array(entity) or not may_change(entity, changes_in(routine)))
        for entity, ref in found
    )


def changes_in(routine: Scope) -> Effects:
    """The effects of a routine and of those that it contains."""
    if "changes" not in routine.known:
        total = Effects()
        for unit in routine.unit.walk():
            total.include(effects_of(unit.body, routine.program.scope(unit)))
        routine.known["changes"] = total
    found: Effects = routine.known["changes"]
    return found


def _is_array(entity: object) -> bool:
    """Whether this is a fixed-shape array. Whole in a bound, it is an inquiry's argument, so its values are unused."""
    return isinstance(entity, Variable) and bool(entity.symbol.shape) and not entity.has("allocatable", "pointer")


def is_unchanged(expr: Expr, effects: Effects, scope: Scope) -> bool:
    """Whether the expression may be evaluated at any time among statements with these effects, for the same value."""
    if not isinstance(expr, Ref):
        return all(is_unchanged(each, effects, scope) for each in children(expr))
    operands = children(expr)
    if callee := callee_of(expr, scope):
        if not (callee.library and expr.name in (*intrinsics.ELEMENTAL, *intrinsics.BOUND_INQUIRIES)):
            return False
        subject = value_of(operands[0])
        if expr.name in intrinsics.BOUND_INQUIRIES and _keeps_its_bounds(subject, effects, scope):
            operands = (*children(subject), *operands[1:])
    elif not _keeps_its_value(scope.variable(expr.name), effects):
        return False
    return all(is_unchanged(each, effects, scope) for each in operands)


def _keeps_its_value(variable: Variable | None, effects: Effects) -> bool:
    if variable is None or variable.associate is not None:
        return False
    is_volatile = variable.has("volatile", "asynchronous") or variable.identity in variable.scope.program.volatile
    return not (is_volatile or may_change(variable, effects))


def _keeps_its_bounds(array: Expr, effects: Effects, scope: Scope) -> bool:
    variable = scope.variable(array.name) if isinstance(array, Ref) and len(array.parts) == 1 else None
    if variable is None or not (variable.symbol.shape or variable.associate):
        return False
    if not variable.has("allocatable", "pointer"):
        return True
    is_moved = (variable, BOUNDS) in effects.writes or (variable, ASSOCIATION) in effects.writes
    return not (is_moved or (effects.changes_anything and variable.static))


def keeps_constant(dummy: Variable, actual: Expr, scope: Scope) -> bool:
    """Whether a dummy is given an integer literal or named constant, and has that value throughout the call."""
    is_plain = isinstance(actual, Literal) or (isinstance(actual, Ref) and actual.bare)
    if not (is_plain and dummy.scalar and dummy.symbol.type == "integer") or dummy.has("target", "pointer"):
        return False
    is_constant = not is_variable(actual, scope) and constant(actual, scope) is not None
    return is_constant and (dummy.has("intent(in)") or not may_change(dummy, changes_in(dummy.scope)))
