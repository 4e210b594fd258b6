"""Scopes, and the entities that a name can mean in one. `resolution.py` works out which it does."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from psybuild.fortran.expressions import Expr
from psybuild.fortran.parsing.declarations import Declarations, Symbol, read_declarations
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.statements import Block, Body, Statement, nested
from psybuild.program.scopes.known_modules import is_known_module
from psybuild.program.scopes.other_files import OtherFiles
from psybuild.program.summary import Summary
from psybuild.records.stated import StatedFact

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

    def resolve(self, name: str, scope: "Scope") -> Entity | None: ...
    def undeclared_variable(self, name: str, scope: "Scope") -> Variable: ...
    def file_of(self, unit: Unit) -> str: ...
    def facts_in(self, scope: "Scope", name: str = "") -> list[StatedFact]: ...
    def scope(self, unit: Unit) -> "Scope": ...
    def module(self, name: str) -> "Scope | None": ...
    def wildcards(self, scope: "Scope", name: str) -> "Iterator[tuple[Scope, str]]": ...
    def external(self, name: str) -> "Scope | None": ...
    def routine(self, key: str) -> "Scope | None": ...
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
        return self.found.get(name) or self.find(name) or self.program.undeclared_variable(name, self)

    def variable(self, name: str) -> Variable | None:
        found = self.lookup(name)
        return found if isinstance(found, Variable) else None

    def find(self, name: str) -> Entity | None:
        """The entity that a name is declared as, here or by use or host association; otherwise None."""
        if name not in self.found:
            self.found[name] = None  # stops the recursion if modules use each other
            self.found[name] = self.program.variable(name) if name[:1] == GLOBAL else self.program.resolve(name, self)
        return self.found[name]

    def is_private(self, name: str = "") -> bool:
        """Whether a module keeps the name to itself or, with no name, is private by default."""
        access = self.declarations.access
        return access.get(name, access.get("")) == "private"

    def exported(self, name: str) -> Entity | None:
        return None if self.is_private(name) else self.find(name)

    def is_dummy(self, name: str) -> bool:
        return name in self.unit.arguments or any(name in dummies for dummies in self.unit.entries.values())

    def external(self, name: str) -> Procedure:
        """The build's external procedure of that name. It has no specific if there is none, or a dummy hides it."""
        scope: Scope | None = self
        while scope and not scope.is_dummy(name):
            scope = scope.host
        found = None if scope else self.program.external(name)
        return Procedure((found,) if found else ())

    def equivalent(self, name: str) -> set[str]:
        """The names that `equivalence` puts in one storage with this one, itself included; or none."""
        return next((group for group in self.declarations.equivalences if name in group), set())

    def implicit_type(self, name: str) -> tuple[str, str]:
        if found := self.declarations.implicit.get(name[0]):
            return found
        if self.host and not self.unit.interface_only:
            return self.host.implicit_type(name)
        return "integer" if name[0] in "ijklmn" else "real", ""

    @cached_property
    def mentioned(self) -> set[str]:
        """The words in a routine's body: an implicitly typed name among them is shared with contained procedures."""
        if self.declarations.implicit_none or not self.unit.is_routine:
            return set()
        return {word for line in self.unit.lines for word in re.findall(r"[a-z_][\w$]*", line.source.text.lower())}

    def wildcard_sources(self, name: str) -> "list[Scope | str]":
        """The host and the modules that may give a name with no `only`: each a scope or, if it is unseen, a name."""
        program = self.program
        sources: list[Scope | str] = [program.module(module) or module for _, module in program.wildcards(self, name)]
        if outer := self.host or self.unit.parent:
            sources.append(outer)
        return sources

    @cached_property
    def open(self) -> bool:
        """Whether something that cannot be seen may declare names here."""
        self.open = False  # stops the recursion if modules use each other
        for source in self.wildcard_sources(""):
            if isinstance(source, str):
                if not is_known_module(source):
                    return True
            elif source.open and (source is self.host or not source.is_private()):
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
    waiting = [(x, scope) for x in reversed(body)]
    while waiting:
        x, scope = waiting.pop()
        yield x, scope
        inner = scope.block(x) if isinstance(x, Block) else scope
        for each in reversed(nested(x)):
            waiting.append((each, inner))
