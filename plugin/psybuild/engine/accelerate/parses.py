"""Parse trees kept between files and between runs, in the build directory.

They are pickles, so they never go to the shared cache, and one is loaded only from a file that belongs to this
user and that nobody else can write.
"""

import io
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fparser.common.base_classes import AttributeHolder
from fparser.common.readfortran import FortranReaderBase, FortranStringReader, Line
from fparser.two.utils import Base

from psybuild.cache.digests import digest, digest_of

directory: str | None = None


def remembered(slot: object, content: object, make: Callable[[], Any]) -> Any:
    """Load a stored parse, or `make` and store it.

    `slot` names what is parsed, so that a new version replaces the old. The result must depend on `content` alone.
    """
    if directory is None:
        return make()
    path = f"{directory}/{digest_of(slot)}"
    stamp = digest_of([slot, content]).encode()
    with suppress(Exception), open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if status.st_uid == os.geteuid() and not status.st_mode & 0o022 and file.read(32) == stamp:
            checksum = file.read(32)
            data = file.read()
            if digest(data).encode() == checksum:
                return pickle.loads(data)
    value = make()
    with suppress(OSError, RecursionError, pickle.PicklingError, TypeError, AttributeError):
        buffer = io.BytesIO()
        _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
        data = buffer.getvalue()
        # No atomic rename is needed: a half-written file fails the checksum, and is a miss.
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb") as kept:
            kept.write(stamp + digest(data).encode() + data)
    return value


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Base):
            return object.__new__, (type(value),), vars(value)
        if isinstance(value, Line):
            return object.__new__, (Line,), {**vars(value), "parse_cache": {}}
        if isinstance(value, FortranReaderBase):  # it holds an open file
            state = {name: getattr(value, name) for name in ("source_lines", "linecount", "_format")}
            return FortranStringReader, ("",), state
        if isinstance(value, AttributeHolder):  # looking up its `__setstate__` would recurse for ever
            return AttributeHolder, (), vars(value), None, None, _restore
        return NotImplemented


def _restore(holder: Any, state: dict[str, Any]) -> None:
    vars(holder).update(state)
