"""Operators and intrinsics on the arrays of a sample run. An undefined operand gives an undefined result."""

import math
import operator
from collections.abc import Callable

from psybuild.program.integers.folding import LOGICAL_OPERATORS, OPERATIONS, attempt
from psybuild.verify.meaning.execution.memory import Array, Inconclusive, Scalar


def truth(value: Scalar) -> bool:
    """A value as a logical. A variable of unknown type holds a number, which is mapped to true or false."""
    return value if isinstance(value, bool) else int(value * 7) % 2 == 0


def _on_truths(operation: Callable[..., bool]) -> Callable[..., Scalar]:
    return lambda *operands: operation(*map(truth, operands))


ELEMENTAL: dict[str, Callable[..., Scalar]] = {
    **OPERATIONS,
    **{name: _on_truths(operation) for name, operation in LOGICAL_OPERATORS.items()},
    "merge": lambda tsource, fsource, mask: OPERATIONS["merge"](tsource, fsource, truth(mask)),
}
_REDUCTIONS: dict[str, Callable[[list[Scalar]], Scalar]] = {
    "sum": sum,
    "product": math.prod,
    "maxval": max,
    "minval": min,
    "any": lambda items: any(map(truth, items)),
    "all": lambda items: all(map(truth, items)),
    "count": lambda items: sum(map(truth, items)),
    "norm2": lambda items: math.hypot(*items),
    "maxloc": lambda items: items.index(max(items)) + 1,
    "minloc": lambda items: items.index(min(items)) + 1,
}


def elementwise(function: Callable[..., Scalar], args: list[Scalar | Array]) -> Scalar | Array:
    shapes = {arg.shape for arg in args if isinstance(arg, Array)}
    if not shapes:
        return attempt(function, *args)
    if len(shapes) > 1:
        raise Inconclusive
    shape = shapes.pop()
    count = math.prod(shape)
    columns = [arg.items if isinstance(arg, Array) else [arg] * count for arg in args]
    return Array(shape, [attempt(function, *row) for row in zip(*columns, strict=True)])


def intrinsic(name: str, args: list[Scalar | Array]) -> Scalar | Array:
    """Evaluate an intrinsic or an operator. Raises KeyError for one that is not implemented here."""
    if name in ELEMENTAL:
        return elementwise(ELEMENTAL[name], args)
    if name in ("huge", "tiny", "epsilon"):
        return {"huge": 1e30, "tiny": 1e-30, "epsilon": 1e-7}[name]
    array, *rest = args or [None]
    if name == "dot_product":
        return intrinsic("sum", [elementwise(operator.mul, args)])
    if not isinstance(array, Array):
        raise KeyError(name)
    if name == "cshift" and len(array.shape) == 1 and isinstance(rest[0], int):
        return _cshift(array, rest[0])
    if name == "matmul" and isinstance(rest[0], Array):
        return _matmul(array, rest[0])
    return _reduction(name, array, rest)


def _cshift(vector: Array, shift: int) -> Array:
    size = len(vector.items)
    return Array(vector.shape, [vector.items[(at + shift) % size] for at in range(size)])


def _reduction(name: str, array: Array, options: list[Scalar | Array]) -> Scalar:
    """A reduction to one value. `options` are its `dim` and `mask` arguments."""
    masks = [option.items for option in options if isinstance(option, Array) and option.shape == array.shape]
    one_result = len(array.shape) == 1 or len(masks) == len(options)
    if not one_result or (name.endswith("loc") and options != [1]):
        raise KeyError(name)
    items = [item for item, *selected in zip(array.items, *masks, strict=True) if all(selected)]
    reduce = _REDUCTIONS[name]
    if None in items or any(None in mask for mask in masks):
        return None
    return attempt(reduce, items)


def _matmul(left: Array, right: Array) -> Array:
    inner = right.shape[0]
    if left.shape[-1] != inner:
        raise Inconclusive
    rows = math.prod(left.shape[:-1])
    columns = math.prod(right.shape[1:])
    pairs = ((left.items[i::rows], right.items[j * inner :][:inner]) for j in range(columns) for i in range(rows))
    items = [intrinsic("dot_product", [Array((inner,), a), Array((inner,), b)]) for a, b in pairs]
    return Array(left.shape[:-1] + right.shape[1:], items)
