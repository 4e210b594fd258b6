"""What a name means in a scope."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

from psybuild.fortran.declarations import Declarations, Symbol, read_declarations, type_and_kind
from psybuild.fortran.expressions import Expr
from psybuild.fortran.statements import Block, Body, Statement, nested
from psybuild.fortran.units import Unit
from psybuild.program import libraries
from psybuild.program.other_files import OtherFiles
from psybuild.program.summary import Summary
from psybuild.records.stated import StatedFact

# These define no variable that a program can change, so they are never looked for.
STANDARD_MODULES = {"omp_lib", "omp_lib_kinds", "openacc", "iso_fortran_env", "iso_c_binding", "mpi", "mpi_f08"}
STANDARD_MODULES |= {"ieee_arithmetic", "ieee_exceptions", "ieee_features"}
_STANDARD_NAME = re.compile(r"(?:mpi|omp|acc|c|ieee)_\w+|\w+_unit|(?:int|real)\d+|iostat_\w+")
GLOBAL = "@"  # starts the name by which a variable is known in every scope


@dataclass(eq=False)
class Variable:
    """A piece of storage. Each private copy, and each call's instance of a local, is another one."""

    symbol: Symbol
    scope: "Scope"
    kind: str  # "local", "dummy", "saved", "module", "imported" (from an unseen module), "unknown" or "pointee"
    identity: str  # a build-wide name, which `lookup` accepts in any scope
    module: str = ""  # the unseen module that an "imported" variable comes from
    threadprivate: bool = False
    regions: tuple[Any, ...] = ()  # the verifier's constructs inside which it was created
    associate: Expr | None = None
    overlaps: "frozenset[Variable]" = frozenset()  # variables that some caller evidently aliases with it

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def static(self) -> bool:
        return self.kind in ("saved", "module", "imported", "unknown")

    @property
    def seen(self) -> bool:
        return self.kind not in ("imported", "unknown")

    @property
    def scalar(self) -> bool:
        return bool(self.symbol.type) and not self.symbol.shape and self.symbol.type != "type"

    def has(self, *attributes: str) -> bool:
        return not self.symbol.attributes.isdisjoint(attributes)


@dataclass(frozen=True)
class Procedure:
    specifics: "tuple[Scope, ...]"  # empty if nothing is known of it
    generic: bool = False
    abstract: bool = False  # a dummy or a pointer: its specific only gives the interface


@dataclass(frozen=True)
class DerivedType:
    scope: "Scope"
    name: str
    constructors: "tuple[Scope, ...]" = field(default=(), compare=False)  # specifics of a generic of the same name


@dataclass(frozen=True)
class Namelist:
    scope: "Scope"
    members: tuple[str, ...]


Entity = Variable | Procedure | DerivedType | Namelist


class Namespace(Protocol):
    """What a scope can ask of the program around it. `program.Program` has the answers."""

    others: OtherFiles
    own: set[Unit]
    doubts_unseen: bool
    is_promised_pure: Callable[[str], bool]
    facts: tuple[StatedFact, ...]
    variables: dict[str, Variable]
    commons: dict[str, list[Variable]]
    volatile: set[str]

    def file_of(self, unit: Unit) -> str: ...
    def facts_in(self, scope: "Scope", name: str = "") -> list[StatedFact]: ...
    def scope(self, unit: Unit) -> "Scope": ...
    def module(self, name: str) -> "Scope | None": ...
    def external(self, name: str) -> "Scope | None": ...
    def body_of(self, unit: Unit) -> "Scope": ...
    def summary(self, routine: "Scope") -> Summary: ...
    def is_in_namelist(self, variable: Variable, scope: "Scope") -> bool: ...
    def common_member(self, scope: "Scope", symbol: Symbol) -> Variable: ...
    def variable(self, identity: str, name: str = "") -> Variable: ...


