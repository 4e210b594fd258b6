"""Checks that a device can run some statements, and the calls in them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from psybuild.device.kernels.variables import check_locals
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Keyword, Literal, Ref, children, references
from psybuild.program import intrinsics
from psybuild.program.arrays.passing import may_be_copied
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.scopes.constants import element_count
from psybuild.program.scopes.names import Scope, Variable
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.refusal import Refusal


class DeviceCallees(NamedTuple):
    """What must be declared for the device to call some routines there, or the obstacle to calling them."""

    obstacle: str = ""
    routines: tuple[str, ...] = ()  # their keys, and those of all that they call
    scalars: tuple[str, ...] = ()  # the identities of the module variables that they read


CalleeCheck = Callable[[str], DeviceCallees]  # is given a routine's key


def check_statements(statements: Iterable[tuple[s.Statement, Scope]], check_callee: CalleeCheck) -> DeviceCallees:
    """Refuses statements that a device cannot run. Returns what all their callees need."""
    routines = set[str]()
    scalars = set[str]()
    for written, scope in statements:
        statement = with_explicit_calls(written, scope)
        line = statement.line
        if what := _unsupported(statement, scope):
            raise Refusal(f"a device cannot run {what}", line)
        if isinstance(statement, s.Block):
            check_locals(scope.block(statement), line)
        for ref in references(*s.expressions(statement)):
            callee = callee_in(statement, ref, scope)
            if callee and callee.library:
                _check_intrinsic(callee, ref, scope, line)
            elif callee:
                needed = _check_call(callee, ref, scope, line, check_callee)
                routines.update(needed.routines)
                scalars.update(needed.scalars)
    return DeviceCallees("", tuple(sorted(routines)), tuple(sorted(scalars)))


def callee_in(statement: s.Statement, ref: Ref, scope: Scope) -> Callee | None:
    """What one of a statement's references calls, as a function or as a subroutine."""
    return callee_of(ref, scope, isinstance(statement, s.Call) and ref == statement.callee)


def _unsupported(statement: s.Statement, scope: Scope) -> str:
    """What a device cannot run in the statement, or empty."""
    if isinstance(statement, s.Action):
        return "this statement" if statement.keyword == s.UNMODELLED else f"'{statement.keyword}'"
    if isinstance(statement, s.Construct):
        return f"the source's own '{statement.directive.name}' directive"
    if isinstance(statement, s.Jump) and statement.kind == "stop":
        return "'stop'"
    if isinstance(statement, s.If) and statement.where:
        return "'where'"
    if isinstance(statement, s.Do) and statement.kind != "do":
        return f"'{statement.kind}'"
    if isinstance(statement, s.Assign):
        if statement.pointer:
            return "a pointer assignment"
        if type_of(statement.target, scope).rank != 0 and not _has_fixed_size(statement.target, scope):
            return "an array assignment that may need a temporary"
    return "what handles text" if any(map(_has_text, s.expressions(statement))) else ""


def check_no_unnamed_cycle(body: s.Body) -> None:
    """Refuses a `cycle` of the loop with this body, unless it names the loop."""
    for statement in body:
        if isinstance(statement, s.Jump) and statement.kind == "cycle" and not statement.target:
            raise Refusal(DeviceFault.UNNAMED_CYCLE.value, statement.line)
        if not isinstance(statement, s.Do):
            check_no_unnamed_cycle(s.nested(statement))


def _has_fixed_size(target: Ref, scope: Scope) -> bool:
    variable = scope.variable(target.name)
    return bool(variable and len(target.parts) == 1 and element_count(variable.symbol, variable.scope))


def _has_text(expr: Expr) -> bool:
    if isinstance(expr, Literal):
        return expr.type == "character"
    return any(map(_has_text, children(expr)))


def _check_intrinsic(callee: Callee, ref: Ref, scope: Scope, line: int) -> None:
    name = callee.name
    if type_of(ref, scope).type == "type" and not intrinsics.knows(name):  # a structure constructor
        return
    is_available = name in intrinsics.ON_DEVICES
    if name in intrinsics.REDUCING:  # with a `dim` or a `mask`, the compiler calls its library
        arrays = 2 if name == "dot_product" else 1
        is_available &= len(ref.args) == arrays and not any(isinstance(arg, Keyword) for arg in ref.args)
    if not is_available:
        raise Refusal(f"not every device has '{name}'", line)


def _check_call(callee: Callee, ref: Ref, scope: Scope, line: int, check_callee: CalleeCheck) -> DeviceCallees:
    name = callee.name
    if callee.abstract or callee.bound:
        raise Refusal(f"which procedure '{name}' is shows only at run time", line)
    if len(callee.specifics) != 1 or callee.specifics[0].unit.interface_only:
        raise Refusal(f"'{name}' cannot be seen, and so cannot be compiled for a device", line)
    specific = callee.specifics[0]
    if specific.unit.host is None and (name in scope.unit.top.routines or name in scope.unit.routines):
        raise Refusal(f"'{name}' is called through an interface block, which would need a directive too", line)
    for dummy_name, actual in callee.actuals(specific, ref).items():
        dummy = specific.variable(dummy_name)
        if dummy and _needs_a_copy(actual, scope, dummy):
            raise Refusal(f"an argument of '{name}' would be copied for the call", line)
    needed = check_callee(specific.key)
    if needed.obstacle:
        raise Refusal(f"'{name}' cannot run on a device: {needed.obstacle}", line)
    return needed


def _needs_a_copy(actual: Expr, scope: Scope, dummy: Variable) -> bool:
    if isinstance(actual, Ref):
        return may_be_copied(actual, scope, dummy)
    return bool(type_of(actual, scope).rank)
