"""What a name means. Other modules are fetched only on demand, as each becomes a dependency of the result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from psybuild.errors import UsageError
from psybuild.fortran.declarations import Declarations, Symbol, read_declarations
from psybuild.fortran.expressions import Ref
from psybuild.fortran.source import read_lines
from psybuild.fortran.statements import Block
from psybuild.fortran.units import Unit, read_units

if TYPE_CHECKING:
    from psybuild.verify.model.graph import Region

# These define no variable that a program can change, so they are never looked for.
_STANDARD = {"omp_lib", "omp_lib_kinds", "openacc", "iso_fortran_env", "iso_c_binding", "ieee_arithmetic"}
_STANDARD |= {"ieee_exceptions", "mpi", "mpi_f08"}


@dataclass(eq=False)
class Variable:
    """A piece of storage. Each private copy, and each call's instance of a local, is another one."""

    symbol: Symbol
    scope: "Scope"
    kind: str  # "local", "dummy", "saved", "module", "imported" (its module unread), "unknown" or "pointee"
    identity: str
    module: str = ""
    threadprivate: bool = False
    regions: "tuple[Region, ...]" = ()  # those inside which it was created
    associate: Ref | None = None

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def static(self) -> bool:
        return self.kind in ("saved", "module", "imported", "unknown")

    @property
    def scalar(self) -> bool:
        return bool(self.symbol.type) and not self.symbol.shape and self.symbol.type != "type"

    def has(self, *attributes: str) -> bool:
        return not self.symbol.attributes.isdisjoint(attributes)


@dataclass(frozen=True)
class Procedure:
    specifics: "tuple[Scope, ...]"  # empty if nothing is known of it


@dataclass(frozen=True)
class DerivedType:
    scope: "Scope"
    name: str


Entity = Variable | Procedure | DerivedType


class Program:
    """The verified file, and whichever other modules have been asked for."""

    def __init__(self, units: list[Unit], find_module: Callable[[str], str | None] | None = None) -> None:
        self.own = {inner for unit in units for inner in unit.walk()}
        self.find_module = find_module
        self.scopes: dict[Unit, Scope] = {}
        self.modules: dict[str, Unit | None] = {unit.name: unit for unit in units if unit.kind == "module"}
        self.externals = {unit.name: unit for unit in units if unit.kind in ("subroutine", "function")}
        self.variables: dict[str, Variable] = {}
        self.pinned: set[str] = set()  # imported names that are written, so that every route must find one variable

    def scope(self, unit: Unit) -> "Scope":
        if unit not in self.scopes:
            self.scopes[unit] = Scope(
                self,
                unit,
                unit.declarations,
                self.scope(unit.host) if unit.host else self.module(unit.parent, True) if unit.parent else None,
            )
        return self.scopes[unit]

    def module(self, name: str, fetch: bool) -> "Scope | None":
        if name not in self.modules and fetch and self.find_module and name not in _STANDARD:
            self.modules[name] = _read_module(name, self.find_module(name))
        unit = self.modules.get(name)
        return self.scope(unit) if unit and (fetch or unit in self.own) else None

    def resolve(self, variable: Variable) -> Entity:
        """The declaration behind an imported name, if it can be found."""
        found = None
        if variable.kind == "imported":
            found = (module := self.module(variable.module, True)) and module.find(variable.name, True)
        elif variable.kind == "unknown":
            found = variable.scope.find(variable.name, True)
        return found or variable

    def is_threadprivate(self, variable: Variable) -> bool:
        """Reading every imported module would be slow, so only those that hold the word are read."""
        if variable.kind not in ("imported", "unknown") or self.find_module is None:
            return variable.threadprivate
        sources, scope = [variable.module] if variable.module else [], variable.scope
        while not variable.module:
            sources += scope.declarations.wildcards
            if scope.host is None:
                break
            scope = scope.host
        texts = (self.find_module(source) or "" for source in sources if source not in _STANDARD)
        declared = self.resolve(variable) if any("threadprivate" in text.lower() for text in texts) else variable
        return isinstance(declared, Variable) and declared.threadprivate

    def canonical(self, variable: Variable) -> Variable:
        found = self.resolve(variable) if variable.name in self.pinned else variable
        return found if isinstance(found, Variable) else variable


@lru_cache(maxsize=500)
def _read_module(name: str, text: str | None) -> Unit | None:
    """A module that cannot be read is merely unseen: the fault is not in the verified file."""
    for fixed_form in (False, True) if text else ():
        try:
            for unit in read_units(read_lines(text or "", fixed_form)):
                if unit.name == name and unit.kind == "module" and all(inner.declarations for inner in unit.walk()):
                    return unit
        except UsageError:
            continue
    return None


