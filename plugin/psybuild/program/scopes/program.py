"""One file's view of the build: its own units, and the others as they are asked for."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace

from psybuild.fortran.parsing.declarations import Declarations, Symbol
from psybuild.fortran.parsing.units import Unit
from psybuild.program.scopes import resolution, storage, unseen_names
from psybuild.program.scopes.known_modules import is_sought
from psybuild.program.scopes.names import GLOBAL, Entity, Scope, Variable
from psybuild.program.scopes.other_files import OtherFiles
from psybuild.program.summary import Summary
from psybuild.records.stated import StatedFact


class Program:
    def __init__(self, units: list[Unit], others: OtherFiles, file: str) -> None:
        self.others = others
        self.file = file
        self.own = {inner for unit in units for inner in unit.walk()}
        self.is_promised_pure: Callable[[str], bool] = lambda name: False
        self.doubts_unseen = False  # assume that a name whose declaration cannot be seen may be a pointer
        # The site's stated facts; set only by callers that record which results rest on them.
        self.facts: tuple[StatedFact, ...] = ()
        self.variables: dict[str, Variable] = {}  # those that outlive a call, by identity
        self.commons: dict[str, list[Variable]] = {}
        self.volatile: set[str] = set()  # identities of variables that another scope declares volatile
        self._scopes: dict[Unit, Scope] = {}
        self._files = dict.fromkeys(units, file)
        self._units: dict[tuple[str, str], Unit | None] = dict(_global_names(units))

    def resolve(self, name: str, scope: Scope) -> Entity | None:
        return resolution.resolve(name, scope)

    def undeclared_variable(self, name: str, scope: Scope) -> Variable:
        return unseen_names.undeclared_variable(name, scope)

    def file_of(self, unit: Unit) -> str:
        return self._files[unit.top]

    def facts_in(self, scope: Scope, name: str = "") -> list[StatedFact]:
        """The stated facts that hold in one of this file's routines: all of them, or those about one name."""
        if not self.facts or scope.unit not in self.own:
            return []
        return [x for x in self.facts if name in ("", x.name) and x.routine in ("", scope.unit.name)]

    def scope(self, unit: Unit) -> Scope:
        if unit not in self._scopes:
            host = self.scope(unit.host) if unit.host else self.module(unit.parent) if unit.parent else None
            declarations = _with_interface(unit, host) if unit.kind == "procedure" else unit.declarations
            self._scopes[unit] = Scope(self, unit, declarations, host)
        return self._scopes[unit]

    def module(self, name: str) -> Scope | None:
        """None for a module that cannot be seen."""
        return self._find("module", name) if is_sought(name) else None

    def wildcards(self, scope: Scope, name: str) -> Iterator[tuple[Scope, str]]:
        """The modules from which a scope may get a name by `use` with no `only`, each with the scope that uses it.

        Those that would only pass the name on are replaced by the modules that they use.
        """
        declared = scope.declarations
        for module in declared.wildcards:
            if (module, name) in declared.renamed:
                continue
            if self._units.get(("module", module)) in self.own:
                yield scope, module
                continue
            for use in self.others.uses_for(module, name):
                yield (self.module(use.user) if use.user else None) or scope, use.module

    def external(self, name: str) -> Scope | None:
        return self._find("external", name)

    def _find(self, kind: str, name: str) -> Scope | None:
        if (kind, name) not in self._units:
            file, unit = self.others.unit(kind, name) or ("", None)
            self._units[kind, name] = unit if file != self.file else None
            if unit:
                self._files[unit.top] = file
        found = self._units[kind, name]
        return self.scope(found) if found else None

    def body_of(self, unit: Unit) -> Scope:
        """The procedure that an interface describes, if the build has it."""
        if not unit.interface_only:
            return self.scope(unit)
        ancestor = unit.top.parent.partition(":")[0] or unit.top.name
        found = self._find("separate", f"{ancestor}:{unit.name}") if "module" in unit.prefix else None
        found = found or (None if "module" in unit.prefix else self.external(unit.name))
        # Keyword arguments use the interface's dummy names, so the body serves only if its names agree.
        same = found and found.unit.arguments == unit.arguments and bool(unit.binding) <= bool(found.unit.binding)
        return found if found and (same or found.unit.kind == "procedure") else self.scope(unit)

    def summary(self, routine: Scope) -> Summary:
        return self.others.summary(routine.key)

    def is_in_namelist(self, variable: Variable, scope: Scope) -> bool:
        """Whether the variable is in a namelist of the scope, of its hosts, or of any module read so far."""
        self._read_modules_that_mention(variable.name, scope)
        around = (
            each for unit, each in self._scopes.items() if each.declarations.namelists and not unit.interface_only
        )
        seen = (each for each in around if not each.unit.is_routine or f"{scope.key}.".startswith(f"{each.key}."))
        return any(
            each.variable(name) is variable
            for each in list(seen)
            for members in each.declarations.namelists.values()
            for name in members
        )

    def _read_modules_that_mention(self, name: str, scope: Scope) -> None:
        waiting = [scope]
        seen = {scope}
        while waiting:
            inner = waiting.pop()
            for outer in (inner.host, *(self.module(module) for _, module in self.wildcards(inner, name))):
                if outer and outer not in seen:
                    seen.add(outer)
                    waiting.append(outer)

    def common_member(self, scope: Scope, symbol: Symbol) -> Variable:
        identity = storage.identity_of(scope, symbol)
        if identity not in self.variables:
            threadprivate = symbol.common in scope.declarations.threadprivate
            self.variables[identity] = Variable(symbol, scope, "module", identity, threadprivate=threadprivate)
            self.commons.setdefault(symbol.common, []).append(self.variables[identity])
        elif not self.variables[identity].scope.unit.name:  # so far only a summary has named it
            self.variables[identity].symbol = symbol
            self.variables[identity].scope = scope
        elif symbol.attributes - self.variables[identity].symbol.attributes:
            known = self.variables[identity]
            known.symbol = replace(known.symbol, attributes=known.symbol.attributes | symbol.attributes)
        return self.variables[identity]

    def variable(self, identity: str, name: str = "") -> Variable:
        """The variable that a summary names. `name` serves for a member of a common block that is not declared here."""
        if identity not in self.variables:
            self.variables[identity] = self._declared(identity) or self._stand_in(identity, name)
        return self.variables[identity]

    def _declared(self, identity: str) -> Variable | None:
        if storage.is_common(identity) or identity.endswith("?"):
            return None
        home, _, name = identity.removeprefix(GLOBAL).rpartition(":")
        scope = self.routine(home) if "#" in home else self.module(home)
        return scope.variable(name) if scope and "@" not in name else None

    def _stand_in(self, identity: str, spelt: str) -> Variable:
        nowhere = Scope(self, Unit("module", "", 0), Declarations(), None)
        if storage.is_common(identity):
            symbol, threadprivate = storage.symbol_of(identity, spelt)
            made = Variable(symbol, nowhere, "module", identity, threadprivate=threadprivate)
            self.commons.setdefault(symbol.common, []).append(made)
            return made
        module, _, name = identity.removeprefix(GLOBAL).rstrip("?").rpartition(":")
        return Variable(Symbol(name.partition("@")[0]), nowhere, "imported" if module else "unknown", identity, module)

    def routine(self, key: str) -> Scope | None:
        file, _, path = key.rpartition("#")
        if file == self.file:
            return next((self.scope(unit) for unit in self.own if unit.path == path), None)
        if unit := self.others.routine(key):
            self._files[unit.top] = file
        return self.scope(unit) if unit else None


