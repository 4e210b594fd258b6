"""Copies of statements, for a second version of a loop."""

from collections.abc import Callable

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source

_MAX_LABEL = 999  # fixed form has three columns left beside the sentinel
Change = Callable[[Line, Syntax], Syntax]


class Copier:
    """Copies statements within one routine, renaming labels and construct names so that none appears twice."""

    def __init__(self, source: Source, routine: Routine, sentinel: str = "") -> None:
        self._source = source
        self._unit = routine.unit
        self._sentinel = sentinel
        self._taken = {line.label for line in (*self._unit.lines, *self._unit.specification)}

    def copy(self, loops: list[Loop], change: Change | None = None) -> list[Node]:
        """`change` makes a final edit to each statement."""
        return self.copy_statements(tuple(loop.statement for loop in loops), change)

    def copy_statements(self, body: s.Body, change: Change | None = None) -> list[Node]:
        """One node for each of the statements' lines."""
        lines = self._lines_of(body)
        labels = {line.label: self.new_label() for line in lines[1:] if line.label}
        names = {line.name: self._new_name(line.name) for line in lines if line.name}
        nodes = []
        for line in lines:
            statement = self._syntax(line).with_labels(labels).with_construct_names(names)
            if change:
                statement = change(line, statement)
            label = labels.get(line.label, "")
            nodes.append(self._source.tree.new_node(statement.text, line.number, self._sentinel, label))
        return nodes

    def copy_action(self, line: Line) -> Node:
        """A copy of the statement that a one-line `if` holds."""
        return self._source.tree.new_node(self._syntax(line).action.text, line.number, self._sentinel, deeper=1)

    def _lines_of(self, body: s.Body) -> list[Line]:
        spans = self._unit.spans
        if body[0] not in spans or body[-1] not in spans:
            raise Unwritable("a label, an 'else if' or a part of a statement cannot be copied by itself")
        lines = self._unit.lines[spans[body[0]].start : spans[body[-1]].stop]
        # Only a plain `goto` gets its new label.
        jumps = sum(isinstance(x, s.Jump) and x.kind == "goto" for x in s.walk(body))
        plain_jumps = sum(line.text.rpartition("goto")[2].isdigit() for line in lines)
        if jumps != plain_jumps:
            raise Unwritable("a jump that is not a plain 'goto' cannot be copied")
        return lines

    def _syntax(self, line: Line) -> Syntax:
        # Fixed form allows blanks within a token, but flang does not on a `!$` line.
        return Syntax.of(line, blank="" if self._source.fixed_form else " ")

    def new_label(self) -> str:
        labels = map(str, range(_MAX_LABEL, 0, -1))
        label = next((each for each in labels if each not in self._taken), "")
        if not label:
            raise Unwritable
        self._taken.add(label)
        return label

    def _new_name(self, name: str) -> str:
        made = f"serial_{name[:50]}"
        while made in self._taken or made in self._source.names.words:
            made += "_"
        self._taken.add(made)
        return made
