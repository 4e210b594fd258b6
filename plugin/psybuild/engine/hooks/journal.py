"""What happened during this child's one run: transformations tried, and notes.

Under the bare `psyclone` command entries are kept and never read.
"""

import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from psybuild.engine.hooks.targets import Locator
from psybuild.engine.invocation import TOOLS
from psybuild.records.origins import Place
from psybuild.records.record import Message, Target, Transformation

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + "/"


@dataclass
class Journal:
    transformations: list[Transformation] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    locator: Locator = field(default_factory=Locator)
    script: str = ""
    recording: bool = False
    blamed: Place | None = None
    debugged: Place | None = None  # where the script started a debugger
    allowed: int | None = None  # how many more transformations may be applied, under `first:K`


current = Journal()


@contextmanager
def recording(on: bool) -> Iterator[None]:
    before = current.recording
    current.recording = on
    try:
        yield
    finally:
        current.recording = before


def unrecorded() -> Any:
    """A context in which nothing is recorded, as for rehearsals on copies of the tree."""
    return recording(False)


@contextmanager
def blame(file: str, line: int) -> Iterator[None]:
    """Attribute what happens inside to this line, not to the Python stack."""
    before = current.blamed
    current.blamed = Place(str(file), line)
    try:
        yield
    finally:
        current.blamed = before


def applied(name: str, nodes: Any, options: Mapping[str, object] | None = None) -> None:
    add(name, "applied", current.locator.targets(nodes), describe(options or {}))


def refuse(name: str, nodes: Any, reason: str) -> None:
    add(name, "refused", current.locator.targets(nodes), {}, reason)


def note(text: str) -> None:
    if current.recording:
        current.notes.append(Message("note", text, script_place()))


def add(name: str, outcome: str, targets: tuple[Target, ...], options: dict[str, str], reason: str = "") -> None:
    if not current.recording:
        return
    entries = current.transformations
    last = entries[-1] if entries else None
    # A script that calls `validate` and then `apply` meets the same refusal twice.
    if not (reason and last and (last.name, last.targets, last.reason) == (name, targets, reason)):
        entries.append(Transformation(name, outcome, targets, options, reason, script_place()))


def describe(options: Mapping[str, object]) -> dict[str, str]:
    return {str(key): _text(value) for key, value in options.items()}


def _text(value: object) -> str:
    if isinstance(value, set | frozenset):
        return f"[{', '.join(sorted(map(_text, value)))}]"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return re.sub(r" at 0x[0-9a-f]+", "", str(getattr(value, "name", value)))[:200]


def is_user_code(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    if file == current.script:
        return True
    standard = file.startswith(_STANDARD_LIBRARY) and "-packages/" not in file
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return not (standard or package in TOOLS or file.startswith("<"))


def script_place() -> Place | None:
    """The innermost line of the script itself, else of the helper module that it handed over to."""
    if current.blamed:
        return current.blamed
    helper = None
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__") != "psyclone.generator":
        if frame.f_code.co_filename == current.script:
            return Place(current.script, frame.f_lineno)
        if is_user_code(frame):
            helper = Place(os.path.abspath(frame.f_code.co_filename), frame.f_lineno)
        frame = frame.f_back
    return helper
