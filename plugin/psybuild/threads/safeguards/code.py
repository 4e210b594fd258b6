"""The code that a safeguard adds to a threaded loop."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from psybuild.fortran import statements as s
from psybuild.fortran.layout import CONDITIONAL, nested
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node
from psybuild.program.summaries.flow import jump_targets
from psybuild.transform.copies import Copier
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


@dataclass
class SafeguardCode:
    declarations: list[str] = field(default_factory=list)
    before: list[Node] = field(default_factory=list)  # always run
    serial_if: list[str] = field(default_factory=list)  # conditions under which a serial copy runs instead
    before_fork: list[Node] = field(default_factory=list)
    clauses: list[str] = field(default_factory=list)
    inside: list[tuple[Line, list[Node]]] = field(default_factory=list)  # each before a line of the loop
    after_join: list[Node] = field(default_factory=list)

    def include(self, other: "SafeguardCode") -> None:
        for name, more in vars(other).items():
            getattr(self, name).extend(more)


class Safeguard(Protocol):
    def code(self, source: Source, copier: Copier) -> SafeguardCode:
        """Raises Unwritable if it cannot be written in this routine."""


def openmp_only(source: Source, beside: int, statements: list[str]) -> list[Node]:
    """Statements that only OpenMP compiles, and directives."""
    return source.code(beside, *statements, sentinel=CONDITIONAL)


class InsertionPoint(NamedTuple):
    """Where to add statements so that they run just when one of the loop's own is about to."""

    line: Line
    condition: str  # of the one-line `if` that holds it, if any

    def placed(self, source: Source, statements: list[str]) -> tuple[Line, list[Node]]:
        if self.condition:
            statements = nested([f"if ({self.condition}) then"], statements)
        return self.line, openmp_only(source, self.line.number, statements)


def point_before(statement: s.Statement, loop: Loop) -> InsertionPoint:
    """Raises Unwritable if no line can go before the statement."""
    routine = loop.routine
    holder = statement if statement in routine.unit.spans else _one_line_if(statement, loop)
    if holder not in routine.unit.spans:
        raise Unwritable
    line = routine.unit.lines[routine.unit.spans[holder].start]
    if not routine.tree.has_room_before(line) or line.label in jump_targets(routine.scope):
        raise Unwritable
    if holder is statement:
        return InsertionPoint(line, "")
    if not line.text.startswith("if("):
        raise Unwritable
    return InsertionPoint(line, Syntax.of(line).header)


def _one_line_if(action: s.Statement, loop: Loop) -> s.Statement:
    for statement in s.walk((loop.statement,)):
        if isinstance(statement, s.If) and statement.then == (action,):
            return statement
    raise Unwritable
