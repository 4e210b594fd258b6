"""Errors that a compiler finds once an argument's shape or value is a constant, even in a branch that never runs."""

import math

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Expr, Op, Part, Range, Ref, children, map_children, value_of
from psybuild.fortran.parsing.declarations import character_length
from psybuild.program import intrinsics
from psybuild.program.array_bounds import bounds_of
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.constants import constant, constant_text, element_count
from psybuild.program.scopes.names import Scope, scoped
from psybuild.verify.meaning.storage.routine import Unproven

Shape = list[int | None]  # empty for a scalar, and where not even the rank is known


def check_compiles(body: s.Body, scope: Scope) -> None:
    for x, inner in scoped(body, scope):
        if isinstance(x, s.Call):
            _of_call(x.callee, inner, is_statement=True)
            continue
        shapes = [_shape(expr, inner) for expr in s.expressions(x)]
        if isinstance(x, s.Assign) and not x.pointer:
            _conforming(shapes)
        elif isinstance(x, s.If) and x.where:
            targets = (each.target for each in s.walk(s.nested(x)) if isinstance(each, s.Assign))
            _conforming([*shapes, *(_shape(target, inner) for target in targets)])


def _refuse(what: str) -> None:
    raise Unproven(f"with this call's constants, a compiler would find {what}")


def _conforming(shapes: list[Shape]) -> Shape:
    found: Shape = []
    for extents in zip(*filter(None, shapes), strict=False):
        known = set(extents) - {None}
        if len(known) > 1:
            _refuse("arrays of different shapes")
        found.append(next(iter(known), None))
    return found


def _shape(expr: Expr, scope: Scope) -> Shape:
    if isinstance(expr, Ref):
        return _of_call(expr, scope) if callee_of(expr, scope) else _of_designator(expr, scope)
    shapes = [_shape(child, scope) for child in children(expr)]
    if isinstance(expr, Op) and expr.op in ("[]", "implied do", "?"):
        is_list = expr.op == "[]" and all(type_of(each, scope).rank == 0 for each in expr.operands)
        return [len(expr.operands) if is_list else None]
    if isinstance(expr, Op) and expr.op == "/" and _value(expr.operands[-1], scope) == 0:
        _refuse("a division by zero")
    return _conforming(shapes)


def _of_call(call: Ref, scope: Scope, is_statement: bool = False) -> Shape:
    called = callee_of(call, scope, is_statement)
    shapes = [_shape(arg, scope) for arg in call.args]
    if called and called.library:
        if call.name in ("mod", "modulo") and _value(value_of(call.args[-1]), scope) == 0:
            _refuse("a division by zero")
        is_elemental = call.name in intrinsics.ELEMENTAL
        conforming = _conforming(shapes) if is_elemental or call.name == "dot_product" else []
        return conforming if is_elemental else []
    for specific in called.specifics if called else ():
        for name, actual in called.actuals(specific, call).items() if called else ():
            dummy = specific.variable(name)
            shape = _shape(actual, scope)
            needed = dummy and element_count(dummy.symbol, specific)
            if needed and shape and None not in shape and math.prod(each or 0 for each in shape) < needed:
                _refuse(f"too few elements for '{specific.unit.name}'")
    return []


def _of_designator(ref: Ref, scope: Scope) -> Shape:
    variable = scope.variable(ref.name)
    shape: Shape = []
    for at, (symbol, home) in enumerate(declarations_along(ref, variable) if variable else ()):
        part = ref.parts[at]
        rank = len(symbol.shape)
        array = Ref((*ref.parts[:at], Part(part.name)))
        for dimension, subscript in enumerate(part.args or (Range(),) * rank):
            if dimension < rank:
                lower, upper = (bound and constant(bound, scope) for bound in bounds_of(array, dimension, scope))
                # Old code declares `x(1)` for an array of any length.
                limit = None if symbol.shape[dimension] == "1" and variable and variable.kind == "dummy" else upper
                shape += _of_subscript(subscript, lower, limit, scope)
            elif symbol.type == "character":
                _of_subscript(subscript, 1, constant_text(character_length(symbol), home), scope)
    return shape


def _of_subscript(subscript: Expr, lower: int | None, upper: int | None, scope: Scope) -> Shape:
    if not isinstance(subscript, Range):
        _check_within(_value(subscript, scope), lower, upper)
        return _shape(subscript, scope)
    first = _value(subscript.lower, scope) if subscript.lower else lower
    last = _value(subscript.upper, scope) if subscript.upper else upper
    step = _value(subscript.step or ONE, scope)
    if first is None or last is None or not step:
        return [None]
    taken = range(first, last + (1 if step > 0 else -1), step)
    for end in (*taken[:1], *taken[-1:]):
        _check_within(end, lower, upper)
    return [len(taken)]


def _check_within(value: int | None, lower: int | None, upper: int | None) -> None:
    if value is not None and ((lower is not None and value < lower) or (upper is not None and value > upper)):
        _refuse("a subscript or a substring out of bounds")


def _value(expr: Expr, scope: Scope) -> int | None:
    return constant(_with_sizes(expr, scope), scope)


def _with_sizes(expr: Expr, scope: Scope) -> Expr:
    """With the value of each `size` that is a constant, and without conversions to real."""
    if isinstance(expr, Ref) and expr.args and scope.find(expr.name) is None:
        if expr.name in ("real", "dble"):
            return _with_sizes(value_of(expr.args[0]), scope)
        if expr.name == "size":
            shape = _shape(expr.args[0], scope)
            if dimension := expr.args[1:] and constant(value_of(expr.args[1]), scope):
                shape = shape[dimension - 1 : dimension]
            return Linear(math.prod(each or 0 for each in shape)).expr if shape and None not in shape else expr
    return map_children(expr, lambda child: _with_sizes(child, scope))
