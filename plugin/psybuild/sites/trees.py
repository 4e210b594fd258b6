"""Walking source and site trees, through symbolic links."""

import os
from collections.abc import Iterator

from psybuild.errors import UsageError

MAX_DIRECTORIES = 100_000
_BUILD_TREE_SIGNS = frozenset((".psybuild", "CMakeCache.txt", "meson-private", "pyvenv.cfg"))


def walk(root: str, skip: str | None = None) -> Iterator[tuple[str, list[str]]]:
    """Each directory, as a prefix relative to the root, with its files' names, in sorted order.

    Hidden names, build trees, the directory `skip` and links back to a directory being walked are left out.
    """
    pending: list[tuple[str, tuple[tuple[int, int], ...]]] = [("", ())]
    skipped = _identity(skip) if skip and os.path.isdir(skip) else None
    for _ in range(MAX_DIRECTORIES):
        if not pending:
            return
        prefix, above = pending.pop()
        directory = os.path.join(root, prefix)
        try:
            identity = _identity(directory)
            with os.scandir(directory) as entries:
                found = {e.name: os.path.isdir(e) if e.is_symlink() else e.is_dir() for e in entries}
        except OSError as error:
            raise UsageError(f"cannot list this directory: {error.strerror}", directory) from None
        if prefix and (identity in above or identity == skipped or not _BUILD_TREE_SIGNS.isdisjoint(found)):
            continue
        names = sorted(name for name in found if not name.startswith(".") and name != "__pycache__")
        yield prefix, [name for name in names if not found[name]]
        pending += [(f"{prefix}{name}/", (*above, identity)) for name in reversed(names) if found[name]]
    raise UsageError(f"holds more than the limit of {MAX_DIRECTORIES:,} directories, counting through links", root)


def _identity(directory: str) -> tuple[int, int]:
    status = os.stat(directory)
    return status.st_dev, status.st_ino
