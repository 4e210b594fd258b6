"""Resolving the relative file names in a report to the user's files."""

import os
from functools import lru_cache

from psybuild.files import is_within, shipped
from psybuild.records.origins import Place
from psybuild.report.builds import Build
from psybuild.report.model import File
from psybuild.report.units import Unit, read_lines


class Sources:
    """Finds and quotes the files that a report names."""

    def __init__(self, build: Build) -> None:
        self.build = build
        self._units = {(unit.target, unit.name, unit.mode): unit for unit in build.units}
        self._paths = {unit.name: unit.path for unit in build.units}
        self._script = lru_cache(maxsize=None)(_script_path)
        self.lines = lru_cache(maxsize=64)(_lines_if_readable)

    def unit(self, file: File) -> Unit:
        return self._units[file.target, file.source, file.mode]

    def path(self, unit: Unit, name: str) -> str:
        """The path of a file named in a unit's report. A routine inlined from another library has another root."""
        own = unit.path_of(name)
        return own if name == unit.name or os.path.exists(own) else self._paths.get(name, own)

    def line(self, unit: Unit, place: Place) -> str:
        lines = self.lines(self.path(unit, place.file))
        return lines[place.line - 1] if 0 < place.line <= len(lines) else ""

    def script(self, unit: Unit, name: str) -> str | None:
        """The path of a script, or its name if it is not on this machine. None if it is installed with psybuild."""
        sites = self.build.sites.get(unit.target, ""), *self.build.parent_sites.get(unit.target, ())
        return self._script(sites, name)


def _script_path(sites: tuple[str, ...], name: str) -> str | None:
    installed = shipped("site-configs")
    path = next(filter(os.path.isfile, (os.path.join(top, name) for top in (*sites, installed))), name)
    return None if is_within(os.path.realpath(path), os.path.realpath(installed)) else path


def _lines_if_readable(path: str) -> list[str]:
    try:
        return read_lines(path)
    except OSError:
        return []
