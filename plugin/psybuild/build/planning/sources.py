"""The Fortran files of a build."""

import os
from dataclasses import dataclass, replace

from psybuild.build.planning.request import Request
from psybuild.errors import UsageError
from psybuild.files import absolute, is_within
from psybuild.sites.trees import walk
from psybuild.toolchain.flags import SUFFIXES
from psybuild.toolchain.words import anchor


@dataclass(frozen=True)
class Source:
    path: str
    root: str
    name: str  # relative to the root
    flags: tuple[str, ...] = ()  # its own, beyond the build's
    listed: bool = True  # False for a file that is only there to be read: a build system's list leaves it out
    whole: bool = False  # its flags replace the build's

    @property
    def stem(self) -> str:
        return self.name.rpartition("/")[2].rpartition(".")[0]


def is_fortran(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def under(root: str, out: str | None, listed: bool) -> list[Source]:
    """Every Fortran source under `root`, skipping the output directory `out`."""
    return [
        Source(f"{root}/{prefix}{name}", root, prefix + name, (), listed)
        for prefix, names in walk(root, out)
        for name in names
        if is_fortran(name)
    ]


def find_sources(request: Request, roots: tuple[str, ...], out: str) -> list[Source]:
    found: dict[str, Source] = {}
    for root in (root for root in roots if root not in request.unsearched):
        if not os.path.isdir(root):
            raise UsageError("this source root is not a directory", root)
        for source in under(root, out, request.files is None):
            if source.path not in found or len(root) > len(found[source.path].root):
                found[source.path] = source
    for given, flags in (request.files or {}).items():
        path = absolute(given)
        if is_fortran(path):
            found[path] = replace(_place(path, roots), flags=anchor(flags, os.getcwd()), listed=True)
    for given, flags in request.own_flags.items():
        if (path := absolute(given)) in found:
            found[path] = replace(found[path], flags=anchor(flags, os.getcwd()))
    for path, flags in (request.compiled or {}).items():
        if is_fortran(path):
            source = found.get(path) or replace(_place(path, roots), listed=False)
            found[path] = replace(source, flags=flags, whole=True) if flags else source
    return list(found.values())


def _place(path: str, roots: tuple[str, ...]) -> Source:
    """Make the `Source` for a listed file, named as a walk would name it, even if hidden or outside every root."""
    root = max((root for root in roots if is_within(path, root)), key=len, default=roots[0])
    parts = os.path.relpath(path, root).split("/")
    return Source(path, root, "/".join("__" if part == ".." else part for part in parts))
