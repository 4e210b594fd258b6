"""An array dummy as a view of its actual argument.

real :: x(0:n)    call s(a(2:, j), n)
x(i) = x(0)   ->  a(i + 2,j) = a(2,j)
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from psybuild.fortran.expressions import ONE, Expr, Op, Part, Range, Ref
from psybuild.program.array_bounds import bounds_of, declared_bounds, difference
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.integers.linear import linear_of
from psybuild.program.scopes.names import Scope, Variable
from psybuild.transform.refusal import Refusal

OnEntry = Callable[[Expr], Expr]


class _Axis(NamedTuple):
    """One dimension of the dummy, and where it lies in one of the actual's."""

    lower: Expr  # the dummy's
    first: Expr  # the actual's subscript there
    last: Expr | None  # and at the dummy's upper bound; None for an assumed size
    step: Expr
    starts_the_array: bool
    ends_the_array: bool

    def at(self, subscript: Expr, scope: Scope) -> Expr:
        if self.step != ONE:
            steps = (linear_of(subscript) - linear_of(self.lower)).expr
            return linear_of(Op("+", (self.first, Op("*", (self.step, steps))))).expr
        if difference(self.first, self.lower, scope) == 0:
            return subscript
        return (linear_of(subscript) + linear_of(self.first) - linear_of(self.lower)).expr

    def section(self, taken: Range, scope: Scope) -> Range:
        if self.step != ONE and taken.step and not taken.upper:
            raise Refusal("a section with a stride is taken of another")
        first = self.at(taken.lower, scope) if taken.lower else None if self.starts_the_array else self.first
        last = self.at(taken.upper, scope) if taken.upper else None if self.ends_the_array else self.last
        step = linear_of(Op("*", (self.step, taken.step or ONE))).expr
        return Range(first, last, None if step == ONE else step)


@dataclass(frozen=True)
class ArrayView:
    name: str
    actual: Ref  # with its subscripts as they are on entry
    ranked: int  # the position of the part that the dummy's subscripts go to
    dimensions: tuple[_Axis | Expr, ...]  # of that part: each is the dummy's next, or is fixed
    is_deferred: bool  # the actual is allocatable or a pointer, so that an assignment to all of it may not be the same
    scope: Scope

    @property
    def alias(self) -> Ref | None:
        """The actual itself, if it has the dummy's bounds."""
        if self.is_deferred or self.ranked != len(self.actual.parts) - 1 or self.actual.args:
            return None
        for axis in self.dimensions:
            if not (isinstance(axis, _Axis) and (axis.ends_the_array or axis.last is None)):
                return None
            if difference(axis.first, axis.lower, self.scope) != 0:
                return None
        return self.actual

    def designator(self, subscripts: tuple[Expr, ...] | None) -> Ref:
        """What stands for an element or a section of the dummy, or for all of it."""
        axes = [each for each in self.dimensions if isinstance(each, _Axis)]
        if subscripts is None and axes[-1].last is None:
            return self.actual  # an assumed size, which can only be passed on
        given = list(subscripts or (Range(),) * len(axes))
        if len(given) != len(axes):
            raise Refusal(f"a substring is taken of an element of '{self.name}'")
        mapped: list[Expr] = []
        for each in self.dimensions:
            if isinstance(each, _Axis):
                taken = given.pop(0)
                each = each.section(taken, self.scope) if isinstance(taken, Range) else each.at(taken, self.scope)
            mapped.append(each)
        parts = list(self.actual.parts)
        parts[self.ranked] = Part(parts[self.ranked].name, tuple(mapped))
        return Ref(tuple(parts))


def view_of(dummy: Variable, actual: Ref, scope: Scope, on_entry: OnEntry, bound_on_entry: OnEntry) -> ArrayView:
    """`on_entry` fixes the value of one of the caller's expressions, and `bound_on_entry` that of the callee's."""
    ranked, rank, is_deferred = _ranked_part(dummy, actual, scope)
    is_element = not type_of(actual, scope).rank
    parts = [Part(part.name, part.args and tuple(map(on_entry, part.args))) for part in actual.parts]
    array = Ref((*parts[:ranked], Part(parts[ranked].name)))
    dimensions: list[_Axis | Expr] = []
    used = 0
    for at, subscript in enumerate(parts[ranked].args or (Range(),) * rank):
        if not (isinstance(subscript, Range) or is_element):
            dimensions.append(subscript)
            continue
        taken = subscript if isinstance(subscript, Range) else Range(subscript)
        start, end = bounds_of(array, at, scope)
        if start is None:
            raise Refusal(f"the lower bound of '{actual.name}' cannot be written here")
        first = taken.lower or on_entry(start)
        if used == len(dummy.symbol.shape):
            dimensions.append(first)
            continue
        declared = declared_bounds(dummy.symbol, used)
        lower, upper = (bound and bound_on_entry(bound) for bound in declared)
        assert lower
        axis = _Axis(lower, first, taken.upper or end, taken.step or ONE, not taken.lower, not taken.upper)
        if used == len(dummy.symbol.shape) - 1 and not dummy.symbol.shape[used].endswith(":"):
            last = upper and axis.at(upper, scope)
            axis = axis._replace(last=last, ends_the_array=bool(last and end and difference(last, end, scope) == 0))
        dimensions.append(axis._replace(starts_the_array=difference(first, start, scope) == 0 or not taken.lower))
        used += 1
    if used < len(dummy.symbol.shape):
        raise Refusal(f"'{dummy.name}' has more dimensions than what it is given")
    return ArrayView(dummy.name, Ref(tuple(parts)), ranked, tuple(dimensions), is_deferred, scope)


def _ranked_part(dummy: Variable, actual: Ref, scope: Scope) -> tuple[int, int, bool]:
    """The position and rank of the array that the actual is taken from, and whether its bounds are deferred."""
    variable = scope.variable(actual.name)
    along = declarations_along(actual, variable) if variable else []
    if len(along) < len(actual.parts) or type_of(actual, scope).rank is None or dummy.symbol.shape == ("..",):
        raise Refusal(f"the shape of what '{dummy.name}' is given is not known")
    ranks = [type_of(Ref(actual.parts[: count + 1]), scope).rank for count in range(len(along))]
    ranked = next((at for at, rank in enumerate(ranks) if rank), len(along) - 1)
    symbol = along[ranked][0]
    subscripts = actual.parts[ranked].args
    if not symbol.shape or (subscripts and len(subscripts) != len(symbol.shape)):
        raise Refusal(f"the array '{dummy.name}' is given a scalar or a substring")
    if any(type_of(each, scope).rank for each in subscripts or () if not isinstance(each, Range)):
        raise Refusal(f"the array '{dummy.name}' is given a section with a vector subscript")
    return ranked, len(symbol.shape), not symbol.attributes.isdisjoint(("allocatable", "pointer"))
