"""A file's modules and routines, each with its lines. Statements are parsed only when a routine is needed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.declarations import Declarations, read_declarations
from psybuild.fortran.parsing.parser import Spans, parse_body
from psybuild.fortran.statements import Body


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
