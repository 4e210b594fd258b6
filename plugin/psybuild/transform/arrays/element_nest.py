"""Loops over the elements of an array, and the element of an array expression in them."""

from typing import NamedTuple

from psybuild.fortran.expressions import (
    ONE,
    ZERO,
    Expr,
    Keyword,
    Literal,
    Op,
    Part,
    Range,
    Ref,
    map_children,
    named,
    references,
    value_of,
)
from psybuild.fortran.printer import Unwritable, operand, printed
from psybuild.program import intrinsics
from psybuild.program.arrays.whole_arrays import Rearrangement
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.names import Scope
from psybuild.transform.arrays.shapes import Shapes
from psybuild.transform.refusal import Refusal


class Axis(NamedTuple):
    """One dimension of an expression: the position along it is how many steps `counter` is beyond `lower`."""

    counter: Expr
    lower: Expr = ZERO
    step: Expr | None = None

    @property
    def position(self) -> Expr:
        if self.step:
            raise Refusal("its sections have different strides")
        return self.counter if self.lower == ZERO else Op("-", (self.counter, operand(self.lower)))


class ElementNest:
    def __init__(self, scope: Scope, counters: list[str], wide: bool, rearranges: bool) -> None:
        self.shapes = Shapes(scope, wide, rearranges)
        self._scope = scope
        self._counters = counters
        self._ranges: list[Range] = []

    def cover(self, array: Expr, *others: Expr) -> None:
        """Makes the loops run over `array`: by its subscripts, unless its strides do not suit the other expressions."""
        first = self.shapes.first_array(array)
        ranges = self.shapes.ranges(first) if first and not self.shapes.rearranged(first) else []
        if not ranges or not self._strides_suit(ranges, array, *others):
            ranges = [Range(ZERO, Op("-", (length, ONE))) for length in self.shapes.lengths(array)]
        if len(ranges) != len(self._counters):
            raise Unwritable
        self._ranges = ranges

    def _strides_suit(self, ranges: list[Range], *exprs: Expr) -> bool:
        steps = _steps(ranges)
        if not (self.shapes.rearranges and any(steps)):
            return True
        arrays = [ref for ref in references(*exprs) if type_of(ref, self._scope).rank]
        if any(map(self.shapes.rearranged, arrays)):
            return False
        return all(_steps(self.shapes.ranges(ref)) == steps for ref in arrays if not callee_of(ref, self._scope))

    def loops(self) -> tuple[list[str], list[str], list[tuple[int | None, str]]]:
        """The counters, the `do` lines and the extents, from the outermost loop in."""
        headers = []
        extents = []
        for counter, span in zip(self._counters, self._ranges, strict=True):
            control = ", ".join(printed(bound) for bound in span if bound)
            headers.append(f"do {counter} = {control}")
            extents.append(self._extent(span))
        return self._counters[::-1], headers[::-1], extents[::-1]

    def _extent(self, span: Range) -> tuple[int | None, str]:
        """A loop's trip count if that is a constant, and Fortran for it, which may be out by one."""
        lower, upper, step = span
        assert lower and upper
        distance = self.shapes.distance(lower, upper)
        count = None if step or distance is None else distance + 1
        if isinstance(lower, Ref) and isinstance(upper, Ref) and (lower.name, upper.name) == ("lbound", "ubound"):
            return count, printed(self.shapes.intrinsic("size", *upper.args[:2]))
        trips = upper if lower == ONE else Op("-", (upper, operand(lower)))
        if step:
            trips = Op("/", (operand(trips), operand(step)))
        return count, printed(operand(trips))

    def allocation_tests(self, target: Ref, value: Expr) -> tuple[str, str]:
        """The tests that an assignment would allocate its target, and that it would leave its shape as it is."""
        shapes = self.shapes
        first = shapes.first_array(value)
        tests: list[Expr] = []
        if first and shapes.rearranged(first):
            for dimension, length in zip(range(len(self._ranges)), shapes.lengths(first), strict=True):
                tests.append(Op("==", (shapes.inquiry("size", target, dimension), length)))
        elif first:
            same_shape = Op("==", (shapes.intrinsic("shape", target), shapes.intrinsic("shape", first)))
            tests.append(shapes.intrinsic("all", same_shape))
        is_allocated = printed(shapes.intrinsic("allocated", target))
        return f".not. {is_allocated}", " .and. ".join(map(printed, tests))

    def element(self, expr: Expr) -> Expr:
        loops = zip(self._counters, self._ranges, strict=True)
        return self._element(expr, [Axis(named(counter), span.lower or ONE, span.step) for counter, span in loops])

    def _element(self, expr: Expr, axes: list[Axis]) -> Expr:
        rank = type_of(expr, self._scope).rank
        if rank == 0 or isinstance(expr, Literal):
            return self.shapes.scalar(expr)
        if isinstance(expr, Keyword) or (isinstance(expr, Op) and expr.op not in ("[]", "?")):
            return map_children(expr, lambda child: self._element(child, axes))
        if not isinstance(expr, Ref):
            raise Refusal("it has an array constructor")
        if (call := self.shapes.rearranged(expr)) and call.rank == len(axes):
            return operand(self._element(call.source, self._source_axes(call, axes)))
        if callee := callee_of(expr, self._scope):
            _check_elemental(expr, callee, self._scope)
            return map_children(expr, lambda child: self._element(child, axes))
        if rank is None:
            raise Refusal(f"the declaration of '{expr.name}' is out of sight")
        return self._element_of_section(expr, axes)

    def _element_of_section(self, ref: Ref, axes: list[Axis]) -> Ref:
        index, written = self.shapes.section(ref)
        ranges = self.shapes.ranges(ref)
        if len(ranges) != len(axes):
            raise Unwritable
        varying = map(self._subscript, axes, ranges)
        subscripts = tuple(next(varying) if isinstance(old, Range) else self.shapes.scalar(old) for old in written)
        return Ref((*ref.parts[:index], Part(ref.parts[index].name, subscripts), *ref.parts[index + 1 :]))

    def _subscript(self, axis: Axis, span: Range) -> Expr:
        """The subscript of the range's element at the axis's position."""
        assert span.lower
        if axis.step != span.step:
            if not (self.shapes.rearranges and span.step):
                raise Refusal("its sections have different strides")
            offset = Op("*", (operand(axis.position), operand(span.step)))
            return Op("+", (operand(span.lower), offset))
        shift = 0 if axis.lower == span.lower else self.shapes.distance(axis.lower, span.lower)
        if shift is None:
            return Op("+", (axis._replace(step=None).position, operand(span.lower)))
        if shift == 0:
            return axis.counter
        return Op("+" if shift > 0 else "-", (axis.counter, Linear(abs(shift)).expr))

    def _source_axes(self, call: Rearrangement, axes: list[Axis]) -> list[Axis]:
        """Where in its source a rearrangement finds the element at these positions."""
        at = call.dimension
        amounts = [operand(self.shapes.scalar(amount)) for amount in call.amounts]
        if call.name == "transpose":
            return axes[::-1]
        if call.name == "spread":
            return axes[:at] + axes[at + 1 :]
        lengths = [self.shapes.as_subscript(length) for length in self.shapes.lengths(call.source)]
        if call.name == "cshift":
            shifted = self.shapes.intrinsic("modulo", Op("+", (axes[at].position, amounts[0])), lengths[at])
            return [*axes[:at], Axis(shifted), *axes[at + 1 :]]
        offset = _linear_offset(axes, amounts)  # which `reshape` keeps
        source_axes = []
        for length in lengths[:-1]:
            source_axes.append(Axis(self.shapes.intrinsic("mod", offset, length)))
            offset = Op("/", (operand(offset), length))
        return [*source_axes, Axis(offset)]