def _global_names(units: list[Unit]) -> list[tuple[tuple[str, str], Unit]]:
    return [((kind, name), inner) for unit in units for kind, name, inner in names_defined_by(unit)]


def names_defined_by(unit: Unit) -> list[tuple[str, str, Unit]]:
    if unit.kind == "submodule":
        ancestor = unit.parent.partition(":")[0]
        bodies = (each for each in unit.routines.values() if not each.interface_only)
        separate = [("separate", f"{ancestor}:{each.name}", each) for each in bodies]
        return [("module", f"{ancestor}:{unit.name}", unit), *separate]
    kind = {"module": "module", "subroutine": "external", "function": "external"}.get(unit.kind)
    return [(kind, unit.name, unit)] if kind else []


def _with_interface(unit: Unit, host: Scope | None) -> Declarations:
    """The declarations of a `module procedure` body, merged with the arguments that its interface declares."""
    interface = None
    while host and not interface:
        known = host.unit.separate.get(unit.name) or host.unit.routines.get(unit.name)
        interface = known if known and known.interface_only else None
        host = host.host
    merged = copy.copy(unit.declarations)
    if interface is None:
        merged.incomplete = True
        return merged
    unit.arguments = interface.arguments
    unit.result = interface.result
    unit.prefix = interface.prefix
    merged.symbols = interface.declarations.symbols | merged.symbols
    merged.imports = interface.declarations.imports | merged.imports
    merged.wildcards = [*merged.wildcards, *interface.declarations.wildcards]
    return merged
