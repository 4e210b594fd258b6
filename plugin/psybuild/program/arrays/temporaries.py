"""The array temporaries of a fixed size that a compiler may make, which gfortran's OpenMP flag puts on the stack."""

import math
from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Range, Ref, children, references, value_of
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program import intrinsics
from psybuild.program.arrays.data import locate
from psybuild.program.arrays.passing import may_be_copied
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.expressions.values import Values
from psybuild.program.scopes.constants import constant, constant_bounds, element_count
from psybuild.program.scopes.names import Scope, scoped
from psybuild.program.scopes.stack_use import bytes_of_kind, element_bytes, fixed_bytes

_SMALL = 1 << 16  # bytes; a smaller temporary is on the stack in any build


def temporary_bytes(body: s.Body, scope: Scope) -> int:
    """The most that any one of the statements may need for its large temporaries."""
    sizes = _Sizes(scope.routine)
    most = 0
    for x, inner in scoped(body, scope):
        needs = [sizes.bytes_of(expr, inner) for expr in copied_in(x, inner)]
        if isinstance(x, s.Do) and x.kind == "forall":
            needs += [sizes.bytes_of(each, inner) for each in _overwritten_in(x)]
        most = max(most, sum(size for size in needs if size > _SMALL))
    return most


def copied_in(x: s.Statement, scope: Scope) -> Iterator[Expr]:
    """The expressions of a statement for which the compiler may make an array temporary."""
    if isinstance(x, s.If) and x.where and (x.otherwise or x.then[1:]):
        yield x.condition
    if isinstance(x, s.Block):
        yield from (value for _, value in x.associations if not isinstance(value, Ref))
    if isinstance(x, s.Assign) and not x.pointer and type_of(x.target, scope).rank and _may_overlap(x, scope):
        yield x.target
    for expr in s.expressions(x):
        yield from _within(expr, scope, isinstance(x, s.Call))


def _may_overlap(x: s.Assign, scope: Scope) -> bool:
    target = scope.variable(x.target.name)
    for ref in references(x.value):
        if ref.name == x.target.name and ref != x.target:
            return True
        other = scope.find(ref.name) if target and target.has("pointer", "target", "equivalence") else None
        if other and ref != x.target and (found := scope.variable(ref.name)) and found.has("pointer", "equivalence"):
            return True
    return False


def _within(expr: Expr, scope: Scope, is_statement: bool = False) -> Iterator[Expr]:
    if isinstance(expr, Op) and expr.op == "[]":
        yield expr
        return
    if isinstance(expr, Ref) and expr.parts[-1].args is not None and (callee := callee_of(expr, scope, is_statement)):
        is_intrinsic = not callee.specifics and intrinsics.is_intrinsic(expr.name)
        if not is_intrinsic or expr.name in intrinsics.STORES_ARGUMENTS:
            yield from (each for each in map(value_of, expr.args) if _is_computed(each, scope))
        if not is_intrinsic:
            yield from _packed(expr, callee, scope)
        if not is_statement and expr.name not in intrinsics.ELEMENTAL:
            yield expr
    for child in children(expr):
        yield from _within(child, scope)


def _is_computed(actual: Expr, scope: Scope) -> bool:
    """Whether an argument is an array expression, or has elements that are chosen by an array or are components."""
    if not isinstance(actual, Ref) or callee_of(actual, scope):
        return bool(type_of(actual, scope).rank)
    is_gathered = any(not isinstance(each, Range) and type_of(each, scope).rank for each in children(actual))
    return is_gathered or bool(actual.parts[1:] and type_of(Ref(actual.parts[:-1]), scope).rank)


def _packed(call: Ref, callee: Callee, scope: Scope) -> Iterator[Expr]:
    """The sections with gaps that a call may copy, for a dummy that must have none."""
    if not callee.specifics:
        sections = (each for each in map(value_of, call.args) if isinstance(each, Ref) and not callee_of(each, scope))
        yield from (each for each in sections if (found := locate(each, scope)) and not found.contiguous)
    for specific in callee.specifics[:1]:
        for name, actual in callee.actuals(specific, call).items():
            dummy = specific.variable(name)
            if dummy and not _is_computed(actual, scope) and may_be_copied(actual, scope, dummy):
                yield actual


