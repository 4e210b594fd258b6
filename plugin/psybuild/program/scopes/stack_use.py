"""Rough sizes in bytes, for weighing what a routine puts on the stack."""

import re
from collections import Counter
from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.text import NAME, split
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program import intrinsics, libraries
from psybuild.program.scopes.constants import constant_text, element_count, type_of_symbol
from psybuild.program.scopes.derived import definition, lineage, type_named
from psybuild.program.scopes.names import Scope, Variable, scoped

THREAD_STACK = 1 << 20  # bytes of arrays that fit in any runtime's default thread stack, with room to spare
_DESCRIPTOR = 64
_UNKNOWN_SIZE = 1 << 15  # enough for a summary to tell of it


def element_bytes(symbol: Symbol, scope: Scope) -> int:
    if symbol.type == "type":
        parts = (
            (x, each.scope) for each in lineage(type_named(symbol, scope)) for x in definition(each).components.values()
        )
        return sum(_DESCRIPTOR if _is_elsewhere(x) else fixed_bytes(x, home) for x, home in parts) or 8
    if symbol.type == "character" and symbol.kind:
        return _length(symbol.kind, scope)
    return bytes_of_kind(*type_of_symbol(symbol, scope))


def bytes_of_kind(spelt: str, kind: str) -> int:
    size = int(kind) if kind.isdigit() else 8 if kind else 1 if spelt == "character" else 4
    return max(2 * size if spelt == "complex" else size, 1)


def _length(selector: str, scope: Scope) -> int:
    """The length in a selector such as `*80` or `len=n,kind=1`. One that only the run knows counts as a pointer."""
    items = split(selector.removeprefix("*")) or [""]
    length = next((each for each in items if each.startswith("len=")), items[0])
    return max(constant_text(re.sub("^len=", "", length), scope) or 8, 1)


def _is_elsewhere(symbol: Symbol) -> bool:
    return not symbol.attributes.isdisjoint(("pointer", "allocatable"))


def fixed_bytes(symbol: Symbol, scope: Scope) -> int:
    """The size of a variable or component, or 0 if that is not a known constant."""
    count = element_count(symbol, scope)
    return count * element_bytes(symbol, scope) if count else 0


def declared_bytes(symbol: Symbol, scope: Scope) -> int | None:
    """0 for an automatic array, and None if the size may be a constant whose value is not known.

    A known library's constants, such as MPI's, size only small arrays.
    """
    if element_count(symbol, scope) is not None:
        return fixed_bytes(symbol, scope)
    names = names_in_bounds(symbol, scope)
    if any(each.seen and not each.has("parameter") for each in names):
        return 0
    return 0 if any(not each.seen and _is_a_librarys(each) for each in names) else None


def names_in_bounds(symbol: Symbol, scope: Scope) -> list[Variable]:
    """The variables in an array's bounds, without those whose size alone is asked for and is fixed."""
    found = []
    for asked, name in re.findall(rf"(size\(|bound\()?(?<![\w%])({NAME})", ",".join(symbol.shape)):
        if not scope.find(name) and (intrinsics.is_intrinsic(name) or name in ("dim", "kind")):
            continue
        variable = scope.variable(name)
        if variable is None:  # a function, whose value is no constant
            return [Variable(Symbol(name), scope, "local", "")]
        if not (asked and variable.symbol.shape and element_count(variable.symbol, variable.scope) is not None):
            found.append(variable)
    return found


def _is_a_librarys(variable: Variable) -> bool:
    return variable.has("parameter") or any(x.exports and x.exports.match(variable.name) for x in libraries.LIBRARIES)


def local_aggregates(scope: Scope) -> Iterator[Symbol]:
    """The arrays, strings and structures that last for one call of a routine, or one run of a block."""
    for symbol in list(scope.declarations.symbols.values()):
        if symbol.common:
            continue
        is_aggregate = (symbol.shape or symbol.type in ("type", "character")) and "parameter" not in symbol.attributes
        variable = scope.variable(symbol.name) if is_aggregate and not _is_elsewhere(symbol) else None
        if variable and variable.kind == "local" and not (symbol.initial or variable.has("save", "cray")):
            yield variable.symbol


def local_storage(scope: Scope) -> dict[str, int]:
    """The bytes of each of the `local_aggregates` that has a fixed size."""
    sizes = {symbol.name: declared_bytes(symbol, scope) for symbol in local_aggregates(scope)}
    return {name: _UNKNOWN_SIZE if size is None else size for name, size in sizes.items()}


def result_bytes(routine: Scope) -> int:
    """The size of a function's result if it is a structure, which gfortran stores as it does a local variable."""
    result = routine.variable(routine.unit.result) if routine.unit.result else None
    is_structure = result and result.symbol.type == "type" and not (result.symbol.shape or _is_elsewhere(result.symbol))
    return fixed_bytes(result.symbol, routine) if result and is_structure else 0


def equivalenced_bytes(routine: Scope) -> int:
    """The size of the equivalenced locals that only a bare `save` keeps, which gfortran's OpenMP flag overrides."""
    declared = routine.declarations
    groups = ([declared.symbols[name] for name in group] for group in declared.equivalences if declared.save_all)
    local = (group for group in groups if not any(each.common or each.initial for each in group))
    return sum(max(fixed_bytes(each, routine) for each in group) for group in local)


def blocks_in(body: s.Body, scope: Scope) -> Iterator[Scope]:
    return (inner.block(x) for x, inner in scoped(body, scope) if isinstance(x, s.Block) and x.declarations)


def block_storage(routine: Scope) -> dict[str, int]:
    """The `local_storage` of all the blocks in a routine."""
    return sum((Counter(local_storage(each)) for each in blocks_in(routine.unit.body, routine)), Counter[str]())