@dataclass(eq=False)
class Scope:
    program: Program
    unit: Unit
    declarations: Declarations
    host: "Scope | None"
    variables: dict[str, Variable] = field(default_factory=dict)
    blocks: "dict[Block, Scope]" = field(default_factory=dict)
    searching: bool = False  # modules that use each other must not send a search round for ever

    def lookup(self, name: str) -> Entity:
        found = self.find(name, False) or self._undeclared(name)
        return self.program.canonical(found) if isinstance(found, Variable) else found

    def find(self, name: str, fetch: bool) -> Entity | None:
        if self.searching:
            return None
        self.searching = True
        try:
            found = self._own(name, fetch) or self._used(name, fetch)
        finally:
            self.searching = False
        return found or (self.host.find(name, fetch) if self.host else None)

    def _own(self, name: str, fetch: bool) -> Entity | None:
        unit, symbol = self.unit, self.declarations.symbols.get(name)
        if name in self.variables:
            return self.variables[name]
        if self.host is None or self.host.unit is not unit:
            if name in unit.generics or name in unit.routines:
                return Procedure(tuple(self._specifics(unit.generics.get(name, [name]), fetch)))
            if name in unit.types:
                return DerivedType(self, name)
            if not symbol and (name in unit.arguments or name == unit.result):
                symbol = Symbol(name)
        if symbol and "external" in symbol.attributes:
            return self.external(name)
        if symbol and (symbol.type or name not in self.declarations.imports):
            return self.variables.setdefault(name, self._declare(symbol))
        return None

    def _specifics(self, names: list[str], fetch: bool) -> "list[Scope]":
        found: list[Scope] = []
        for name in names:
            if unit := self.unit.routines.get(name):
                body = self.program.externals.get(name) if unit.interface_only else None
                found.append(self.program.scope(body or unit))
            elif isinstance(other := self._used(name, True) or (self.host and self.host.find(name, fetch)), Procedure):
                found += other.specifics
            else:
                return []
        return found

    def external(self, name: str) -> Procedure:
        unit = None if name in self.unit.arguments else self.program.externals.get(name)
        return Procedure((self.program.scope(unit),) if unit else ())

    def _used(self, name: str, fetch: bool) -> Entity | None:
        program = self.program
        if name in self.declarations.imports:
            source, remote = self.declarations.imports[name]
            if (module := program.module(source, fetch)) and (found := module.find(remote, fetch)):
                return found
            imported = Variable(Symbol(remote), self, "imported", f"{source}:{remote}?", source)
            return program.variables.setdefault(imported.identity, imported)
        modules = (program.module(source, fetch) for source in self.declarations.wildcards)
        return next((found for module in modules if module and (found := module.find(name, fetch))), None)

    def _declare(self, symbol: Symbol) -> Variable:
        unit, declared = self.unit, self.declarations
        if not symbol.type:
            written = unit.prefix if symbol.name == unit.result else ""
            implicit = "integer" if symbol.name[0] in "ijklmn" and not written else "real"
            symbol.type = next(
                (name for name in ("integer", "logical", "character", "type") if name in written), implicit
            )
        if symbol.name in unit.arguments or symbol.name == unit.result:
            kind = "local" if "value" in symbol.attributes else "dummy"
        elif unit.kind in ("module", "submodule"):
            kind = "module"
        else:
            saved = symbol.initial or symbol.common or declared.save_all or "save" in symbol.attributes
            kind = "saved" if saved and unit.kind != "program" else "local"
        block = symbol.common.rstrip("0123456789")
        identity = (
            block and f"{block}{declared.commons[block].index(symbol.name)}"
        ) or f"{unit.name}.{symbol.line}:{symbol.name}"
        variable = Variable(symbol, self, "module" if block else kind, identity)
        variable.threadprivate = not declared.threadprivate.isdisjoint((symbol.name, block))
        return self.program.variables.setdefault(identity, variable) if block else variable

    def _undeclared(self, name: str) -> Variable:
        """Implicitly typed, unless a module or an included file that has not been read may declare it."""
        if self.host and self.host.unit is self.unit:
            return self.host._undeclared(name)
        if self.open:
            unknown = Variable(Symbol(name), self, "unknown", f"{self.unit.name}:{name}?")
            return self.program.variables.setdefault(unknown.identity, unknown)
        return self.variables.setdefault(name, self._declare(Symbol(name)))

    @cached_property
    def open(self) -> bool:
        unread = set(self.declarations.wildcards) - {"omp_lib", "openacc"}
        return bool(unread or self.declarations.incomplete or (self.host and self.host.open))

    def block(self, statement: Block) -> "Scope":
        if statement not in self.blocks:
            inner = Scope(self.program, self.unit, read_declarations(statement.declarations), self)
            for name, value in statement.associations:
                variable = Variable(Symbol(name), inner, "local", f"{self.unit.name}.{statement.line}:{name}")
                variable.associate = value if isinstance(value, Ref) else None
                inner.variables[name] = variable
            self.blocks[statement] = inner
        return self.blocks[statement]
