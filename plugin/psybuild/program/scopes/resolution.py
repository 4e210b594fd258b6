"""Name resolution: a scope's own declarations first, then the modules that it uses, then its host.

`Scope.find` keeps the answers, and is what other code calls.
"""

from collections.abc import Iterator
from dataclasses import replace

from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program.scopes.declared_variables import declare
from psybuild.program.scopes.names import DerivedType, Entity, Namelist, Procedure, Scope, Variable
from psybuild.program.scopes.unseen_names import compiled_exports, imported_variable

_MAY_MARK_AN_OUTER_VARIABLE = {"volatile", "asynchronous"}


def resolve(name: str, scope: Scope) -> Entity | None:
    """The search goes on past a generic, as each scope further out may add specifics to it."""
    found = _own_entity(name, scope)
    if found and not _is_generic(found):
        return found
    for other in _use_associated(name, scope):
        found = _combined(found, other)
        if not _is_generic(found):
            return found
    outer = scope.host.find(name) if scope.host else None
    return _combined(found, outer) if outer else found


def _is_generic(entity: Entity | None) -> bool:
    return isinstance(entity, Procedure) and entity.generic


def _combined(inner: Entity | None, outer: Entity) -> Entity:
    """Combine two meanings of a name. Generics merge; otherwise the inner meaning hides the outer."""
    if not isinstance(inner, Procedure):
        return inner or outer
    if isinstance(outer, Procedure) and outer.generic:
        both = tuple(dict.fromkeys(inner.specifics + outer.specifics))
        return Procedure(both if inner.specifics and outer.specifics else (), generic=True)
    if isinstance(outer, DerivedType):
        return replace(outer, constructors=inner.specifics + outer.constructors)
    if isinstance(outer, Variable) and not (outer.seen or outer.has("parameter")):  # it may be a generic too
        return Procedure((), generic=True)
    return inner


def _own_entity(name: str, scope: Scope) -> Entity | None:
    unit = scope.unit
    declared = scope.declarations
    if name in scope.variables:
        return scope.variables[name]
    if name in declared.namelists:
        return Namelist(scope, tuple(declared.namelists[name]))
    symbol = declared.symbols.get(name)
    if not scope.block_line:
        specifics = _specifics(unit.generics[name], scope) if name in unit.generics else None
        if name in unit.types:
            return DerivedType(scope, name, specifics or ())
        if specifics is not None:
            return Procedure(specifics, generic=True)
        if name in unit.routines:
            return _declared_procedure(name, scope)
        if not symbol and (scope.is_dummy(name) or name == unit.result):
            symbol = Symbol(name)
    if not symbol or "intrinsic" in symbol.attributes:
        return None
    if "external" in symbol.attributes:
        return _external_procedure(symbol, scope)
    if outer := _marked_outer_entity(symbol, scope):
        if isinstance(outer, Variable):
            scope.program.volatile.add(outer.identity)
        return None
    return scope.variables.setdefault(name, declare(symbol, scope))


def _marked_outer_entity(symbol: Symbol, scope: Scope) -> Entity | None:
    """What a statement such as `volatile x` refers to, if it only marks a module's or a host's variable."""
    if not symbol.attributes or not symbol.attributes <= _MAY_MARK_AN_OUTER_VARIABLE:
        return None
    if symbol.typed or symbol.shape or symbol.common or scope.is_dummy(symbol.name):
        return None
    if used := next(_use_associated(symbol.name, scope), None):
        return used
    return scope.host.find(symbol.name) if scope.host else None


def _declared_procedure(name: str, scope: Scope) -> Procedure:
    """A contained procedure, or one that an interface block describes."""
    unit = scope.unit.routines[name]
    symbol = scope.declarations.symbols.get(name)
    if scope.is_dummy(name) or (symbol and "pointer" in symbol.attributes):
        return Procedure((scope.program.scope(unit),), abstract=True)
    return Procedure((scope.program.body_of(unit),))


def _specifics(names: list[str], scope: Scope) -> tuple[Scope, ...]:
    """The specific procedures of a generic. Empty if any is unknown, as that may be the one that is called."""
    found: list[Scope] = []
    for name in names:
        other = _declared_procedure(name, scope) if name in scope.unit.routines else scope.find(name)
        if not isinstance(other, Procedure) or other.abstract or not other.specifics:
            return ()
        found += other.specifics
    return tuple(found)


def _external_procedure(symbol: Symbol, scope: Scope) -> Procedure:
    if not (scope.is_dummy(symbol.name) or "pointer" in symbol.attributes):
        known = scope.external(symbol.name)
        if known.specifics:
            return known
    names_an_interface = symbol.type == "procedure" and symbol.kind.isidentifier()
    interface = scope.find(symbol.kind) if names_an_interface else None
    return Procedure(interface.specifics[:1] if isinstance(interface, Procedure) else (), abstract=True)


def _use_associated(name: str, scope: Scope) -> Iterator[Entity]:
    declared = scope.declarations
    program = scope.program
    if name in declared.imports:
        for source, remote in (declared.imports[name], *declared.more_imports.get(name, ())):
            module = program.module(source)
            exported = module.exported(remote) if module else None
            yield exported or imported_variable(source, remote, scope)
    for user, source in program.wildcards(scope, name):
        module = program.module(source)
        if module is None:
            if name in (compiled_exports(source, user) or ()):
                yield imported_variable(source, name, user)
        elif exported := module.exported(name):
            yield exported
