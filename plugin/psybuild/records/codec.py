"""Frozen dataclasses to JSON and back. Unknown keys are skipped; a value of the wrong type is a `ValueError`."""

import dataclasses
import json
import types
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")


def dumps(value: object) -> bytes:
    """One line for each top-level key and each entry of a list, so that stored files diff well."""
    lines = []
    for key, item in (value if isinstance(value, dict) else vars(value)).items():
        if isinstance(item, list | tuple) and item:
            text = "[\n  " + ",\n  ".join(map(_encode, item)) + "\n ]"
        else:
            text = _encode(item)
        lines.append(f" {_encode(key)}: {text}")
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def loads(kind: type[T], data: bytes) -> T:
    return convert(kind, json.loads(data))


def convert(kind: type[T], plain: object) -> T:
    """Build a dataclass from what `json` parsed."""
    try:
        value: T = _decoder(kind)(plain)  # type: ignore[arg-type]
    except (TypeError, AttributeError) as error:
        raise ValueError(f"not a valid {kind.__name__}: {error}") from None
    return value


_encode = json.JSONEncoder(default=vars).encode


@cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    origin = get_origin(kind)
    arguments = get_args(kind)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = get_type_hints(kind)
        return lambda plain: kind(**{k: _decoder(hints[k])(v) for k, v in plain.items() if k in hints})
    if origin is types.UnionType:
        present = _decoder(arguments[0])
        return lambda plain: None if plain is None else present(plain)
    if origin is dict:
        entry = _decoder(arguments[1])
        return lambda plain: {key: entry(value) for key, value in plain.items()}
    if origin is tuple and arguments[-1] is Ellipsis:
        element = _decoder(arguments[0])
        return lambda plain: tuple(map(element, _checked(plain, list)))
    if origin is tuple:
        parts = [_decoder(argument) for argument in arguments]
        return lambda plain: tuple(part(value) for part, value in zip(parts, plain, strict=True))
    return lambda plain: _checked(plain, (int, float) if kind is float else kind)


def _checked(plain: Any, kind: Any) -> Any:
    if not isinstance(plain, kind):
        raise TypeError(f"unexpected value {str(plain)[:40]!r}")
    return plain
