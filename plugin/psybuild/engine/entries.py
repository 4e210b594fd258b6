"""Watching a script's use of `os.scandir` entries, through proxies, as their `stat` is in C and cannot be wrapped."""

import os
import sys
from collections.abc import Iterator
from typing import Any

from psybuild.engine.hooks import journal
from psybuild.engine.inputs import Inputs


def watch_entries(inputs: Inputs) -> None:
    """Wrap `os.scandir` for user code only. The library's walks take just names and kinds, which the listing covers."""
    scan = os.scandir

    def scandir(path: Any = None) -> Any:
        found = scan(path)
        is_scripts = not inputs.is_paused and journal.is_user_code(sys._getframe(1))
        return _Entries(found, inputs, path if isinstance(path, int) else None) if is_scripts else found

    os.supports_fd.add(scandir)
    os.scandir = scandir


class _Entry:
    def __init__(self, entry: Any, inputs: Inputs, directory: int | None) -> None:
        self._entry = entry
        self._inputs = inputs
        self._directory = directory

    def __getattr__(self, name: str) -> Any:
        if name in ("stat", "inode"):
            with self._inputs.paused():
                self._inputs.path("status", self._entry.path, self._directory)
        return getattr(self._entry, name)

    def __fspath__(self) -> Any:
        return self._entry.path

    def __repr__(self) -> str:
        return repr(self._entry)


class _Entries(Iterator[_Entry]):
    def __init__(self, entries: Any, inputs: Inputs, directory: int | None) -> None:
        self._entries = entries
        self._inputs = inputs
        self._directory = directory
        self.close = entries.close

    def __next__(self) -> _Entry:
        return _Entry(next(self._entries), self._inputs, self._directory)

    def __enter__(self) -> "_Entries":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
