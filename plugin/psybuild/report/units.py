"""A source file of a build, and the texts that the compiler was given for it."""

import os
from dataclasses import dataclass, field

from psybuild import files
from psybuild.fortran.joining import physical_lines
from psybuild.records.origins import Origins, Place
from psybuild.records.record import Record
from psybuild.toolchain.flags import is_fixed_form

Preprocessed = tuple[bytes, Origins]


@dataclass(eq=False)
class Unit:
    name: str  # relative to its root
    root: str
    mode: str = "untransformed"
    target: str = ""
    out: str = ""  # the directory of its psybuild.json
    record: Record | None = None
    directory: str = ""  # of its record and generated files
    fault: str = ""  # why nothing is known of its loops
    preprocessed: Preprocessed | None = None  # for an untransformed file whose loops depend on the preprocessor
    notes: list[str] = field(default_factory=list)
    listings: list["Listing"] = field(default_factory=list)
    has_other_form: bool = False  # than its suffix usually means

    @property
    def is_fixed(self) -> bool:
        return is_fixed_form(self.name) != self.has_other_form

    @property
    def path(self) -> str:
        return self.path_of(self.name)

    def path_of(self, name: str) -> str:
        """`__` stands for `..` in the name of a file outside its root."""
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
class Listing:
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
        lines = self.unit.record.line_maps[self.name]
        return lines[line - 1] if 0 < line <= len(lines) else 0

    def origin(self, line: int) -> Place | None:
        return self.unit.origins.place(self.written_line(line))


@dataclass(frozen=True)
class View:
    """What a file name in a compiler's output stands for."""

    listing: Listing
    written: str = ""  # the user's file whose lines it counts; empty if it counts the generated file's

    def place(self, line: int) -> Place | None:
        return Place(self.written, line) if self.written else self.listing.origin(line)


def read_lines(path: str) -> list[str]:
    return _lines(files.read(path))


def _lines(data: bytes) -> list[str]:
    return physical_lines(data.decode(errors="replace"))
