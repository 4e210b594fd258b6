"""Finds the array assignments that read other elements of their own target, and so need a temporary."""

from psybuild.costs import MAX_DEVICE_PRIVATE_BYTES
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Range, Ref, children, references
from psybuild.program import intrinsics
from psybuild.program.arrays.data import locate
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.constants import element_count
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.stack_use import element_bytes
from psybuild.transform.placement import Placed


def needs_a_temporary(placed: Placed) -> bool:
    statement = placed.statement
    if not isinstance(statement, s.Assign) or statement.pointer:
        return False
    target = statement.target
    if not type_of(target, placed.scope).rank:
        return False
    return _overlaps(statement.value, target, placed.scope) and not _may_be_in_a_kernel(target, placed)


def _overlaps(expr: Expr, target: Ref, scope: Scope, is_moved: bool = False) -> bool:
    """Whether the value seems to read one element of the target for another. Two rows are taken to lie apart."""
    callee = callee_of(expr, scope) if isinstance(expr, Ref) else None
    if callee and callee.name in intrinsics.INQUIRY:
        return False
    if isinstance(expr, Ref) and not callee and [x.name for x in expr.parts] == [x.name for x in target.parts]:
        pairs = zip(children(expr), children(target), strict=False)
        is_apart = any(a != b and not (isinstance(a, Range) or isinstance(b, Range)) for a, b in pairs)
        is_whole = all(each == Range() for each in (*expr.args, *target.args))
        return not is_apart and (is_moved or not (expr == target or is_whole))
    is_moved |= bool(callee and callee.name in intrinsics.REARRANGING)
    return any(_overlaps(each, target, scope, is_moved) for each in children(expr))


def _may_be_in_a_kernel(target: Ref, placed: Placed) -> bool:
    """Whether a loop around it may go to the device, where nothing can be allocated."""
    if any(ref.name in placed.counters for ref in references(target)):
        return True
    located = locate(target, placed.scope)
    if located is None or len(placed.counters) < 2:
        return False
    leaf = located.symbols[-1]
    home = located.variable.scope
    count = element_count(leaf, home)
    return count is not None and count * element_bytes(leaf, home) <= MAX_DEVICE_PRIVATE_BYTES