def _steps(ranges: list[Range]) -> list[Expr | None]:
    return [span.step for span in ranges]


def _linear_offset(axes: list[Axis], extents: list[Expr]) -> Expr:
    """How many elements come before the one at these positions, in an array of these extents."""
    offset = axes[-1].position
    for axis, extent in zip(reversed(axes[:-1]), reversed(extents[:-1]), strict=True):
        offset = Op("+", (axis.position, Op("*", (operand(offset), extent))))
    return offset


def _check_elemental(call: Ref, callee: Callee, scope: Scope) -> None:
    """Refuses a call unless it can be made for each element in turn."""
    units = [specific.unit for specific in callee.specifics]
    is_own = bool(units) and all("elemental" in unit.prefix and unit.pure for unit in units)
    is_intrinsic = callee.library and callee.name in intrinsics.ELEMENTAL
    if callee.bound or not (is_own or is_intrinsic):
        raise Refusal(f"'{callee.name}' does not work element by element")
    attributes = _attributes_of_absent_arguments(callee)
    for argument in map(value_of, call.args):
        if not isinstance(argument, Ref) or argument.args or not type_of(argument, scope).rank:
            continue
        variable = scope.variable(argument.name)
        declared = declarations_along(argument, variable) if variable else []
        if declared and declared[-1][0].attributes & attributes:
            raise Refusal(f"'{argument.name}' may be absent from the call of '{callee.name}'")


def _attributes_of_absent_arguments(callee: Callee) -> set[str]:
    """The attributes that let an actual argument count as absent, so that it has no element to pass."""
    if callee.library:
        return {"optional"}
    symbols = (symbol for specific in callee.specifics for symbol in specific.declarations.symbols.values())
    has_optional = any("optional" in symbol.attributes for symbol in symbols)
    return {"optional", "allocatable", "pointer"} if has_optional else set()