def _overwritten_in(forall: s.Do) -> Iterator[Ref]:
    """The whole arrays that a `forall` both reads and assigns."""
    for x in s.walk(forall.body):
        if isinstance(x, s.Assign) and any(ref.name == x.target.name for ref in references(x.value)):
            yield Ref((*x.target.parts[:-1], x.target.parts[-1]._replace(args=None)))


class _Sizes:
    """Estimates of the size of an array expression. It is 0 where only the run knows it."""

    def __init__(self, routine: Scope) -> None:
        self._values = Values(routine, whole=False)

    def bytes_of(self, expr: Expr, scope: Scope) -> int:
        if (count := self._count(expr, scope)) <= 1:
            return 0
        variable = scope.variable(expr.name) if isinstance(expr, Ref) and not callee_of(expr, scope) else None
        if variable and isinstance(expr, Ref):
            return count * element_bytes(*declarations_along(expr, variable)[-1])
        typed = type_of(expr, scope)
        return count * (bytes_of_kind(typed.type, typed.kind) if typed.type else 8)

    def _count(self, expr: Expr, scope: Scope) -> int:
        if isinstance(expr, Op) and expr.op == "[]":
            return sum(max(self._count(each, scope), 1) for each in expr.operands)
        if isinstance(expr, Op) and expr.op == "implied do":
            return self._count(expr.operands[0], scope) * _trips(expr.operands[1:], scope)
        if not isinstance(expr, Ref):
            return max((self._count(each, scope) for each in children(expr)), default=0)
        if type_of(expr, scope).rank == 0:
            return 0
        callee = callee_of(expr, scope)
        if callee is None:
            return self._section(expr, scope)
        if callee.specifics and "elemental" not in callee.specifics[0].unit.prefix:
            return max(map(_result_count, callee.specifics))
        return self._of_intrinsic(expr, scope)

    def _of_intrinsic(self, call: Ref, scope: Scope) -> int:
        largest = max((self._count(each, scope) for each in call.args), default=0)
        if call.name == "spread" and (copies := intrinsics.by_keyword(call).get("ncopies")):
            return max(largest, 1) * (constant(copies, scope) or 0)
        if call.name == "matmul" and len(call.args) == 2:
            left, right = (self._extents(value_of(each), scope) for each in call.args)
            return math.prod(left[:-1]) * math.prod(right[1:]) if left and right else largest
        return 0 if call.name in intrinsics.INQUIRY else largest

    def _extents(self, array: Expr, scope: Scope) -> list[int]:
        if not isinstance(array, Ref) or callee_of(array, scope):
            return []
        extents = (self._values.size(array, at, scope) for at in range(type_of(array, scope).rank or 0))
        return [0 if each is None or each.terms else max(each.constant, 0) for each in extents]

    def _section(self, ref: Ref, scope: Scope) -> int:
        variable = scope.variable(ref.name)
        for count, (symbol, home) in enumerate(declarations_along(ref, variable) if variable else [], 1):
            array = Ref(ref.parts[:count])
            if symbol.shape and type_of(array, scope).rank:
                whole = element_count(symbol, home) or 0
                if any(not isinstance(each, Range) and type_of(each, scope).rank for each in array.args):
                    return self._gathered(array, symbol, home, scope)
                if not array.args or (whole and fixed_bytes(symbol, home) <= _SMALL):
                    return whole
                has_stride = any(getattr(each, "step", None) for each in array.args)
                return whole if has_stride else math.prod(self._extents(array, scope))
        return 0

    def _gathered(self, array: Ref, symbol: Symbol, home: Scope, scope: Scope) -> int:
        """The elements of a section with an array for a subscript. A range counts as its whole dimension."""
        bounds = constant_bounds(symbol, home)
        total = 1
        for dimension, subscript in enumerate(array.args):
            if not isinstance(subscript, Range):
                total *= self._count(subscript, scope) if type_of(subscript, scope).rank else 1
            else:
                total *= bounds[dimension][1] - bounds[dimension][0] + 1 if bounds else 0
        return total


def _trips(bounds: tuple[Expr, ...], scope: Scope) -> int:
    first, last, step = [*(constant(each, scope) for each in bounds), 1, 1][:3]
    return 0 if first is None or last is None or not step else max((last - first) // step + 1, 0)


def _result_count(function: Scope) -> int:
    result = function.variable(function.unit.result) if function.unit.result else None
    return element_count(result.symbol, function) or 0 if result else 0
