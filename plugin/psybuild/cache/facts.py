"""Facts about the world. A result holds for exactly as long as every fact that its run relied on.

A fact is (kind, subject, value). Absences are facts too. The value of an environment variable is kept only
as a digest, because a cache may be shared.
"""

import os
from collections.abc import Callable, Iterable

from psybuild.cache.digests import ABSENT, Digests, digest_of
from psybuild.cache.places import Places

Fact = tuple[str, str, str]

PATH_KINDS = ("file", "exists", "listing", "link")
# Shells and make change these on every call.
_RESTLESS = ("_", "SHLVL", "OLDPWD", "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKE_TERMOUT", "MAKE_TERMERR")


class World:
    """Looks each subject up once, and remembers the answer for the rest of the build."""

    def __init__(self, places: Places, digests: Digests, environment: dict[str, str]) -> None:
        self.places = places
        self.kinds: dict[str, Callable[[str], str]] = {
            "file": digests.file,
            "exists": _kind_of,
            "listing": _listing,
            "link": lambda path: places.portable(os.readlink(path)) if os.path.islink(path) else ABSENT,
            "env": lambda name: digest_of(environment[name]) if name in environment else ABSENT,
            "environment": lambda _: digest_of(
                sorted(item for item in environment.items() if item[0] not in _RESTLESS)
            ),
            "host": lambda _: digest_of(os.uname().nodename),
            "cwd": lambda _: places.portable(os.getcwd()),
            "location": lambda name: digest_of(places.roots.get(name)),
        }
        self.nouns: dict[str, Callable[[str], str]] = {}  # for kinds that others add
        self._values: dict[tuple[str, str], str] = {}

    def look(self, kind: str, subject: str) -> str:
        """The value now, whatever it was earlier in the build."""
        if kind not in self.kinds:
            return "unknown"
        return self.kinds[kind](self.places.actual(subject) if kind in PATH_KINDS else subject)

    def value(self, kind: str, subject: str) -> str:
        value = self._values.get((kind, subject))
        if value is None:
            value = self._values[kind, subject] = self.look(kind, subject)
        return value

    def forget(self, kind: str) -> None:
        self._values = {key: value for key, value in self._values.items() if key[0] != kind}

    def first_broken(self, facts: Iterable[Fact]) -> Fact | None:
        for fact in facts:
            if self.value(fact[0], fact[1]) != fact[2]:
                return fact
        return None

    def describe_change(self, fact: Fact) -> str:
        kind, subject, old = fact
        new = self.value(kind, subject)
        if kind == "env":
            verb = "was set" if old == ABSENT else "was unset" if new == ABSENT else "changed"
        else:
            verb = "appeared" if old == ABSENT else "was removed" if new == ABSENT else "changed"
        return f"{self.describe(kind, subject)} {verb}"

    def describe(self, kind: str, subject: str) -> str:
        if kind in self.nouns:
            return self.nouns[kind](subject)
        return _NOUNS.get(kind, "{}").format(self.places.actual(subject) if kind in PATH_KINDS else subject)


_NOUNS = {
    "listing": "the list of files in {}",
    "env": "the environment variable {}",
    "environment": "the environment, all of which the script reads,",
    "host": "the host name",
    "cwd": "the working directory",
    "location": "the location of the checkout, which the script spells out,",
    "module": "the Fortran module {}",
    "kernel": "the kernel {}",
    "search": "the result of the search for {}",
}


def _kind_of(path: str) -> str:
    return "directory" if os.path.isdir(path) else "file" if os.path.exists(path) else ABSENT


def _listing(path: str) -> str:
    try:
        with os.scandir(path) as entries:
            return digest_of(sorted((e.name, os.path.isdir(e)) for e in entries if e.name != "__pycache__"))
    except (OSError, ValueError):
        return ABSENT
