"""How a dummy array or a pointer lies over the array that it is given.

A device maps ranges of addresses, so it matters which part of the array is given, and whether the dummy's declared
size stays within it. Old code often declares more than it is given, and uses less.
"""

import math
from collections.abc import Sequence

from psybuild.device.arrays.existence import whole_part
from psybuild.fortran.expressions import ONE, Expr, Range, Ref
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program.arrays.data import Located, has_no_known_end
from psybuild.program.arrays.passing import Passing, is_assumed_shape
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.expressions.values import Values
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope, Variable

# Which part of an array a name stands for. Slabs of one rank, such as u(:,:,k), are either the same or disjoint.
WHOLE = ""
ANY_PART = "any part"
# Whether a dummy's declared size is within its actual argument.
FITS = "fits"
MAY_FIT = "may fit"
OVERRUNS = "overruns"
SPANS_SLABS = "spans slabs"  # as a dummy of rank 1 does that is given u(1,1) for all of u
CONSTANT = "constant"  # the routine may write the dummy, and its argument may lie in memory that cannot be written

Extents = Sequence[Linear | None]


def part_of(actual: Ref, located: Located, scope: Scope, rank: int) -> str:
    """The part of its array that a designator gives to a name of this rank."""
    if located.at < 0:
        return ANY_PART
    subscripts = actual.parts[located.at].args or ()
    if all(subscript == Range() for subscript in subscripts):
        return WHOLE
    if type_of(actual, scope).rank:
        ranges = [subscript for subscript in subscripts if isinstance(subscript, Range)]
        is_slab = located.contiguous and all(each == Range() for each in ranges)
        return f"slab {len(ranges)}" if is_slab else ANY_PART
    is_slab = rank < len(subscripts) and _starts_a_slab(actual, scope, rank)
    return f"slab {rank}" if is_slab else ANY_PART


def is_whole_pointer(located: Located) -> bool:
    return "pointer" in located.symbols[-1].attributes


def has_explicit_shape(dummy: Variable) -> bool:
    shape = dummy.symbol.shape
    if not shape or is_assumed_shape(dummy) or shape == ("..",):
        return False
    return not has_no_known_end(dummy.symbol, dummy)


def fit_of(actuals: dict[str, Expr], dummy: Variable, scope: Scope) -> str:
    """Whether a dummy of explicit shape stays within the array, section or element that one call gives it."""
    actual = actuals[dummy.name]
    assert isinstance(actual, Ref)
    declared = declared_extents(actuals, dummy, scope)
    if type_of(actual, scope).rank:
        return _compared(declared, _section_extents(actual, scope))
    return _fit_from_element(declared, actual, scope)


def _section_extents(section: Ref, scope: Scope) -> Extents:
    array = whole_part(section, -1)
    rank = type_of(array, scope).rank or 0
    subscripts = section.args or [Range() for _ in range(rank)]
    values = Values(scope.routine, whole=False)
    return [_extent(array, n, each, values, scope) for n, each in enumerate(subscripts) if isinstance(each, Range)]


def _fit_from_element(declared: Extents, element: Ref, scope: Scope) -> str:
    """The fit by sequence association, where the dummy runs on from one element."""
    array = whole_part(element, -1)
    subscripts = element.args or [Range() for _ in range(type_of(array, scope).rank or 0)]
    values = Values(scope.routine, whole=False)
    extents = [_extent(array, n, Range(), values, scope) for n in range(len(subscripts))]
    if _starts_a_slab(element, scope, len(declared)):
        within_slab = _compared(declared, extents[: len(declared)])
        if within_slab != OVERRUNS:
            return within_slab
        rank = max(n for n in range(len(subscripts) + 1) if _starts_a_slab(element, scope, n))
        return OVERRUNS if _compared(declared, extents[:rank]) == OVERRUNS else SPANS_SLABS
    # An element in mid-array, as when arrays are carved from a pool: only a proof will do.
    rest = _extent(array, 0, Range(subscripts[0]), values, scope) if subscripts else None
    return FITS if _compared(declared, [rest]) == FITS else OVERRUNS


def declared_extents(actuals: dict[str, Expr], dummy: Variable, scope: Scope) -> Extents:
    """The extents of a dummy of explicit shape, in its caller's terms."""
    passing = Passing(dummy.scope, actuals, scope, Values(scope.routine, whole=False))
    return tuple(_declared_extent(bounds, passing) for bounds in dummy.symbol.shape)


def allocated_extents(allocation: Ref, scope: Scope) -> Extents:
    ranges = (arg if isinstance(arg, Range) else Range(ONE, arg) for arg in allocation.args)
    values = Values(scope.routine, whole=False)
    return tuple(_extent(allocation, n, bounds, values, scope) for n, bounds in enumerate(ranges))


def outgrows(declared: Extents, allocated: Extents) -> bool:
    """Whether a dummy is evidently larger than an allocation, or declares a fixed maximum for one that varies."""
    is_maximum = _count(declared[-1:]) is not None and _count(allocated[-1:]) is None
    return is_maximum or (_compared(declared, allocated) == OVERRUNS and declared != allocated)


def _starts_a_slab(element: Ref, scope: Scope, rank: int) -> bool:
    array = whole_part(element, -1)
    values = Values(scope.routine, whole=False)
    for dimension, subscript in enumerate(element.args[:rank]):
        lower, _ = values.bounds(array, dimension, scope)
        is_known = lower is not None and not lower.terms
        value = constant(subscript, scope)
        looks_first = not is_known and value is not None and value <= 1
        if not (looks_first or values.of(subscript, scope) == lower):
            return False
    return True


def _declared_extent(bounds: str, passing: Passing) -> Linear | None:
    *first, last = split(bounds, ":")
    lower = passing.value(parse_expression(first[0])) if first else Linear(1)
    return _span(lower, passing.value(parse_expression(last)))


def _extent(array: Ref, dimension: int, taken: Range, values: Values, scope: Scope) -> Linear | None:
    lower, upper = values.bounds(array, dimension, scope)
    if taken.lower:
        lower = values.of(taken.lower, scope)
    if taken.upper:
        upper = values.of(taken.upper, scope)
    return None if taken.step else _span(lower, upper)


def _span(lower: Linear | None, upper: Linear | None) -> Linear | None:
    return upper.plus(lower, -1).plus(1) if lower and upper else None


def _count(extents: Extents) -> int | None:
    """The number of elements, if it is a constant."""
    known = [max(extent.constant, 0) for extent in extents if extent and not extent.terms]
    return math.prod(known) if extents and len(known) == len(extents) else None


def _compared(declared: Extents, given: Extents) -> str:
    needed = _count(declared)
    available = _count(given)
    if needed is not None and available is not None:
        return FITS if needed <= available else OVERRUNS
    if available is not None and available <= 1:
        return OVERRUNS
    gaps = [have.above(need) for need, have in zip(declared, given, strict=False) if need and have]
    known = [gap for gap in gaps if gap is not None]
    if not len(known) == len(declared) == len(given):
        return MAY_FIT
    if min(known) >= 0:
        return FITS
    return OVERRUNS if max(known) <= 0 else MAY_FIT
