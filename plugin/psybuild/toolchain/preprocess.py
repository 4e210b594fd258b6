"""The text that the compiler would see: its own preprocessor's output, with `include` lines expanded."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

from psybuild import files
from psybuild.errors import PsybuildError
from psybuild.fortran.lexing.columns import CARD_WIDTH, standard_fixed_form
from psybuild.records.origins import Origins
from psybuild.source_maps import located_lines
from psybuild.source_maps.located_lines import Run
from psybuild.toolchain.compiler import Toolchain
from psybuild.toolchain.cpp import Cpp
from psybuild.toolchain.flags import Flags
from psybuild.toolchain.headers import MAX_BYTES, TOO_LARGE, Headers
from psybuild.toolchain.surroundings import directories_in

MAX_INCLUDE_DEPTH = 32

_INCLUDE = re.compile(rb"""\s*include\s*(?:'([^']+)'|"([^"]+)")\s*(?:!.*)?""", re.IGNORECASE)
_TAB = ord("\t")


@dataclass(frozen=True)
class Preprocessed:
    text: bytes
    origins: Origins  # with files relative to the source root
    fixed: bool
    predictable: bool  # False when a macro names a header, so that the files consulted are not all known
    dormant: bool = False  # it has directives, `!$` lines or branches that the site's flag would wake


def preprocess(
    toolchain: Toolchain, path: str, root: str, flags: Flags, consult: Callable[[str], object] = lambda path: None
) -> Preprocessed:
    """Preprocess a source and expand its `include` lines.

    `consult` is called with every file, present or not, that could change the result, before it is read.
    """
    run = _Preprocessing(toolchain, path, root, flags, consult)
    found, _ = run.expand_includes(run.through_cpp() if flags.needs_cpp(path) else run.as_written(path), (path,))
    relative = cache(lambda file: os.path.relpath(file, root))
    origins = located_lines.origins_of(each._replace(file=relative(each.file)) for each in found)
    text = written = b"".join(b"\n".join(each.lines) + b"\n" for each in found if each.lines)
    if flags.keeps_asleep and (b"$" in text or b"!@" in text):
        from psybuild.toolchain.dormant import put_to_sleep

        text = put_to_sleep(text, run.fixed, flags.awake)
    has_branches = flags.keeps_asleep and run.headers.tests_directives and not set(flags.directives) <= set(flags.awake)
    return Preprocessed(text, origins, run.fixed, run.headers.predictable, text != written or has_branches)


class _Preprocessing:
    """The preprocessing of one source. The lines that it returns name their files by absolute paths."""

    def __init__(self, toolchain: Toolchain, path: str, root: str, flags: Flags, consult: Callable[[str], object]):
        self._toolchain = toolchain
        self._path = path
        self._root = root
        self._flags = flags
        self._family = family = toolchain.family
        self._includes = (*flags.includes, *directories_in(family.include_variables))
        search = (*flags.headers, *directories_in((*family.include_variables, *family.header_variables)))
        self.headers = Headers(path, search, consult)
        self.fixed = flags.is_fixed(path) and not (flags.needs_cpp(path) and family.prints_free_form)
        self._expanded: dict[str, tuple[list[Run], int]] = {}  # so that each included file is expanded only once

    @cached_property
    def _cpp(self) -> Cpp:
        return Cpp(self._toolchain, self._path, self._root, self._flags)

    def as_written(self, path: str) -> list[Run]:
        return _placed(located_lines.split(self.headers.read(path), path), self._root)

    def through_cpp(self) -> list[Run]:
        data = self.headers.read(self._path)
        least, most = map(sum, zip(*map(self.headers.scan, (self._path, *self._flags.forced)), strict=True))
        if least > MAX_BYTES:
            raise PsybuildError(TOO_LARGE, self._path)
        self._cpp.may_explode = most > 10 * MAX_BYTES
        output = self._cpp.of_source(data)
        for header in (os.path.join(self._cpp.directory, name) for name in located_lines.marked_files(output)):
            if os.path.isfile(header):
                self.headers.scan(header)
        return _placed(located_lines.split(output, self._cpp.name), self._cpp.directory)

    def expand_includes(self, found: list[Run], open_files: tuple[str, ...]) -> tuple[list[Run], int]:
        """Expand `include` lines. Return the lines and their size in bytes, counting the `include` lines too."""
        expanded: list[Run] = []
        size = 0
        for file, first, lines in found:
            lines = self._as_cards(lines) if self.fixed else lines
            size = self._within_limit(size + sum(map(len, lines)) + len(lines))
            start = 0
            for at, name in _includes_in(lines):
                included, more = self._included(name, file, first + at, open_files)
                size = self._within_limit(size + more)
                expanded += [Run(file, first + start, lines[start:at]), *included]
                start = at + 1
            expanded.append(Run(file, first + start, lines[start:]))
        return expanded, size

    def _within_limit(self, size: int) -> int:
        if size > MAX_BYTES:
            raise PsybuildError(TOO_LARGE, self._path)
        return size

    def _as_cards(self, lines: list[bytes]) -> list[bytes]:
        narrowest = min(self._flags.width or CARD_WIDTH, CARD_WIDTH)
        return [self._cut_to_width(text) if len(text) > narrowest or _TAB in text else text for text in lines]

    def _cut_to_width(self, text: bytes) -> bytes:
        """Cut a fixed-form line to the compiler's line width.

        A trial compile finds the width, but only if no flag changes it and text would be lost beyond column 72.
        """
        card = standard_fixed_form(text, self._flags.width)
        if self._family.driver or self._flags.width != CARD_WIDTH:
            return card
        if card.rstrip() == standard_fixed_form(text, None).rstrip():
            return card
        from psybuild.toolchain.width import tried_width

        return standard_fixed_form(text, tried_width(self._toolchain.command, self._flags.words))

    def _included(self, name: str, file: str, number: int, open_files: tuple[str, ...]) -> tuple[list[Run], int]:
        path = self._find(name, file)
        if path is None:
            raise PsybuildError(f"cannot find the included file '{name}'; add its directory with -I", file, number)
        if path in open_files or len(open_files) > MAX_INCLUDE_DEPTH:
            raise PsybuildError(f"'{name}' includes itself, or nests over {MAX_INCLUDE_DEPTH} deep", file, number)
        if path not in self._expanded:
            self._expanded[path] = self.expand_includes(self.as_written(path), (*open_files, path))
        return self._expanded[path]

    def _find(self, name: str, includer: str) -> str | None:
        own = [os.path.dirname(self._path), *self._includes]
        beside = [os.path.dirname(includer)]
        for directory in beside + own if self._family.includes_beside else own + beside:
            path = os.path.join(directory, name)
            self.headers.consult(path)
            if os.path.isfile(path):
                return files.absolute(path)
        try:  # mpif.h and omp_lib.h may be in directories that only the wrapper or the compiler knows
            marked = located_lines.marked_files(self._cpp.of_copy(b'#include "%s"\n' % os.fsencode(name)))
        except PsybuildError:
            return None
        return next((files.absolute(p) for p in marked if p.endswith("/" + name) and os.path.isfile(p)), None)


def _includes_in(lines: list[bytes]) -> list[tuple[int, str]]:
    """The position of each `include` line, and the name in it."""
    found = [(at, match) for at, match in enumerate(map(_INCLUDE.fullmatch, lines)) if match]
    return [(at, os.fsdecode(match[1] or match[2])) for at, match in found]


def _placed(found: list[Run], directory: str) -> list[Run]:
    absolute = cache(lambda file: files.absolute(file, directory))
    return [each._replace(file=absolute(each.file)) for each in found]
