"""Argument association for arrays: how a dummy, with its own bounds and rank, sees the storage of its actual."""

from dataclasses import replace
from functools import reduce

from psybuild.program.arrays.nominal import has_nominal_size
from psybuild.program.scopes.names import Variable
from psybuild.verify.model.graph import Subscripts
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import Axis, Frame, View
from psybuild.verify.model.state.views import axes_of, declared_axis, declared_bounds, flatten, length
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Term, apply, at_least, indices_in, multiply

_ONE = Term(1)
_Bounds = list[tuple[Term, Term | None]]  # of each dimension of a dummy; an assumed upper bound is None


def associate_array(
    builder: Builder, actual: View, dummy: Variable, frame: Frame, same_elements: bool, reach: Term | None = None
) -> View:
    """The view of an actual argument through an array dummy. `reach` is the callee's highest last subscript."""
    rank = len(dummy.symbol.shape)
    bounds = [declared_bounds(builder, dummy, dimension, frame) for dimension in range(rank)]
    is_assumed_shape = dummy.symbol.shape[0].endswith(":")
    last_lower, last_upper = bounds[-1]
    if not is_assumed_shape and (last_upper is None or has_nominal_size(dummy)):
        bounds[-1] = last_lower, reach
    axes = axes_of(builder, actual, rank)
    if not axes and actual.subscripts:
        actual, axes = from_element(builder, actual, bounds, same_elements)
    if same_elements and len(axes) == rank and (is_assumed_shape or _have_same_columns(axes, bounds)):
        return replace(actual, axes=tuple(map(_rebased, axes, bounds)))
    reshaped = _reshaped(builder, axes, bounds)
    flat = flatten(builder, replace(actual, axes=axes))
    return replace(flat, axes=reshaped, doubt="the callee sees it in another shape")


def _extent(bounds: tuple[Term, Term | None]) -> Term | None:
    lower, upper = bounds
    return upper - lower + 1 if upper else None


def _have_same_columns(axes: tuple[Axis, ...], bounds: _Bounds) -> bool:
    """Whether the dummy's extents, but for its last, are those of the actual."""
    return all(length(axis) == _extent(own) for axis, own in zip(axes, bounds[:-1], strict=False))


def _rebased(axis: Axis, bounds: tuple[Term, Term | None]) -> Axis:
    """A dimension of the actual, as the dummy numbers it and as far as the dummy goes."""
    size = _extent(bounds)
    last = axis.first + multiply(size - 1, axis.step) if size else axis.last
    return replace(axis, lower=bounds[0], last=last, whole=axis.whole and last == axis.last)


def _reshaped(builder: Builder, axes: tuple[Axis, ...], bounds: _Bounds) -> tuple[Axis, ...]:
    """The axes of a dummy with another shape, whose subscripts can be compared only with those of the same layout."""
    sizes = list(map(_extent, bounds))
    origin = [axis.first for axis in axes]
    origin += [size or Term() for size in sizes[:-1]]
    varies = bool(indices_in(origin))
    layout = str(builder.unknown() if varies else apply("layout", *origin))
    reshaped = []
    for dimension, size in enumerate(sizes):
        slot = (layout, dimension)
        if size and dimension < len(sizes) - 1:
            builder.graph.layouts[slot] = size
        first = builder.unknown(True) if varies else _ONE
        lower, _ = bounds[dimension]
        reshaped.append(Axis(slot, first, size or _ONE, _ONE, lower, whole=True))
    return tuple(reshaped)


def from_element(
    builder: Builder, actual: View, bounds: _Bounds, same_elements: bool = True
) -> tuple[View, tuple[Axis, ...]]:
    """Sequence association: the dummy starts at the element and runs on through the array.

    Where the dummy's shape does not match, the result has more axes than the dummy has dimensions.
    """
    (part, _), _ = actual.subscripts[-1]
    owners = tuple((slot, value) for slot, value in actual.subscripts if slot[0] != part)
    element = tuple((slot, value) for slot, value in actual.subscripts if slot[0] == part)
    array = replace(actual, subscripts=owners, axes=None)
    axes = tuple(declared_axis(builder, array, dimension) for (_, dimension), _ in element)
    rank = len(bounds)
    sizes = list(map(_extent, bounds))
    aligned = _aligned_count(axes, element)

    if same_elements and _have_same_columns(axes, bounds) and rank <= len(axes) and aligned >= rank - 1:
        axis = axes[rank - 1]
        _, start = element[rank - 1]
        if rank == len(axes) or _stays_within(builder, axis, start, sizes[-1]):
            tail = replace(axis, first=start, whole=start == axis.first)
            return replace(array, subscripts=owners + element[rank:]), (*axes[: rank - 1], tail)

    surplus_count = rank + 1
    if same_elements and all(sizes):
        for count in range(1, aligned + 1):  # reshaped, but within the first `count` axes
            available = reduce(multiply, map(length, axes[:count]))
            spare = available - reduce(multiply, filter(None, sizes))
            if not spare.terms and spare.constant >= 0:
                surplus = tuple(axes[0] for _ in range(surplus_count))
                return replace(array, subscripts=owners + element[count:]), axes[:count] + surplus

    unplaced = Axis(("", -1), builder.unknown(True), builder.unknown(True), _ONE, _ONE, whole=True)
    surplus = tuple(unplaced for _ in range(surplus_count))
    return replace(array, doubt="the callee takes an element as the start of an array"), surplus


def _aligned_count(axes: tuple[Axis, ...], element: Subscripts) -> int:
    """How many of an element's leading subscripts are at their lower bounds."""
    for count, (_, subscript) in enumerate(element):
        if subscript != axes[count].first:
            return count
    return len(element)


def _stays_within(builder: Builder, axis: Axis, start: Term, size: Term | None) -> bool:
    """Whether `size` elements from `start` are proven to end within the dimension."""
    if size is None:
        return False
    room = axis.last - start - size + 1
    return not possible(*builder.context.conditions, at_least(-room, 1))
