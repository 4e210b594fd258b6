"""Checks that a module still exports the same public names, from the same sources."""

from collections.abc import Iterator

from psybuild.fortran.parsing.declarations import USE
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.specification.differences import Difference
from psybuild.verify.meaning.specification.origins import declares, own_names


def access_of(name: str, module: Scope) -> str:
    access = module.declarations.access
    return access.get(name) or access.get("") or "public"


def compare_exports(old: Scope, new: Scope) -> Iterator[Difference]:
    if old.unit.kind not in ("module", "submodule"):
        return
    was = old.declarations
    # Submodules see what is private too.
    all_shared = old.unit.kind == "submodule" or any("module" in each.prefix for each in old.unit.routines.values())
    optional = {use[2] for line in old.unit.specification if line.conditional and (use := USE.fullmatch(line.text))}
    for name in filter(None, dict.fromkeys((*own_names(old), *was.access, *new.declarations.access))):
        source = was.imports.get(name)
        is_known = declares(name, old) or source or was.wildcards
        if not is_known or (source and source[0] in optional):
            continue
        is_added = declares(name, new) and not old.find(name)
        if not is_added:
            yield from _compare_export(name, old, new, all_shared)
    for module in was.wildcards:
        if module not in optional:
            yield from _compare_wildcard(module, old, new, all_shared)


def _compare_export(name: str, old: Scope, new: Scope, all_shared: bool) -> Iterator[Difference]:
    before = access_of(name, old)
    after = access_of(name, new)
    line = _line_of(name, old)
    if before == "public" or all_shared:
        if declares(name, old) and not declares(name, new):
            if name not in old.unit.routines or old.unit.routines[name].interface_only:
                yield Difference(name, f"the declaration of '{name}' is dropped", before == "public", 0, line)
            return
        if lost := _lost_import(name, old, new, line):
            yield lost
            return
    # A name from another module is the same entity however it is imported, so only making it private matters.
    if before != after and (declares(name, new) or (after == "private" and not declares(name, old))):
        yield Difference(name, f"'{name}' is now {after}", after == "private", _line_of(name, new), line)


def _lost_import(name: str, old: Scope, new: Scope, line: int) -> Difference | None:
    was = old.declarations.imports.get(name)
    now = new.declarations.imports.get(name)
    if not was or was == now:
        return None
    module, remote_name = was
    if remote_name == name and module in new.declarations.wildcards:
        return None
    message = f"'{new.unit.name}' no longer passes on '{remote_name}' of '{module}' as '{name}'"
    from_same_module = now is not None and now[0] == module
    return Difference(name, message, from_same_module, 0, line)


def _compare_wildcard(module: str, old: Scope, new: Scope, all_shared: bool) -> Iterator[Difference]:
    is_used = module in new.declarations.wildcards
    was_passed_on = access_of("", old) == "public"
    is_passed_on = is_used and access_of("", new) == "public"
    if was_passed_on != is_passed_on or (all_shared and not is_used):
        passes = "now passes" if is_passed_on else "no longer passes"
        message = f"'{new.unit.name}' {passes} on the names of '{module}'"
        yield Difference(module, message, False, new.unit.line, old.unit.line)


def _line_of(name: str, module: Scope) -> int:
    unit = module.unit
    if name in module.declarations.symbols:
        return module.declarations.symbols[name].line
    if name in unit.types or name in unit.routines:
        return unit.types[name][0].number if name in unit.types else unit.routines[name].line
    return next((line.number for line in unit.specification if name in line.text), unit.line)
