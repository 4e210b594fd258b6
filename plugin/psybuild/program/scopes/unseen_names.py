"""Names whose declarations cannot be seen: those of a module that is not in the build, and those declared nowhere."""

from collections.abc import Container, Iterator

from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program.scopes.declared_variables import declare
from psybuild.program.scopes.known_modules import STANDARD_MODULES, is_known_module, is_standard_name, may_export
from psybuild.program.scopes.names import GLOBAL, Scope, Variable


def imported_variable(module: str, name: str, scope: Scope) -> Variable:
    """The variable that stands for a name that is taken from an unseen module."""
    symbol = _unseen_symbol(name, is_constant=module in STANDARD_MODULES)
    made = Variable(symbol, scope, "imported", f"{GLOBAL}{module}:{name}?", module)
    return scope.program.variables.setdefault(made.identity, made)


def undeclared_variable(name: str, scope: Scope) -> Variable:
    """The variable for an undeclared name: implicitly typed, unless an unseen module or include may declare it."""
    while scope.host and (scope.block_line or name in scope.host.mentioned):
        scope = scope.host
    is_standard = is_standard_name(name) and _uses_standard_module(name, scope)
    if is_standard or unseen_owner(name, scope):
        unknown = Variable(_unseen_symbol(name, is_constant=is_standard), scope, "unknown", f"{GLOBAL}{name}?")
        return scope.program.variables.setdefault(unknown.identity, unknown)
    return scope.variables.get(name) or scope.variables.setdefault(name, declare(Symbol(name), scope))


def _unseen_symbol(name: str, is_constant: bool) -> Symbol:
    return Symbol(name, attributes=frozenset({"parameter"})) if is_constant else Symbol(name)


def compiled_exports(module: str, scope: Scope) -> Container[str] | None:
    """What an unseen module's file says that it exports. A known library is described by its table instead."""
    if is_known_module(module):
        return None
    return scope.program.others.exports(module, scope.program.file_of(scope.unit))


def unseen_owner(name: str, scope: Scope) -> str:
    """An unseen module that exports or may export the name here, with no `only`; or "an include"; or ""."""
    return next(iter(unseen_owners(name, scope)), "")


def unseen_owners(name: str, scope: Scope) -> tuple[str, ...]:
    key = ("owners", name)
    if key not in scope.known:
        scope.known[key] = ()  # stops the recursion if modules use each other
        scope.known[key] = tuple(dict.fromkeys(_owners(name, scope)))
    owners: tuple[str, ...] = scope.known[key]
    return owners


def _owners(name: str, scope: Scope) -> Iterator[str]:
    for user, source in scope.program.wildcards(scope, name):
        module = scope.program.module(source)
        if module is None and _may_come_from(source, name, user):
            yield source
        elif module and not module.is_private(name):
            yield from unseen_owners(name, module)
    if scope.host:
        yield from unseen_owners(name, scope.host)
    elif scope.unit.parent and _may_come_from(scope.unit.parent, name, scope):
        yield scope.unit.parent
    if scope.declarations.incomplete:
        yield "an include"


def _may_come_from(module: str, name: str, scope: Scope) -> bool:
    if (known := may_export(module, name)) is not None:
        return known
    if module == scope.unit.parent:  # a submodule also sees its parent's private names
        return True
    names = compiled_exports(module, scope)
    return names is None or name in names


def _uses_standard_module(name: str, scope: Scope) -> bool:
    key = ("standard", name)
    if key not in scope.known:
        scope.known[key] = False  # stops the recursion if modules use each other
        scope.known[key] = any(
            source in STANDARD_MODULES if isinstance(source, str) else _uses_standard_module(name, source)
            for source in scope.wildcard_sources(name)
        )
    return bool(scope.known[key])
