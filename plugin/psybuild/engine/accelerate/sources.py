"""Caching the parses of whole files, which do not depend on the script: the input, and the modules it imports."""

import re
from typing import Any

from fparser.common.readfortran import FortranFileReader
from fparser.two import Fortran2003
from fparser.two.utils import Base

from psybuild import files
from psybuild.cache.digests import digest
from psybuild.engine.accelerate import parses

_SMALL = 1500  # bytes; quicker to parse than to store
_SETTINGS = ("_ignore_comments", "process_directives", "_include_omp_conditional_lines")


def includes_others(text: bytes) -> bool:
    return re.search(rb"""(?i)\binclude\s*&?\s*['"&]""", text) is not None


def install() -> None:
    parse = Fortran2003.Program.__new__

    def program(cls: Any, string: Any, _deepcopy: bool = False) -> Any:
        if _deepcopy or parses.directory is None or getattr(string, "linecount", None) != 0:
            return parse(cls, string, _deepcopy)
        from_file = isinstance(string, FortranFileReader)
        text = files.read(string.id) if from_file else string.source.getvalue().encode(errors="replace")
        if len(text) < _SMALL or includes_others(text):
            return parse(cls, string)
        # Kernels and modules stand in a different directory in every run.
        name = re.sub(r".*/scratch/\d+/", "", string.id) if from_file else _first_unit(text)
        slot = [name, str(string.format), [getattr(string, setting) for setting in _SETTINGS], len(Base.subclasses)]
        return parses.remembered(slot, digest(text), lambda: parse(cls, string))

    Fortran2003.Program.__new__ = staticmethod(program)


def _first_unit(text: bytes) -> bytes:
    unit = re.search(rb"(?im)^\s*module\s+(\w+)", text)
    return unit[1] if unit else text[:200]
