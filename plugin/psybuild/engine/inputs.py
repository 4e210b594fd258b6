"""Observing what a run really reads: files, directories, imports and the environment, present or absent.

Audit hooks report opens and listings. They say nothing of `stat` or `os.environ`, so those are wrapped.
The clock, random numbers and what C extensions read are not seen.
"""

import os
import pathlib
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import FrameType
from typing import Any

from psybuild import files
from psybuild.cache.digests import signature
from psybuild.cache.facts import Fact, World
from psybuild.engine import journal

# What these read decides only how help, colour and tracebacks look.
_COSMETIC = frozenset(("argparse", "gettext", "termcolor.termcolor", "linecache", "_colorize", "pdb", "bdb"))
_ESCAPES = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"), "starts a subprocess"),
    **dict.fromkeys(("os.fork", "os.forkpty", "os.spawn"), "starts a subprocess"),
    "socket.connect": "opens a connection",
    "sqlite3.connect": "opens a database",
    "ctypes.dlopen": "loads a C library",
}
_READS = ("open", "os.listdir", "os.scandir")
_ONLY_ASKS_EXISTENCE = frozenset(("exists", "lexists", "isfile", "isdir", "is_file", "is_dir", "resolve", "makedirs"))


class Inputs:
    def __init__(self, world: World, own: Sequence[str]) -> None:
        """`own` are the run's input and staging paths, which are no dependencies."""
        self._world = world
        self._facts: dict[tuple[str, str], str] = {}
        self._signatures: dict[str, str] = {}
        self._start = os.getcwd()
        self._modules = set(sys.modules)
        self._paused = True
        packages = (getattr(sys.modules.get(name), "__path__", ()) for name in journal.TOOLS)
        self._trusted = (*(f"{path}/" for paths in packages for path in paths), *own, "/dev/null", "/dev/tty")
        self._standard = os.path.dirname(sysconfig.get_path("stdlib")) + "/python3"  # the directory, and the zip
        self.unrepeatable = ""
        self.written: list[str] = []

    def start(self) -> None:
        events, audit = frozenset((*_ESCAPES, *_READS, "socket.gethostname")), self._audit
        # Every call of `id` comes through here, so it must be quick.
        sys.addaudithook(lambda event, arguments: audit(event, arguments) if event in events else None)
        sys.meta_path.insert(0, self)
        for name in ("stat", "lstat", "access", "readlink"):
            self._wrap(os, name, self._probe)
        if accessor := getattr(pathlib, "_NormalAccessor", None):  # Python 3.10 binds its own references
            accessor.stat, accessor.readlink = staticmethod(os.stat), staticmethod(os.readlink)
        self._wrap(os, "uname", lambda *_: self.note("host", ""))
        self._wrap(os, "getcwd", lambda *_: self.note("cwd", "") if self._by_script() else None)
        self._wrap(type(os.environ), "__getitem__", lambda _, __, name: self._variable(os.fsdecode(name)))
        self._wrap(type(os.environ), "__iter__", lambda *_: self.note("environment", ""))
        self._compile_from_source()
        self._paused = False

    def finish(self) -> list[Fact]:
        for name in sorted(sys.modules.keys() - self._modules):
            if isinstance(file := getattr(sys.modules[name], "__dict__", {}).get("__file__"), str):
                with self.paused():
                    self.path("file", file)
        self._paused = True
        for path, before in self._signatures.items():
            if signature(path) != before:
                self.unrepeatable = self.unrepeatable or f"{files.shown(path)} changed during the run"
        return sorted((kind, subject, value) for (kind, subject), value in self._facts.items())

    @contextmanager
    def paused(self) -> Iterator[None]:
        before, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = before

    def note(self, kind: str, subject: str) -> None:
        if (kind, subject) not in self._facts:
            with self.paused():
                self._facts[kind, subject] = self._world.look(kind, subject)

    def pin(self, text: str) -> None:
        for root in self._world.places.spelt_out(text):
            self.note("location", root)

    def path(self, kind: str, given: Any) -> None:
        if isinstance(given, int):
            return
        path = os.fsdecode("." if given is None else given)
        if os.getcwd() != self._start:
            path = os.path.join(os.getcwd(), path)
        if self._is_trusted(path):
            return
        if kind == "file" and os.path.abspath(path) not in self._signatures:
            self._signatures[os.path.abspath(path)] = signature(path)
            if os.path.isfile(path) and os.path.getsize(path) < 1_000_000 and os.access(path, os.R_OK):
                self.pin(files.read(path).decode(errors="replace"))
            elif os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
                self.unrepeatable = f"its script reads {path}, which is no ordinary file"
        here = os.getcwd()
        os.chdir(self._start)
        for reading in self._world.places.readings(path):
            self.note(kind, reading)
        os.chdir(here)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> None:
        """Note each place where a module is looked for, up to the one that has it. The real finders come next."""
        if self._paused:
            return
        with self.paused():
            for directory in sys.path if path is None else path:
                base = os.path.join(os.fspath(directory), name.rpartition(".")[2])
                for candidate in (base, f"{base}/__init__.py", f"{base}.py"):
                    self.path("exists", candidate)
                if os.path.isfile(f"{base}/__init__.py") or os.path.isfile(f"{base}.py"):
                    return

    def _is_trusted(self, path: str) -> bool:
        if path.startswith(self._standard) and "-packages" not in path:
            return True
        return (path.startswith(self._trusted) and "/site-configs/" not in path) or "/__pycache__/" in path

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._paused:
            return
        if event in _ESCAPES:
            self.unrepeatable = f"its script {_ESCAPES[event]}, whose inputs cannot be observed"
        elif event == "socket.gethostname":
            self.note("host", "")
        else:
            with self.paused():
                caller = sys._getframe(2)
                if _is_cosmetic(caller) or caller.f_code.co_name == "_fill_cache":
                    return
                if event != "open":
                    self.path("listing", arguments[0])
                elif arguments[2] & os.O_ACCMODE != os.O_WRONLY and not arguments[2] & (os.O_TRUNC | os.O_EXCL):
                    self.path("file", arguments[0])
                elif not isinstance(arguments[0], int) and not self._is_trusted(os.fsdecode(arguments[0])):
                    self.written.append(os.path.basename(os.fsdecode(arguments[0])))

    def _wrap(self, owner: Any, name: str, observe: Callable[..., object]) -> None:
        original = getattr(owner, name)

        def observed(*arguments: Any, **options: Any) -> Any:
            if not self._paused and not _is_cosmetic(sys._getframe(1)):
                with self.paused():
                    observe(name, *arguments, *([options["path"]] if "path" in options else []))
            return original(*arguments, **options)

        setattr(owner, name, observed)

    def _probe(self, function: str, path: Any, *_: object) -> None:
        callers = {frame.f_code.co_name for frame in _library_frames(sys._getframe(2))}
        if function in ("lstat", "readlink") and "lexists" not in callers:
            if not isinstance(path, int) and os.path.islink(path):
                self.path("link", path)
        else:
            self.path("exists" if function == "access" or callers & _ONLY_ASKS_EXISTENCE else "file", path)

    def _variable(self, name: str) -> None:
        self.note("env", name)
        self.pin(os.environ.get(name, ""))

    def _by_script(self) -> bool:
        caller = sys._getframe(3)
        for frame in _library_frames(caller):
            caller = frame.f_back or frame
        return journal.is_user_code(caller)

    def _compile_from_source(self) -> None:
        """Bytecode is checked by size and time alone, and would be written into the site."""
        sys.dont_write_bytecode = True
        cached = SourceFileLoader.get_code

        def get_code(loader: Any, name: str) -> Any:
            path = loader.get_filename(name)
            installed = self._is_trusted(path) or ("-packages/" in path and "/site-configs/" not in path)
            return cached(loader, name) if installed else loader.source_to_code(loader.get_data(path), path)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def _library_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """The frames between a system call and the script, or PSyclone, that caused it."""
    while frame and not journal.is_user_code(frame) and not str(frame.f_globals.get("__name__")).startswith("psyclone"):
        yield frame
        frame = frame.f_back


def _is_cosmetic(frame: FrameType) -> bool:
    return any(each.f_globals.get("__name__") in _COSMETIC for each in _library_frames(frame))
