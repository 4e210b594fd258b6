"""What one stage of unfolding does to a file, and the statements that it may rewrite."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.source import Line
from psybuild.policy.hinted import MADE
from psybuild.program.names import Scope
from psybuild.transform.document import Row
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Routine, Source

Span = tuple[int, int]  # a first and a last line


@dataclass
class Stage:
    source: Source
    replaced: dict[Span, list[Row]] = field(default_factory=dict)
    declared: dict[Routine, dict[str, set[str]]] = field(default_factory=dict)  # new variables, by their types
    refusals: dict[int, Refusal] = field(default_factory=dict)  # by the line of an array assignment that stays

    @property
    def is_wide(self) -> bool:
        """Whether bounds can be asked for in a kind that holds any subscript, which Fortran 95 does not allow."""
        return self.source.compilation.standard >= 2003

    def declare(self, routine: Routine, declaration: str, names: list[str]) -> None:
        self.declared.setdefault(routine, {}).setdefault(declaration, set()).update(names)

    def code(self, text: str, beside: int, deeper: int = 0) -> list[Row]:
        """The rows of a statement that is part of a new nest."""
        return [row._replace(tag=MADE) for row in self.source.written(text, beside, deeper=deeper)]

    def nest(self, headers: list[str], body: list[Row], beside: int, deeper: int = 0) -> list[Row]:
        opening = [row for n, header in enumerate(headers) for row in self.code(header, beside, deeper + n)]
        closing = [row for n in reversed(range(len(headers))) for row in self.code("end do", beside, deeper + n)]
        return [*opening, *body, *closing]


class Placed(NamedTuple):
    statement: s.Statement
    scope: Scope
    lines: list[Line]
    counters: tuple[str, ...]  # of the loops around it


def free_statements(routine: Routine) -> Iterator[Placed]:
    """The statements that have lines to themselves and no label, and are under no directive, mask or `forall`."""
    unit = routine.unit

    def within(body: s.Body, scope: Scope, counters: tuple[str, ...]) -> Iterator[Placed]:
        for x in body:
            lines = unit.lines[unit.spans[x].start : unit.spans[x].stop] if x in unit.spans else []
            is_alone = lines and lines[0].source.leads and lines[-1].source.trails and lines[-1].source.first
            if is_alone and not (lines[0].label or lines[0].conditional):
                yield Placed(x, scope, lines, counters)
            if isinstance(x, s.Do) and x.kind == "do":
                yield from within(x.body, scope, (*counters, x.variable))
            elif isinstance(x, s.Block) or (isinstance(x, s.If) and not x.where):
                yield from within(s.nested(x), scope.block(x) if isinstance(x, s.Block) else scope, counters)

    return within(unit.body, routine.scope, ())
