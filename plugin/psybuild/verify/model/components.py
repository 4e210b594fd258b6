"""The declarations of the components of derived types."""

import re
from functools import lru_cache

from psybuild.fortran.declarations import Symbol, read_declarations
from psybuild.verify.model.names import DerivedType, Scope, Variable


def component(variable: Variable, path: tuple[str, ...], fetch: bool) -> Symbol | None:
    """The declaration of a data component, if its type is in sight."""
    found = variable.scope.program.resolve(variable) if fetch else variable
    if not isinstance(found, Variable):
        return None
    symbol, scope = found.symbol, found.scope
    for name in path:
        member = _member(scope, symbol.kind, name, fetch) if symbol.type == "type" else None
        if member is None:
            return None
        symbol, scope = member
    return symbol


@lru_cache(maxsize=4096)
def _member(scope: Scope, type_name: str, name: str, fetch: bool) -> tuple[Symbol, Scope] | None:
    seen = set()
    while isinstance(derived := scope.find(type_name, fetch), DerivedType) and derived not in seen:
        seen.add(derived)
        scope, lines = derived.scope, derived.scope.unit.types[derived.name]
        symbol = read_declarations(lines[1:]).symbols.get(name)
        if symbol:
            return None if "external" in symbol.attributes else (symbol, scope)
        if parent := re.search(r"extends\((\w+)\)", lines[0].text):
            type_name = parent[1]
    return None
