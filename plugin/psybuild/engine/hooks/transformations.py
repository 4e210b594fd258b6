"""Seeing every transformation that a script tries, even when the script swallows the refusal."""

import functools
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

from psybuild.engine.hooks import features, journal
from psybuild.engine.hooks.early_stop import StopScript, completes_a_region
from psybuild.engine.hooks.probing import class_or_none

_MAX_REASON = 1500
_running: list[Any] = []


def watch_transformations() -> None:
    if features.SCRIPTS.fits():
        base = class_or_none(features.TRANSFORMATION)
        for transformation in (base, *transformations()):
            _watch(transformation)
        base.__init_subclass__ = classmethod(lambda later, **_: _watch(later))


def transformations(base: Any = None) -> Iterator[type]:
    for subclass in (base or class_or_none(features.TRANSFORMATION)).__subclasses__():
        yield subclass
        yield from transformations(subclass)


def _watch(transformation: type) -> None:
    for name in ("apply", "validate"):
        method = vars(transformation).get(name)
        if inspect.isfunction(method) and not hasattr(method, "psybuild_watches"):
            setattr(transformation, name, _watched(method, name == "apply"))


def _watched(method: Callable[..., Any], applies: bool) -> Callable[..., Any]:
    @functools.wraps(method)  # PSyclone reads options from the signature
    def watched(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if not journal.current.recording or _is_inner_step(self):
            return method(self, *arguments, **keywords)
        if applies and journal.current.allowed == 0 and not any(map(completes_a_region, arguments[:1])):
            raise StopScript
        # Afterwards the nodes may be gone from the tree.
        targets = journal.current.locator.targets([*arguments, *keywords.values()])
        options = _options(self, arguments, keywords)
        _running.append(self)
        try:
            result = method(self, *arguments, **keywords)
        except Exception as error:
            journal.add(type(self).__name__, "refused", targets, options, _reason(error))
            raise
        finally:
            _running.pop()
        if applies:
            journal.add(type(self).__name__, "applied", targets, options)
            if journal.current.allowed:
                journal.current.allowed -= 1
        return result

    vars(watched)["psybuild_watches"] = True
    return watched


def _is_inner_step(transformation: Any) -> bool:
    """Whether this is a nested call not to record: `super()`, or PSyclone's own. Calls by a script's class are kept."""
    if not _running:
        return False
    caller = inspect.currentframe()
    caller = caller.f_back.f_back if caller and caller.f_back else None
    return _running[-1] is transformation or not (caller and journal.is_user_code(caller))


def _options(transformation: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, str]:
    given = {
        name: value for name in ("omp_directive", "omp_schedule") if (value := getattr(transformation, name, None))
    }
    for value in (*arguments, keywords.get("options")):
        if isinstance(value, dict):
            given |= value
    nodes = journal.current.locator.targets
    given |= {key: value for key, value in keywords.items() if key != "options" and not nodes(value)}
    return journal.describe(given)


def _reason(error: Exception) -> str:
    """The text of a refusal. It is taken at once, as PSyclone's messages are lazy and change with the tree."""
    with journal.unrecorded():
        try:
            text = str(error)
        except Exception:
            text = ""
    if type(error).__name__ != "TransformationError":
        text = f"{type(error).__name__}: {text}"
    text = re.sub(r" at 0x[0-9a-f]+|\x1b\[[\d;]*m", "", text).removeprefix("Transformation Error: ").strip()
    return text if len(text) <= _MAX_REASON else text[: _MAX_REASON - 500] + " [...] " + text[-493:]
