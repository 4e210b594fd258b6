"""The bounds and the shape of an array expression, as Fortran that can be evaluated in its place."""

from psybuild.fortran.expressions import ONE, Expr, Op, Part, Range, Ref, children, map_children, named
from psybuild.fortran.printer import Unwritable, operand
from psybuild.program import intrinsics
from psybuild.program.arrays.whole_arrays import Rearrangement, rearrangement
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.expressions.values import Values
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.transform.refusal import Refusal


class Shapes:
    def __init__(self, scope: Scope, wide: bool, rearranges: bool) -> None:
        """`wide` asks for bounds in a kind that holds any subscript. `rearranges` follows calls such as `cshift`."""
        self.scope = scope
        self.rearranges = rearranges
        self._kind = (self.intrinsic("selected_int_kind", Linear(18).expr),) if wide else ()
        self._values = Values(scope.routine, whole=False)

    def intrinsic(self, name: str, *args: Expr) -> Ref:
        """A call of it. Raises Unwritable if the name means something else here."""
        if not means_intrinsic(name, self.scope):
            raise Unwritable
        return named(name, *args)

    def inquiry(self, name: str, array: Expr, dimension: int) -> Ref:
        """A call of `size`, `lbound` or `ubound`. The first dimension is 0."""
        return self.intrinsic(name, array, Linear(dimension + 1).expr, *self._kind)

    def as_subscript(self, expr: Expr) -> Ref:
        return self.intrinsic("int", expr, *self._kind)

    def distance(self, low: Expr, high: Expr) -> int | None:
        """`high - low`, if that is a constant."""
        start = self._values.of(low, self.scope)
        end = self._values.of(high, self.scope)
        return end.above(start) if start and end else None

    def scalar(self, expr: Expr) -> Expr:
        """Checks that a scalar expression is fit to be evaluated again for every element."""
        callee = callee_of(expr, self.scope) if isinstance(expr, Ref) else None
        if callee and not (callee.library and callee.name in intrinsics.ELEMENTAL | intrinsics.INQUIRY):
            raise Refusal(f"as loops, it would call '{callee.name}' for every element")
        return expr if callee and callee.name in intrinsics.INQUIRY else map_children(expr, self.scalar)

    def rearranged(self, ref: Ref) -> Rearrangement | None:
        return rearrangement(ref, self.scope) if self.rearranges else None

    def first_array(self, expr: Expr) -> Ref | None:
        """The first section or rearrangement among an elemental expression's operands."""
        if type_of(expr, self.scope).rank == 0:
            return None
        if isinstance(expr, Ref) and (self.rearranged(expr) or not callee_of(expr, self.scope)):
            return expr
        for child in children(expr):
            if found := self.first_array(child):
                return found
        return None

    def section(self, ref: Ref) -> tuple[int, tuple[Expr, ...]]:
        """The index of the reference's part that is an array section, and that part's subscripts."""
        variable = self.scope.variable(ref.name)
        declared = declarations_along(ref, variable) if variable else []
        for index, (part, (symbol, _)) in enumerate(zip(ref.parts, declared, strict=False)):
            subscripts = (Range(),) * len(symbol.shape) if part.args is None else part.args
            single = [subscript for subscript in subscripts if not isinstance(subscript, Range)]
            if any(type_of(subscript, self.scope).rank != 0 for subscript in single):
                raise Refusal(f"'{ref.name}' has an array for a subscript")
            if len(single) < len(subscripts):
                return index, subscripts
        raise Unwritable

    def ranges(self, ref: Ref) -> list[Range]:
        """The ranges of the reference's section, with both bounds filled in."""
        index, subscripts = self.section(ref)
        whole = Ref((*ref.parts[:index], Part(ref.parts[index].name)))
        return [
            self._filled_in(subscript, whole, dimension)
            for dimension, subscript in enumerate(subscripts)
            if isinstance(subscript, Range)
        ]

    def _filled_in(self, written: Range, array: Ref, dimension: int) -> Range:
        low, high = self._constant_bounds(array, dimension)
        lower = written.lower or low or self.inquiry("lbound", array, dimension)
        upper = written.upper or high or self.inquiry("ubound", array, dimension)
        for bound in (lower, upper, written.step or ONE):
            self.scalar(bound)
        return Range(lower, upper, None if written.step == ONE else written.step)

    def _constant_bounds(self, array: Ref, dimension: int) -> tuple[Expr | None, Expr | None]:
        """For an empty dimension `lbound` and `ubound` give 1 and 0, so they are used for both bounds or neither."""
        low, high = self._values.bounds(array, dimension, self.scope)
        if not low or low.terms:
            return None, None
        if high and not high.terms:
            return low.expr, high.expr
        return (low.expr if low.constant == 1 else None), None

    def lengths(self, expr: Expr) -> list[Expr]:
        """The shape of an array expression."""
        first = self.first_array(expr)
        if first is None:
            return []
        call = self.rearranged(first)
        if not call:
            return [_length(span) for span in self.ranges(first)]
        lengths = self.lengths(call.source)
        amounts = [self.scalar(amount) for amount in call.amounts]
        if call.name == "reshape":
            return amounts
        if call.name == "transpose":
            lengths.reverse()
        elif call.name == "spread":
            lengths.insert(call.dimension, amounts[0])
        return lengths


def _length(span: Range) -> Expr:
    lower, upper, step = span
    assert lower and upper
    if lower == ONE and not step:
        return upper
    reach = Op("+", (Op("-", (upper, operand(lower))), operand(step or ONE)))
    return Op("/", (operand(reach), operand(step))) if step else reach
