"""A source file of a build, and the texts that the compiler was given for it."""

import difflib
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from psybuild import files
from psybuild.fortran.lexing.encoding import decode, readable
from psybuild.fortran.lexing.joining import physical_lines
from psybuild.records.origins import Origins, Place
from psybuild.records.record import Record
from psybuild.toolchain.flags import is_fixed_form

Preprocessed = tuple[bytes, Origins]
_DO = re.compile(r"[\s\d]*(?:\w+\s*:\s*)?do\b", re.IGNORECASE)
_COPIED = 3  # equal lines in a row that are taken for a copy


@dataclass(frozen=True)
class GivenFlags:
    """What the build knew of how a file is compiled."""

    enabled: tuple[str, ...]  # which of "omp" and "acc" its flags turn on
    are_all: bool  # the compiler gets no flag that the build did not see
    command: tuple[str, ...]


@dataclass(eq=False)
class Unit:
    """One source file of the build."""

    name: str  # relative to its root
    root: str
    mode: str = "untransformed"
    target: str = ""
    out: str = ""  # the directory of its psybuild.json
    record: Record | None = None
    directory: str = ""  # of its record and generated files
    fault: str = ""  # why nothing is known of its loops
    preprocessed: Preprocessed | None = None  # for an untransformed file whose loops depend on the preprocessor
    flags: GivenFlags | None = None
    notes: list[str] = field(default_factory=list)
    listings: list["CompiledFile"] = field(default_factory=list)
    is_dormant: bool = False  # its source has directives that the build keeps asleep
    has_other_form: bool = False  # its source form is not the usual one for its suffix

    @property
    def is_fixed(self) -> bool:
        return is_fixed_form(self.name) != self.has_other_form

    @property
    def path(self) -> str:
        return self.path_of(self.name)

    def path_of(self, name: str) -> str:
        """The path of a name relative to this unit's root. `__` stands for `..`, for a file outside the root."""
        parts = (".." if part == "__" else part for part in name.split("/"))
        return os.path.normpath(os.path.join(self.root, "/".join(parts)))

    @property
    def origins(self) -> Origins:
        if self.record:
            return self.record.origins
        return self.preprocessed[1] if self.preprocessed else Origins(((1, self.name, 1),))

    def written(self) -> list[str]:
        """The user's Fortran, after the preprocessor where that is known. `origins` gives the place of each line."""
        if self.record:
            return read_lines(f"{self.directory}/{self.record.preprocessed}")
        return _lines(self.preprocessed[0]) if self.preprocessed else read_lines(self.path)


@dataclass(eq=False)
class CompiledFile:
    """One compiled file: a generated one, or an untransformed source itself."""

    unit: Unit
    path: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def is_psy_layer(self) -> bool:
        return self.unit.mode == "psykal" and self is not self.unit.listings[0]

    def lines(self) -> list[str]:
        return read_lines(self.path) if self.unit.record else self.unit.written()

    def written_line(self, line: int) -> int:
        """The line of `Unit.written` that a line came from, or 0."""
        if not self.unit.record or not self.unit.record.line_maps:  # compiled as it is, or copied
            return line
        return self._line_map[line - 1] if 0 < line <= len(self._line_map) else 0

    @cached_property
    def _line_map(self) -> tuple[int, ...]:
        """The record's line map, with routines that were copied verbatim, which it omits, matched by their text."""
        assert self.unit.record
        mapped = list(self.unit.record.line_maps[self.name])
        with suppress(OSError):
            lines = [] if self.is_psy_layer or self.unit.record.annotated else self.lines()
            if any(not origin and _DO.match(line) for origin, line in zip(mapped, lines, strict=False)):
                matcher = difflib.SequenceMatcher(None, self.unit.written(), lines[: len(mapped)])
                for old, new, size in matcher.get_matching_blocks():
                    if size >= _COPIED and not all(mapped[new : new + size]):
                        mapped[new : new + size] = range(old + 1, old + size + 1)
        return tuple(mapped)

    def origin(self, line: int) -> Place | None:
        return self.unit.origins.place(self.written_line(line))


@dataclass(frozen=True)
class View:
    """The compiled file that a name in a compiler's output refers to, and whose line numbers that output uses."""

    listing: CompiledFile
    written: str = ""  # the user's file whose lines it counts; empty if it counts the generated file's

    def place(self, line: int) -> Place | None:
        return Place(self.written, line) if self.written else self.listing.origin(line)


def read_lines(path: str) -> list[str]:
    return _lines(files.read(path))


def _lines(data: bytes) -> list[str]:
    return physical_lines(readable(decode(data)))
