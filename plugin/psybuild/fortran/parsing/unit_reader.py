"""Divides a file's lines among its units, and checks that they nest."""

import re

from psybuild.errors import UsageError
from psybuild.fortran.lexing import limits
from psybuild.fortran.lexing.keywords import OPENERS, kind_of
from psybuild.fortran.lexing.source import MAX_LINES, Line, unreadable
from psybuild.fortran.lexing.text import Malformed, bracketed, generic_name, split
from psybuild.fortran.parsing.headings import header
from psybuild.fortran.parsing.units import Unit


def read_units(lines: list[Line], tolerant: bool = False) -> list[Unit]:
    """A file's outermost units. If `tolerant`, nothing is an error, and a main program with no heading has no name."""
    stack = lines[::-1]
    units = []
    # Lines skipped since the last unit, which may begin a main program that has no `program` statement.
    passed: list[Line] = []
    while stack:
        line = stack.pop()
        if not line.text or line.text.startswith(("#", "include'")):
            if not line.text.startswith("#"):
                passed.append(line)
            continue
        if not (unit := header(line, None)):
            unit = Unit("program", "" if tolerant else "main", (passed or [line])[0].number)
            stack += [line, *reversed(passed)]
        unit.tolerant = tolerant
        units.append(_fill(unit, stack))
        passed = []
    return units


def _fill(unit: Unit, stack: list[Line]) -> Unit:
    limits.UNITS.check(unit.depth, unit.line)
    unit.tolerant = unit.top.tolerant
    contains = False
    open_constructs: list[Line] = []
    while stack:
        line = stack.pop()
        if not line.text:
            _add_directive(unit, line)
            continue
        try:
            kind = kind_of(line.text)
            if kind == "end":
                return _finish(unit, line, open_constructs)
            if contains and (routine := header(line, unit)):
                earlier = unit.routines.get(routine.name)
                if earlier and not earlier.interface_only:
                    unit.strays.append(line)
                _add_routine(unit, _fill(routine, stack))
                continue
            if unit.tolerant and _opens_another_unit(line, kind):
                stack.append(line)
                unit.end_line = line.number - 1
                return unit
            if contains:
                unit.strays.append(line)
            if kind == "contains":
                contains = True
            else:
                _add_line(unit, line, kind, stack, open_constructs)
        except Malformed as error:
            raise unreadable(error, line.number) from None
    if unit.tolerant:
        unit.end_line = MAX_LINES
        return unit
    raise UsageError(f"{unit.kind} '{unit.name}' has no end statement", line=unit.line)


def _add_directive(unit: Unit, line: Line) -> None:
    if line.pragma:
        unit.pragmas.append(line)
    elif line.directive and line.directive.declarative:
        unit.specification.append(line)
    else:
        unit.lines.append(line)


def _opens_another_unit(line: Line, kind: str) -> bool:
    """Whether the line is a heading, though a macro or an included file has hidden the `end` before it."""
    if kind not in ("", "declaration") or "::" in line.text:
        return False
    if kind == "declaration" and not re.search(r"(?i)\bfunction\s", line.source.text):
        return False  # an array such as `real function_values(n)`
    return header(line, None) is not None


def _finish(unit: Unit, end: Line, open_constructs: list[Line]) -> Unit:
    if open_constructs:
        raise UsageError("this construct is never closed", line=open_constructs[-1].number)
    if unit.tolerant:
        unit.lines.append(end)  # it ends the loops that are still open
    elif end.label:
        unit.lines.append(Line(end.number, "continue", end.label, key=end.key))
    unit.end_line = end.number
    if end.text not in ("end", f"end{unit.kind}", f"end{unit.kind}{unit.name}"):
        unit.strays.append(end)
    return unit


def _add_routine(host: Unit, routine: Unit) -> None:
    if routine.kind == "procedure" and routine.name in host.routines:
        host.separate[routine.name] = host.routines[routine.name]
    host.routines[_key(routine, host)] = routine


def _key(routine: Unit, host: Unit) -> str:
    """A routine's key in its host. Several may have one name in a text that is not preprocessed, if it is a macro."""
    is_taken = host.tolerant and routine.name in host.routines
    return f"{routine.name}@{routine.line}" if is_taken else routine.name


def _add_line(unit: Unit, line: Line, kind: str, stack: list[Line], open_constructs: list[Line]) -> None:
    if kind == "interface":
        _interface(unit, line, stack)
    elif kind == "type":
        name = re.split("::|^type", line.text)[-1].partition("(")[0]
        unit.types[name] = _definition(line, stack, unit.tolerant)
    elif (
        (kind in ("declaration", "include", "preprocessor") and not unit.lines)
        or (kind == "declaration" and not any(other.text == "block" for other in open_constructs))
        or kind in ("enum", "end-enum")
        or (kind == "declaration" and line.text.startswith(("enumerator", "format(")))
    ):
        unit.specification.append(line)
    elif unit.tolerant:
        unit.lines.append(line)
    elif not kind:
        raise Malformed("it is not a Fortran statement")
    else:
        if kind == "entry":
            name, bracket, _ = line.text[5:].partition("(")
            unit.entries[name] = tuple(split(bracketed(line.text)[0])) if bracket else ()
        _track_nesting(line, kind, open_constructs)
        unit.lines.append(line)


def _track_nesting(line: Line, kind: str, open_constructs: list[Line]) -> None:
    """Check that constructs nest properly, to catch a broken file even in routines that are never parsed."""
    if kind in OPENERS:
        open_constructs.append(line)
    elif kind in OPENERS.values():
        if not open_constructs or OPENERS[kind_of(open_constructs[-1].text)] != kind:
            raise UsageError(f"this '{kind.replace('-', ' ')}' closes nothing that is open", line=line.number)
        open_constructs.pop()
    while line.label and open_constructs and re.match(rf"do0*{line.label}(?!\d)", open_constructs[-1].text):
        open_constructs.pop()


def _is_cut_short(stack: list[Line]) -> bool:
    """Whether the next line shows that a type's definition or an interface block has lost its `end`."""
    return kind_of(stack[-1].text) in ("do", "while", "concurrent", "assignment", "call", "end")


def _definition(opener: Line, stack: list[Line], tolerant: bool) -> list[Line]:
    lines = [opener]
    while stack and not (tolerant and _is_cut_short(stack)):
        line = stack.pop()
        if line.text.startswith("endtype"):
            return lines
        if line.text:
            lines.append(line)
    if tolerant:
        return lines
    raise UsageError("this type has no 'end type'", line=opener.number)


def _interface(unit: Unit, opener: Line, stack: list[Line]) -> None:
    specifics: list[str] = []
    while stack and not (unit.tolerant and _is_cut_short(stack)):
        line = stack.pop()
        if line.text.startswith("endinterface"):
            if generic := opener.text.partition("interface")[2]:
                unit.generics.setdefault(generic_name(generic), []).extend(specifics)
            return
        if listed := re.fullmatch(r"(?:module)?procedure(?:::)?(.+)", line.text):
            specifics += split(listed[1])
        elif line.text and (routine := header(line, unit)):
            routine.interface_only = True
            routine.abstract = opener.text.startswith("abstract")
            unit.routines[_key(routine, unit)] = _fill(routine, stack)
            specifics.append(routine.name)
        elif line.text:
            unit.strays.append(line)
    if not unit.tolerant:
        raise UsageError("this interface has no 'end interface'", line=opener.number)
