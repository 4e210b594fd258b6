"""The names that a compiled module exports, read from gfortran's or flang's module file."""

import gzip
import re
import zlib
from contextlib import suppress

from psybuild.errors import UsageError
from psybuild.fortran.lexing.encoding import decode, without_byte_order_mark
from psybuild.fortran.lexing.source import read_lines
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing.unit_reader import read_units

_GZIP = b"\x1f\x8b"
_ENTRY = r"'([^']*)'\s+\d+\s+\d+\s*"
_SYMBOL_TREE = re.compile(rf"\n\(\s*((?:{_ENTRY})*)\)\s*")


def exported_names(data: bytes) -> frozenset[str] | None:
    """None if the file is of another compiler, or is damaged."""
    with suppress(OSError, EOFError, zlib.error, UsageError, Malformed):
        if data.startswith(_GZIP):
            return _of_gfortran(decode(gzip.decompress(data)))
        text = without_byte_order_mark(decode(data))
        if text.startswith("!mod$ v1"):
            return _of_flang(text)
    return None


def _of_gfortran(text: str) -> frozenset[str] | None:
    """The file's third list has the generics, and its last the other names. A derived type's starts with a capital."""
    tree = _SYMBOL_TREE.fullmatch(text, text.rfind("\n("))
    if not text.startswith("GFORTRAN module version") or not tree or text.count("\n\n") < 3:
        return None
    generics = text.split("\n\n")[2]
    names = (*re.findall(_ENTRY, tree[1]), *re.findall(r"\(\s*'([^']*)'", generics))
    return frozenset(name.lower() for name in names)


def _of_flang(text: str) -> frozenset[str] | None:
    units = read_units(read_lines(text, fixed_form=False))
    if len(units) != 1 or units[0].declarations.wildcards:
        return None
    module = units[0]
    declared = units[0].declarations
    names = {*declared.symbols, *declared.imports, *declared.namelists, *module.types, *module.generics}
    names |= {*module.routines, *(name for routine in module.routines.values() for name in routine.entries)}
    return frozenset(name for name in names if declared.access.get(name) != "private")
