"""Where a routine's statements are in its text, and whether lines can go round them."""

from dataclasses import dataclass, field

from psybuild.device.summary.references import Reference
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref
from psybuild.fortran.lexing.source import Line
from psybuild.program.arrays.whole_arrays import reduction
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.flow import jump_targets
from psybuild.transform.placement import has_own_rows
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source


@dataclass
class Location:
    """Where a summary's node is in the text."""

    statements: s.Body
    scope: Scope
    lines: list[Line]  # empty if it is only part of a statement
    refs: list[Reference] = field(default_factory=list)  # by which it uses arrays

    @property
    def is_simple(self) -> bool:
        """Whether it is one statement, with none inside it."""
        return len(self.statements) == 1 and not s.nested(self.statements[0])


class Layout:
    def __init__(self, routine: Routine, source: Source) -> None:
        self._routine = routine
        self._unit = routine.unit
        self._source = source
        self._loop_ends = routine.unit.loop_end_labels
        self.loops = {loop.statement: loop for loop in routine.loops}
        self.jump_targets = jump_targets(routine.scope)
        self.spans = dict(self._unit.spans)

    def top_of(self, statement: s.Statement) -> int:
        lines = self.lines((statement,))
        return self._routine.top_of(lines[0]).number if lines else 0

    def is_lowered(self, statement: s.Statement) -> bool:
        """Whether lowering wrote the statement, for one that works on whole arrays."""
        return self._source.tree.node_at(statement.line).lines[0].lowered

    def is_rare(self, statement: s.Statement, scope: Scope) -> bool:
        """Whether lowering kept a statement on whole arrays, for a case that its loops do not cover."""
        if not (isinstance(statement, s.Assign) and self.is_lowered(statement)):
            return False
        value = statement.value
        return statement in self.loops or bool(isinstance(value, Ref) and reduction(value, scope))

    def lines(self, statements: s.Body) -> list[Line]:
        """Empty if they are only part of a statement."""
        first = statements[0]
        last = statements[-1]
        labelled = self._index_of_label(first)
        start = self.spans[first].start if labelled is None and first in self.spans else labelled
        if start is None:
            return []
        if last in self.spans:
            return self._unit.lines[start : self.spans[last].stop]
        return [self._unit.lines[start]] if labelled is not None and first is last else []

    def _index_of_label(self, statement: s.Statement) -> int | None:
        if not isinstance(statement, s.Label):
            return None
        return next((at for at, line in enumerate(self._unit.lines) if line.label == statement.label), None)

    def stands_alone(self, statements: s.Body, lines: list[Line]) -> bool:
        """Whether lines that go before and after the statements run just when those do."""
        if not (lines and has_own_rows(lines)):
            return False
        first = lines[0]
        if isinstance(statements[0], s.Label):
            return first.text == "continue" and first.label not in self._loop_ends
        outer_loops = (loop for loop in self.loops.values() if loop.first < first.number)
        ends_an_outer_loop = any(loop.lines[-1:] == lines[-1:] for loop in outer_loops)
        return not (ends_an_outer_loop or first.label in self.jump_targets)
