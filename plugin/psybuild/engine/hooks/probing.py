"""Finding PSyclone's internals by name, and doing without those that are not as expected."""

import functools
import importlib
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from psyclone.version import __VERSION__

from psybuild.engine.invocation import MISFIT

_NEED = re.compile(r"([\w.|]+):([\w.]+)(?:\((\d)\)|#(\w+))?")
lost: dict["Feature", str] = {}  # with the reason; a child inherits what its parent found


class Misfit(Exception):
    """One of PSyclone's internals is missing or has changed. The message says how."""


@dataclass(frozen=True)
class Feature:
    """Something that psybuild does, with the PSyclone internals that it needs.

    A need is `module:Name.attribute`, and may name several modules, as in `new.home|old.home:Name`.
    `(2)` after it asks for a function that takes two arguments, and `#name` for a class that sets that attribute.
    """

    loss: str  # what the user goes without
    needs: tuple[str, ...]
    modes: tuple[str, ...] = ("transmute", "psykal", "psyad")  # where that matters

    def fits(self) -> bool:
        _probe(self)
        return self not in lost

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Run observing code. An error that the probe did not foresee loses the feature, but does not fail the file."""
        try:
            yield
        except (MemoryError, OSError):
            raise
        except Exception as error:
            lost.setdefault(self, f"{type(error).__name__}: {error}"[:200])

    def notice(self) -> str:
        return f"{MISFIT} {__VERSION__} ({lost[self]}), so {self.loss}"

    def after(self, need: str, observe: Callable[..., object]) -> None:
        """Call `observe` with the result and the arguments of each call of a function."""
        original = find(need)

        @functools.wraps(original)
        def observed(*arguments: Any, **keywords: Any) -> Any:
            result = original(*arguments, **keywords)
            with self.guarded():
                observe(result, *arguments, *keywords.values())
            return result

        patch(need, observed)


@functools.cache
def _probe(feature: Feature) -> None:
    try:
        for need in feature.needs:
            find(need)
    except Misfit as error:
        lost[feature] = str(error)


def find(need: str) -> Any:
    owner, name = _owner(need)
    found = getattr(owner, name)
    parts = _NEED.fullmatch(need)
    assert parts
    if parts[3]:
        try:
            inspect.signature(found).bind(*[None] * int(parts[3]))
        except (TypeError, ValueError):
            raise Misfit(f"{parts[2]} takes other arguments") from None
    if parts[4] and not _sets(found, parts[4]):
        raise Misfit(f"{parts[2]} has no {parts[4]}")
    return found


def patch(need: str, value: Any) -> None:
    owner, name = _owner(need)
    is_static = isinstance(inspect.getattr_static(owner, name), staticmethod | classmethod)
    setattr(owner, name, staticmethod(value) if is_static else value)


def class_or_none(need: str) -> Any:
    """The class, for `isinstance` and `walk`. If PSyclone has dropped it, a dummy class that has no instances."""
    try:
        return find(need)
    except Misfit:
        return type("Dropped", (), {})


def _owner(need: str) -> tuple[Any, str]:
    parts = _NEED.fullmatch(need)
    assert parts, need
    *path, name = parts[2].split(".")
    for module in parts[1].split("|"):
        try:
            owner = functools.reduce(getattr, path, importlib.import_module(module))
            getattr(owner, name)
        except (ImportError, AttributeError):
            continue
        return owner, name
    raise Misfit(f"it has no {parts[1].partition('|')[0]}.{parts[2]}")


def _sets(owner: type, attribute: str) -> bool:
    members = (member for base in owner.__mro__ for member in vars(base).values())
    functions = filter(inspect.isfunction, (getattr(member, "fget", member) for member in members))
    return any(attribute in inspect.unwrap(each).__code__.co_names for each in functions)
