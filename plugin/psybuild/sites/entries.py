"""Entries of file lists: stems, file names, paths, directories and globs."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Entry:
    text: str
    file: str = ""
    line: int = 0


class Entries:
    """A list of entries, indexed for matching against sources."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._exact: dict[str, list[Entry]] = {}
        self._globs: list[tuple[list[str], Entry]] = []
        self._places: dict[str, list[Entry]] = {}
        self._place_globs: list[tuple[str, Entry]] = []
        self.all = list(entries)
        for entry in self.all:
            text = entry.text.removeprefix("./")
            self._exact.setdefault(text, []).append(entry)
            is_glob = any(sign in text for sign in "*?[")
            if text.startswith(("/", "../")):
                place = os.path.abspath(os.path.join(os.path.dirname(entry.file), text))
                self._places.setdefault(place, []).append(entry)
                if is_glob:
                    self._place_globs.append((place, entry))
            elif is_glob:
                self._globs.append(((text + "*" if text.endswith("/") else text).split("/"), entry))

    def matching(self, name: str, path: str) -> list[Entry]:
        """The entries that match a source. `name` is its path relative to its root, and `path` is absolute."""
        if not self.all:
            return []
        bare = name.rpartition(".")[0]
        parts = name.split("/")
        directories = ["/".join(parts[:depth]) for depth in range(1, len(parts))]
        stem = bare.rpartition("/")[2]
        keys = dict.fromkeys([stem, parts[-1], bare, name, "", ".", *directories, *(f"{d}/" for d in directories)])
        found = [entry for key in keys for entry in self._exact.get(key, ())]
        for pattern, entry in self._globs:
            names = [[stem], parts[-1:]] if len(pattern) == 1 else [parts, bare.split("/")]
            if any(_matches(pattern, candidate) for candidate in names):
                found.append(entry)
        found += [entry for place, entry in self._place_globs if fnmatchcase(path, place)]
        while self._places and path:
            found += self._places.get(path, ())
            path = path.rpartition("/")[0]
        return found


def _matches(pattern: list[str], parts: list[str]) -> bool:
    """Whether a glob names this path or a directory above it."""
    reached = {0}
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
        if not reached:
            return False
    return True
