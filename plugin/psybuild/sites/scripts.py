"""Choosing the site script or hint file for each source."""

import os
import re
from dataclasses import dataclass
from functools import cache

from psybuild import files
from psybuild.errors import UsageError
from psybuild.sites.site import Site

SUFFIXES = (".py", ".yaml")


@dataclass(frozen=True)
class Choice:
    """The script chosen for a source, if any, and why. `shared` is False for a per-file script."""

    path: str | None  # as it stands in the site, not resolved: a linked script imports from beside the link
    name: str | None  # relative to the site that holds it
    reason: str
    shared: bool = True


class Scripts:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._listing = cache(_listing)

    def candidates(self, mode: str, source: str) -> list[tuple[str, str, str]]:
        """The scripts that could apply, in order of precedence, as (site directory, name without suffix, scope)."""
        bare = source.rpartition(".")[0]
        directory, slash, stem = bare.rpartition("/")
        names = [] if stem in ("global", "local") else [(f"{mode}/{bare}", "file")]
        if mode == "transmute":
            names.append((f"{mode}/{directory}{slash}local", "directory"))
        names.append((f"{mode}/global", "site"))
        return [(site, name, scope) for site in self._site.directories for name, scope in names]

    def choose(self, mode: str, source: str) -> Choice:
        for site, name, scope in self.candidates(mode, source):
            directory, _, stem = f"{site}/{name}".rpartition("/")
            listing = self._listing(directory)
            found = [suffix for suffix in SUFFIXES if stem + suffix in listing]
            if not found:
                continue
            path = f"{site}/{name}{found[0]}"
            if len(found) > 1:
                raise UsageError(f"{stem}.yaml stands beside this script; keep only one of them", path)
            if not listing[stem + found[0]]:
                raise UsageError(_broken(path), path)
            base = "" if site == self._site.directories[0] else f", from the base site {os.path.basename(site)}"
            return Choice(path, name + found[0], _REASONS[scope] + base, scope != "file")
        return Choice(None, None, "the site has no script for it")


_REASONS = {
    "file": "a per-file script is named after it",
    "directory": "it has no script of its own, and its directory has a local script",
    "site": "it has no script nearer than the global one",
}


def _listing(directory: str) -> dict[str, bool]:
    """Map each name in a directory to whether it is a file. A broken link must not be mistaken for 'no script'."""
    try:
        with os.scandir(directory) as entries:
            return {e.name: os.path.isfile(e) if e.is_symlink() else e.is_file() for e in entries}
    except (FileNotFoundError, NotADirectoryError):
        while not os.path.lexists(directory):
            directory = os.path.dirname(directory)
        if not os.path.exists(directory):
            raise UsageError(_broken(directory), directory) from None
        return {}
    except OSError as error:
        raise UsageError(f"cannot list this directory of the site: {error.strerror}", directory) from None


def _broken(path: str) -> str:
    return f"is a link to {os.readlink(path)}, which leads nowhere" if os.path.islink(path) else "is not a file"


def has_hints(path: str) -> bool:
    """Whether a script is a YAML hint file, or Python that refers to `psybuild.hints`."""
    try:
        return path.endswith(".yaml") or re.search(rb"psybuild(\.| +import .*)hints", files.read(path)) is not None
    except OSError:
        return False
