"""How a routine can name an array, even one that it never mentions."""

from typing import NamedTuple

from psybuild.device.arrays.existence import can_test_contiguity, has_inquiries
from psybuild.device.arrays.identities import is_global, owner_of, variable_name
from psybuild.device.arrays.private_components import Component, component_of
from psybuild.device.dialect import compilation_of, has_associate
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program.arrays.data import Datum, has_no_known_end, may_have_gaps
from psybuild.program.intrinsics import ACC_TRANSFERS, EXISTENCE_TESTS
from psybuild.program.scopes.constants import element_count
from psybuild.program.scopes.derived import Member, definition, lineage, members, type_named
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.scopes.storage import is_common
from psybuild.program.scopes.visible_intrinsics import means_intrinsic


class LocalName(NamedTuple):
    """How a routine can name a datum, with the facts of its declaration."""

    name: str  # of its variable
    module: str  # that an added `use` must take it from, if any
    symbols: tuple[Symbol, ...]  # the variable's declaration, and the components'
    is_dummy: bool
    is_static: bool
    is_exported: bool  # code outside the build could name it
    has_end: bool  # its size is known
    private: tuple[Component, ...]  # that must first be made public
    may_call: bool  # the routine can take calls of OpenACC's library
    may_alias: bool  # the routine can take an associate name for it

    @property
    def has_containers(self) -> bool:
        """Whether it is a component of an array of structures."""
        return any(symbol.shape for symbol in self.symbols[:-1])

    @property
    def is_dynamic(self) -> bool:
        """Whether the array is allocatable or a pointer."""
        return not self.symbols[-1].attributes.isdisjoint(("allocatable", "pointer"))

    @property
    def parents_exist(self) -> bool:
        """Whether the structures that hold the array always exist: none is optional, allocatable or a pointer."""
        return all(symbol.attributes.isdisjoint(EXISTENCE_TESTS) for symbol in self.symbols[:-1])


class _Root(NamedTuple):
    name: str
    module: str
    variable: Variable


def local_name(datum: Datum, scope: Scope) -> LocalName | None:
    """None if no directive in this scope can name the datum."""
    if ("local name", datum) not in scope.known:
        scope.known["local name", datum] = _find(datum, scope)
    found: LocalName | None = scope.known["local name", datum]
    return found


def _find(datum: Datum, scope: Scope) -> LocalName | None:
    root = _in_sight(datum.root, scope) or _importable(datum.root, scope)
    if root is None:
        return None
    variable = root.variable
    along = members(variable, datum.path)
    if len(along) <= len(datum.path) or not has_inquiries(scope):
        return None
    symbols = tuple(symbol for symbol, _ in along)
    is_pointer = "pointer" in symbols[-1].attributes
    if (datum.path or is_pointer) and not has_associate(scope):
        return None
    if is_pointer and may_have_gaps(symbols[-1]) and not can_test_contiguity(scope):
        return None
    private = _private_components(along, datum.path, scope)
    if private is None:
        return None
    is_exported = variable.kind == "module" and (variable.symbol.common or variable.scope.exported(variable.name))
    return LocalName(
        root.name,
        root.module,
        symbols,
        is_dummy=variable.kind == "dummy",
        is_static=_is_surely_static(variable),
        is_exported=bool(is_exported),
        has_end=not any(has_no_known_end(symbol, variable) for symbol in symbols),
        private=private,
        may_call=_may_call_library(scope),
        may_alias=has_associate(scope),
    )


def _is_surely_static(variable: Variable) -> bool:
    """A routine's variable counts as saved if it may be, but an array of a size that is not known may be automatic."""
    if variable.kind != "saved" or variable.has("save", "allocatable", "pointer"):
        return variable.static
    host = variable.scope.unit.host
    is_in_recursion = host is not None and "recursive" in host.prefix
    return element_count(variable.symbol, variable.scope) is not None and not is_in_recursion


def _private_components(along: list[Member], path: tuple[str, ...], scope: Scope) -> tuple[Component, ...] | None:
    """The components of a path that the scope may not name. None if some definition cannot be seen."""
    private = []
    for owner, name in zip(along, path, strict=False):
        types = lineage(type_named(*owner))
        home = next((derived for derived in types if name in definition(derived).components), None)
        if home is None:
            return None
        if name in definition(home).private and home.scope not in _with_hosts(scope):
            private.append(component_of(home, name))
    return tuple(private)


def _may_call_library(scope: Scope) -> bool:
    if "may call" not in scope.known:
        scope.known["may call"] = (
            all(means_intrinsic(name, scope) for name in ("size", "storage_size", "selected_int_kind"))
            and compilation_of(scope).standard >= 2008
            and _can_take_a_use(scope)
            and not any(map(scope.find, ACC_TRANSFERS))
        )
    return bool(scope.known["may call"])


def _with_hosts(scope: Scope) -> list[Scope]:
    scopes = [scope]
    while host := scopes[-1].host:
        scopes.append(host)
    return scopes


def _in_sight(identity: str, scope: Scope) -> _Root | None:
    """The variable under its own name, or one that a common block or a `use` gives it."""
    names = [] if is_common(identity) else [variable_name(identity)]
    for outer in _with_hosts(scope):
        for block in outer.declarations.commons.values():
            names += block
        names += [local for local, (_, remote) in outer.declarations.imports.items() if local != remote]
    if is_common(identity) and (known := scope.program.variables.get(identity)):
        names.append(known.name)
    for name in names:
        entity = scope.find(name)
        if isinstance(entity, Variable) and entity.identity == identity:
            return _Root(name, "", entity)
    return None


def _importable(identity: str, scope: Scope) -> _Root | None:
    """The variable by an added `use`. Its module must already be compiled before the routine."""
    if is_common(identity) or not is_global(Datum(identity)):
        return None
    home = owner_of(identity)
    if home not in _modules_under(scope) or not _can_take_a_use(scope):
        return None
    name = variable_name(identity)
    module = scope.program.module(home)
    entity = module.exported(name) if module else None
    if isinstance(entity, Variable) and entity.identity == identity:
        return _Root(name, home, entity)
    return None


def _can_take_a_use(scope: Scope) -> bool:
    unit = scope.unit
    first = min((*unit.specification, *unit.lines), key=lambda line: line.number)
    return first.source.leads and first.number > unit.line


def _modules_under(scope: Scope) -> set[str]:
    """The modules that the routine uses, at any depth."""
    known = scope.routine.known
    if "modules" not in known:
        found = set[str]()
        waiting = [scope.routine]
        while waiting:
            user = waiting.pop()
            used = set(user.declarations.wildcards)
            used.update(module for module, _ in user.declarations.imports.values())
            waiting += filter(None, [user.host, *map(scope.program.module, sorted(used - found))])
            found |= used
        known["modules"] = found
    modules: set[str] = known["modules"]
    return modules
