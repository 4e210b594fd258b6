"""Checks that a device can run the statements of a kernel, and the routines that it calls."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from psybuild.costs import MAX_DEVICE_PRIVATE_BYTES
from psybuild.device.dialect import Syntax
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Keyword, Literal, Ref, children, references
from psybuild.program import intrinsics
from psybuild.program.callees import Callee, callee_of
from psybuild.program.constants import constant, element_count, type_of_symbol
from psybuild.program.data import is_plain
from psybuild.program.expression_types import type_of
from psybuild.program.names import Scope, Variable, scoped
from psybuild.program.operations import specification_expressions, with_explicit_calls
from psybuild.program.passing import may_be_copied
from psybuild.program.stack_use import element_bytes
from psybuild.program.storage import is_overlaid
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.refusal import Refusal
from psybuild.verify.device.moves import declared_on_device


class Callees(NamedTuple):
    """What must be declared for the device to call some routines there, or the obstacle to calling them."""

    obstacle: str = ""
    routines: tuple[str, ...] = ()  # their keys, and those of all that they call
    scalars: tuple[str, ...] = ()  # the identities of the module variables that they read


Fit = Callable[[str], Callees]


def check_statements(statements: Iterable[tuple[s.Statement, Scope]], fit: Fit) -> Callees:
    """Refuses statements that a device cannot run. Returns what all their callees need."""
    routines, scalars = set[str](), set[str]()
    for written, scope in statements:
        x = with_explicit_calls(written, scope)
        _check_statement(x, scope)
        for ref in references(*s.expressions(x)):
            if not (callee := callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee)):
                continue
            if callee.library:
                _check_intrinsic(callee, ref, scope, x.line)
                continue
            found = _check_callee(callee, ref, scope, x.line, fit)
            routines, scalars = routines | {*found.routines}, scalars | {*found.scalars}
    return Callees("", tuple(sorted(routines)), tuple(sorted(scalars)))


def _check_statement(x: s.Statement, scope: Scope) -> None:
    what = ""
    if isinstance(x, s.Action):
        what = "this statement" if x.keyword == s.UNMODELLED else f"'{x.keyword}'"
    elif isinstance(x, s.Construct):
        what = f"the source's own '{x.directive.name}' directive"
    elif isinstance(x, s.Jump) and x.kind == "stop":
        what = "'stop'"
    elif (isinstance(x, s.If) and x.where) or (isinstance(x, s.Do) and x.kind != "do"):
        what = "'where'" if isinstance(x, s.If) else f"'{x.kind}'"
    elif isinstance(x, s.Assign) and x.pointer:
        what = "a pointer assignment"
    elif isinstance(x, s.Assign) and type_of(x.target, scope).rank != 0 and not _is_fixed(x.target, scope):
        what = "an array assignment that may need a temporary"
    elif any(map(_has_text, s.expressions(x))):
        what = "what handles text"
    if what:
        raise Refusal(f"a device cannot run {what}", x.line)
    if isinstance(x, s.Block):
        check_own_variables(scope.block(x), x.line)


def check_no_unnamed_cycle(body: s.Body) -> None:
    """Refuses a `cycle` of the loop with this body, unless it names the loop."""
    for x in body:
        if isinstance(x, s.Jump) and x.kind == "cycle" and not x.target:
            raise Refusal(DeviceFault.UNNAMED_CYCLE.value, x.line)
        if not isinstance(x, s.Do):
            check_no_unnamed_cycle(s.nested(x))


def _is_fixed(target: Ref, scope: Scope) -> bool:
    variable = scope.variable(target.name)
    return bool(variable and not target.parts[1:] and element_count(variable.symbol, variable.scope))


def _has_text(expr: Expr) -> bool:
    return expr.type == "character" if isinstance(expr, Literal) else any(map(_has_text, children(expr)))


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


def _check_callee(callee: Callee, ref: Ref, scope: Scope, line: int, fit: Fit) -> Callees:
    name, specific = callee.name, callee.specifics[0] if len(callee.specifics) == 1 else None
    if callee.abstract or callee.bound:
        raise Refusal(f"which procedure '{name}' is shows only at run time", line)
    if specific is None or specific.unit.interface_only:
        raise Refusal(f"'{name}' cannot be seen, and so cannot be compiled for a device", line)
    if specific.unit.host is None and name in scope.unit.top.routines.keys() | scope.unit.routines.keys():
        raise Refusal(f"'{name}' is called through an interface block, which would need a directive too", line)
    for dummy, actual in callee.actuals(specific, ref).items():
        if (declared := specific.variable(dummy)) and _is_packed(actual, scope, declared):
            raise Refusal(f"an argument of '{name}' would be copied for the call", line)
    if (found := fit(specific.key)).obstacle:
        raise Refusal(f"'{name}' cannot run on a device: {found.obstacle}", line)
    return found


def _is_packed(actual: Expr, scope: Scope, dummy: Variable) -> bool:
    return may_be_copied(actual, scope, dummy) if isinstance(actual, Ref) else bool(type_of(actual, scope).rank)


def check_variable(variable: Variable, line: int) -> None:
    """Refuses a variable that a kernel cannot use, because of its type or its storage."""
    name, (spelt, kind) = variable.name, type_of_symbol(variable.symbol, variable.scope)
    if not variable.seen:
        raise Refusal(f"the declaration of '{name}' is out of sight", line)
    if spelt == "character":
        raise Refusal(f"'{name}' is text, which devices do not handle", line)
    if spelt in ("real", "complex") and kind in ("10", "16"):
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
    return found.rank != 0 or found.type == "type" or any(constant(each, scope) is None for each in children(ref))


def own_bytes(variable: Variable, line: int) -> int:
    """The size of a variable that is private to each thread. Raises Refusal if it is not fixed."""
    count = element_count(variable.symbol, variable.scope)
    if count is None or variable.has("pointer", "allocatable") or not is_plain((variable.symbol, variable.scope)):
        raise Refusal(f"each of a device's threads would need its own '{variable.name}', whose size is not fixed", line)
    return count * element_bytes(variable.symbol, variable.scope)


def check_own_variables(scope: Scope, line: int) -> None:
    own = filter(None, map(scope.variable, scope.declarations.symbols))
    local = [
        x for x in own if x.kind != "dummy" and x.scope is scope and not x.has("parameter") and not x.symbol.common
    ]
    if sum(own_bytes(each, line) for each in local) > MAX_DEVICE_PRIVATE_BYTES:
        raise Refusal("its local arrays are too large for each of a device's threads to have", line)


def callable_on_device(routine: Scope, may_declare: Callable[[Scope], bool], fit: Fit, syntax: Syntax) -> Callees:
    """What a routine needs to run on a device, or why it cannot.

    `may_declare` tells whether a directive can be added to a routine or a module.
    """
    unit, scalars = routine.unit, set[str]()
    statements = list(scoped(unit.body, routine))
    try:
        if not may_declare(routine) or unit.routines or unit.entries or unit.kind == "procedure":
            raise Refusal("no directive can be added to it")
        found = check_statements(statements, fit)
        check_own_variables(routine, 0)
        for dummy in filter(None, map(routine.variable, unit.arguments)):
            is_array = dummy.name == unit.result and dummy.symbol.shape
            if is_array or dummy.has("pointer", "allocatable") or not is_plain((dummy.symbol, routine)):
                raise Refusal(f"its argument '{dummy.name}' is more than numbers")
        named = [(ref, routine) for ref in references(*specification_expressions(routine))]
        named += [
            (ref, scope) for x, scope in statements for ref in references(*s.expressions(with_explicit_calls(x, scope)))
        ]
        for ref, scope in named:
            variable = None if callee_of(ref, scope) else scope.variable(ref.name)
            if variable is None or variable.associate is not None:
                continue
            if variable.has("parameter"):
                is_outer = variable.scope.unit is not unit and needs_storage(ref, variable, scope)
                if is_outer and syntax.has(DeviceFault.OUTER_CONSTANT_ARRAY):
                    raise Refusal(f"it uses the parameter array '{ref.name}', which this compiler leaves on the host")
                continue
            check_variable(variable, 0)
            if variable.static or variable.scope.unit is not unit:
                scalars.add(_shared_scalar(variable, may_declare))
    except Refusal as refusal:
        return Callees(refusal.reason.replace("a device cannot run", "it has"))
    result = routine.variable(unit.result) if unit.result else None
    if result and (result.symbol.shape or result.has("pointer", "allocatable")):
        return Callees("its result is an array")
    return Callees("", tuple(sorted({routine.key, *found.routines})), tuple(sorted({*scalars, *found.scalars})))


def _shared_scalar(variable: Variable, may_declare: Callable[[Scope], bool]) -> str:
    in_module = variable.scope.unit.kind == "module" and not variable.symbol.common
    if not (in_module and variable.scalar and may_declare(variable.scope)) or variable.has("pointer", "allocatable"):
        raise Refusal(f"it uses '{variable.name}', which is not one of its arguments")
    return variable.identity
