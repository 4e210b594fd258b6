"""The lines that a safeguard adds to a threaded loop."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from psybuild.fortran import statements as s
from psybuild.fortran.layout import CONDITIONAL, nested
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.source import Line
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node
from psybuild.program.flow import jump_targets
from psybuild.transform.copies import Copier
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


@dataclass
class Lines:
    declarations: list[str] = field(default_factory=list)
    before: list[Node] = field(default_factory=list)  # always run
    serial_if: list[str] = field(default_factory=list)  # conditions under which a serial copy runs instead
    before_fork: list[Node] = field(default_factory=list)
    clauses: list[str] = field(default_factory=list)
    inside: list[tuple[Line, list[Node]]] = field(default_factory=list)  # each before a line of the loop
    after_join: list[Node] = field(default_factory=list)

    def include(self, other: "Lines") -> None:
        for name, more in vars(other).items():
            getattr(self, name).extend(more)


class Safeguard(Protocol):
    def lines(self, source: Source, copier: Copier) -> Lines:
        """Raises Unwritable if they cannot be written in this routine."""


def code(source: Source, beside: int, statements: list[str]) -> list[Node]:
    """Statements that only OpenMP compiles, and directives."""
    return source.code(beside, *statements, sentinel=CONDITIONAL)


class Spot(NamedTuple):
    """Where to add statements so that they run just when one of the loop's own is about to."""

    line: Line
    condition: str  # of the one-line `if` that holds it, if any

    def placed(self, source: Source, statements: list[str]) -> tuple[Line, list[Node]]:
        if self.condition:
            statements = nested([f"if ({self.condition}) then"], statements)
        return self.line, code(source, self.line.number, statements)


def spot_before(statement: s.Statement, loop: Loop) -> Spot:
    """Raises Unwritable if no line can go before the statement."""
    unit, condition = loop.routine.unit, ""
    holder = statement
    if statement not in unit.spans:
        branches = (x for x in s.walk((loop.statement,)) if isinstance(x, s.If) and x.then == (statement,))
        holder = next(branches, statement)
    if holder not in unit.spans:
        raise Unwritable
    line = unit.lines[unit.spans[holder].start]
    if not loop.routine.tree.has_room_before(line) or line.label in jump_targets(loop.routine.scope):
        raise Unwritable
    if holder is not statement:
        if not line.text.startswith("if("):
            raise Unwritable
        condition = Syntax.of(line).header
    return Spot(line, condition)
