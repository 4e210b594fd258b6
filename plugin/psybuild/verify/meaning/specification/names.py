"""Checks that each name in use keeps its meaning: nothing new hides it, and its declaration or import remains."""

from collections.abc import Iterator
from dataclasses import replace

from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.sameness import same_statements
from psybuild.program import intrinsics
from psybuild.program.scopes.constants import type_of_symbol, value_of_constant
from psybuild.program.scopes.known_modules import STANDARD_MODULES
from psybuild.program.scopes.names import Procedure, Scope, Variable
from psybuild.verify.meaning.specification.differences import Difference
from psybuild.verify.meaning.specification.entities import compare_symbols, declaration
from psybuild.verify.meaning.specification.mentions import APPLIED, CALLED, LINK, TYPE_NAME, Mention, is_used, mentions
from psybuild.verify.meaning.specification.origins import (
    Origin,
    identity,
    implicit_home,
    implicit_rule,
    origin_of,
    unseen_modules,
)


def compare_names(old: Scope, new: Scope) -> Iterator[Difference]:
    doubted = False
    for name, use in mentions(new.unit).items():
        was = origin_of(name, old)
        now = origin_of(name, new)
        found = _compare(use, was, now, old, new) if name in mentions(old.unit) else _undeclared(use, now, new)
        for difference in found:
            if difference.sure or not doubted:  # one unseen module puts many names in doubt
                yield difference
            doubted |= not difference.sure


def undeclared_names(new: Scope) -> Iterator[Difference]:
    """Yield the names that are certainly undeclared in a routine that has no original."""
    found = (each for use in mentions(new.unit).values() for each in _undeclared(use, origin_of(use.name, new), new))
    return (each for each in found if each.sure)


def _compare(use: Mention, was: Origin, now: Origin, old: Scope, new: Scope) -> Iterator[Difference]:
    name = use.name
    if was.place == now.place and was.passed == now.passed:
        if now.is_free and implicit_rule(name, old) not in (None, implicit_rule(name, new)):
            yield from _undeclared(use, now, new) if not implicit_rule(name, new) else _retyped(use, old, new)
        return
    if (
        _is_listed_in_full(name, was, now)
        or _is_listed_in_full(name, now, was)
        or (was.home and was.home.unit.path == _path(now))
    ):
        return
    before = old.find(name)
    after = new.find(name)
    if (was.home or not before) and (now.home or not after) and (was.place != now.place):
        yield from _redeclared(use, was, now, old, new)
    elif identity(before) != identity(after) and not (_equal_constants(before, after) or _is_copy(before, after)):
        yield _another(use, was, now, _is_surely_another(was, now, before, after, new))
    elif unseen := unseen_modules(was.passed ^ now.passed, new):
        message = f"'{name}' may mean something else, as the use of '{unseen[0]}', which cannot be seen, has changed"
        yield Difference(name, message, False, use.line)
    elif (
        not after and (was.passed - now.passed) & STANDARD_MODULES and _is_standard(name, old) > _is_standard(name, new)
    ):
        yield _another(use, was, now, True)


def _path(origin: Origin) -> str | None:
    return origin.home.unit.path if origin.home else None


def _is_listed_in_full(name: str, listed: Origin, other: Origin) -> bool:
    """Whether `listed` only makes explicit the import in `other`, as `use m, only: x` does for `use m`."""
    modules = {module for module, remote in listed.sources if remote == name}
    return not listed.home and len(modules) == len(listed.sources) > 0 and modules <= other.passed and other.is_free


def _equal_constants(*entities: object) -> bool:
    variables = [each for each in entities if isinstance(each, Variable)]
    values = {(value_of_constant(each), each.symbol.kind) for each in variables}
    return len(variables) == 2 and len(values) == 1 and values.pop()[0] is not None


def _is_copy(before: object, after: object) -> bool:
    """Whether two procedures are copies of each other.

    PSyclone 3.3 copies a procedure into the module that inlines it, and the calls that remain then reach the copy.
    """
    old = _sole_body(before)
    new = _sole_body(after)
    if not (old and new):
        return False
    old.program.others.depend_on_text(old.program.file_of(old.unit))

    def meaning(name: str, scope: Scope) -> object:
        found = scope.find(name)
        if not (isinstance(found, Variable) and found.scope is scope and not found.static):
            return identity(found), found is None and implicit_rule(name, scope)
        return type_of_symbol(found.symbol, scope), found.symbol.shape, found.symbol.attributes

    if old.unit.arguments != new.unit.arguments or old.unit.result != new.unit.result:
        return False
    if not same_statements(new.unit.body, old.unit.body):
        return False
    names = {*mentions(old.unit), *mentions(new.unit), *new.unit.arguments} - {old.unit.name, new.unit.name}
    return all(meaning(name, old) == meaning(name, new) for name in names)


def _sole_body(entity: object) -> Scope | None:
    """The scope of a procedure that has one specific, whose body can be seen and contains no other."""
    if not isinstance(entity, Procedure) or entity.abstract or len(entity.specifics) != 1:
        return None
    (scope,) = entity.specifics
    return None if scope.unit.interface_only or scope.unit.routines else scope


def _is_surely_another(was: Origin, now: Origin, before: object, after: object, new: Scope) -> bool:
    if was.sources and now.sources and {module for module, _ in was.sources} == {module for module, _ in now.sources}:
        return True
    if not after:
        return not new.open
    if not isinstance(before, Variable) or not isinstance(after, Variable):
        return bool(before) and isinstance(after, Variable) and after.seen  # a procedure may have been copied in
    return bool(was.home or now.home) or (before.seen and after.seen)  # one module may pass on another's names


