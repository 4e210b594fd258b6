"""Where a routine's statements are in its text, and whether lines can go round them."""

from dataclasses import dataclass

from psybuild.device.summary.model import (
    Use,
)
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref
from psybuild.fortran.source import Line
from psybuild.program.flow import jump_targets
from psybuild.program.names import Scope
from psybuild.program.whole_arrays import reduction
from psybuild.transform.placement import has_own_rows
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source


@dataclass
class Site:
    """Where a node is in the text."""

    statements: s.Body
    scope: Scope
    lines: list[Line]  # empty if it is only part of a statement
    refs: list[tuple[Ref, Scope, Use]]  # the references by which it uses arrays


class Layout:
    def __init__(self, routine: Routine, source: Source) -> None:
        self._routine, self._unit, self._source = routine, routine.unit, source
        self._ends = routine.unit.loop_end_labels
        self.loops = {loop.statement: loop for loop in routine.loops}
        self.targets = jump_targets(routine.scope)
        self.spans = dict(self._unit.spans)

    def top_of(self, x: s.Statement) -> int:
        lines = self.lines((x,))
        return self._routine.top_of(lines[0]).number if lines else 0

    def is_made(self, x: s.Statement) -> bool:
        """Whether lowering wrote the statement, for one that works on whole arrays."""
        return self._source.tree.node_at(x.line).lines[0].lowered

    def is_rare(self, x: s.Statement, scope: Scope) -> bool:
        if not (isinstance(x, s.Assign) and self.is_made(x)):
            return False
        return x in self.loops or bool(isinstance(x.value, Ref) and reduction(x.value, scope))

    def lines(self, statements: s.Body) -> list[Line]:
        unit, first, last = self._unit, statements[0], statements[-1]
        starts = (
            [at for at, line in enumerate(unit.lines) if line.label == first.label]
            if isinstance(first, s.Label)
            else []
        )
        start = starts[0] if starts else self.spans[first].start if first in self.spans else None
        stop = self.spans[last].stop if last in self.spans else start + 1 if starts and first is last else None  # type: ignore[operator]
        return unit.lines[start:stop] if start is not None and stop else []

    def stands_alone(self, statements: s.Body, lines: list[Line]) -> bool:
        if not (lines and has_own_rows(lines)):
            return False
        first = statements[0]
        if isinstance(first, s.Label):
            return lines[0].text == "continue" and lines[0].label not in self._ends
        ends = [x for x in self.loops.values() if x.lines[-1:] == lines[-1:] and x.first < lines[0].number]
        return not (ends or lines[0].label in self.targets)
