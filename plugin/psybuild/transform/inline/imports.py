"""How a caller can name what its callee takes from a module or a host."""

from collections.abc import Iterator

from psybuild.fortran.parsing.declarations import Declarations
from psybuild.program.call_graph import reachable
from psybuild.program.scopes.names import Entity, Scope, Variable

_ALWAYS_THERE = ("iso_fortran_env", "iso_c_binding", "ieee_arithmetic", "ieee_exceptions", "ieee_features")


def hosts(scope: Scope | None) -> Iterator[Scope]:
    """The scope and those around it, the nearest first."""
    while scope:
        yield scope
        scope = scope.host


def own_names(entity: Entity, name: str, callee: Scope) -> list[str]:
    """The names that an entity may go by, given the callee's."""
    remote = (each.declarations.imports[name][1] for each in hosts(callee) if name in each.declarations.imports)
    declared = [entity.name] if isinstance(entity, Variable) else []
    return list(dict.fromkeys((name, *remote, *declared)))


def visible_name(entity: Entity, names: list[str], scope: Scope) -> str:
    """The name that means the entity in the scope, if one does."""
    others: list[str] = []
    for declared in (each.declarations for each in hosts(scope)):
        others += [local for local, (_, remote) in declared.imports.items() if remote in names]
        if isinstance(entity, Variable):
            others += declared.commons.get(entity.symbol.common, ())
    return next((name for name in (*names, *others) if scope.find(name) == entity), "")


def exporter(entity: Entity, names: list[str], scope: Scope, callee: Scope) -> tuple[str, str] | None:
    """A module to take the entity from, and its name there.

    Only a module that the caller already rests on will do, since no other need be compiled before it.
    """
    direct = [module for each in hosts(scope) for module in _used_by(each.declarations)]

    def used_by(name: str) -> list[str]:
        module = scope.program.module(name)
        return _used_by(module.declarations) if module else []

    modules = [*direct, *sorted(reachable(direct, used_by))]
    if callee.unit.top.name in modules or callee.unit.top is scope.unit.top:
        modules += _used_by(callee.declarations)
    if isinstance(entity, Variable) and not entity.seen:
        return (entity.module, entity.name) if entity.module in (*modules, *_ALWAYS_THERE) else None
    for module in filter(None, map(scope.program.module, modules)):
        for name in (name for name in names if module.exported(name) == entity):
            return module.unit.name, name
    return None


def _used_by(declared: Declarations) -> list[str]:
    return [*declared.wildcards, *(module for module, _ in declared.imports.values())]
