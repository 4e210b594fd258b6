"""What a run really reads, as facts: files, directories, imports and the environment, present or absent."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from psybuild import files
from psybuild.cache.digests import signature
from psybuild.cache.facts import Fact, World
from psybuild.engine.invocation import TOOLS
from psybuild.engine.locations import uses_location

_MAX_TEXT = 1_000_000  # bytes of a file that is searched for the checkout's path


class Inputs:
    """Collects the facts that one run depends on. `engine.watching` reports each read to it."""

    def __init__(self, world: World, own: Sequence[str]) -> None:
        """`own` are the run's input and staging paths, which are no dependencies."""
        self._world = world
        self._facts: dict[tuple[str, str], str] = {}
        self._signatures: dict[str, str] = {}
        self._python: list[bytes] = []  # the script and its helpers
        self._start = os.getcwd()
        self._modules = set(sys.modules)
        packages = (getattr(sys.modules.get(name), "__path__", ()) for name in TOOLS)
        self._trusted = (*(f"{path}/" for paths in packages for path in paths), *own, "/dev/null", "/dev/tty")
        self._standard = os.path.dirname(sysconfig.get_path("stdlib")) + "/python3"  # the directory, and the zip
        self.is_paused = True
        self.unrepeatable = ""
        self.written: list[str] = []

    def finish(self) -> list[Fact]:
        self.is_paused = True
        for name in sorted(sys.modules.keys() - self._modules):
            if isinstance(file := getattr(sys.modules[name], "__dict__", {}).get("__file__"), str):
                self.path("file", file)
        if uses_location(self._python):
            with_output = any(b"argv" in text for text in self._python)  # the command line names it
            for root in self._world.places.roots.keys() - {"prefix", "" if with_output else "out"}:
                self.note("location", root)
        for path, before in self._signatures.items():
            if signature(path) != before:
                self.unrepeatable = self.unrepeatable or f"{files.shown(path)} changed during the run"
        return sorted((kind, subject, value) for (kind, subject), value in self._facts.items())

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = self.is_paused
        self.is_paused = True
        try:
            yield
        finally:
            self.is_paused = before

    def note(self, kind: str, subject: str) -> None:
        if (kind, subject) not in self._facts:
            with self.paused():
                self._facts[kind, subject] = self._world.look(kind, subject)

    def cannot_watch(self, what: str) -> None:
        self.unrepeatable = f"its script {what}"

    def pin(self, text: str) -> None:
        """Tie the result to this checkout if the text holds the absolute path of one of its roots."""
        for root in self._world.places.with_explicit_calls(text):
            self.note("location", root)

    def path(self, kind: str, given: Any, directory: int | None = None) -> None:
        """Record a fact about a path or descriptor. A relative path starts from `directory`, a descriptor, if any."""
        path = self._path_of(given, directory)
        if path is None or self.is_trusted(path):
            return
        here = os.getcwd()
        path = path if here == self._start else os.path.join(here, path)
        if kind == "file" and (whole := os.path.join(here, path)) not in self._signatures:
            self._signatures[whole] = signature(path)
            self._look_into(path)
        for up in re.finditer(r"/\.\.(?=/|$)", path) if kind != "link" else ():  # `..` depends on the links before it
            self.path("link", path[: up.start()])
        os.chdir(self._start)
        for reading in self._world.places.readings(path):
            self.note(kind, reading)
        os.chdir(here)

    def wrote(self, given: Any, directory: int | None = None) -> None:
        path = None if isinstance(given, int) else self._path_of(given, directory)
        if path and not self.is_trusted(path):
            self.written.append(os.path.basename(path))

    def is_trusted(self, path: str) -> bool:
        if path.startswith(self._standard) and "-packages" not in path:
            return True
        return (path.startswith(self._trusted) and "/site-configs/" not in path) or "/__pycache__/" in path

    def _path_of(self, given: Any, directory: int | None) -> str | None:
        """The path for a name or descriptor. None for a descriptor that is not a file's, such as a pipe's."""
        if not isinstance(given, int):
            path = os.fsdecode("." if given is None else given)
            return path if directory is None else (base := self._path_of(directory, None)) and os.path.join(base, path)
        try:
            path = os.readlink(f"/proc/self/fd/{given}")
        except OSError:
            if not os.path.isdir("/proc/self/fd"):
                self.cannot_watch("names a file by its descriptor, which cannot be followed on this system")
            return None
        return path if path.startswith("/") and given > 2 else None

    def _look_into(self, path: str) -> None:
        if os.path.isfile(path) and os.path.getsize(path) < _MAX_TEXT and os.access(path, os.R_OK):
            text = files.read(path)
            self.pin(text.decode(errors="replace"))
            if path.endswith((".py", ".pyc")) and "-packages/" not in path:
                if path.endswith(".pyc"):  # stand in for its source, as far as `__file__` goes
                    text = b"print(__file__)" if b"__file__" in text else b""
                self._python.append(text)
        elif os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            self.cannot_watch(f"reads {path}, which is no ordinary file")
