"""The files that a front writes beside psybuild's own: placeholders, Meson's flat copies and Make's stamps."""

import json
import os
from collections.abc import Callable
from contextlib import suppress

from psybuild import files
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.ownership import PLACEHOLDER
from psybuild.cache.digests import digest_of, signature


class Extras:
    """Writes a file only when it changes, and removes those that an earlier build wrote and this one did not."""

    def __init__(self, workspace: Workspace) -> None:
        self._index = f"{workspace.private}/extras.json"
        self._scratch = workspace.scratch
        self._old: dict[str, list[str]] = remembered(self._index)
        self._new: dict[str, list[str]] = {}
        self.changed: set[str] = set()

    def write(self, path: str, key: str, content: Callable[[], bytes]) -> None:
        """Write `content()` to `path` if it differs. `key` must change whenever the content may have."""
        if self._old.get(path) != [key, signature(path)] and files.write_if_changed(path, content(), self._scratch):
            self.changed.add(path)
        self._new[path] = [key, signature(path)]

    def placeholder(self, path: str) -> None:
        self.write(path, "placeholder", lambda: placeholder(path))

    def close(self) -> None:
        for path in self._old.keys() - self._new.keys():
            if self._old[path][1:] == [signature(path)]:  # else it is now a real output
                os.unlink(path)
        if self._new != self._old:
            files.write_atomically(self._index, json.dumps(self._new).encode(), self._scratch)


def placeholder(path: str) -> bytes:
    """An empty module, valid in fixed and free form. Not every compiler accepts a file with no program unit."""
    module = f"psybuild_empty_{digest_of(path)[:12]}"
    comment = f"{PLACEHOLDER.decode()}, which the build system expects."
    return f"{comment}\n      module {module}\n      end module {module}\n".encode()


def remembered(path: str) -> dict[str, list[str]]:
    """Load a JSON index, or {} if it is missing or damaged. Losing one costs only time."""
    with suppress(OSError, ValueError):
        stored = json.loads(files.read(path))
        if isinstance(stored, dict) and all(isinstance(value, list) for value in stored.values()):
            return stored
    return {}
