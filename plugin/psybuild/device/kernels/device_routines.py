"""Whether a routine can be compiled for the device, so that kernels may call it."""

from collections.abc import Callable, Iterator

from psybuild.device.dialect import Dialect
from psybuild.device.kernels.legality import CalleeCheck, DeviceCallees, check_statements
from psybuild.device.kernels.variables import check_locals, check_variable, needs_storage
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.program.arrays.data import is_plain
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.operations import specification_expressions, with_explicit_calls
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.refusal import Refusal

MayDeclare = Callable[[Scope], bool]  # whether a directive can be added to a routine or a module


def callable_on_device(
    routine: Scope, may_declare: MayDeclare, check_callee: CalleeCheck, dialect: Dialect
) -> DeviceCallees:
    """What a routine needs to run on a device, or why it cannot."""
    unit = routine.unit
    statements = list(scoped(unit.body, routine))
    try:
        if not may_declare(routine) or unit.routines or unit.entries or unit.kind == "procedure":
            raise Refusal("no directive can be added to it")
        below = check_statements(statements, check_callee)
        check_locals(routine, 0)
        _check_dummies(routine)
        scalars = set(_module_scalars(routine, statements, may_declare, dialect))
    except Refusal as refusal:
        return DeviceCallees(refusal.reason.replace("a device cannot run", "it has"))
    result = routine.variable(unit.result) if unit.result else None
    if result and (result.symbol.shape or result.has("pointer", "allocatable")):
        return DeviceCallees("its result is an array")
    routines = {routine.key, *below.routines}
    return DeviceCallees("", tuple(sorted(routines)), tuple(sorted(scalars.union(below.scalars))))


def _check_dummies(routine: Scope) -> None:
    for dummy in filter(None, map(routine.variable, routine.unit.arguments)):
        is_array_result = dummy.name == routine.unit.result and dummy.symbol.shape
        if is_array_result or dummy.has("pointer", "allocatable") or not is_plain((dummy.symbol, routine)):
            raise Refusal(f"its argument '{dummy.name}' is more than numbers")


def _references(routine: Scope, statements: list[tuple[s.Statement, Scope]]) -> list[tuple[Ref, Scope]]:
    found = [(ref, routine) for ref in references(*specification_expressions(routine))]
    for written, scope in statements:
        statement = with_explicit_calls(written, scope)
        found += [(ref, scope) for ref in references(*s.expressions(statement))]
    return found


def _module_scalars(
    routine: Scope, statements: list[tuple[s.Statement, Scope]], may_declare: MayDeclare, dialect: Dialect
) -> Iterator[str]:
    """The identities of the module variables that the routine uses. Refuses any variable that it cannot have."""
    for ref, scope in _references(routine, statements):
        variable = None if callee_of(ref, scope) else scope.variable(ref.name)
        if variable is None or variable.associate is not None:
            continue
        is_outer = variable.scope.unit is not routine.unit
        if variable.has("parameter"):
            if is_outer and needs_storage(ref, variable, scope) and dialect.has(DeviceFault.OUTER_CONSTANT_ARRAY):
                raise Refusal(f"it uses the parameter array '{ref.name}', which this compiler leaves on the host")
            continue
        check_variable(variable, 0)
        if variable.static or is_outer:
            _check_can_be_declared(variable, may_declare)
            yield variable.identity


def _check_can_be_declared(variable: Variable, may_declare: MayDeclare) -> None:
    in_module = variable.scope.unit.kind == "module" and not variable.symbol.common
    if not (in_module and variable.scalar and may_declare(variable.scope)) or variable.has("pointer", "allocatable"):
        raise Refusal(f"it uses '{variable.name}', which is not one of its arguments")
