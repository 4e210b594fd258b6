"""What must hold of a call for a dummy to behave as its actual argument would in its place."""

from collections.abc import Mapping

from psybuild.fortran.expressions import Expr, Ref
from psybuild.fortran.parsing.declarations import character_length
from psybuild.program.arrays.actuals import evident_overlap, passed_storage, possible_overlaps
from psybuild.program.arrays.passing import may_be_copied
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.expressions.callees import Callee, callee_of, is_variable
from psybuild.program.expressions.expression_types import Typed, declarations_along, declared_type, exact_type, type_of
from psybuild.program.scopes.constants import constant_text
from psybuild.program.scopes.names import Procedure, Scope, Variable
from psybuild.program.summaries.statics import is_inert
from psybuild.program.summary import ASSOCIATION, BOUNDS
from psybuild.verify.meaning.specification.origins import identity
from psybuild.verify.meaning.storage.routine import Unproven
from psybuild.verify.meaning.version import Version

_DEFERRED = frozenset(("pointer", "allocatable"))


def check_association(call: Ref, called: Callee, callee: Scope, actuals: Mapping[str, Expr], scope: Scope) -> None:
    """`callee` is a scope of the same program as `scope`."""
    entity = scope.find(call.name)
    # The compiler has checked the types against an interface, unless they were what chose it.
    is_checked = isinstance(entity, Procedure) and not entity.generic and callee.unit.host is not None
    variables = {}
    for name, actual in actuals.items():
        dummy = callee.variable(name)
        if dummy is None:
            raise Unproven(f"'{name}' is a procedure")
        if impure := Version(set()).impure(actual, scope):
            raise Unproven(f"'{impure[0].name}', in its arguments, may have side effects")
        _check_type(dummy, actual, scope, is_checked)
        _check_presence(dummy, actual, scope)
        if isinstance(actual, Ref) and is_variable(actual, scope) and not dummy.has("value"):
            _check_variable(dummy, actual, scope)
            variables[name] = actual
    _check_aliasing(variables, callee, scope)


def _check_type(dummy: Variable, actual: Expr, scope: Scope, is_checked: bool) -> None:
    found = type_of(actual, scope)
    wanted = declared_type(dummy.symbol, dummy.scope, len(dummy.symbol.shape))
    is_scalar = found.rank == 0 or (found.rank is None and is_checked and "elemental" not in dummy.scope.unit.prefix)
    if not (wanted.rank or is_scalar):
        raise Unproven(f"the scalar '{dummy.name}' may be given an array")
    if wanted.type == "type":
        is_same = identity(found.derived) == identity(wanted.derived) and bool(wanted.derived or is_checked)
        is_dynamic = found.polymorphic != wanted.polymorphic and not (wanted.polymorphic and wanted.derived)
        if found.type != "type" or not is_same or is_dynamic or (wanted.polymorphic and not wanted.derived):
            raise Unproven(f"'{dummy.name}' may be given another type than its own")
    elif not is_checked and not (wanted.type and _kind(exact_type(actual, scope), scope) == _kind(wanted, scope)):
        raise Unproven(f"'{dummy.name}' may be given another type or kind than its own")


def _kind(typed: Typed, scope: Scope) -> tuple[str, str]:
    compilation = scope.program.others.compilation(scope.program.file_of(scope.unit))
    is_default = typed.type == "character" or (typed.kind == "4" and not compilation.dialect)
    return typed.type, "" if is_default else typed.kind


def _check_presence(dummy: Variable, actual: Expr, scope: Scope) -> None:
    """An optional dummy is absent if its actual is absent, unallocated or disassociated."""
    variable = scope.variable(actual.name) if isinstance(actual, Ref) and not callee_of(actual, scope) else None
    if not (dummy.has("optional") and isinstance(actual, Ref)):
        return
    if variable is None or not variable.seen:
        if not type_of(actual, scope).type or _gives_a_pointer(actual, scope):
            raise Unproven(f"it is not known whether '{dummy.name}' is present")
        return
    is_deferred = not actual.args and declarations_along(actual, variable)[-1][0].attributes & _DEFERRED
    is_optional = actual.bare and variable.has("optional")
    if (is_deferred and not dummy.has(*_DEFERRED)) or (is_optional and (dummy.symbol.shape or dummy.has("value"))):
        raise Unproven(f"only the run knows whether '{dummy.name}' is present")


def _gives_a_pointer(call: Ref, scope: Scope) -> bool:
    called = callee_of(call, scope)
    results = (each.variable(each.unit.result) for each in (called.specifics if called else ()))
    return any(result and result.has("pointer") for result in results)