@dataclass(eq=False, repr=False)
class Scope:
    program: Namespace
    unit: Unit
    declarations: Declarations
    host: "Scope | None"
    block_line: int = 0  # the opening line, if this is the scope of a construct such as `block` or `associate`
    variables: dict[str, Variable] = field(default_factory=dict)
    blocks: "dict[object, Scope]" = field(default_factory=dict)
    found: dict[str, Entity | None] = field(default_factory=dict)
    known: dict[object, Any] = field(default_factory=dict)  # a cache for other analyses of this scope

    @cached_property
    def key(self) -> str:
        """A name for the unit that is the same in every build."""
        top = self.unit.top
        if top is self.unit and top.kind in ("module", "submodule"):
            return f"{top.parent.partition(':')[0]}:{top.name}".lstrip(":")
        return f"{self.program.file_of(top)}#{self.unit.path}"

    @property
    def routine(self) -> "Scope":
        return self.program.scope(self.unit)

    def lookup(self, name: str) -> Entity:
        """The entity that a name means. Unlike `find`, it makes a variable for an undeclared name."""
        return self.found.get(name) or self.find(name) or self._undeclared(name)

    def variable(self, name: str) -> Variable | None:
        found = self.lookup(name)
        return found if isinstance(found, Variable) else None

    def find(self, name: str) -> Entity | None:
        """The entity that a name is declared as, here or by use or host association; otherwise None."""
        if name not in self.found:
            self.found[name] = None  # stops the recursion if modules use each other
            self.found[name] = self.program.variable(name) if name[:1] == GLOBAL else self._search(name)
        return self.found[name]

    def exported(self, name: str) -> Entity | None:
        access = self.declarations.access
        return None if access.get(name, access.get("")) == "private" else self.find(name)

    def _search(self, name: str) -> Entity | None:
        found = self._own(name)
        if found and not _extensible(found):
            return found
        for other in self._used(name):
            found = _joined(found, other)
            if not _extensible(found):
                return found
        outer = self.host.find(name) if self.host else None
        return _joined(found, outer) if outer else found

    def _own(self, name: str) -> Entity | None:
        unit, declared = self.unit, self.declarations
        symbol = declared.symbols.get(name)
        if name in self.variables:
            return self.variables[name]
        if name in declared.namelists:
            return Namelist(self, tuple(declared.namelists[name]))
        if not self.block_line:
            specifics = self._specifics(unit.generics[name]) if name in unit.generics else None
            if name in unit.types:
                return DerivedType(self, name, specifics or ())
            if specifics is not None:
                return Procedure(specifics, generic=True)
            if name in unit.routines:
                return self._declared_procedure(name)
            if not symbol and (self.is_dummy(name) or name == unit.result):
                symbol = Symbol(name)
        if symbol and "intrinsic" in symbol.attributes:
            return None
        if symbol and "external" in symbol.attributes:
            return self._external(symbol)
        if symbol and symbol.attributes - {"volatile", "asynchronous"} == set() and not self._is_own(symbol):
            return None
        return self.variables.setdefault(name, self._declare(symbol)) if symbol else None

    def _is_own(self, symbol: Symbol) -> bool:
        """Whether the symbol is declared here, and is not an outer variable that this scope only marks volatile."""
        if symbol.typed or symbol.shape or symbol.common or not symbol.attributes or self.is_dummy(symbol.name):
            return True
        if outer := next(self._used(symbol.name), None) or (self.host and self.host.find(symbol.name)):
            self.program.volatile.add(getattr(outer, "identity", ""))
        return not outer

    def is_dummy(self, name: str) -> bool:
        return name in self.unit.arguments or any(name in dummies for dummies in self.unit.entries.values())

    def _declared_procedure(self, name: str) -> Procedure:
        unit, symbol = self.unit.routines[name], self.declarations.symbols.get(name)
        if self.is_dummy(name) or (symbol and "pointer" in symbol.attributes):
            return Procedure((self.program.scope(unit),), abstract=True)
        return Procedure((self.program.body_of(unit),))

    def _specifics(self, names: list[str]) -> "tuple[Scope, ...]":
        """The specific procedures of a generic. Empty if any is unknown, as that may be the one that is called."""
        found: list[Scope] = []
        for name in names:
            other = self._declared_procedure(name) if name in self.unit.routines else self.find(name)
            if not isinstance(other, Procedure) or other.abstract or not other.specifics:
                return ()
            found += other.specifics
        return tuple(found)

    def _external(self, symbol: Symbol) -> Procedure:
        if not (self.is_dummy(symbol.name) or "pointer" in symbol.attributes):
            known = self.external(symbol.name)
            if known.specifics:
                return known
        interface = self.find(symbol.kind) if symbol.type == "procedure" and symbol.kind.isidentifier() else None
        return Procedure(interface.specifics[:1] if isinstance(interface, Procedure) else (), abstract=True)

    def external(self, name: str) -> Procedure:
        scope: Scope | None = self
        while scope and not scope.is_dummy(name):
            scope = scope.host
        found = None if scope else self.program.external(name)
        return Procedure((found,) if found else ())

    def _used(self, name: str) -> Iterator[Entity]:
        declared, program = self.declarations, self.program
        named = [declared.imports[name], *declared.more_imports.get(name, ())] if name in declared.imports else []
        for source, remote in named:
            module = program.module(source)
            yield (module and module.exported(remote)) or self._unseen(source, remote)
        for source in declared.wildcards:
            if (source, name) in declared.renamed:
                continue
            if (module := program.module(source)) is None:
                if name in (self._compiled_exports(source) or ()):
                    yield self._unseen(source, name)
            elif found := module.exported(name):
                yield found

    def _compiled_exports(self, module: str) -> Container[str] | None:
        """What an unseen module's file says that it exports. A known library is described by its table instead."""
        if _is_known(module):
            return None
        return self.program.others.exports(module, self.program.file_of(self.unit))

    def unseen_owner(self, name: str) -> str:
        """An unseen module that exports or may export the name here, with no `only`; or "an include"; or ""."""
        key = ("owner", name)
        if key not in self.known:
            self.known[key] = ""  # stops the recursion if modules use each other
            self.known[key] = next(filter(None, self._owners(name)), "")
        owner: str = self.known[key]
        return owner

    def _owners(self, name: str) -> Iterator[str]:
        for source in self._sources:
            if isinstance(source, str):
                if (source, name) not in self.declarations.renamed and self._may_export(source, name):
                    yield source
            elif (
                source is self.host
                or source.declarations.access.get(name, source.declarations.access.get("")) != "private"
            ):
                yield source.unseen_owner(name)
        if self.declarations.incomplete:
            yield "an include"

    def _may_export(self, module: str, name: str) -> bool:
        if (known := libraries.may_export(module, name)) is not None:
            return known
        if module in STANDARD_MODULES:
            return bool(_STANDARD_NAME.fullmatch(name))
        # A submodule also sees its parent's private names.
        names = None if module == self.unit.parent else self._compiled_exports(module)
        return names is None or name in names

    def _unseen(self, module: str, name: str) -> Variable:
        symbol = Symbol(name, attributes={"parameter"} if module in STANDARD_MODULES else set())
        made = Variable(symbol, self, "imported", f"{GLOBAL}{module}:{name}?", module)
        return self.program.variables.setdefault(made.identity, made)

    def _declare(self, symbol: Symbol) -> Variable:
        unit, declared, name = self.unit, self.declarations, symbol.name
        if not symbol.type:
            written = type_and_kind(unit.prefix) if name == unit.result else ("", "")
            spelt, kind = written if written[0] else self.implicit_type(name)
            symbol = replace(symbol, type=spelt, kind=symbol.kind or kind)
        if unit.entries and (name == unit.result or name in unit.entries):  # all entries' results share storage
            symbol = replace(symbol, attributes=symbol.attributes | {"equivalence"})
        if symbol.common:
            return self.program.common_member(self, symbol)
        identity = f"{GLOBAL}{self.key}:{name}" + f"@{self.block_line}" * bool(self.block_line)
        variable = Variable(symbol, self, self._kind_of(symbol), identity)
        variable.threadprivate = name in declared.threadprivate
        return self.program.variables.setdefault(identity, variable) if variable.static else variable

    def _kind_of(self, symbol: Symbol) -> str:
        unit, declared = self.unit, self.declarations
        if not self.block_line and (self.is_dummy(symbol.name) or symbol.name == unit.result):
            return "local" if "value" in symbol.attributes else "dummy"
        if unit.kind in ("module", "submodule"):
            return "module"
        group = [declared.symbols[name] for name in self.equivalent(symbol.name)] or [symbol]
        if any(each.common for each in group):
            return "module"
        saved = declared.save_all or any(each.initial or "save" in each.attributes for each in group)
        if unit.kind == "program" and not self.block_line:
            return "local"
        return "saved" if saved or self._is_made_static(symbol) else "local"

    def _is_made_static(self, symbol: Symbol) -> bool:
        """Whether the compiler gives static storage to a local that the source does not save."""
        if "recursive" in self.unit.prefix or self.unit.interface_only or not self.unit.is_routine:
            return False
        others = self.program.others
        if others.compilation(self.program.file_of(self.unit)).saves_locals:
            return True
        is_aggregate = bool(symbol.shape) or symbol.type in ("type", "character")
        return is_aggregate and "parameter" not in symbol.attributes and symbol.name in others.static_locals(self.key)

    def equivalent(self, name: str) -> set[str]:
        return next((group for group in self.declarations.equivalences if name in group), set())

    def implicit_type(self, name: str) -> tuple[str, str]:
        if found := self.declarations.implicit.get(name[0]):
            return found
        if self.host and not self.unit.interface_only:
            return self.host.implicit_type(name)
        return "integer" if name[0] in "ijklmn" else "real", ""

    def _undeclared(self, name: str) -> Variable:
        """The variable for an undeclared name: implicitly typed, unless an unseen module or include may declare it."""
        if self.host and (self.block_line or name in self.host.mentioned):
            return self.host._undeclared(name)
        standard = bool(_STANDARD_NAME.fullmatch(name)) and self._uses_standard_module
        if standard or self.unseen_owner(name):
            symbol = Symbol(name, attributes={"parameter"} if standard else set())
            unknown = Variable(symbol, self, "unknown", f"{GLOBAL}{name}?")
            return self.program.variables.setdefault(unknown.identity, unknown)
        return self.variables.setdefault(name, self._declare(Symbol(name)))

    @cached_property
    def mentioned(self) -> set[str]:
        """The words in a routine's body: an implicitly typed name among them is shared with contained procedures."""
        if self.declarations.implicit_none or not self.unit.is_routine:
            return set()
        return {word for line in self.unit.lines for word in re.findall(r"[a-z_][\w$]*", line.source.text.lower())}

    @cached_property
    def _sources(self) -> "list[Scope | str]":
        """The host and the modules used with no `only`, each as a scope or, if it cannot be seen, as a name."""
        used = [self.program.module(name) or name for name in self.declarations.wildcards]
        return used + ([self.host] if self.host else [self.unit.parent] if self.unit.parent else [])

    @cached_property
    def _uses_standard_module(self) -> bool:
        self._uses_standard_module = False
        sources = self._sources
        return any(
            each in STANDARD_MODULES if isinstance(each, str) else each._uses_standard_module for each in sources
        )

    @cached_property
    def open(self) -> bool:
        """Whether something that cannot be seen may declare names here."""
        self.open = False  # stops the recursion if modules use each other
        for source in self._sources:
            if isinstance(source, str):
                if not _is_known(source):
                    return True
            elif source.open and (source is self.host or source.declarations.access.get("") != "private"):
                return True
        return self.declarations.incomplete

    def block(self, statement: Block) -> "Scope":
        key = (statement.line, statement.associations, statement.declarations)
        if key not in self.blocks:
            declared = read_declarations(statement.declarations)
            inner = self.blocks[key] = Scope(self.program, self.unit, declared, self, statement.line)
            for name, value in statement.associations:
                identity = f"{self.key}:{name}@{statement.line}"
                inner.variables[name] = Variable(Symbol(name), inner, "local", identity, associate=value)
        return self.blocks[key]


