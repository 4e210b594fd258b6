"""An array assignment written as loops over its elements."""

import re
from dataclasses import dataclass

from psybuild.annotate.guards import means_intrinsic
from psybuild.annotate.ledger import Refusal
from psybuild.annotate.source import Loop, Source
from psybuild.annotate.writing import Unwritable, operand, spelt
from psybuild.fortran import statements as s
from psybuild.fortran.expression_parser import parse_expression
from psybuild.fortran.expressions import (
    ONE,
    Expr,
    Keyword,
    Literal,
    Op,
    Part,
    Range,
    Ref,
    map_children,
    named,
    value_of,
)
from psybuild.fortran.text import outline
from psybuild.program import intrinsics
from psybuild.program.callees import callee_of
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.linear import Linear
from psybuild.program.names import Scope
from psybuild.program.operations import spelt_out
from psybuild.program.values import Values

WIDE = "integer(selected_int_kind(18))"
# Attributes that let an actual argument count as absent, by whether the callee is an intrinsic.
_ABSENT = {True: {"optional"}, False: {"optional", "allocatable", "pointer"}}
_COINDEXED = re.compile(r"[\w)]\[")


@dataclass
class Elements:
    """The loop nest that stands for an array assignment. The lists run from the outermost loop in."""

    counters: list[str]
    headers: list[str]
    extents: list[tuple[int | None, str]]  # as a constant, and as Fortran
    assignment: str
    unallocated: str = ""  # the test for a target that the assignment would allocate
    same_shape: str = ""  # the test that it would leave an allocated target as it is
    serial: int = 0  # outer loops that are not shared out


def elements_of(loop: Loop, source: Source, wide: bool = False) -> Elements:
    """Writes an array assignment as loops, or raises Refusal. `wide` counters have a kind that holds any subscript."""
    x, scope = loop.statement, loop.scope
    assert isinstance(x, s.Assign)
    if spelt_out(x, scope) is not x and _differs(spelt_out(x, scope), x):
        raise Refusal("it calls a procedure for an operator or for the assignment", x.line)
    if type_of(x.target, scope).type not in ("integer", "real", "complex", "logical"):
        raise Refusal("only arrays of numbers and logicals are written as loops", x.line)
    if not source.place_to_declare(loop.routine):
        raise Refusal("no line can be added among the routine's declarations", loop.routine.unit.line)
    text = loop.lines[0].text
    at = outline(text).index("=")
    if _COINDEXED.search(text):
        raise Refusal("it uses another image's data", x.line)
    if wide and not means_intrinsic("selected_int_kind", scope):
        raise Refusal("it cannot be written as loops", x.line)
    target, value = (parse_expression(side, keep_brackets=True) for side in (text[:at], text[at + 1 :]))
    assert isinstance(target, Ref)
    try:
        return _Writer(target, scope, source.counters(loop.routine, type_of(x.target, scope).rank or 0), wide).write(
            value
        )
    except Unwritable:
        raise Refusal("it cannot be written as loops", x.line) from None


def _differs(spelt_statement: s.Statement, x: s.Assign) -> bool:
    return s.expressions(spelt_statement) != s.expressions(x)


class _Writer:
    def __init__(self, target: Ref, scope: Scope, counters: list[str], wide: bool) -> None:
        self._target, self._scope, self._counters = target, scope, counters
        self._kind = (self._call("selected_int_kind", Linear(18).expr),) if wide else ()
        self._values = Values(scope.routine, whole=False)
        self._ranges = self._ranges_of(target)
        self._operands: list[Ref] = []

    def write(self, value: Expr) -> Elements:
        target, assigned = self._target, spelt(self._element(value))
        conforms = next(iter(self._operands), None)
        headers, extents = [], []
        for counter, (lower, upper, step) in zip(self._counters, self._ranges, strict=True):
            headers.append(f"do {counter} = {', '.join(spelt(each) for each in (lower, upper, step) if each)}")
            low, high = (self._values.of(each, self._scope) if each else None for each in (lower, upper))
            gap = high.above(low) if low and high and not step else None
            extents.append((None if gap is None else gap + 1, self._extent(lower, upper, step)))
        made = Elements(
            self._counters[::-1], headers[::-1], extents[::-1], f"{spelt(self._element(target))} = {assigned}"
        )
        variable = self._scope.variable(target.name)
        if variable and not target.args and "allocatable" in declarations_along(target, variable)[-1][0].attributes:
            made.unallocated = f".not. {spelt(self._call('allocated', target))}"
            if conforms:
                shapes = tuple(self._call("shape", each) for each in (target, conforms))
                made.same_shape = spelt(self._call("all", Op("==", shapes)))
        return made

    def _extent(self, lower: Expr | None, upper: Expr | None, step: Expr | None) -> str:
        assert lower and upper
        if isinstance(lower, Ref) and isinstance(upper, Ref) and (lower.name, upper.name) == ("lbound", "ubound"):
            return spelt(self._call("size", *upper.args[:2]))
        span = upper if lower == ONE else Op("-", (upper, operand(lower)))
        return spelt(operand(Op("/", (operand(span), operand(step))) if step else span))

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

    def _element(self, expr: Expr) -> Expr:
        rank = type_of(expr, self._scope).rank
        if rank == 0 or isinstance(expr, Literal):
            return self._scalar(expr)
        if isinstance(expr, Keyword) or (isinstance(expr, Op) and expr.op not in ("[]", "?")):
            return map_children(expr, self._element)
        if not isinstance(expr, Ref):
            raise Refusal("it has an array constructor")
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
            return map_children(expr, self._element)
        if rank is None:
            raise Refusal(f"the declaration of '{expr.name}' is out of sight")
        self._operands.append(expr)
        (at, args), ranges = self._section(expr), self._ranges_of(expr)
        if len(ranges) != len(self._ranges):
            raise Unwritable
        places = iter(map(self._subscript, self._counters, self._ranges, ranges))
        part = Part(expr.parts[at].name, tuple(next(places) if isinstance(x, Range) else self._scalar(x) for x in args))
        return Ref((*expr.parts[:at], part, *expr.parts[at + 1 :]))

    def _subscript(self, counter: str, ours: Range, theirs: Range) -> Expr:
        assert ours.lower and theirs.lower
        if ours.step != theirs.step:
            raise Refusal("its sections have different strides")
        low, other = (self._values.of(each, self._scope) for each in (ours.lower, theirs.lower))
        gap = 0 if ours.lower == theirs.lower else other.above(low) if low and other else None
        if gap is None:
            return Op("+", (Op("-", (named(counter), operand(ours.lower))), operand(theirs.lower)))
        return Op("+" if gap > 0 else "-", (named(counter), Linear(abs(gap)).expr)) if gap else named(counter)
