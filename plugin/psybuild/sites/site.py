"""Finding a site, and the sites that it extends."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from psybuild import files, yaml_nodes
from psybuild.errors import UsageError, did_you_mean
from psybuild.script import Compiler
from psybuild.sites.settings import Settings, read_settings

_PARTS = ("site.yaml", "transmute", "psykal")


@dataclass(frozen=True)
class Site:
    directories: tuple[str, ...]  # its own, then those of the sites that it extends
    settings: Settings
    ready_made_flags: tuple[str, ...] = ()  # those of its flags that a ready-made site gives

    @property
    def name(self) -> str:
        return os.path.basename(self.directories[0])


def load_site(given: str, parents: Iterable[str], compiler: Compiler) -> Site:
    """Load a site, merged with the sites that it extends.

    `given` is a directory, a name in the `optimisation/` of one of `parents`, or the name of a shipped site.
    """
    search_path = [os.path.join(parent, "optimisation") for parent in parents]
    directories = [_locate(given, os.getcwd(), search_path)]
    layers = []
    while True:
        file = os.path.join(directories[-1], "site.yaml")
        _refuse_misnamed_settings(directories[-1])
        settings, extends = read_settings(yaml_nodes.read(file) if os.path.lexists(file) else None, compiler)
        layers.append(settings)
        if extends is None:
            break
        try:
            beside = [os.path.dirname(path) for path in (directories[-1], os.path.realpath(directories[-1]))]
            base = _locate(extends.text("extends"), directories[-1], beside + search_path, directories[-1])
        except UsageError as error:
            raise extends.error(error.message) from None
        if any(os.path.samefile(base, seen) for seen in directories):
            cycle = " -> ".join(os.path.basename(directory) for directory in [*directories, base])
            raise extends.error(f"the sites extend each other in a cycle: {cycle}")
        directories.append(base)
    merged = Settings()
    for layer in reversed(layers):
        merged = merged.overlaid(layer, section=False)
    ready_made: tuple[str, ...] = ()
    for directory, layer in zip(directories, layers, strict=True):
        if files.is_within(os.path.realpath(directory), os.path.realpath(files.shipped("site-configs"))):
            ready_made += layer.flags
    return Site(tuple(directories), merged, ready_made)


def _locate(given: str, base: str, search_path: list[str], asking: str | None = None) -> str:
    path = files.absolute(given, base)
    if not os.path.isdir(path):  # for a linked site, take `..` from the link and not from its target
        path = os.path.normpath(os.path.join(base, given))
    is_name = "/" not in given and given not in ("", ".", "..")
    search_path = [*search_path, files.shipped("site-configs")] if is_name else []
    named = list(filter(os.path.isdir, [os.path.join(directory, given) for directory in search_path]))
    # A site may extend the shipped site of its own name.
    named = [each for each in named if not (asking and os.path.samefile(each, asking))] or named
    is_site = any(os.path.lexists(os.path.join(path, part)) for part in _PARTS)
    if given and os.path.isdir(path) and (is_site or not named):
        return path
    if named:
        return os.path.abspath(named[0])
    known = _subdirectories(search_path or [os.path.dirname(path)])
    advice = did_you_mean(os.path.basename(path), known)
    listing = f"; the sites are {', '.join(known)}" if is_name and known else ""
    raise UsageError(f"there is no site '{given}'{advice or listing}")


def _subdirectories(parents: list[str]) -> list[str]:
    names: set[str] = set()
    for parent in filter(os.path.isdir, parents):
        names.update(entry.name for entry in os.scandir(parent) if os.path.isdir(entry))
    return sorted(names)


def _refuse_misnamed_settings(directory: str) -> None:
    for name in os.listdir(directory):
        meant = "site.yaml" if name.lower() == "site.yml" else name.lower()
        if meant in _PARTS and name != meant:
            raise UsageError(f"would be ignored; name it {meant}", os.path.join(directory, name))
