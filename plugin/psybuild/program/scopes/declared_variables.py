"""The variable that a declaration makes: its type, its identity, and how long its storage lasts."""

from dataclasses import replace

from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.entities import type_and_kind
from psybuild.program.scopes.constants import element_count
from psybuild.program.scopes.names import GLOBAL, Scope, Variable
from psybuild.program.scopes.stack_use import names_in_bounds


def declare(symbol: Symbol, scope: Scope) -> Variable:
    symbol = _completed(symbol, scope)
    if symbol.common:
        return scope.program.common_member(scope, symbol)
    identity = f"{GLOBAL}{scope.key}:{symbol.name}"
    if scope.block_line:
        identity += f"@{scope.block_line}"
    variable = Variable(symbol, scope, _storage_class(symbol, scope), identity)
    variable.threadprivate = symbol.name in scope.declarations.threadprivate
    return scope.program.variables.setdefault(identity, variable) if variable.static else variable


def _completed(symbol: Symbol, scope: Scope) -> Symbol:
    """The symbol with what its own declaration leaves unsaid."""
    unit = scope.unit
    name = symbol.name
    if not symbol.type:
        type_, kind = type_and_kind(unit.prefix) if name == unit.result else ("", "")
        if not type_:
            type_, kind = scope.implicit_type(name)
        symbol = replace(symbol, type=type_, kind=symbol.kind or kind)
    if unit.entries and (name == unit.result or name in unit.entries):  # all entries' results share storage
        symbol = replace(symbol, attributes=symbol.attributes | {"equivalence"})
    return symbol


def _storage_class(symbol: Symbol, scope: Scope) -> str:
    """The variable's `kind`."""
    unit = scope.unit
    declared = scope.declarations
    if not scope.block_line and (scope.is_dummy(symbol.name) or symbol.name == unit.result):
        return "local" if "value" in symbol.attributes else "dummy"
    if unit.kind in ("module", "submodule"):
        return "module"
    group = [declared.symbols[name] for name in scope.equivalent(symbol.name)] or [symbol]
    if any(each.common for each in group):
        return "module"
    if unit.kind == "program" and not scope.block_line:
        return "local"
    if any(each.initial or "save" in each.attributes for each in group):
        return "saved"
    is_saved_with_all = declared.save_all or _is_made_static(symbol, scope)
    return "saved" if is_saved_with_all and not _is_automatic(symbol, scope) else "local"


def _is_automatic(symbol: Symbol, scope: Scope) -> bool:
    """Whether it is evidently an array that each call makes anew, which neither `save` nor a flag can keep."""
    for variable in names_in_bounds(symbol, scope):
        is_size = variable.symbol.type in ("integer", "type") or (variable.symbol.shape and variable.kind == "dummy")
        if is_size and variable.seen and not variable.has("parameter"):
            return element_count(symbol, scope) is None
    return False


def _is_made_static(symbol: Symbol, scope: Scope) -> bool:
    """Whether the compiler gives static storage to a local that the source does not save."""
    unit = scope.unit
    others = scope.program.others
    if "recursive" in unit.prefix or unit.interface_only or not unit.is_routine:
        return False
    if others.compilation(scope.program.file_of(unit)).saves_locals:
        return True
    is_aggregate = bool(symbol.shape) or symbol.type in ("type", "character")
    return is_aggregate and "parameter" not in symbol.attributes and symbol.name in others.static_locals(scope.key)