def _another(use: Mention, was: Origin, now: Origin, sure: bool) -> Difference:
    def told(origin: Origin) -> str:
        if origin.home:
            return f"declared in '{origin.home.unit.name}'"
        sources = [f"'{remote}' of '{module}'" for module, remote in sorted(origin.sources)]
        return " and ".join(sources) or "neither declared nor listed in a `use`"

    symbol = now.home.declarations.symbols.get(use.name) if now.home else None
    message = f"'{use.name}' is now {told(now)}, but in the original {told(was)}"
    message = f"'{use.name}' now comes from elsewhere" if was.place == now.place else message
    return Difference(use.name, message, sure, symbol.line if symbol else use.line)


def _redeclared(use: Mention, was: Origin, now: Origin, old: Scope, new: Scope) -> Iterator[Difference]:
    """Compare a name whose declaration was added, removed or moved, with no import involved."""
    name = use.name
    before = was.home or implicit_home(name, old)
    after = now.home or implicit_home(name, new)
    old_symbol = before.declarations.symbols.get(name) if was.home else Symbol(name)
    new_symbol = after.declarations.symbols.get(name) if now.home else Symbol(name)
    symbols = [symbol for symbol in (old_symbol, new_symbol) if symbol]
    is_data = len(symbols) == 2 or before.is_dummy(name) or after.is_dummy(name)
    # A script may legitimately hoist an array to the module.
    moved = was.home and now.home and not now.home.unit.is_routine and not (before.host and before.host.find(name))
    if moved and _shares_with_another(name, before, after):
        yield Difference(name, f"'{name}' is now one variable for several routines", False, use.line)
    if not is_data or (before.unit.path != after.unit.path and not moved):
        is_gone = was.home is old and is_data and now.home is not new
        sure = is_data or not now.home or intrinsics.is_intrinsic(name)
        yield dropped(name, before) if is_gone else _another(use, was, now, sure)
        return
    external = any("external" in symbol.attributes for symbol in symbols)
    is_array = any(symbol.shape for symbol in symbols)
    undeclared_in = new if was.home else old
    if use.role == APPLIED and intrinsics.is_intrinsic(name) and not is_array:
        if external:  # with only a type, it stays the intrinsic
            yield _another(use, was, now, True)
    elif external and use.role not in (APPLIED, CALLED):
        yield _another(use, was, now, True)
    elif use.role == CALLED:
        return
    elif not implicit_rule(name, undeclared_in) and not (was.home and now.home):
        yield dropped(name, before) if was.home else _another(use, was, now, True)
    else:
        ours = _as_variable(declaration(name, before), before)
        theirs = _as_variable(declaration(name, after), after)
        found = list(compare_symbols(ours, theirs, before, after))
        yield from [dropped(name, before)] if found and not now.home else found
        if not found and not moved and undeclared_in.open:
            yield _another(use, was, now, False)


def _shares_with_another(name: str, before: Scope, module: Scope) -> bool:
    users = [
        unit for unit in module.unit.routines.values() if is_used(name, unit) and name not in unit.declarations.symbols
    ]
    return before.unit.is_routine and len(users) > 1


def _as_variable(symbol: Symbol, scope: Scope) -> Symbol:
    """The symbol with its implicit type and without `external`, which a function that is only called does not need."""
    type_name, kind = (symbol.type, symbol.kind) if symbol.type else scope.implicit_type(symbol.name)
    return replace(symbol, type=type_name, kind=kind, attributes=symbol.attributes - {"external"})


def dropped(name: str, home: Scope) -> Difference:
    message = f"the declaration of '{name}' is dropped, so the name now means something else"
    return Difference(name, message, True, 0, declaration(name, home).line)


def _needs_type(use: Mention, scope: Scope) -> bool:
    is_known = use.role in (APPLIED, LINK) and intrinsics.knows(use.name)
    is_own = any(use.name == unit.name for unit in (scope.unit, scope.unit.host) if unit)
    return not (use.role == CALLED or is_known or is_own or scope.find(use.name) or _is_standard(use.name, scope))


def _is_standard(name: str, scope: Scope) -> bool:
    variable = scope.variable(name)
    return bool(variable and not variable.seen and variable.has("parameter"))


def _undeclared(use: Mention, now: Origin, new: Scope) -> Iterator[Difference]:
    """Report a name with no declaration that is new, or that has lost its implicit type."""
    if now.is_free and (use.role in (TYPE_NAME, LINK) or not implicit_rule(use.name, new)) and _needs_type(use, new):
        if not new.open:
            yield Difference(use.name, f"'{use.name}' has no declaration, so this does not compile", True, use.line)
        else:
            message = f"'{use.name}' needs a declaration, unless a module that cannot be seen gives one"
            yield Difference(use.name, message, False, use.line)


def _retyped(use: Mention, old: Scope, new: Scope) -> Iterator[Difference]:
    if use.role not in (TYPE_NAME, LINK) and _needs_type(use, new):
        for difference in compare_symbols(declaration(use.name, old), declaration(use.name, new), old, new):
            message = f"the implicit type of '{use.name}' is not the original's"
            yield Difference(use.name, message, difference.sure and not new.open, use.line)
