"""A file's modules and routines, each with its lines. Statements are parsed only when a routine is needed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from psybuild.errors import UsageError
from psybuild.fortran import limits
from psybuild.fortran.declarations import Declarations, read_declarations
from psybuild.fortran.keywords import OPENERS, TYPE, kind_of
from psybuild.fortran.parser import Spans, parse_body
from psybuild.fortran.source import MAX_LINES, Line, reading, unreadable
from psybuild.fortran.statements import Body
from psybuild.fortran.text import NAME, Malformed, bracketed, generic_name, mask_brackets, split

_PREFIXES = r"pure|impure|simple|elemental|recursive|non_recursive|module|attributes\( *\)"
_PREFIX = rf"(?:{_PREFIXES}|{TYPE}(?:\( *\)|\*\d+|\*\( *\))?)*"
_ROUTINE = re.compile(rf"({_PREFIX})(?:subroutine({NAME})|function({NAME})(?=\())(\( *\))?(?:(?:result|bind)\( *\))*")
_OTHER = re.compile(rf"(module|program|submodule|blockdata)(?:\(([\w$:]+)\))?({NAME})?")


@dataclass(eq=False)
class Unit:
    kind: str  # "module", "subroutine" and so on; "procedure" for the body that `module procedure` opens
    name: str
    line: int
    host: "Unit | None" = None
    arguments: tuple[str, ...] = ()
    result: str = ""
    prefix: str = ""  # "pure", "elemental", a type
    binding: str = ""  # what stands in `bind(...)`
    interface_only: bool = False
    abstract: bool = False  # it stands in an abstract interface
    specification: list[Line] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    routines: "dict[str, Unit]" = field(default_factory=dict)  # those it contains, and its interface bodies
    generics: dict[str, list[str]] = field(default_factory=dict)
    types: dict[str, list[Line]] = field(default_factory=dict)  # the lines of each, starting with its opening line
    opening: Line | None = None  # a main program may have none
    end_line: int = 0
    parent: str = ""  # of a submodule: `ancestor` or `ancestor:parent`
    entries: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each with its dummy arguments
    # The interface of each `module procedure` whose body is in this same unit.
    separate: "dict[str, Unit]" = field(default_factory=dict)
    pragmas: list[Line] = field(default_factory=list)
    strays: list[Line] = field(default_factory=list)  # lines that are tolerated, though not valid where they stand
    tolerant: bool = False  # its text need not be valid, and `tolerant.parse_loop_nests` parses its lines
    spans: Spans = field(default_factory=dict)  # filled in when the body is parsed

    @cached_property
    def body(self) -> Body:
        return parse_body(self.lines, self.spans)

    @cached_property
    def loop_end_labels(self) -> set[str]:
        return {label for line in self.lines for label in re.findall(r"^do0*(\d+)", line.text)}

    @property
    def is_routine(self) -> bool:
        return self.kind in ("subroutine", "function", "procedure", "program")

    @property
    def top(self) -> "Unit":
        return self.host.top if self.host else self

    @property
    def depth(self) -> int:
        return self.host.depth + 1 if self.host else 1

    @property
    def path(self) -> str:
        """The unit's name, qualified by those of its hosts, as in `module.routine`."""
        return f"{self.host.path}.{self.name}" if self.host else self.name

    @cached_property
    def declarations(self) -> Declarations:
        found = read_declarations(self.specification, self.tolerant)
        for name, (opening, *_) in self.types.items():
            if access := re.search(r",(public|private)\b.*::", opening.text):
                found.access[name] = access[1]
        return found

    @property
    def pure(self) -> bool:
        return bool(re.search("pure|elemental", self.prefix)) and "impure" not in self.prefix

    def walk(self) -> "Iterator[Unit]":
        yield self
        for routine in self.routines.values():
            if not routine.interface_only:
                yield from routine.walk()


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
        name = routine[2] or routine[3]
        arguments = split(bracketed(line.text[routine.start(4) :])[0]) if routine[4] else []
        result = re.search(rf"\)result\(({NAME})\)", line.text)
        kind, returned = ("subroutine", "") if routine[2] else ("function", result[1] if result else name)
        bound = re.search(r"bind(\( *\))", mask_brackets(line.text)[routine.end(4 if routine[4] else 2) :])
        binding = bracketed(line.text[routine.end(4 if routine[4] else 2) + bound.start(1) :])[0] if bound else ""
        return Unit(kind, name, line.number, host, tuple(arguments), returned, line.text[: routine.end(1)], binding)
    if host and line.text.startswith("moduleprocedure"):
        return Unit("procedure", line.text.removeprefix("moduleprocedure"), line.number, host)
    if other and not host:
        return Unit(other[1], other[3] or other[1], line.number, parent=other[2] or "")
    return None


def _fill(unit: Unit, stack: list[Line]) -> Unit:
    limits.UNITS.check(unit.depth, unit.line)
    unit.tolerant = unit.top.tolerant
    contains = False
    open_constructs: list[Line] = []
    while stack:
        line = stack.pop()
        if not line.text:
            declarative = line.directive and line.directive.declarative
            (unit.pragmas if line.pragma else unit.specification if declarative else unit.lines).append(line)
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
        unit.types[re.split("::|^type", line.text)[-1].partition("(")[0]] = _definition(line, stack, unit.tolerant)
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
            routine.interface_only, routine.abstract = True, opener.text.startswith("abstract")
            unit.routines[_key(routine, unit)] = _fill(routine, stack)
            specifics.append(routine.name)
        elif line.text:
            unit.strays.append(line)
    if not unit.tolerant:
        raise UsageError("this interface has no 'end interface'", line=opener.number)
