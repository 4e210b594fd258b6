"""The statement that opens a module, a program or a routine."""

import re

from psybuild.fortran.lexing.keywords import TYPE
from psybuild.fortran.lexing.source import Line, reading
from psybuild.fortran.lexing.text import NAME, bracketed, mask_brackets, split
from psybuild.fortran.parsing.units import Unit

_PREFIXES = r"pure|impure|simple|elemental|recursive|non_recursive|module|attributes\( *\)"
_PREFIX = rf"(?:{_PREFIXES}|{TYPE}(?:\( *\)|\*\d+|\*\( *\))?)*"
_ROUTINE = re.compile(
    rf"(?P<prefix>{_PREFIX})(?:subroutine(?P<subroutine>{NAME})|function(?P<function>{NAME})(?=\())"
    r"(?P<arguments>\( *\))?(?:(?:result|bind)\( *\))*"
)
_OTHER = re.compile(rf"(module|program|submodule|blockdata)(?:\(([\w$:]+)\))?({NAME})?")


def header(line: Line, host: Unit | None) -> Unit | None:
    """The unit that the line opens, given that it stands where one may be opened."""
    if unit := _opened_by(line, host):
        unit.opening = line
    return unit


def _opened_by(line: Line, host: Unit | None) -> Unit | None:
    with reading(line.number):
        routine = _ROUTINE.fullmatch(mask_brackets(line.text))
    other = _OTHER.fullmatch(line.text)
    if routine and (host or not other):
        return _routine(line, routine, host)
    if host and line.text.startswith("moduleprocedure"):
        return Unit("procedure", line.text.removeprefix("moduleprocedure"), line.number, host)
    if other and not host:
        return Unit(other[1], other[3] or other[1], line.number, parent=other[2] or "")
    return None


def _routine(line: Line, heading: re.Match[str], host: Unit | None) -> Unit:
    """`heading` is the match of `_ROUTINE`, on the text with its brackets masked."""
    text = line.text
    kind = "subroutine" if heading["subroutine"] else "function"
    unit = Unit(kind, heading[kind], line.number, host, prefix=text[: heading.end("prefix")])
    suffix = heading.end(kind)
    if heading["arguments"]:
        unit.arguments = tuple(split(bracketed(text[suffix:])[0]))
        suffix = heading.end("arguments")
    if kind == "function":
        result = re.search(rf"\)result\(({NAME})\)", text)
        unit.result = result[1] if result else unit.name
    if (binding := heading.string.find("bind(", suffix)) >= 0:
        unit.binding = bracketed(text[binding:])[0]
    return unit
