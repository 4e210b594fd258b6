"""Reading a source and its headers, and reporting every file that could affect the preprocessed text."""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from psybuild import files
from psybuild.errors import PsybuildError

MAX_BYTES = 20_000_000
TOO_LARGE = f"expands to more than the limit of {MAX_BYTES:,} bytes"

CPP_INCLUDE = re.compile(rb'#[ \t]*include(?:_next)?[ \t]*(?:["<]([^">\n]+)[">]|\w)')
_CONDITIONAL = re.compile(rb"#[ \t]*(?:if|pragma)|/\*")
_GUARD = re.compile(rb"#[ \t]*(?:pragma once|if(?:ndef | ?! ?defined[ (]*)[ \t]*(\w+).*\s*#[ \t]*define[ \t]+\1\b)")
_MAX_DEPTH = 200  # of `#include`, as in GCC


class Size(NamedTuple):
    """Bounds on a file's size with its headers expanded, so that runaway inclusion is refused early."""

    least: int = 0
    most: int = 0  # if every `#if` is true, except include guards


class Headers:
    def __init__(self, source: str, search: Sequence[str], consult: Callable[[str], object]) -> None:
        self._source = source
        self._search = search
        self.consult = consult
        self._sizes: dict[str, Size] = {}
        self.predictable = True  # False once an `#include` names its header by a macro
        self.tests_directives = False  # a file asks whether OpenMP or OpenACC is on

    def read(self, path: str) -> bytes:
        try:
            if os.stat(path).st_size > MAX_BYTES:
                raise PsybuildError(f"is larger than the limit of {MAX_BYTES:,} bytes for a source file", path)
            if not os.path.isfile(path):
                raise PsybuildError("is not a regular file", path)
            self.consult(path)
            data = files.read(path)
        except OSError as error:
            link = f" (it is a link to {os.readlink(path)})" if os.path.islink(path) else ""
            raise PsybuildError(f"cannot be read: {error.strerror}{link}", path) from None
        if b"\0" in data:
            raise PsybuildError("holds NUL bytes, as UTF-16 does; save it as UTF-8", path)
        return data

    def scan(self, path: str, depth: int = 0) -> Size:
        """Bound a file's expanded size, and pass every path where an `#include` could be found to `consult`.

        Line markers are not enough for that: flang's omit headers that only define macros.
        """
        self.consult(path)  # before normalising, since a symbolic link in the path may be retargeted
        path = files.absolute(path)
        if path in self._sizes or depth > _MAX_DEPTH:
            return self._sizes.get(path, Size())
        self._sizes[path] = Size()
        data = self.read(path)
        self.tests_directives |= b"_OPENMP" in data or b"_OPENACC" in data
        conditional = _CONDITIONAL.search(data)
        least = certain = conditional.start() if conditional else len(data)
        most = len(data)
        for include in CPP_INCLUDE.finditer(data):
            if include[1] is None:
                self.predictable = False
                continue
            directories = (os.path.dirname(path), os.path.dirname(self._source), *self._search)
            places = [os.path.join(directory, os.fsdecode(include[1])) for directory in directories]
            for place in places:
                self.consult(place)
            sizes = [self.scan(place, depth + 1) for place in places if os.path.isfile(place)]
            most += max((each.most for each in sizes), default=0)
            if include.start() < certain and data[include.start() - 1 : include.start()] in (b"", b"\n"):
                least += min((each.least for each in sizes), default=0)
        is_guarded = conditional and _GUARD.match(data, certain)
        self._sizes[path] = Size(least, least if is_guarded else most)  # for any later time that it is included
        return Size(least, most)
