"""Derived types: their components and their bindings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from psybuild.fortran.lexing.text import generic_name, split
from psybuild.fortran.parsing.declarations import Symbol, read_declarations
from psybuild.program.scopes.names import DerivedType, Scope, Variable

Member = tuple[Symbol, Scope]  # a declaration, and the scope that gives its names their meaning


@dataclass(frozen=True)
class Binding:
    """A type-bound procedure."""

    procedure: str  # its name or, for a deferred binding, that of its interface
    passed: str | None  # the dummy that is given the object; "" for the first
    final: bool  # no extension may override it
    scope: Scope


@dataclass
class Definition:
    parent: str = ""
    components: dict[str, Symbol] = field(default_factory=dict)
    bindings: dict[str, Binding] = field(default_factory=dict)
    generics: dict[str, list[str]] = field(default_factory=dict)
    has_finaliser: bool = False
    private: set[str] = field(default_factory=set)  # the names of its private components


def definition(derived: DerivedType) -> Definition:
    known = derived.scope.known
    if ("type", derived.name) not in known:
        known["type", derived.name] = _read(derived)
    found: Definition = known["type", derived.name]
    return found


def _read(derived: DerivedType) -> Definition:
    opening, *lines = derived.scope.unit.types[derived.name]
    contains = next((at for at, line in enumerate(lines) if line.text == "contains"), len(lines))
    parent = re.search(r"extends\(([\w$]+)\)", opening.text)
    declared = read_declarations(lines[:contains])
    found = Definition(parent[1] if parent else "", declared.symbols)
    found.private = {
        name for name in declared.symbols if declared.access.get(name, declared.access.get("")) == "private"
    }
    for text in (line.text for line in lines[contains + 1 :]):
        found.has_finaliser |= text.startswith("final")
        if text.startswith("generic"):
            name, _, specifics = text.partition("::")[2].rpartition("=>")
            found.generics.setdefault(generic_name(name), []).extend(split(specifics))
        elif bound := re.fullmatch(r"procedure(?:\(([\w$]+)\))?(?:(,.*)?::)?(.+)", text):
            attributes = bound[2] or ""
            passed = None if "nopass" in attributes else "".join(re.findall(r"pass\(([\w$]+)", attributes))
            for name, _, target in (item.partition("=>") for item in split(bound[3])):
                binding = Binding(bound[1] or target or name, passed, "non_overridable" in attributes, derived.scope)
                found.bindings[name] = binding
    return found


def type_named(symbol: Symbol, scope: Scope) -> DerivedType | None:
    found = scope.find(symbol.kind.partition("(")[0]) if symbol.type == "type" and symbol.kind else None
    return found if isinstance(found, DerivedType) else None


def lineage(derived: DerivedType | None) -> Iterator[DerivedType]:
    """The type, and those that it extends, as far as they can be seen."""
    seen = set()
    while derived and derived not in seen:
        seen.add(derived)
        yield derived
        derived = type_named(Symbol("", type="type", kind=definition(derived).parent), derived.scope)


def member(owner: Member, name: str) -> Member | None:
    """The declaration of a component, which may be a procedure pointer."""
    symbol, scope = owner
    if symbol.type not in ("type", ""):  # `z%re` and `s%len`
        return Symbol(name, type="real" if name in ("re", "im") else "integer", kind=symbol.kind), scope
    key = ("member", symbol.kind, name)
    if key not in scope.known:
        scope.known[key] = _search(type_named(symbol, scope), name)
    found: Member | None = scope.known[key]
    return found


def _search(derived: DerivedType | None, name: str) -> Member | None:
    for each in lineage(derived):
        defined = definition(each)
        if name in defined.components:
            return defined.components[name], each.scope
        if name == defined.parent:
            return Symbol(name, type="type", kind=name), each.scope
    return None


def members(variable: Variable, path: tuple[str, ...]) -> list[Member]:
    """The variable's declaration and those of the components, as far as they can be seen."""
    found = [(variable.symbol, variable.scope)]
    for name in path:
        if (inner := member(found[-1], name)) is None:
            break
        found.append(inner)
    return found


def component(variable: Variable, path: tuple[str, ...]) -> Symbol | None:
    """The declaration of a data component, if its type is in sight."""
    found = members(variable, path)
    return found[-1][0] if len(found) > len(path) and "external" not in found[-1][0].attributes else None


def is_parent(symbol: Symbol) -> bool:
    """Whether the symbol is an extended type's parent component, through which `x%parent%a` means `x%a`."""
    return symbol.type == "type" and not symbol.typed and not symbol.line


def runs_code(derived: DerivedType, seen: tuple[DerivedType, ...] = ()) -> bool:
    """Whether assigning or freeing this type may call a finaliser or defined assignment, its own or a component's."""
    for each in lineage(derived):
        defined = definition(each)
        if defined.has_finaliser or "assignment(=)" in defined.generics:
            return True
        for symbol in defined.components.values():
            inner = None if "pointer" in symbol.attributes else type_named(symbol, each.scope)
            if inner and inner not in (*seen, derived) and runs_code(inner, (*seen, derived)):
                return True
    return False
