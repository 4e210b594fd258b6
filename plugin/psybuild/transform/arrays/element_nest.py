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
    children,
    map_children,
    named,
    references,
    value_of,
)
from psybuild.fortran.printer import Unwritable, operand, printed
from psybuild.program import intrinsics
from psybuild.program.callees import callee_of
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.linear import Linear
from psybuild.program.names import Scope
from psybuild.program.values import Values
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.program.whole_arrays import Rearrangement, rearrangement
from psybuild.transform.refusal import Refusal

# Attributes that let an actual argument count as absent, by whether the callee is an intrinsic.
_ABSENT = {True: {"optional"}, False: {"optional", "allocatable", "pointer"}}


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


class Nest:
    def __init__(self, scope: Scope, counters: list[str], wide: bool, rearranges: bool) -> None:
        self._scope, self._counters, self._rearranges = scope, counters, rearranges
        self._kind = (self._call("selected_int_kind", Linear(18).expr),) if wide else ()
        self._values = Values(scope.routine, whole=False)
        self._ranges: list[Range] = []

    def cover(self, array: Expr, *others: Expr) -> None:
        """Makes the loops run over `array`: by its subscripts, unless its strides do not suit the other expressions."""
        first = self._first_array(array)
        self._ranges = self._ranges_of(first) if first and not self._rearranged(first) else []
        refs = [x for x in references(array, *others) if type_of(x, self._scope).rank] if self._rearranges else []
        plain = (self._ranges_of(x) for x in refs if not callee_of(x, self._scope))
        steps = [each.step for each in self._ranges]
        if not steps or (
            any(steps) and (any(map(self._rearranged, refs)) or any([y.step for y in x] != steps for x in plain))
        ):
            self._ranges = [Range(ZERO, Op("-", (each, ONE))) for each in self.lengths(array)]
        if len(self._ranges) != len(self._counters):
            raise Unwritable

    def loops(self) -> tuple[list[str], list[str], list[tuple[int | None, str]]]:
        """The counters, the `do` lines and the extents, from the outermost loop in."""
        headers, extents = [], []
        for counter, (lower, upper, step) in zip(self._counters, self._ranges, strict=True):
            headers.append(f"do {counter} = {', '.join(printed(each) for each in (lower, upper, step) if each)}")
            low, high = (self._values.of(each, self._scope) if each else None for each in (lower, upper))
            gap = high.above(low) if low and high and not step else None
            extents.append((None if gap is None else gap + 1, self._extent(lower, upper, step)))
        return self._counters[::-1], headers[::-1], extents[::-1]

    def element(self, expr: Expr) -> Expr:
        ranges = zip(self._counters, self._ranges, strict=True)
        return self._element(expr, [Axis(named(counter), x.lower or ONE, x.step) for counter, x in ranges])

    def allocation_tests(self, target: Ref, value: Expr) -> tuple[str, str]:
        """The tests that an assignment would allocate its target, and that it would leave its shape as it is."""
        first, tests = self._first_array(value), list[Expr]()
        if first and self._rearranged(first):
            sizes = (self._call("size", target, Linear(n + 1).expr, *self._kind) for n in range(len(self._ranges)))
            tests = [Op("==", pair) for pair in zip(sizes, self.lengths(first), strict=True)]
        elif first:
            tests = [self._call("all", Op("==", tuple(self._call("shape", each) for each in (target, first))))]
        return f".not. {printed(self._call('allocated', target))}", " .and. ".join(map(printed, tests))

    def _extent(self, lower: Expr | None, upper: Expr | None, step: Expr | None) -> str:
        assert lower and upper
        if isinstance(lower, Ref) and isinstance(upper, Ref) and (lower.name, upper.name) == ("lbound", "ubound"):
            return printed(self._call("size", *upper.args[:2]))
        span = upper if lower == ONE else Op("-", (upper, operand(lower)))
        return printed(operand(Op("/", (operand(span), operand(step))) if step else span))

    def _call(self, name: str, *args: Expr) -> Ref:
        if not means_intrinsic(name, self._scope):
            raise Unwritable
        return named(name, *args)

    def _section(self, ref: Ref) -> tuple[int, tuple[Expr, ...]]:
        """The index of the reference's part that is an array section, and that part's subscripts."""
        variable = self._scope.variable(ref.name)
        along = declarations_along(ref, variable) if variable else []
        for at, (part, (symbol, _)) in enumerate(zip(ref.parts, along, strict=False)):
            args = (Range(),) * len(symbol.shape) if part.args is None else part.args
            if any(not isinstance(arg, Range) and type_of(arg, self._scope).rank != 0 for arg in args):
                raise Refusal(f"'{ref.name}' has an array for a subscript")
            if any(isinstance(arg, Range) for arg in args):
                return at, args
        raise Unwritable

    def _ranges_of(self, ref: Ref) -> list[Range]:
        """The ranges of the reference's section, with both bounds filled in."""
        at, args = self._section(ref)
        whole, found = Ref((*ref.parts[:at], Part(ref.parts[at].name))), []
        for dimension, arg in ((n, arg) for n, arg in enumerate(args) if isinstance(arg, Range)):
            low, high = (x if x and not x.terms else None for x in self._values.bounds(whole, dimension, self._scope))
            # For an empty dimension `lbound` and `ubound` give 1 and 0, so they are used for both bounds or neither.
            known = (low, high) if (low and high) or low == Linear(1) else (None, None)
            lower, upper = (
                given or (fixed.expr if fixed else self._call(inquiry, whole, Linear(dimension + 1).expr, *self._kind))
                for given, fixed, inquiry in zip((arg.lower, arg.upper), known, ("lbound", "ubound"), strict=True)
            )
            for bound in (lower, upper, arg.step or ONE):
                self._scalar(bound)
            found.append(Range(lower, upper, None if arg.step == ONE else arg.step))
        return found

    def _scalar(self, expr: Expr) -> Expr:
        """Checks that a scalar expression is fit to be evaluated again for every element."""
        callee = callee_of(expr, self._scope) if isinstance(expr, Ref) else None
        if callee and not (callee.library and callee.name in intrinsics.ELEMENTAL | intrinsics.INQUIRY):
            raise Refusal(f"as loops, it would call '{callee.name}' for every element")
        return expr if callee and callee.name in intrinsics.INQUIRY else map_children(expr, self._scalar)

    def _rearranged(self, ref: Ref) -> Rearrangement | None:
        return rearrangement(ref, self._scope) if self._rearranges else None

    def _first_array(self, expr: Expr) -> Ref | None:
        """The first section or rearrangement among an elemental expression's operands."""
        if type_of(expr, self._scope).rank == 0:
            return None
        if isinstance(expr, Ref) and (self._rearranged(expr) or not callee_of(expr, self._scope)):
            return expr
        return next(filter(None, map(self._first_array, children(expr))), None)

    def lengths(self, expr: Expr) -> list[Expr]:
        """The shape of an array expression."""
        first = self._first_array(expr)
        if first is None or not (made := self._rearranged(first)):
            return [_length(each) for each in (self._ranges_of(first) if first else ())]
        lengths, amounts = self.lengths(made.source), [self._scalar(each) for each in made.amounts]
        if made.name == "spread":
            lengths.insert(made.dimension, amounts[0])
        return amounts if made.name == "reshape" else lengths[::-1] if made.name == "transpose" else lengths

    def _source_axes(self, made: Rearrangement, axes: list[Axis]) -> list[Axis]:
        """Where in its source a rearrangement finds the element at these positions."""
        at, amounts = made.dimension, [operand(self._scalar(each)) for each in made.amounts]
        if made.name in ("transpose", "spread"):
            return axes[::-1] if made.name == "transpose" else axes[:at] + axes[at + 1 :]
        lengths = [self._call("int", each, *self._kind) for each in self.lengths(made.source)]
        if made.name == "cshift":
            shifted = self._call("modulo", Op("+", (axes[at].position, amounts[0])), lengths[at])
            return [*axes[:at], Axis(shifted), *axes[at + 1 :]]
        place, found = axes[-1].position, []
        for axis, extent in zip(axes[-2::-1], amounts[-2::-1], strict=True):
            place = Op("+", (axis.position, Op("*", (operand(place), extent))))
        for length in lengths[:-1]:
            found.append(Axis(self._call("mod", place, length)))
            place = Op("/", (operand(place), length))
        return [*found, Axis(place)]

    def _element(self, expr: Expr, axes: list[Axis]) -> Expr:
        rank = type_of(expr, self._scope).rank
        if rank == 0 or isinstance(expr, Literal):
            return self._scalar(expr)
        if isinstance(expr, Keyword) or (isinstance(expr, Op) and expr.op not in ("[]", "?")):
            return map_children(expr, lambda each: self._element(each, axes))
        if not isinstance(expr, Ref):
            raise Refusal("it has an array constructor")
        if (made := self._rearranged(expr)) and made.rank == len(axes):
            return operand(self._element(made.source, self._source_axes(made, axes)))
        if callee := callee_of(expr, self._scope):
            own = callee.specifics and all("elemental" in x.unit.prefix and x.unit.pure for x in callee.specifics)
            if callee.bound or not (own or (callee.library and callee.name in intrinsics.ELEMENTAL)):
                raise Refusal(f"'{callee.name}' does not work element by element")
            may_lack = any(
                "optional" in x.attributes for each in callee.specifics for x in each.declarations.symbols.values()
            )
            for given in (x for x in map(value_of, expr.args) if isinstance(x, Ref) and type_of(x, self._scope).rank):
                variable = self._scope.variable(given.name)
                declared = declarations_along(given, variable)[-1:] if variable and not given.args else []
                if (may_lack or callee.library) and any(x.attributes & _ABSENT[callee.library] for x, _ in declared):
                    raise Refusal(f"'{given.name}' may be absent from the call of '{callee.name}'")
            return map_children(expr, lambda each: self._element(each, axes))
        if rank is None:
            raise Refusal(f"the declaration of '{expr.name}' is out of sight")
        (at, args), ranges = self._section(expr), self._ranges_of(expr)
        if len(ranges) != len(axes):
            raise Unwritable
        places = iter(map(self._subscript, axes, ranges))
        part = Part(expr.parts[at].name, tuple(next(places) if isinstance(x, Range) else self._scalar(x) for x in args))
        return Ref((*expr.parts[:at], part, *expr.parts[at + 1 :]))

    def _subscript(self, ours: Axis, theirs: Range) -> Expr:
        assert theirs.lower
        if ours.step != theirs.step:
            if not (self._rearranges and theirs.step):
                raise Refusal("its sections have different strides")
            return Op("+", (operand(theirs.lower), Op("*", (operand(ours.position), operand(theirs.step)))))
        low, other = (self._values.of(each, self._scope) for each in (ours.lower, theirs.lower))
        gap = 0 if ours.lower == theirs.lower else other.above(low) if low and other else None
        if gap is None:
            return Op("+", (ours._replace(step=None).position, operand(theirs.lower)))
        return Op("+" if gap > 0 else "-", (ours.counter, Linear(abs(gap)).expr)) if gap else ours.counter


def _length(each: Range) -> Expr:
    assert each.lower and each.upper
    if each.lower == ONE and not each.step:
        return each.upper
    span = Op("+", (Op("-", (each.upper, operand(each.lower))), operand(each.step or ONE)))
    return Op("/", (operand(span), operand(each.step))) if each.step else span
