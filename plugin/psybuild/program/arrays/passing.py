"""A callee's summary in its caller's terms."""

import math

from psybuild.fortran.expressions import ONE, Expr, Literal, Op, Part, Range, Ref, named
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program import intrinsics
from psybuild.program.arrays.nominal import has_nominal_size
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.expressions.values import Bounds, Values
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.constants import type_of_symbol, value_of_constant
from psybuild.program.scopes.names import GLOBAL, Scope, Variable
from psybuild.program.summary import Unseen

_UNKNOWN = Op("?", ())


def is_assumed_shape(dummy: Variable) -> bool:
    return bool(dummy.symbol.shape) and dummy.symbol.shape[0].endswith(":")


def has_same_elements(actual: Expr, scope: Scope, dummy: Variable) -> bool:
    """Whether an actual and its dummy have one element type. If old code mixes them, subscripts mean other bytes."""
    found = type_of(actual, scope)
    (spelt, kind) = type_of_symbol(dummy.symbol, dummy.scope)
    if spelt == "character":
        return is_assumed_shape(dummy) or kind in ("*", "*(*)", "len=*") or (found.type, found.kind) == (spelt, kind)
    defaults = {found.kind, kind} <= {"", "4"}
    differs = found.kind != kind and not defaults and (found.kind + kind).isdigit()
    return is_assumed_shape(dummy) or not found.type or (found.type == spelt and not differs)


def is_miscast(actual: Expr, scope: Scope, dummy: Variable) -> bool:
    """Whether a scalar dummy covers other bytes than its actual, as old code allows: it has another type or rank."""
    if dummy.symbol.shape or dummy.has("value") or dummy.symbol.type in ("", "type", "procedure"):
        return False
    is_array = bool(type_of(actual, scope).rank) and "elemental" not in dummy.scope.unit.prefix
    return is_array or not has_same_elements(actual, scope, dummy)


def runs_past_scalars(callee: Scope, actuals: dict[str, Expr], scope: Scope) -> tuple[Unseen, ...]:
    """What a callee reaches by taking a scalar for the start of an array: the rest of a common block or of an actual.

    A call that also passes a literal 1 is taken to mean an array of one element.
    """
    found = []
    for name, actual in actuals.items() if ONE not in actuals.values() else ():
        given = scope.find(actual.name) if isinstance(actual, Ref) and actual.bare else None
        if isinstance(given, Variable) and given.scalar and (given.symbol.common or given.kind == "dummy"):
            dummy = callee.variable(name)
            if dummy and dummy.symbol.shape not in ((), ("..",)) and given.symbol.type != "character":
                found.append(Unseen(f"what follows '{given.name}'"))
    return tuple(found)


def may_be_copied(actual: Expr, scope: Scope, dummy: Variable) -> bool:
    """Whether the compiler may pack all of an array for the call, and unpack it afterwards."""
    packs = dummy.symbol.shape and (not is_assumed_shape(dummy) or dummy.has("contiguous"))
    variable = scope.variable(actual.name) if isinstance(actual, Ref) else None
    if not packs or dummy.has("pointer", "allocatable") or not variable or not isinstance(actual, Ref):
        return False
    if not type_of(actual, scope).rank:
        return False
    symbol = declarations_along(actual, variable)[-1][0]
    strided = "pointer" in symbol.attributes or (symbol.shape[:1] and symbol.shape[0].endswith(":"))
    if not symbol.shape or (strided and symbol.attributes.isdisjoint(("contiguous", "allocatable"))):
        return True
    ranges = [arg for arg in actual.args if isinstance(arg, Range)]
    leading = list(actual.args[: len(ranges)]) == ranges and all(each == Range() for each in ranges[:-1])
    return not leading or any(each.step for each in ranges)