def check_is_a_value(dummy: Variable, actual: Expr, scope: Scope) -> None:
    """Checks that a copy of the actual, made on entry, can stand for the dummy."""
    if dummy.has("value"):
        return
    if isinstance(actual, Ref) and not callee_of(actual, scope):
        variable = scope.variable(actual.name)
        is_constant = variable is not None and variable.has("parameter")
        if not (is_constant or (dummy.has("intent(in)") and not is_variable(actual, scope))):
            raise Unproven(f"'{actual.name}' may be a variable, which '{dummy.name}' is not a copy of")
    elif isinstance(actual, Ref) and _gives_a_pointer(actual, scope):
        raise Unproven(f"'{actual.name}' gives a pointer, which '{dummy.name}' is not a copy of")


def _check_variable(dummy: Variable, actual: Ref, scope: Scope) -> None:
    variable = scope.variable(actual.name)
    assert variable
    along = [symbol for symbol, _ in declarations_along(actual, variable)]
    if len(along) < len(actual.parts):
        raise Unproven(f"the declaration of what '{dummy.name}' is given cannot be seen")
    if dummy.has("intent(out)") and (dummy.has("allocatable") or not is_inert(dummy.symbol, dummy.scope)):
        raise Unproven(f"'{dummy.name}' is freed or initialised on entry, as it has intent(out)")
    if dummy.symbol.attributes & _DEFERRED - along[-1].attributes or (dummy.has(*_DEFERRED) and actual.args):
        raise Unproven(f"'{dummy.name}' is a pointer, and is given a target")
    if dummy.symbol.type == "character":
        _check_length(dummy, actual, variable)
    path = along[:-1] if dummy.has(*_DEFERRED) else along
    summary = scope.program.summary(dummy.scope)
    moved = {use.ref.name for use in summary.uses if use.write and use.part in (ASSOCIATION, BOUNDS)}
    if any("pointer" in symbol.attributes for symbol in path):
        effects = effects_of(dummy.scope.unit.body, dummy.scope)
        sets_structures = any(each.symbol.type == "type" and not part for each, part in effects.writes)
        is_reachable = variable.kind != "local" or variable.has("target") or len(path) > 1
        if moved or sets_structures or (effects.changes_anything and is_reachable):
            raise Unproven(f"the pointer that leads to '{dummy.name}' may be given another target during the call")
    elif variable.identity in moved and any("allocatable" in symbol.attributes for symbol in path):
        raise Unproven(f"'{actual.name}' may be allocated anew during the call")


def _check_length(dummy: Variable, actual: Ref, variable: Variable) -> None:
    symbol, home = declarations_along(actual, variable)[-1]
    wanted = character_length(dummy.symbol)
    found = character_length(symbol)
    is_substring = len(actual.args) > len(symbol.shape)
    if wanted == "*":
        is_same = found != ":" or is_substring
    elif wanted == ":":
        is_same = found == ":"
    else:
        length = constant_text(wanted, dummy.scope)
        is_same = length is not None and length == constant_text(found, home) and not is_substring
    if not is_same:
        raise Unproven(f"'{dummy.name}' may have another length than what it is given")


def _check_aliasing(actuals: dict[str, Ref], callee: Scope, scope: Scope) -> None:
    """A callee is compiled as if what it writes had no other name, and it may be given a packed copy of an array."""
    effects = effects_of(callee.unit.body, callee)
    written = {variable.identity for variable, _ in effects.writes}
    used = written | {variable.identity for variable in effects.reads}
    dummies = {name: dummy for name in actuals if (dummy := callee.variable(name))}
    names = {dummy.identity: name for name, dummy in dummies.items()}
    packed = {name for name, dummy in dummies.items() if may_be_copied(actuals[name], scope, dummy)}
    passed = passed_storage(actuals, scope, callee)
    for pair in possible_overlaps(passed, actuals, scope, callee):
        first, second = (names[each] for each in pair)
        if written.isdisjoint(pair) or not used.issuperset(pair):
            continue
        if packed & {first, second} or evident_overlap(first, second, actuals, scope, callee):
            raise Unproven(f"'{first}' and '{second}' may overlap, and one of them is written")
    for name, storage in passed.items():
        pair = (storage.dummy, storage.root)
        if (actuals[name].bare or name in packed) and used.issuperset(pair) and not written.isdisjoint(pair):
            raise Unproven(f"the callee has '{actuals[name].name}' both as '{name}' and by itself, and writes it")
