"""Reading and validating `site.yaml`, and merging in its `compilers:` sections and the sites that it extends."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any

from psybuild.errors import UsageError, did_you_mean
from psybuild.files import absolute
from psybuild.records.finding import CHECKS, Finding
from psybuild.script import Compiler
from psybuild.sites.arguments import Arguments, read_arguments
from psybuild.sites.entries import Entry
from psybuild.sites.facts import SiteFact, read_facts
from psybuild.toolchain.words import anchor, split_words
from psybuild.yaml_nodes import Node

VERIFY_MODES = ("off", "warn", "error")


@dataclass(frozen=True)
class Adjoint:
    """An entry of the `psyad` section: a kernel to generate the adjoint of, with its options."""

    entry: Entry
    active: tuple[str, ...]
    harness: bool = True
    api: str | None = None  # lfric | generic; None detects it from the kernel's metadata
    patches: str | None = None
    coord_arg: int | None = None
    panel_id_arg: int | None = None


@dataclass(frozen=True)
class Waiver:
    entry: Entry
    reason: str
    check: str = ""
    routine: str = ""
    variable: str = ""

    def covers(self, finding: Finding) -> bool:
        pairs = ((self.check, finding.check), (self.routine, finding.routine), (self.variable, finding.variable))
        return finding.check != "stated-fact" and all(
            wanted.lower() in ("", actual.lower()) for wanted, actual in pairs
        )


@dataclass(frozen=True)
class Settings:
    """The settings in a `site.yaml`. None means that the key was not given."""

    include: tuple[Entry, ...] | None = None
    exclude: tuple[Entry, ...] | None = None
    no_script: tuple[Entry, ...] | None = None
    file_list: str | None = None
    api: str | None = None
    config: str | None = None
    psyclone_args: tuple[Arguments, ...] | None = None
    transmute_args: tuple[Arguments, ...] | None = None
    psykal_args: tuple[Arguments, ...] | None = None
    verify: str | None = None
    wake_directives: bool | None = None
    time_limit: int | None = None
    memory_limit: int | None = None
    psyad: dict[str, Adjoint] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    python_path: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    other_flags: tuple[str, ...] | None = None  # the flags of the other compilers' sections, if there are any
    waive: tuple[Waiver, ...] = ()
    facts: tuple[SiteFact, ...] = ()

    def overlaid(self, other: "Settings", *, section: bool) -> "Settings":
        """Merge `other` over these settings.

        A compiler's section extends every list. A derived site extends only those that its base's scripts may rely on
        (flags, waivers, facts and Python path), and replaces the rest. Mappings are always merged.
        """
        changes = {}
        for name in (each.name for each in fields(self)):
            old = getattr(self, name)
            new = getattr(other, name)
            if isinstance(new, dict):
                new = old | new
            elif name == "python_path":
                new = new + old
            elif isinstance(new, tuple) and (section or name in ("flags", "other_flags", "waive", "facts")):
                new = (old or ()) + new
            if new is not None:
                changes[name] = new
        return replace(self, **changes)


def read_settings(document: Node | None, compiler: Compiler) -> tuple[Settings, Node | None]:
    """The settings for this compiler, and the `extends` value. Every section is checked, whichever applies."""
    keys = document.mapping("site.yaml", [*_section_keys(""), "extends", "compilers"]) if document else {}
    settings = Settings(**dict(_values(keys, "")))
    for wanted, node in keys["compilers"].mapping("compilers").items() if "compilers" in keys else ():
        section = Settings(**dict(_values(node.mapping(f"compilers.{wanted}", _section_keys("")), "")))
        try:
            applies = compiler.matches(wanted)
            settings = settings.overlaid(section if applies else Settings(other_flags=section.flags), section=True)
        except UsageError as error:
            raise UsageError(error.message, node.file, node.key_line) from None
    return settings, keys.get("extends")


def _entries(node: Node, key: str) -> tuple[Entry, ...]:
    return tuple(Entry(item.text(f"each entry of {key}"), item.file, item.line) for item in node.items(key))


def _path(node: Node, key: str, exists: Callable[[str], bool] = os.path.isfile) -> str:
    path = os.path.join(os.path.dirname(node.file), os.path.expanduser(node.text(key)))
    if not exists(path):
        kind = "file" if exists is os.path.isfile else "directory"
        raise node.error(f"{key} names '{node.value}', but there is no {kind} {os.path.normpath(path)}")
    return absolute(path)


def _env(node: Node, key: str) -> dict[str, str]:
    values = {name: value.text(f"env.{name}") if value.value else "" for name, value in node.mapping(key).items()}
    for name, value in values.items():
        if not name or "=" in name or "\0" in name + value:
            raise node.error(f"'{name}' cannot be set as an environment variable")
    return values


def _flags(node: Node, key: str) -> tuple[str, ...]:
    words = split_words(node.value, key) if isinstance(node.value, str) else node.texts(key)
    return anchor(words, os.path.dirname(node.file))


def _adjoints(node: Node, key: str) -> dict[str, Adjoint]:
    readers: dict[str, Callable[[Node, str], Any]] = {
        "active": lambda value, what: tuple(word.lower() for text in value.texts(what) for word in text.split()),
        "harness": Node.boolean,
        "api": lambda value, what: value.choice(what, ("lfric", "generic")),
        "patches": lambda value, what: _path(value, what, os.path.isdir),
        "coord_arg": Node.positive,
        "panel_id_arg": Node.positive,
    }
    adjoints = {}
    for name, kernel in node.mapping(key).items():
        given = kernel.mapping(f"psyad.{name}", readers)
        values = {each: readers[each](value, f"psyad.{name}.{each}") for each, value in given.items()}
        if not values.get("active"):
            raise kernel.error(f"psyad.{name} needs its active variables, as in 'active: [theta, rho]'")
        adjoints[name] = Adjoint(Entry(name, kernel.file, kernel.key_line), **values)
    return adjoints


def _waivers(node: Node, key: str) -> Iterator[Waiver]:
    for item in node.items(key):
        given = item.mapping("a waiver", ("file", "reason", "check", "routine", "variable"))
        values = {name: value.text(f"a waiver's {name}") for name, value in given.items()}
        if not (values.get("file") and values.get("reason", "").strip()):
            raise item.error("a waiver needs a file and a reason")
        if "check" in values and values["check"] not in CHECKS:
            raise given["check"].error(f"unknown check '{values['check']}'{did_you_mean(values['check'], CHECKS)}")
        yield Waiver(Entry(values.pop("file"), item.file, item.line), **values)


_KEYS: dict[str, tuple[str, Callable[[Node, str], Any]]] = {
    "transmute.include": ("include", _entries),
    "transmute.exclude": ("exclude", _entries),
    "transmute.no_script": ("no_script", _entries),
    "transmute.file_list": ("file_list", _path),
    "transmute.psyclone_args": ("transmute_args", read_arguments),
    "psykal.api": ("api", lambda node, key: node.choice(key, ("lfric", "gocean"))),
    "psykal.config": ("config", _path),
    "psykal.psyclone_args": ("psykal_args", read_arguments),
    "psyad": ("psyad", _adjoints),
    "python_path": ("python_path", lambda node, key: tuple(_path(d, key, os.path.isdir) for d in node.items(key))),
    "psyclone_args": ("psyclone_args", read_arguments),
    "env": ("env", _env),
    "flags": ("flags", _flags),
    "wake_directives": ("wake_directives", Node.boolean),
    "verify": ("verify", lambda node, key: node.choice(key, VERIFY_MODES)),
    "waive": ("waive", lambda node, key: tuple(_waivers(node, key))),
    "facts": ("facts", lambda node, key: tuple(read_facts(node, key))),
    "time_limit": ("time_limit", Node.positive),
    "memory_limit": ("memory_limit", Node.positive),
}


def _section_keys(prefix: str) -> list[str]:
    return list(dict.fromkeys(key[len(prefix) :].partition(".")[0] for key in _KEYS if key.startswith(prefix)))


def _values(keys: dict[str, Node], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, node in keys.items():
        if prefix + key in _KEYS:
            name, reader = _KEYS[prefix + key]
            yield name, reader(node, prefix + key)
        elif key in ("transmute", "psykal"):
            yield from _values(node.mapping(key, _section_keys(f"{key}.")), f"{key}.")
