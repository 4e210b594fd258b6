"""The lines that a safeguard adds to a threaded loop."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from psybuild.fortran import statements as s
from psybuild.fortran.source import Line
from psybuild.program.flow import jump_targets
from psybuild.transform.copies import Copier
from psybuild.transform.document import Row
from psybuild.transform.source import Loop, Source
from psybuild.transform.writing import CONDITIONAL, DIRECTIVE, Unwritable, masked


@dataclass
class Lines:
    declarations: list[str] = field(default_factory=list)
    before: list[Row] = field(default_factory=list)  # always run
    serial_if: list[str] = field(default_factory=list)  # conditions under which a serial copy runs instead
    before_fork: list[Row] = field(default_factory=list)
    clauses: list[str] = field(default_factory=list)
    inside: list[tuple[int, list[Row]]] = field(default_factory=list)  # each before a line of the loop
    after_join: list[Row] = field(default_factory=list)

    def include(self, other: "Lines") -> None:
        for name, more in vars(other).items():
            getattr(self, name).extend(more)


class Safeguard(Protocol):
    def lines(self, source: Source, copier: Copier) -> Lines:
        """Raises Unwritable if they cannot be written in this routine."""


def code(source: Source, beside: int, statements: list[str]) -> list[Row]:
    """Statements that only OpenMP compiles. One that starts with `!$omp` is a directive."""
    rows = []
    for text in statements:
        if text.startswith(DIRECTIVE):
            rows += source.written(text.removeprefix(DIRECTIVE).strip(), beside, DIRECTIVE)
        else:
            indented = text.lstrip()
            rows += source.written(indented, beside, CONDITIONAL, deeper=(len(text) - len(indented)) // 2)
    return rows


def indented(statements: list[str]) -> list[str]:
    return [text if text.startswith(DIRECTIVE) else f"  {text}" for text in statements]


class Spot(NamedTuple):
    """Where to add statements so that they run just when one of the loop's own is about to."""

    line: Line
    condition: str  # of the one-line `if` that holds it, if any

    def rows(self, source: Source, statements: list[str]) -> tuple[int, list[Row]]:
        if self.condition and source.has_hollerith(self.line):
            raise Unwritable
        if self.condition:
            statements = [f"if {self.condition} then", *indented(statements), "end if"]
        return self.line.number, code(source, self.line.number, statements)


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
    if not line.source.leads or line.label in jump_targets(loop.routine.scope):
        raise Unwritable
    if holder is not statement:
        if not line.text.startswith("if("):
            raise Unwritable
        condition = _condition_of(line)
    return Spot(line, condition)


def _condition_of(line: Line) -> str:
    """The bracketed condition of an `if`, as it is written."""
    text, depth = masked(line.source.text), 0
    start = text.index("(")
    for at in range(start, len(text)):
        depth += {"(": 1, ")": -1}.get(text[at], 0)
        if not depth:
            return line.source.text[start : at + 1]
    raise Unwritable
