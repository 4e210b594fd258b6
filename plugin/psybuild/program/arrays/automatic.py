"""What a routine puts on the stack at sizes that only the run knows, under a compiler that does not use the heap.

A need is in bytes, as a polynomial in extents, in the form that `Work` has.
"""

from collections.abc import Iterable

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, named, references
from psybuild.fortran.printer import show
from psybuild.program import work
from psybuild.program.arrays.temporaries import copied_in
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.expressions.values import Values
from psybuild.program.scopes.names import Scope, scoped
from psybuild.program.scopes.stack_use import blocks_in, declared_bytes, element_bytes, local_aggregates
from psybuild.program.summary import Work


def automatic_bytes(routine: Scope) -> Work:
    """The routine's own automatic arrays and temporaries, in terms of values on entry."""
    compilation = routine.program.others.compilation(routine.program.file_of(routine.unit))
    values = Values(routine, whole=True)
    total = dict[tuple[Expr, ...], float]()
    if compilation.stack_arrays:
        for scope in (routine, *blocks_in(routine.unit.body, routine)):
            for symbol in local_aggregates(scope):
                if symbol.shape and declared_bytes(symbol, scope) == 0:
                    work.add(total, _bytes_of(named(symbol.name), scope, values))
    if compilation.stack_temporaries:
        work.add(total, _temporaries(routine.unit.body, routine, values))
    return total


def raise_to(most: Work, need: Iterable[tuple[tuple[Expr, ...], float]]) -> None:
    """Make `most` hold either need, for two that are never on the stack at once."""
    for factors, count in need:
        most[factors] = max(most.get(factors, 0), count)


def in_order(need: Work) -> tuple[tuple[tuple[Expr, ...], float], ...]:
    return tuple(sorted(need.items(), key=lambda term: list(map(show, term[0]))))


def _temporaries(body: s.Body, routine: Scope, values: Values) -> Work:
    """A temporary is taken to be the size of its first operand that is an array."""
    most: Work = {}
    for x, scope in scoped(body, routine):
        for expr in copied_in(x, scope):
            arrays = (ref for ref in references(expr) if not callee_of(ref, scope) and type_of(ref, scope).rank)
            if type_of(expr, scope).rank != 0 and (first := next(arrays, None)):
                raise_to(most, (term for term in _bytes_of(first, scope, values).items() if term[0]))
    return most


def _bytes_of(array: Ref, scope: Scope, values: Values) -> Work:
    variable = scope.variable(array.name)
    if variable is None:
        return {}
    extents = [values.size(array, at, scope) for at in range(type_of(array, scope).rank or 0)]
    return work.repeated({(): float(element_bytes(*declarations_along(array, variable)[-1]))}, extents)
