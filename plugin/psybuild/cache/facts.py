"""Facts about files, the environment and the machine. A result is valid while every fact that its run used holds.

A fact is (kind, subject, value). Absences are facts too. The value of an environment variable is kept only
as a digest, because a cache may be shared.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.machinery import all_suffixes

from psybuild.cache.digests import ABSENT, Digests, digest_of
from psybuild.cache.places import Places

Fact = tuple[str, str, str]

PATH_KINDS = ("file", "exists", "listing", "link", "status", "access", "import")
# Functions of `os` that tell a script what it runs on, and as whom.
MACHINE = ("cpu_count", "sched_getaffinity", "sysconf", "getuid", "geteuid", "getgid", "getgroups", "getlogin")
_MODES = (os.F_OK, os.R_OK, os.W_OK, os.X_OK)
# Shells and make change these on every call.
_RESTLESS = ("_", "SHLVL", "OLDPWD", "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKE_TERMOUT", "MAKE_TERMERR")


class World:
    """Gives the current value of facts, looking each up once and remembering it for the rest of the build."""

    def __init__(self, places: Places, digests: Digests, environment: dict[str, str]) -> None:
        self.places = places
        self.kinds: dict[str, Callable[[str], str]] = {
            "file": digests.file,
            "exists": _kind_of,
            "listing": _listing,
            "link": lambda path: places.portable(os.readlink(path)) if os.path.islink(path) else ABSENT,
            "status": _status,
            "access": lambda path: "".join(str(int(os.access(path, mode))) for mode in _MODES),
            "import": _importable,
            "machine": _machine,
            "env": lambda name: digest_of(environment[name]) if name in environment else ABSENT,
            "environment": lambda _: digest_of(
                sorted(item for item in environment.items() if item[0] not in _RESTLESS)
            ),
            "host": lambda _: digest_of(tuple(os.uname())),
            "cwd": lambda _: places.portable(os.getcwd()),
            "location": lambda name: digest_of([path := places.roots.get(name, ""), os.path.realpath(path)]),
        }
        self.nouns: dict[str, Callable[[str], str]] = {}  # for kinds that others add
        self._values: dict[tuple[str, str], str] = {}

    def look(self, kind: str, subject: str) -> str:
        """A fact's value now, ignoring any value remembered from earlier in the build."""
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
    "status": "the time, size or mode of {}",
    "access": "the permission to use {}",
    "link": "the link {}",
    "import": "the Python module {}",
    "machine": "the answer of os.{}",
    "env": "the environment variable {}",
    "environment": "the environment, all of which the script reads,",
    "host": "the host",
    "cwd": "the working directory",
    "location": "the location of the checkout, which the script uses,",
    "module": "the Fortran module {}",
    "kernel": "the kernel {}",
    "search": "the result of the search for {}",
}


def _kind_of(path: str) -> str:
    return "directory" if os.path.isdir(path) else "file" if os.path.exists(path) else ABSENT


def _status(path: str) -> str:
    """A digest of a path's status, without the access time, which a build itself changes."""
    found = []
    for look in (os.lstat, os.stat):
        with suppress(OSError, ValueError):
            status = look(path)
            found.append((*status[:7], status.st_mtime_ns, status.st_ctime_ns))
    return digest_of(found) if found else ABSENT


def _importable(base: str) -> str:
    """The suffixes with which a Python module or package exists at this path."""
    endings = [
        *all_suffixes(),
        *(["/", *(f"/__init__{each}" for each in all_suffixes())] if os.path.isdir(base) else []),
    ]
    return " ".join(ending for ending in endings if os.path.exists(base + ending)) or ABSENT


def _machine(question: str) -> str:
    name, _, argument = question.partition(" ")
    if name not in MACHINE:  # a fact may come from a shared cache
        return "unknown"
    arguments: list[int | str] = []
    if name == "sched_getaffinity":
        arguments.append(0)  # this process
    elif argument:
        arguments.append(int(argument) if argument.isdigit() else argument)
    try:
        answer = getattr(os, name)(*arguments)
    except (OSError, ValueError, TypeError, AttributeError):
        return ABSENT
    return digest_of(sorted(answer) if isinstance(answer, set) else answer)


def _listing(path: str) -> str:
    try:
        with os.scandir(path) as entries:
            return digest_of(
                sorted(
                    (e.name, os.path.isdir(e), os.path.isfile(e), e.is_symlink())
                    for e in entries
                    if e.name != "__pycache__"
                )
            )
    except (OSError, ValueError):
        return ABSENT