class Passing:
    """One call's argument association, which translates the callee's expressions and sections into the caller's."""

    def __init__(self, callee: Scope, actuals: dict[str, Expr], scope: Scope, values: Values) -> None:
        self.callee = callee
        self.actuals = actuals
        self.scope = scope
        self.values = values

    def value(self, expr: Expr | None) -> Linear | None:
        """The value, at the start of the call, of an expression that is in the callee's terms."""
        return self.values.of(self.translated(expr), self.scope) if expr else None

    def translated(self, expr: Expr) -> Expr:
        if isinstance(expr, Literal):
            return expr
        if isinstance(expr, Op):
            return Op(expr.op, tuple(map(self.translated, expr.operands)))
        if not isinstance(expr, Ref):
            return _UNKNOWN
        parts = tuple(Part(part.name, part.args and tuple(map(self.translated, part.args))) for part in expr.parts)
        if expr.name[0] == GLOBAL:
            return Ref(parts)
        if expr.name in self.actuals:
            return self._dummy(expr.name, parts)
        if variable := self.callee.variable(expr.name) if expr.bare or self.callee.find(expr.name) else None:
            known = value_of_constant(variable) if expr.bare else None
            outer = variable.scope is not self.callee or variable.static
            renamed = Ref((Part(variable.identity, parts[0].args), *parts[1:]))
            return Linear(known).expr if known is not None else renamed if outer else _UNKNOWN
        return self._inquiry(expr, parts) if not self.scope.find(expr.name) else _UNKNOWN

    def _dummy(self, name: str, parts: tuple[Part, ...]) -> Expr:
        actual = self.actuals[name]
        dummy = self.callee.variable(name)
        if len(parts) == 1 and parts[0].args is None:
            return actual if dummy and not dummy.symbol.shape else _UNKNOWN
        if not isinstance(actual, Ref) or not dummy:
            return _UNKNOWN
        placed = self.place(Ref(parts), translated=True) if parts[0].args else Ref(actual.parts + parts[1:])
        return placed or _UNKNOWN

    def _inquiry(self, call: Ref, parts: tuple[Part, ...]) -> Expr:
        subject = call.args[0] if call.name in intrinsics.BOUND_INQUIRIES else None
        if not (isinstance(subject, Ref) and subject.bare and subject.name in self.actuals):
            return Ref(parts)
        dummy = self.callee.variable(subject.name)
        same = dummy and is_assumed_shape(dummy) and (call.name == "size" or dummy.has("allocatable", "pointer"))
        return named(call.name, self.actuals[subject.name], *call.args[1:]) if same else _UNKNOWN

    def place(self, ref: Ref, translated: bool = False) -> Ref | None:
        """Translate part of a dummy into the matching part of its actual argument, or None if that cannot be told."""
        actual = self.actuals[ref.name]
        dummy = self.callee.variable(ref.name)
        assert isinstance(actual, Ref) and dummy
        parts = ref.parts if translated else self._subscripts(ref.parts)
        rank = len(dummy.symbol.shape)
        if not rank or dummy.has("allocatable", "pointer"):
            if parts[0].args and (actual.args or not rank):
                return None
            return Ref(
                (*actual.parts[:-1], Part(actual.parts[-1].name, parts[0].args or actual.parts[-1].args), *parts[1:])
            )
        if is_assumed_shape(dummy) and parts[0].args is None:
            return Ref(actual.parts + parts[1:])
        args = self._laid_over(actual, dummy, parts[0].args or (Range(),) * rank)
        return None if args is None else Ref((*actual.parts[:-1], Part(actual.parts[-1].name, args), *parts[1:]))

    def _subscripts(self, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        def subscript(arg: Expr) -> Expr:
            if isinstance(arg, Range):
                return Range(*(bound and self.translated(bound) for bound in arg))
            return self.translated(arg)

        return tuple(Part(part.name, part.args and tuple(map(subscript, part.args))) for part in parts)

    def global_part(self, ref: Ref) -> Ref:
        return Ref(self._subscripts(ref.parts))

    def _dummy_bounds(self, dummy: Variable, dimension: int) -> Bounds:
        *first, last = split(dummy.symbol.shape[dimension], ":") or [""]
        lower = self.value(parse_expression(first[0])) if first and first[0] else Linear(1)
        assumed = last in ("", "*", "..") or (dimension == len(dummy.symbol.shape) - 1 and has_nominal_size(dummy))
        return lower, None if assumed else self.value(parse_expression(last))

    def _laid_over(self, actual: Ref, dummy: Variable, args: tuple[Expr, ...]) -> tuple[Expr, ...] | None:
        """Translate subscripts of a dummy array into those of its actual argument."""
        variable = self.scope.variable(actual.name)
        whole = Ref((*actual.parts[:-1], Part(actual.parts[-1].name)))
        along = declarations_along(actual, variable) if variable and not callee_of(actual, self.scope) else []
        rank = len(along[-1][0].shape) if len(along) == len(actual.parts) else 0
        given = list(actual.args or (Range(),) * rank)
        if not rank or len(given) != rank or len(args) != len(dummy.symbol.shape):
            return None
        element = not type_of(actual, self.scope).rank
        free = [at for at, arg in enumerate(given) if element or isinstance(arg, Range)]
        if not has_same_elements(actual, self.scope, dummy) or len(free) < len(args):
            return None
        if not element and (len(free) != len(args) or type_of(actual, self.scope).rank != len(free)):
            return None
        for dimension, (at, arg) in enumerate(zip(free, args, strict=False)):
            last = dimension == len(args) - 1
            placed = self._along(whole, at, given[at], self._dummy_bounds(dummy, dimension), arg, dummy, last, rank)
            if placed is None:
                return None
            given[at] = placed
        return tuple(given)

    def _along(
        self, array: Ref, at: int, given: Expr, declared: Bounds, arg: Expr, dummy: Variable, last: bool, rank: int
    ) -> Expr | None:
        """Translate one dimension's subscript. `given` is the actual's subscript there, and `arg` the dummy's."""
        if is_assumed_shape(dummy) and arg == Range():
            return given
        lower, upper = self.values.bounds(array, at, self.scope)
        taken = given if isinstance(given, Range) else Range(given)
        start = self.values.of(taken.lower, self.scope) if taken.lower else lower
        end = self.values.of(taken.upper, self.scope) if taken.upper else upper
        if taken.step or start is None or declared[0] is None:
            return None
        shift = start.plus(declared[0], -1)
        reach = declared[1] and declared[1].plus(shift)
        is_as_long = reach is not None and reach == end and (isinstance(given, Range) or start == lower)
        if not (last or is_assumed_shape(dummy) or is_as_long):  # leading extents must match the actual's
            return None
        wanted = arg if isinstance(arg, Range) else Range(arg, arg)
        first = self.values.of(wanted.lower, self.scope) if wanted.lower else declared[0]
        final = self.values.of(wanted.upper, self.scope) if wanted.upper else declared[1]
        if first is None or (final is None and (wanted.upper or not is_assumed_shape(dummy))):
            return None
        stop = final.plus(shift) if final else end
        if last and not isinstance(given, Range) and at < rank - 1 and not _fits(stop, reach, upper):
            return None  # it may run on into the next column
        if not isinstance(arg, Range):
            return first.plus(shift).expr
        return Range(first.plus(shift).expr, stop.expr if stop else taken.upper)

    def columns(self, dummy: Variable) -> Ref | None:
        """For a fixed-size dummy shaped unlike its actual: the section of leading dimensions that covers the dummy."""
        actual = self.actuals[dummy.name]
        sizes = [_length(self._dummy_bounds(dummy, n)) for n in range(len(dummy.symbol.shape))]
        if not isinstance(actual, Ref) or None in sizes or not has_same_elements(actual, self.scope, dummy):
            return None
        room = 1
        whole = Ref((*actual.parts[:-1], Part(actual.parts[-1].name)))
        for at, arg in enumerate(actual.args):
            bounds = self.values.bounds(whole, at, self.scope)
            if (length := _length(bounds)) is None or self.values.of(arg, self.scope) != bounds[0]:
                return None
            room *= length
            if room >= math.prod(size or 0 for size in sizes):
                args = (Range(),) * (at + 1) + actual.args[at + 1 :]
                return Ref((*actual.parts[:-1], Part(actual.parts[-1].name, args)))
        return None


def _length(bounds: Bounds) -> int | None:
    gap = bounds[1].above(bounds[0]) if bounds[0] and bounds[1] else None
    return None if gap is None else gap + 1


def _fits(stop: Linear | None, reach: Linear | None, upper: Linear | None) -> bool:
    gaps = (upper.above(end) for end in (stop, reach) if end and upper)
    return any(gap is not None and gap >= 0 for gap in gaps)
