"""Errors that a compiler finds in constant shapes and bounds, even in a branch that never runs."""

import math

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Expr, Op, Part, Range, Ref, children
from psybuild.fortran.parsing.declarations import character_length
from psybuild.program import intrinsics
from psybuild.program.array_bounds import bounds_of
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.constants import constant, constant_text, element_count
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.verify.meaning.inlining.estimates import estimate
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
    if isinstance(expr, Op) and expr.op == "/" and number_of(expr.operands[-1], scope) == 0:
        _refuse("a division by zero")
    return _conforming(shapes)


def _of_call(call: Ref, scope: Scope, is_statement: bool = False) -> Shape:
    called = callee_of(call, scope, is_statement)
    shapes = [_shape(arg, scope) for arg in call.args]
    if not called:
        return []
    if called.library:
        return _conforming(shapes) if call.name in intrinsics.ELEMENTAL else _of_transformation(call, scope)
    _check_sizes(call, called, scope)
    is_elemental = called.specifics and all("elemental" in each.unit.prefix for each in called.specifics)
    return _conforming(shapes) if is_elemental else []


def _of_transformation(call: Ref, scope: Scope) -> Shape:
    given = intrinsics.by_keyword(call)
    if not given or call.name not in intrinsics.TRANSFORMATIONAL:
        return []
    shapes = [_shape(arg, scope) for arg in intrinsics.in_standard_order(call).args]
    first = shapes[0]
    dimension = constant(given["dim"], scope) if "dim" in given else None
    if call.name == "matmul":
        _conforming([first[-1:], shapes[1][:1]])
        return [*first[:-1], *shapes[1][1:]] if all(shapes) else []
    if call.name == "transpose":
        return first[::-1]
    if call.name == "spread" and dimension and (first or type_of(given["source"], scope).rank == 0):
        return [*first[: dimension - 1], _value(given["ncopies"], scope), *first[dimension - 1 :]]
    if call.name == "cshift":
        along = dimension or 1
        _conforming([first[: along - 1] + first[along:], shapes[1]])
        return first
    if call.name not in intrinsics.SCANNING:
        return []
    reduced = _conforming(shapes)
    if 0 in reduced:
        _refuse(f"that '{call.name}' of an empty array is a constant too")
    return reduced[: dimension - 1] + reduced[dimension:] if dimension else []


def _check_sizes(call: Ref, called: Callee, scope: Scope) -> None:
    for specific in called.specifics:
        for name, actual in called.actuals(specific, call).items():
            dummy = specific.variable(name)
            needed = element_count(dummy.symbol, specific) if dummy and dummy.symbol.shape else None
            shape = _shape(actual, scope)
            found = _count(shape) if shape else _elements_from(actual, scope)
            if needed and found is not None and found < needed:
                _refuse(f"too few elements for '{specific.unit.name}'")


def _elements_from(element: Expr, scope: Scope) -> int | None:
    """How many elements an array has from this one on."""
    if not (isinstance(element, Ref) and element.args and scope.variable(element.name)) or callee_of(element, scope):
        return None
    array = Ref((*element.parts[:-1], Part(element.parts[-1].name)))
    shape = _shape(array, scope)
    remaining = _count(shape)
    if remaining is None or remaining == 1 or len(shape) != len(element.args):  # old code declares `x(1)`
        return None
    for dimension, subscript in enumerate(element.args):
        lower, _ = _constant_bounds(array, dimension, scope)
        at = _value(subscript, scope)
        if at is None or lower is None:
            return None
        remaining -= (at - lower) * (_count(shape[:dimension]) or 1)
    return remaining


def _constant_bounds(array: Ref, dimension: int, scope: Scope) -> tuple[int | None, int | None]:
    variable = scope.variable(array.name)
    if variable and array.bare and variable.associate is not None and variable.scope.host:
        return _of_selector(variable.associate, dimension, variable.scope.host)
    lower, upper = bounds_of(array, dimension, scope)
    return lower and constant(lower, scope), upper and constant(upper, scope)


def _of_selector(selector: Expr, dimension: int, scope: Scope) -> tuple[int | None, int | None]:
    axis = Linear(dimension + 1).expr
    return _of_inquiry("lbound", (selector, axis), scope), _of_inquiry("ubound", (selector, axis), scope)


def _of_designator(ref: Ref, scope: Scope) -> Shape:
    variable = scope.variable(ref.name)
    shape: Shape = []
    for at, (symbol, _) in enumerate(declarations_along(ref, variable) if variable else ()):
        part = ref.parts[at]
        rank = len(symbol.shape)
        array = Ref((*ref.parts[:at], Part(part.name)))
        for dimension, subscript in enumerate(part.args or (Range(),) * rank):
            if dimension < rank:
                lower, upper = _constant_bounds(array, dimension, scope)
                # Old code declares `x(1)` for an array of any length.
                limit = None if symbol.shape[dimension] == "1" and variable and variable.kind == "dummy" else upper
                shape += _of_subscript(subscript, lower, limit, scope)
            elif symbol.type == "character":
                _of_subscript(subscript, 1, _declared_length(array, scope), scope)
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
    value = number_of(expr, scope)
    return value if isinstance(value, int) else None


def number_of(expr: Expr, scope: Scope) -> int | float | None:
    """The value of a constant expression, which may ask for sizes and bounds."""
    return estimate(expr, scope, _of_inquiry)


def _of_inquiry(name: str, args: tuple[Expr, ...], scope: Scope) -> int | None:
    subject = args[0]
    variable = scope.variable(subject.name) if isinstance(subject, Ref) and not callee_of(subject, scope) else None
    if name == "len":
        return _length(subject, variable, scope) if variable and isinstance(subject, Ref) else None
    shape = _shape(subject, scope)
    if not args[1:]:
        return _count(shape) if name == "size" else None
    dimension = constant(args[1], scope) or 0
    if not 1 <= dimension <= len(shape):
        return None
    extent = shape[dimension - 1]
    if name == "size" or not extent:
        return extent if name == "size" else None
    lower: int | None = 1
    if (
        variable
        and isinstance(subject, Ref)
        and not subject.args
        and declarations_along(subject, variable)[-1][0].shape
    ):
        lower, _ = _constant_bounds(subject, dimension - 1, scope)
    return lower if lower is None or name == "lbound" else lower + extent - 1


def _length(string: Ref, variable: Variable, scope: Scope) -> int | None:
    symbol, _ = declarations_along(string, variable)[-1]
    declared = _declared_length(string, scope)
    substring = string.args[len(symbol.shape) :]
    return _count(_of_subscript(substring[0], 1, declared, scope)) if substring else declared


def _declared_length(string: Ref, scope: Scope) -> int | None:
    variable = scope.variable(string.name)
    assert variable
    if variable.associate is not None and variable.scope.host and len(string.parts) == 1:
        return _of_inquiry("len", (variable.associate,), variable.scope.host)
    symbol, home = declarations_along(string, variable)[-1]
    return constant_text(character_length(symbol), home)


def _count(shape: Shape) -> int | None:
    return math.prod(each or 0 for each in shape) if shape and None not in shape else None
