"""Which file of the build a compiler, a profiler or a log means by a name.

The name may be absolute, relative to a directory that nobody recorded, a bare base name (flang's always is), that of
a flattened copy (Meson), or that of a build which has since moved.
"""

import filecmp
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from psybuild import files
from psybuild.report.builds import Build
from psybuild.report.units import CompiledFile, Unit, View


class _Known(NamedTuple):
    path: str
    tail: str  # the part of the path that survives moving the build
    view: View


class Resolver:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._known: dict[str, list[_Known]] = defaultdict(list)
        for unit in build.units:
            self.add(unit)
        self._add_copies()

    def add(self, unit: Unit) -> None:
        for listing in unit.listings if unit.record else ():
            self._know(listing.path, os.path.relpath(listing.path, unit.out or unit.directory), View(listing))
        if unit.listings and (not unit.record or _has_markers(unit.listings[0])):
            for name in {unit.name, *(run[1] for run in unit.origins.runs)}:
                self._know(unit.path_of(name), name, View(unit.listings[0], name))

    def _know(self, path: str, tail: str, view: View) -> None:
        self._known[os.path.basename(path)].append(_Known(path, tail, view))

    def _add_copies(self) -> None:
        generated = {listing.path: listing for unit in self._build.units if unit.record for listing in unit.listings}
        by_size = defaultdict(list)
        for path, listing in generated.items():
            by_size[_size(path)].append(listing)
        for path in self._build.fortran:
            if path not in generated:
                equal = [each for each in by_size.get(_size(path), ()) if _same_content(each.path, path)]
                if equal:
                    listing = max(equal, key=lambda each: _name_likeness(each.path, path))
                    self._know(path, os.path.basename(path), View(listing))

    def on_disk(self, name: str, near: str) -> str | None:
        """Find a relative name from the directories above the record `near`, and then from the working directory."""
        bases = [*_upwards(os.path.dirname(near), self._build.directory), os.getcwd()]
        paths = (os.path.normpath(os.path.join(base, name)) for base in bases)
        return next(filter(os.path.isfile, paths), None)

    def resolve(self, name: str, near: str = "") -> list[View]:
        """The views that a file name may refer to; several if it is ambiguous. `near` is the record that holds it."""
        known = self._known.get(os.path.basename(name), [])
        if known and "/" in name and (path := self.on_disk(name, near)):
            exact = [each for each in known if os.path.realpath(each.path) == os.path.realpath(path)]
            known = exact or [each for each in known if _same_content(each.path, path)]
        elif "/" in name:
            suffix = "/" + re.sub(r"^(\.\.?/)+", "", os.path.normpath(name)).lstrip("/")
            known = [each for each in known if each.path.endswith(suffix) or suffix.endswith("/" + each.tail)]
        scores = {each.view: _name_likeness(each.view.listing.path, near or name) for each in known}
        best = max(scores.values(), default=None)
        return [view for view, score in scores.items() if score == best]


def _has_markers(listing: CompiledFile) -> bool:
    with suppress(OSError):
        return bool(re.search(rb'^# \d+ "', files.read(listing.path), re.MULTILINE))
    return False


def _upwards(directory: str, top: str) -> Iterator[str]:
    while directory and files.is_within(directory, top) and directory != top:
        yield directory
        directory = os.path.dirname(directory)
    yield directory or top


def _words(path: str) -> list[str]:
    directory, name = os.path.split(path)
    stem = re.sub(r"(?i)\.(f\d*|for|ftn|fpp|o|opt|opt-record)(\..*)?$", "", name)
    return re.findall(r"[^\W_]+", f"{directory}/{stem}")


def _name_likeness(path: str, other: str) -> tuple[int, int]:
    """How many words two paths share, at their ends and in all. Build systems name objects after their sources."""
    ours = _words(path)
    theirs = _words(other)
    agreements = [word == their_word for word, their_word in zip(reversed(ours), reversed(theirs), strict=False)]
    at_the_end = len(ours) if all(agreements) else agreements.index(False)
    in_common = Counter(ours) & Counter(theirs)
    return at_the_end, in_common.total()


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else -1


def _same_content(one: str, other: str) -> bool:
    with suppress(OSError):
        return filecmp.cmp(one, other, shallow=False)
    return False
