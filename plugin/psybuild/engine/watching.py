"""Intercepting each way in which Python code reads files, the environment or the machine. Call only in a child.

Audit hooks report opens and listings. They say nothing of `stat`, `dir_fd` or `os.environ`, so those are wrapped.
The clock, random numbers and what C extensions read are not seen.
"""

import os
import pathlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from types import FrameType
from typing import Any

from psybuild.cache.facts import MACHINE
from psybuild.engine.callers import is_cosmetic, is_for_script, is_scripts_own, library_frames
from psybuild.engine.entries import watch_entries
from psybuild.engine.hooks import journal
from psybuild.engine.inputs import Inputs

_ESCAPES = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"), "starts a subprocess"),
    **dict.fromkeys(("os.fork", "os.forkpty", "os.spawn"), "starts a subprocess"),
    **dict.fromkeys(("socket.connect", "socket.sendto"), "opens a connection"),
    **dict.fromkeys(("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"), "looks up a host"),
    **dict.fromkeys(("os.getxattr", "os.listxattr"), "reads a file's extended attributes"),
    "sqlite3.connect": "opens a database",
    "ctypes.dlopen": "loads a C library",
}
_EVENTS = frozenset((*_ESCAPES, "open", "os.listdir", "os.scandir", "socket.gethostname", "pdb.Pdb"))
# Library functions that use a file's status only for its existence, its link or its content.
_ASKS_EXISTENCE = frozenset(("exists", "isfile", "isdir", "is_file", "is_dir", "resolve", "makedirs", "mkdir"))
_ASKS_LINK = frozenset(("islink", "is_symlink", "realpath", "_joinrealpath", "lexists", "resolve"))
_ASKS_CONTENT = frozenset(("getsize", "updatecache", "checkcache"))


class Watcher:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs

    def start(self) -> None:
        inputs = self._inputs
        audit = self._audit
        events = _EVENTS
        environment = type(os.environ)
        # Even `id()` raises an audit event, so the hook must be quick.
        sys.addaudithook(lambda event, arguments: audit(event, arguments) if event in events else None)
        sys.meta_path.insert(0, self)
        for name in ("stat", "lstat", "fstat", "access", "readlink"):
            self._wrap(os, name, self._probe)
        if accessor := getattr(pathlib, "_NormalAccessor", None):  # Python 3.10 binds its own references
            accessor.stat = staticmethod(os.stat)
            accessor.readlink = staticmethod(os.readlink)
        self._wrap(os, "open", self._open)
        for name in ("statvfs", "fstatvfs", "getloadavg"):
            self._wrap(os, name, lambda *_, **__: inputs.cannot_watch("asks how full or busy the machine is"))
        for name in filter(vars(os).get, MACHINE):
            self._wrap(os, name, self._machine)
        self._wrap(os, "uname", lambda *_: inputs.note("host", ""))
        if platform := sys.modules.get("platform"):
            vars(platform)["_uname_cache"] = None  # or the parent's answer would be given
        for name in ("getcwd", "getcwdb"):
            self._wrap(os, name, lambda _, frame: inputs.note("cwd", "") if is_for_script(frame) else None)
        self._wrap(environment, "__getitem__", lambda _, __, ___, name: self._variable(os.fsdecode(name)))
        for name in ("__iter__", "__len__", "__repr__"):
            self._wrap(environment, name, lambda *_: inputs.note("environment", ""))
        watch_entries(inputs)
        self._compile_from_source()
        inputs.is_paused = False

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> None:
        """Note each place where a module is looked for, up to the one that has it. The real finders come next."""
        if self._inputs.is_paused:
            return
        with self._inputs.paused():
            for directory in map(os.fspath, sys.path if path is None else path):
                base = os.path.join(directory, name.rpartition(".")[2])
                self._inputs.path("import", base)
                if directory.endswith((".zip", ".egg", ".whl")):
                    self._inputs.path("file", directory)
                if os.path.isfile(f"{base}/__init__.py") or os.path.isfile(f"{base}.py"):
                    return

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._inputs.is_paused:
            return
        with self._inputs.paused():
            caller = sys._getframe(2)
            if event in _ESCAPES:
                self._inputs.cannot_watch(f"{_ESCAPES[event]}, whose inputs cannot be observed")
            elif event == "socket.gethostname":
                self._inputs.note("host", "")
            elif event == "pdb.Pdb":
                journal.current.debugged = journal.script_place()
            elif is_cosmetic(caller) or caller.f_code.co_name == "_fill_cache" or caller.f_globals is globals():
                return  # the last is `os.open`, which has been seen with its `dir_fd`
            elif event == "open":
                self._opened(arguments[0], arguments[2])
            else:
                self._inputs.path("listing", arguments[0])

    def _wrap(self, owner: Any, name: str, observe: Callable[..., object]) -> None:
        """Patch a function to call `observe` first, with the function's name, the caller's frame and the arguments."""
        original = getattr(owner, name)
        inputs = self._inputs

        def observed(*arguments: Any, **options: Any) -> Any:
            if not inputs.is_paused and not is_cosmetic(sys._getframe(1)):
                with inputs.paused():
                    observe(name, sys._getframe(1), *arguments, **options)
            return original(*arguments, **options)

        for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if original in abilities:
                abilities.add(observed)
        setattr(owner, name, observed)

    def _open(self, _: str, __: FrameType, path: Any, flags: int, mode: int = 0, dir_fd: int | None = None) -> None:
        self._opened(path, flags, dir_fd)

    def _opened(self, path: Any, flags: int, directory: int | None = None) -> None:
        if flags & os.O_ACCMODE == os.O_WRONLY or flags & (os.O_TRUNC | os.O_EXCL):
            self._inputs.wrote(path, directory)
        elif not isinstance(path, int):
            self._inputs.path("file", path, directory)

    def _probe(self, function: str, frame: FrameType, path: Any = None, *_: object, **options: Any) -> None:
        callers = {each.f_code.co_name for each in library_frames(frame)}
        if function == "access":
            kinds = ["access"]
        elif function == "readlink" or (function == "lstat" and callers & _ASKS_LINK):
            kinds = ["link", "exists"] if "lexists" in callers else ["link"]
        elif callers & _ASKS_EXISTENCE:
            kinds = ["exists"]
        elif callers & _ASKS_LINK:
            kinds = ["link"]
        else:  # a script may depend on times, modes or owners
            kinds = ["status" if is_scripts_own(frame) and not callers & _ASKS_CONTENT else "file"]
        for kind in kinds:
            self._inputs.path(kind, options.get("fd", path), options.get("dir_fd"))

    def _machine(self, function: str, frame: FrameType, *arguments: object, **_: object) -> None:
        if is_scripts_own(frame):
            self._inputs.note("machine", f"{function} {arguments[0]}" if function == "sysconf" else function)

    def _variable(self, name: str) -> None:
        self._inputs.note("env", name)
        self._inputs.pin(os.environ.get(name, ""))

    def _compile_from_source(self) -> None:
        """Import user code from source. Bytecode is checked only by size and time, and is written into the site."""
        sys.dont_write_bytecode = True
        cached = SourceFileLoader.get_code

        def get_code(loader: Any, name: str) -> Any:
            path = loader.get_filename(name)
            installed = self._inputs.is_trusted(path) or ("-packages/" in path and "/site-configs/" not in path)
            return cached(loader, name) if installed else loader.source_to_code(loader.get_data(path), path)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
