"""Checks that a module still exports the same public names, from the same sources."""

from collections.abc import Iterator

from psybuild.fortran.declarations import USE
from psybuild.program.names import Scope
from psybuild.verify.meaning.specification.differences import Difference
from psybuild.verify.meaning.specification.origins import declares, own_names


def access_of(name: str, module: Scope) -> str:
    access = module.declarations.access
    return access.get(name) or access.get("") or "public"


def compare_exports(old: Scope, new: Scope) -> Iterator[Difference]:
    if old.unit.kind not in ("module", "submodule"):
        return
    was = old.declarations
    now = new.declarations
    # Submodules see what is private too.
    all_shared = old.unit.kind == "submodule" or any("module" in each.prefix for each in old.unit.routines.values())
    optional = {use[2] for x in old.unit.specification if x.conditional and (use := USE.fullmatch(x.text))}
    for name in filter(None, dict.fromkeys((*own_names(old), *was.access, *now.access))):
        before = access_of(name, old)
        after = access_of(name, new)
        line = _line_of(name, old)
        source = was.imports.get(name)
        if not (declares(name, old) or source or was.wildcards) or (source and source[0] in optional):
            continue
        if declares(name, new) and not old.find(name):
            continue
        if before == "public" or all_shared:
            if declares(name, old) and not declares(name, new):
                if name not in old.unit.routines or old.unit.routines[name].interface_only:
                    yield Difference(name, f"the declaration of '{name}' is dropped", before == "public", 0, line)
                continue
            if source and now.imports.get(name) != source and not (source[1] == name and source[0] in now.wildcards):
                message = f"'{new.unit.name}' no longer passes on '{source[1]}' of '{source[0]}' as '{name}'"
                yield Difference(name, message, name in now.imports and now.imports[name][0] == source[0], 0, line)
                continue
        # A name from another module is the same entity however it is imported, so only making it private matters.
        if before != after and (declares(name, new) or (after == "private" and not declares(name, old))):
            yield Difference(name, f"'{name}' is now {after}", after == "private", _line_of(name, new), line)
    for module in (each for each in was.wildcards if each not in optional):
        passed = [module in side.declarations.wildcards and access_of("", side) == "public" for side in (old, new)]
        if passed[0] != passed[1] or (all_shared and module not in now.wildcards):
            message = (
                f"'{new.unit.name}' {'now passes' if passed[1] else 'no longer passes'} on the names of '{module}'"
            )
            yield Difference(module, message, False, new.unit.line, old.unit.line)


def _line_of(name: str, module: Scope) -> int:
    unit = module.unit
    if name in module.declarations.symbols:
        return module.declarations.symbols[name].line
    if name in unit.types or name in unit.routines:
        return unit.types[name][0].number if name in unit.types else unit.routines[name].line
    return next((line.number for line in unit.specification if name in line.text), unit.line)