def scoped(body: Body, scope: Scope) -> Iterator[tuple[Statement, Scope]]:
    """Every statement, at any depth, with the scope that gives its names their meaning."""
    for x in body:
        yield x, scope
        yield from scoped(nested(x), scope.block(x) if isinstance(x, Block) else scope)


def _is_known(module: str) -> bool:
    """Whether the names that an unseen module exports are known without its module file."""
    return module in STANDARD_MODULES or libraries.may_export(module, "") is not None


def _extensible(entity: Entity | None) -> bool:
    return isinstance(entity, Procedure) and entity.generic


def _joined(inner: Entity | None, outer: Entity) -> Entity:
    """Combine two meanings of a name. Generics merge; otherwise the inner meaning hides the outer."""
    if isinstance(inner, Procedure) and isinstance(outer, Procedure) and outer.generic:
        both = tuple(dict.fromkeys(inner.specifics + outer.specifics))
        return Procedure(both if inner.specifics and outer.specifics else (), generic=True)
    if isinstance(inner, Procedure) and isinstance(outer, DerivedType):
        return replace(outer, constructors=inner.specifics + outer.constructors)
    if isinstance(inner, Procedure) and isinstance(outer, Variable) and not (outer.seen or outer.has("parameter")):
        return Procedure((), generic=True)
    return inner or outer
