"""How a dummy array or a pointer lies over the array that it is given.

A device maps ranges of addresses, so it matters which part of the array is given, and whether the dummy's declared
size stays within it. Old code often declares more than it is given, and uses less.
"""

import math
from collections.abc import Sequence

from psybuild.fortran.expression_parser import parse_expression
from psybuild.fortran.expressions import ONE, Expr, Part, Range, Ref
from psybuild.fortran.text import split
from psybuild.program.constants import constant
from psybuild.program.data import Located, has_no_known_end
from psybuild.program.expression_types import type_of
from psybuild.program.linear import Linear
from psybuild.program.names import Scope, Variable
from psybuild.program.passing import Passing, is_assumed_shape
from psybuild.program.values import Values

# Which part of an array a name stands for. Slabs of one rank, such as u(:,:,k), are either the same or disjoint.
WHOLE, ANY_PART = "", "any part"
# Whether a dummy's declared size is within its actual argument.
FITS, MAY_FIT, OVERRUNS = "fits", "may fit", "overruns"
SPANS_SLABS = "spans slabs"  # as a dummy of rank 1 does that is given u(1,1) for all of u
CONSTANT = "constant"  # the routine may write the dummy, and its argument may lie in memory that cannot be written

Lengths = Sequence[Linear | None]


def part_of(actual: Ref, located: Located, scope: Scope, rank: int) -> str:
    """The part of its array that a designator gives to a name of this rank."""
    if located.at < 0:
        return ANY_PART
    args = actual.parts[located.at].args or ()
    if all(each == Range() for each in args):
        return WHOLE
    if type_of(actual, scope).rank:
        leading = [each for each in args if isinstance(each, Range)]
        is_slab = located.contiguous and all(each == Range() for each in leading)
        return f"slab {len(leading)}" if is_slab else ANY_PART
    return f"slab {rank}" if rank < len(args) and _starts_a_slab(actual, scope, rank) else ANY_PART


def is_whole_pointer(located: Located) -> bool:
    return "pointer" in located.symbols[-1].attributes


def has_explicit_shape(dummy: Variable) -> bool:
    is_explicit = bool(dummy.symbol.shape) and not is_assumed_shape(dummy) and dummy.symbol.shape != ("..",)
    return is_explicit and not has_no_known_end(dummy.symbol, dummy)


def fit_of(actuals: dict[str, Expr], dummy: Variable, scope: Scope) -> str:
    """Whether a dummy of explicit shape stays within the array, section or element that one call gives it."""
    actual, values = actuals[dummy.name], Values(scope.routine, whole=False)
    assert isinstance(actual, Ref)
    wanted = declared_lengths(actuals, dummy, scope)
    whole = Ref((*actual.parts[:-1], Part(actual.parts[-1].name)))
    args = actual.args or (Range(),) * (type_of(whole, scope).rank or 0)
    if type_of(actual, scope).rank:
        ranges = [(n, each) for n, each in enumerate(args) if isinstance(each, Range)]
        return _compared(wanted, [_length(whole, n, each, values, scope) for n, each in ranges])
    lengths = [_length(whole, n, Range(), values, scope) for n in range(len(args))]
    if _starts_a_slab(actual, scope, len(wanted)):
        within_slab = _compared(wanted, lengths[: len(wanted)])
        if within_slab != OVERRUNS:
            return within_slab
        rank = max(n for n in range(len(args) + 1) if _starts_a_slab(actual, scope, n))
        return OVERRUNS if _compared(wanted, lengths[:rank]) == OVERRUNS else SPANS_SLABS
    # An element in mid-array, as when arrays are carved from a pool: only a proof will do.
    rest = _length(whole, 0, Range(args[0]), values, scope) if args else None
    return FITS if _compared(wanted, [rest]) == FITS else OVERRUNS


def declared_lengths(actuals: dict[str, Expr], dummy: Variable, scope: Scope) -> Lengths:
    """The extents of a dummy of explicit shape, in its caller's terms."""
    passing = Passing(dummy.scope, actuals, scope, Values(scope.routine, whole=False))
    return tuple(_declared_length(each, passing) for each in dummy.symbol.shape)


def allocated_lengths(allocation: Ref, scope: Scope) -> Lengths:
    values = Values(scope.routine, whole=False)
    ranges = (each if isinstance(each, Range) else Range(ONE, each) for each in allocation.args)
    return tuple(_length(allocation, n, each, values, scope) for n, each in enumerate(ranges))


def outgrows(declared: Lengths, allocated: Lengths) -> bool:
    """Whether a dummy is evidently larger than an allocation, or declares a fixed maximum for one that varies."""
    is_maximum = _count(declared[-1:]) is not None and _count(allocated[-1:]) is None
    return is_maximum or (_compared(declared, allocated) == OVERRUNS and declared != allocated)


def _starts_a_slab(element: Ref, scope: Scope, rank: int) -> bool:
    whole, values = Ref((*element.parts[:-1], Part(element.parts[-1].name))), Values(scope.routine, whole=False)
    for dimension, arg in enumerate(element.args[:rank]):
        lower, _ = values.bounds(whole, dimension, scope)
        is_known = lower is not None and not lower.terms
        value = constant(arg, scope)
        looks_first = not is_known and value is not None and value <= 1
        if not (looks_first or values.of(arg, scope) == lower):
            return False
    return True


def _declared_length(bounds: str, passing: Passing) -> Linear | None:
    *first, last = split(bounds, ":")
    lower = passing.value(parse_expression(first[0])) if first else Linear(1)
    return _span(lower, passing.value(parse_expression(last)))


def _length(array: Ref, dimension: int, taken: Range, values: Values, scope: Scope) -> Linear | None:
    lower, upper = values.bounds(array, dimension, scope)
    lower = values.of(taken.lower, scope) if taken.lower else lower
    upper = values.of(taken.upper, scope) if taken.upper else upper
    return None if taken.step else _span(lower, upper)


def _span(lower: Linear | None, upper: Linear | None) -> Linear | None:
    return upper.plus(lower, -1).plus(1) if lower and upper else None


def _count(lengths: Lengths) -> int | None:
    known = [max(each.constant, 0) for each in lengths if each and not each.terms]
    return math.prod(known) if lengths and len(known) == len(lengths) else None


def _compared(wanted: Lengths, given: Lengths) -> str:
    needed, available = _count(wanted), _count(given)
    if needed is not None and available is not None:
        return FITS if needed <= available else OVERRUNS
    if available is not None and available <= 1:
        return OVERRUNS
    gaps = [have.above(need) for need, have in zip(wanted, given, strict=False) if need and have]
    known = [each for each in gaps if each is not None]
    if not len(known) == len(wanted) == len(given):
        return MAY_FIT
    if min(known) >= 0:
        return FITS
    return OVERRUNS if max(known) <= 0 else MAY_FIT
