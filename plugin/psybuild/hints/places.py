"""Tracks the file and line where each hint value was written, so that errors are reported on the user's own line."""

import functools
import inspect
import opcode
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import ParamSpec, TypeVar

from psybuild.errors import UsageError, did_you_mean
from psybuild.records.origins import Place

_P = ParamSpec("_P")
_T = TypeVar("_T")
_in_yaml: list[Place] = []


def here() -> Place:
    """The line of YAML being read, or else the innermost Python line outside this package."""
    if _in_yaml:
        return _in_yaml[-1]
    frame = _user_frame()
    return Place(os.path.abspath(frame.f_code.co_filename), frame.f_lineno)


def _user_frame() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("psybuild.hints"):
        frame = frame.f_back
    return frame


@contextmanager
def written_at(file: str, line: int) -> Iterator[None]:
    _in_yaml.append(Place(file, line))
    try:
        yield
    finally:
        _in_yaml.pop()


def mistake(message: str, place: Place | None = None) -> UsageError:
    place = place or here()
    return UsageError(message, place.file, place.line)


def advice(word: str, known: Iterable[str], what: str) -> str:
    known = list(known)
    return did_you_mean(word, known) or (f"; the {what} are {', '.join(known)}" if known else "")


def missing_name(name: str, known: list[str]) -> Exception:
    """The error for an unknown name in `psybuild.hints`.

    An import or attribute access gets a UsageError with a suggestion; `hasattr` and the like get AttributeError.
    """
    frame = _user_frame()
    with_explicit_calls = opcode.opname[frame.f_code.co_code[frame.f_lasti]] in (
        "IMPORT_FROM",
        "LOAD_ATTR",
        "LOAD_METHOD",
    )
    if with_explicit_calls and not name.startswith("_"):
        return mistake(f"psybuild.hints has no '{name}'{advice(name, filter(str.islower, known), 'names')}")
    return AttributeError(f"module 'psybuild.hints' has no attribute '{name}'")


def checked(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Report wrong arguments as mistakes in the hints, not as Python's TypeError."""
    signature = inspect.signature(function)
    name = function.__name__

    @functools.wraps(function)
    def call(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        for keyword in keywords:
            if keyword not in signature.parameters:
                raise mistake(f"{name} has no option '{keyword}'{advice(keyword, signature.parameters, 'options')}")
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            problem = str(error)
            if problem.startswith("too many"):
                problem = "too many values; put several in one list" if signature.parameters else "it takes no value"
            raise mistake(f"{name}: {problem}") from None
        return function(*arguments, **keywords)

    return call
