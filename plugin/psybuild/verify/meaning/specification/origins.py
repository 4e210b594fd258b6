"""Where a name comes from, as far as the text of one file shows."""

from typing import NamedTuple

from psybuild.program.scopes.known_modules import STANDARD_MODULES
from psybuild.program.scopes.names import DerivedType, Entity, Procedure, Scope, Variable


class Origin(NamedTuple):
    home: Scope | None  # the scope that declares it
    sources: frozenset[tuple[str, str]]  # or the modules that it is imported from, each with its name there
    passed: frozenset[str]  # the modules used with no `only` in the scopes that were searched

    @property
    def is_free(self) -> bool:
        return not self.home and not self.sources

    @property
    def place(self) -> object:
        """The home and sources, in a form that can be compared between the two texts."""
        return self.home and self.home.unit.path, self.sources


def declares(name: str, scope: Scope) -> bool:
    unit = scope.unit
    declared = scope.declarations
    if (symbol := declared.symbols.get(name)) and "intrinsic" in symbol.attributes:
        return False
    tables = (declared.symbols, declared.namelists, unit.types, unit.routines, unit.generics, unit.entries)
    return any(name in table for table in tables) or scope.is_dummy(name) or name == unit.result


def own_names(scope: Scope) -> list[str]:
    unit = scope.unit
    declared = scope.declarations
    tables = (declared.symbols, declared.namelists, unit.types, unit.routines, unit.generics, declared.imports)
    return list(dict.fromkeys(name for table in tables for name in table))


def origin_of(name: str, scope: Scope) -> Origin:
    passed: set[str] = set()
    while True:
        declared = scope.declarations
        imported = [declared.imports[name], *declared.more_imports.get(name, ())] if name in declared.imports else []
        if declares(name, scope) or imported:
            return Origin(scope if declares(name, scope) else None, frozenset(imported), frozenset(passed))
        passed.update(module for module in declared.wildcards if (module, name) not in declared.renamed)
        if not (scope.host and scope.unit.host) or name in declared.symbols:
            return Origin(None, frozenset(), frozenset(passed))
        scope = scope.host


def unseen_modules(names: frozenset[str], scope: Scope) -> list[str]:
    """The modules among these that may provide any name, because they or modules that they use cannot be seen."""
    found = ((name, scope.program.module(name)) for name in sorted(names - STANDARD_MODULES))
    return [
        name
        for name, module in found
        if not module or (module.open and module.declarations.access.get("") != "private")
    ]


def identity(entity: Entity | None) -> object:
    """A key for an entity that can be compared between the two texts."""
    if isinstance(entity, Variable):
        return entity.identity
    if isinstance(entity, Procedure):
        return frozenset(each.key for each in entity.specifics)
    return entity and (entity.scope.key, entity.name if isinstance(entity, DerivedType) else entity.members)


def implicit_rule(name: str, scope: Scope) -> tuple[str, str] | None:
    """The type and kind that the implicit rules give a name; None under `implicit none`."""
    declared = scope.declarations
    if name[0] in declared.implicit or declared.implicit_none:
        return declared.implicit.get(name[0])
    if scope.host and scope.unit.host and not scope.unit.interface_only:
        return implicit_rule(name, scope.host)
    return "integer" if name[0] in "ijklmn" else "real", ""


def implicit_home(name: str, scope: Scope) -> Scope:
    """The scope that an implicitly declared variable belongs to."""
    return implicit_home(name, scope.host) if scope.host and name in scope.host.mentioned else scope
