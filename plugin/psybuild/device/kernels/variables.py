"""Checks that a device can hold a variable: as one copy for a kernel, or as a copy for each of its threads."""

from psybuild.costs import MAX_DEVICE_PRIVATE_BYTES
from psybuild.fortran.expressions import Ref, children
from psybuild.program.arrays.data import is_plain
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.constants import constant, element_count, type_of_symbol
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.scopes.stack_use import element_bytes
from psybuild.program.scopes.storage import is_overlaid
from psybuild.transform.refusal import Refusal
from psybuild.verify.device.moves import declared_on_device


def check_variable(variable: Variable, line: int) -> None:
    """Refuses a variable that a kernel cannot use, because of its type or its storage."""
    name = variable.name
    base_type, kind = type_of_symbol(variable.symbol, variable.scope)
    if not variable.seen:
        raise Refusal(f"the declaration of '{name}' is out of sight", line)
    if base_type == "character":
        raise Refusal(f"'{name}' is text, which devices do not handle", line)
    if base_type in ("real", "complex") and kind in ("10", "16"):
        raise Refusal(f"devices lack the precision of '{name}'", line)
    if variable.has("volatile", "asynchronous", "codimension") or variable.threadprivate or is_overlaid(variable):
        raise Refusal(f"the storage of '{name}' may be reached in other ways than by its name", line)
    if not declared_on_device(variable.scope.unit).isdisjoint((name, variable.symbol.common)):
        raise Refusal(f"the source's own directives keep a copy of '{name}' on the device", line)


def needs_storage(ref: Ref, parameter: Variable, scope: Scope) -> bool:
    """Whether a reference to a parameter is more than a number that the compiler can put in its place."""
    if not (parameter.seen and (parameter.symbol.shape or parameter.symbol.type == "type")):
        return False
    found = type_of(ref, scope)
    if found.rank != 0 or found.type == "type":
        return True
    return any(constant(subscript, scope) is None for subscript in children(ref))


def private_bytes(variable: Variable, line: int) -> int:
    """The size of a variable that is private to each thread. Raises Refusal if it is not fixed."""
    count = element_count(variable.symbol, variable.scope)
    if count is None or variable.has("pointer", "allocatable") or not is_plain((variable.symbol, variable.scope)):
        raise Refusal(f"each of a device's threads would need its own '{variable.name}', whose size is not fixed", line)
    return count * element_bytes(variable.symbol, variable.scope)


def check_locals(scope: Scope, line: int) -> None:
    """Refuses a routine or a block whose local variables each thread cannot have."""
    total = 0
    for variable in filter(None, map(scope.variable, scope.declarations.symbols)):
        is_local = variable.scope is scope and variable.kind != "dummy" and not variable.symbol.common
        if is_local and not variable.has("parameter"):
            total += private_bytes(variable, line)
    if total > MAX_DEVICE_PRIVATE_BYTES:
        raise Refusal("its local arrays are too large for each of a device's threads to have", line)
