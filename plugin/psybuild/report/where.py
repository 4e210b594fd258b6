"""Rewriting the places in a compiler's log or a backtrace, from generated lines to the user's."""

import os
import re
from dataclasses import dataclass
from functools import lru_cache

from psybuild import files
from psybuild.fortran.lexing.skim import statements_in
from psybuild.fortran.parsing.lenient import opened
from psybuild.report.builds import Build
from psybuild.report.resolve import Resolver
from psybuild.report.units import CompiledFile

# What stands between a file's name and its line: gfortran, flang and gdb; Intel; NVIDIA; NAG; Cray; Intel's traceback.
_AFTER = re.compile(
    r"\.[fF](?:90)?(?P<between>:|\(|: |, line |, Line = )(?P<line>\d{1,9})(?P<column>(?<=\d):\d+(?=:))?"
)
_BEFORE = re.compile(
    r"(?:\bline (?P<line>\d{1,9}) of (?:file )?['\"]?|\s(?P<row>\d{1,9})  )(?P<name>\S.*?\.[fF](?:90)?)\b"
)
_LONGEST_PATH = 4096
_Edit = tuple[int, int, str]  # where a piece of a line starts and ends, and what replaces it


@dataclass(frozen=True)
class Origin:
    path: str
    line: int
    context: str = ""  # for a PSy layer, the invoke and the kernel


class Translator:
    """Maps the generated lines of one build back to the user's."""

    def __init__(self, build: Build) -> None:
        self._resolver = Resolver(build)
        self.listings = lru_cache(maxsize=4096)(self._listings)

    def _listings(self, name: str) -> list[CompiledFile]:
        return [view.listing for view in self._resolver.resolve(name) if not view.written]

    def origin(self, name: str, line: int) -> Origin | None:
        listings = self.listings(name)
        if len(listings) != 1 or not (place := listings[0].origin(line)):
            return None
        return Origin(files.shown(listings[0].unit.path_of(place.file)), place.line, _context(listings[0], line))

    def translate(self, text: str) -> str:
        """Translate one line of a log. Anything that is not a known generated line is left as it is."""
        if ".f" not in text.lower():
            return text
        edits, notes = self._lines_after_names(text)
        if not edits:
            edits, notes = self._lines_before_names(text)
        for start, end, replacement in reversed(edits):
            text = text[:start] + replacement + text[end:]
        body = text.rstrip("\r\n")
        ending = text[len(body) :]
        return body + "".join(f" [{note}]" for note in dict.fromkeys(notes) if note) + ending

    def _lines_after_names(self, text: str) -> tuple[list[_Edit], list[str]]:
        notes = []
        edits: list[_Edit] = []
        for found in _AFTER.finditer(text):
            end = found.start("between")
            start = self._start(text, end, edits[-1][1] if edits else 0)
            if origin := self.origin(text[start:end], int(found["line"])):
                # A column is the generated line's, and would mislead.
                edits.append((start, found.end(), f"{origin.path}{found['between']}{origin.line}"))
                notes.append(origin.context)
        return edits, notes

    def _lines_before_names(self, text: str) -> tuple[list[_Edit], list[str]]:
        notes = []
        edits: list[_Edit] = []
        for found in _BEFORE.finditer(text):
            number = "line" if found["line"] else "row"
            if origin := self.origin(found["name"], int(found[number])):
                edits += [(*found.span(number), str(origin.line)), (*found.span("name"), origin.path)]
                notes.append(origin.context)
        return edits, notes

    def _start(self, text: str, end: int, floor: int) -> int:
        """Where the path that ends at `end` starts. A path with spaces or brackets counts only if it exists on disk."""
        floor = max(floor, end - _LONGEST_PATH)
        breaks = re.compile(r"""\x1b\[[\d;]*[mK]|[\s"'`(\[<=]""").finditer(text, floor, end)
        starts = [floor, *(each.end() for each in breaks)]
        longer = (start for start in starts[-32:-1] if "/" in text[start:end])
        return next((start for start in longer if self._resolver.on_disk(text[start:end], "")), starts[-1])


def _context(listing: CompiledFile, line: int) -> str:
    if not listing.is_psy_layer or not listing.unit.record:
        return ""
    above = [text for first, text in statements_in(files.read(listing.path)) if first <= line]
    invoke = next((unit.name for unit in map(opened, reversed(above)) if unit and unit.kind == "subroutine"), "")
    kernels = [name for at, name in listing.unit.record.kernel_lines if at == line]
    return ", ".join([invoke, *(f"kernel {name}" for name in kernels)])


def tree_of(path: str) -> str:
    """The directory to look in for a generated file that is on the disk: that of its psybuild.json, else its own."""
    directory = own = os.path.dirname(os.path.abspath(path))
    while not os.path.isfile(f"{directory}/psybuild.json"):
        if directory == (directory := os.path.dirname(directory)):
            return own
    return directory
