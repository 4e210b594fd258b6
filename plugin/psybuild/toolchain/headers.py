"""Reading a source and its headers, and telling of every file that could change what they come to."""

import os
import re
from collections.abc import Callable, Sequence

from psybuild import files
from psybuild.errors import PsybuildError

MAX_BYTES = 20_000_000
TOO_LARGE = f"expands to more than the limit of {MAX_BYTES:,} bytes"

CPP_INCLUDE = re.compile(rb'#[ \t]*include(?:_next)?[ \t]*(?:["<]([^">\n]+)[">]|\w)')
_CONDITIONAL = re.compile(rb"#[ \t]*(?:if|pragma)|/\*")
_MAX_DEPTH = 200  # of `#include`, as in GCC


class Headers:
    def __init__(self, source: str, search: Sequence[str], consult: Callable[[str], object]) -> None:
        self._source, self._search, self.consult = source, search, consult
        self._sizes: dict[str, int] = {}
        self.predictable = True  # until a macro names a header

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

    def scan(self, path: str, depth: int = 0) -> int:
        """Consult every place where any `#include` could be found. flang's markers omit headers of macros only.

        Gives the bytes that the file is sure to come to, so that headers which multiply are refused at once.
        """
        self.consult(path)  # as it is spelt, since a link in it may be turned elsewhere
        path = files.absolute(path)
        if path in self._sizes or depth > _MAX_DEPTH:
            return self._sizes.get(path, 0)
        self._sizes[path] = 0
        data = self.read(path)
        conditional = _CONDITIONAL.search(data)
        size = certain = conditional.start() if conditional else len(data)
        for include in CPP_INCLUDE.finditer(data):
            if include[1] is None:
                self.predictable = False
                continue
            directories = (os.path.dirname(path), os.path.dirname(self._source), *self._search)
            places = [os.path.join(directory, os.fsdecode(include[1])) for directory in directories]
            for place in places:
                self.consult(place)
            sizes = [self.scan(place, depth + 1) for place in places if os.path.isfile(place)]
            if include.start() < certain and data[include.start() - 1 : include.start()] in (b"", b"\n"):
                size += min(sizes, default=0)
        self._sizes[path] = size
        return size
