"""Rough sizes in bytes, for weighing what a routine puts on the stack."""

import math
from collections import Counter
from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.declarations import Symbol
from psybuild.fortran.expressions import Expr, Ref, references, value_of
from psybuild.program import intrinsics
from psybuild.program.callees import callee_of
from psybuild.program.constants import element_count, type_of_symbol
from psybuild.program.derived import definition, lineage, type_named
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.names import Scope, scoped
from psybuild.program.values import Values

_DESCRIPTOR = 64
_STORED = ("matmul", "reshape", "spread", "cshift", "eoshift", "unpack")


def element_bytes(symbol: Symbol, scope: Scope) -> int:
    if symbol.type == "type":
        parts = (
            (x, each.scope) for each in lineage(type_named(symbol, scope)) for x in definition(each).components.values()
        )
        return sum(_DESCRIPTOR if _is_elsewhere(x) else _bytes(x, home) for x, home in parts) or 8
    spelt, kind = type_of_symbol(symbol, scope)
    size = int(kind) if kind.isdigit() else 8 if kind else 1 if spelt == "character" else 4
    return max(2 * size if spelt == "complex" else size, 1)


def _is_elsewhere(symbol: Symbol) -> bool:
    return not symbol.attributes.isdisjoint(("pointer", "allocatable"))


def _bytes(symbol: Symbol, scope: Scope) -> int:
    count = element_count(symbol, scope)
    return count * element_bytes(symbol, scope) if count else 0


def local_storage(scope: Scope) -> dict[str, int]:
    """The bytes of each fixed-size array or structure that lasts for one call of a routine, or one run of a block."""
    found = {}
    for symbol in scope.declarations.symbols.values():
        is_large = (symbol.shape or symbol.type == "type") and "parameter" not in symbol.attributes
        variable = scope.variable(symbol.name) if is_large and not _is_elsewhere(symbol) else None
        if variable and variable.kind == "local" and not (symbol.initial or variable.has("save", "cray")):
            found[symbol.name] = _bytes(variable.symbol, scope)
    return found


def block_storage(routine: Scope) -> dict[str, int]:
    """The `local_storage` of all the blocks in a routine."""
    blocks = (scope.block(x) for x, scope in scoped(routine.unit.body, routine) if isinstance(x, s.Block))
    return sum((Counter(local_storage(each)) for each in blocks), Counter[str]())


def largest_temporary(routine: Scope, least: int) -> tuple[int, int]:
    """The bytes and the line of the largest array of a fixed size that the compiler may make, or zeros."""
    values, found = Values(routine, whole=False), (0, 0)
    for x, scope in scoped(routine.unit.body, routine):
        for expr in _copied(x, scope):
            sizes = (_section_bytes(ref, scope, values, least) for ref in references(expr))
            found = max(found, (max(sizes, default=0), x.line))
    return found if found[0] >= least else (0, 0)


def _copied(x: s.Statement, scope: Scope) -> Iterator[Expr]:
    """The expressions of a statement for which the compiler may make an array temporary."""
    if isinstance(x, s.If) and x.where and (x.otherwise or x.then[1:]):
        yield x.condition
    if not isinstance(x, s.Assign | s.Call):
        return
    refs = list(references(x.value if isinstance(x, s.Assign) else x.callee))
    if isinstance(x, s.Assign) and not x.pointer and type_of(x.target, scope).rank:
        overlaps = any(ref.name == x.target.name and ref != x.target for ref in refs)
        if overlaps or any(ref.name in _STORED and ref != x.value for ref in refs):
            yield x.target
    for ref in (each for each in refs if each.args and not intrinsics.is_intrinsic(each.name)):
        if callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee):
            yield from (each for each in map(value_of, ref.args) if _is_computed(each, scope))


def _is_computed(actual: Expr, scope: Scope) -> bool:
    """Whether an argument is an array expression, or one component of each element of an array."""
    if not isinstance(actual, Ref) or callee_of(actual, scope):
        return bool(type_of(actual, scope).rank)
    return bool(actual.parts[1:] and type_of(Ref(actual.parts[:-1]), scope).rank)


def _section_bytes(ref: Ref, scope: Scope, values: Values, least: int) -> int:
    variable = scope.variable(ref.name)
    along = declarations_along(ref, variable) if variable else []
    for count, (symbol, home) in enumerate(along, 1):
        array = Ref(ref.parts[:count])
        if symbol.shape and _bytes(symbol, home) >= least and (rank := type_of(array, scope).rank):
            extents = [values.size(array, dimension, scope) for dimension in range(rank)]
            return math.prod(x.constant if x and not x.terms else 0 for x in extents) * element_bytes(*along[-1])
    return 0
