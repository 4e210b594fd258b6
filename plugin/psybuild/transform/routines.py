"""A file's routines, with the loops and array assignments that directives may go on."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.tree import Tree
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Namespace, Scope


@dataclass(eq=False)
class Routine:
    unit: Unit
    scope: Scope
    tree: Tree
    loops: "list[Loop]" = field(default_factory=list)  # in the order of their lines
    unread: UsageError | None = None

    @property
    def like_a_declaration(self) -> int:
        """The row whose origin and indentation added declarations take."""
        unit = self.unit
        start = unit.lines[0].number if unit.lines else unit.end_line
        return max((line.number for line in unit.specification if line.number < start), default=unit.line)

    @property
    def outermost_loops(self) -> "list[Loop]":
        return [loop for loop in self.loops if not loop.outer]

    def lines_of(self, statement: s.Statement) -> list[Line]:
        """Empty if it is only part of a statement, such as the action of a one-line `if`."""
        span = self.unit.spans.get(statement)
        return self.unit.lines[span.start : span.stop] if span else []

    def top_of(self, line: Line) -> Line:
        """The line before which others go to precede this one: above any compiler directive, which belongs to it."""
        return next(iter(pragmas_before(line, self.unit)), line)


@dataclass(eq=False)
class Loop:
    """A loop of any kind, or an assignment to an array."""

    statement: s.Do | s.Assign
    routine: Routine
    around: tuple[s.Statement, ...]  # the constructs that hold it, outermost first
    siblings: s.Body  # the statement list that it is in
    outer: "Loop | None"
    inner: "list[Loop]" = field(default_factory=list)

    @property
    def variable(self) -> str:
        return self.statement.variable if isinstance(self.statement, s.Do) else ""

    @property
    def counts(self) -> bool:
        """Whether it is a counted `do` loop, which a `loops` scope can select."""
        return isinstance(self.statement, s.Do) and bool(self.variable) and self.statement.kind != "forall"

    @property
    def is_written(self) -> bool:
        """Whether it is a counted loop of the user's, and does not stand for a statement on whole arrays."""
        return self.counts and not self.head.lowered

    @property
    def lines(self) -> list[Line]:
        """The loop's lines. Empty if it is only part of a statement."""
        return self.routine.lines_of(self.statement)

    @property
    def top(self) -> Line:
        return self.routine.top_of(self.lines[0])

    @property
    def end(self) -> Line:
        return self.lines[-1]

    @cached_property
    def head(self) -> Line:
        """The line that it starts on, or is a part of."""
        holders = (self.routine.lines_of(holder) for holder in (self.statement, *reversed(self.around)))
        lines = next(filter(None, holders))
        return next((line for line in lines if line.number == self.first), lines[0])

    @cached_property
    def first(self) -> int:
        return self.statement.line

    @cached_property
    def last(self) -> int:
        return (self.lines[-1].source.last if self.lines else 0) or self.first

    @property
    def enclosing(self) -> "list[Loop]":
        """The loops around this one, the nearest first."""
        return [self.outer, *self.outer.enclosing] if self.outer else []

    @property
    def descendants(self) -> "list[Loop]":
        """The loops inside this one, at any depth."""
        return [loop for inner in self.inner for loop in inner.walk()]

    @cached_property
    def names(self) -> set[str]:
        """The variables and procedures that it names."""
        statements = list(s.walk((self.statement,)))
        referenced = {ref.name for statement in statements for ref in references(*s.expressions(statement))}
        return referenced | {statement.variable for statement in statements if isinstance(statement, s.Do)}

    @cached_property
    def scope(self) -> Scope:
        return self.scope_in(self.routine.scope.program)

    def scope_in(self, program: Namespace) -> Scope:
        scope = program.scope(self.routine.unit)
        for construct in self.around:
            if isinstance(construct, s.Block):
                scope = scope.block(construct)
        return scope

    def walk(self) -> "Iterator[Loop]":
        yield self
        for inner in self.inner:
            yield from inner.walk()


def pragmas_before(line: Line, unit: Unit) -> list[Line]:
    if not (unit.pragmas and line.source.leads):
        return []
    others = (other.number for other in (*unit.lines, *unit.specification) if other.number < line.number)
    previous = max(others, default=unit.line)
    return [pragma for pragma in unit.pragmas if previous < pragma.number < line.number]


def routine_of(unit: Unit, scope: Scope, tree: Tree) -> Routine:
    routine = Routine(unit, scope, tree)
    try:
        _find_loops(unit.body, routine, scope, (), None)
    except UsageError as error:
        return Routine(unit, scope, tree, unread=error)
    except (Malformed, RecursionError):
        return Routine(unit, scope, tree, unread=UsageError("it cannot be read", line=unit.line))
    return routine


def _find_loops(
    body: s.Body, routine: Routine, scope: Scope, around: tuple[s.Statement, ...], outer: Loop | None
) -> None:
    for statement in body:
        loop = None
        if isinstance(statement, s.Do) or (isinstance(statement, s.Assign) and _sets_an_array(statement, scope)):
            loop = Loop(statement, routine, around, body, outer)
            routine.loops.append(loop)
            if outer:
                outer.inner.append(loop)
        if s.nested(statement):
            inner = scope.block(statement) if isinstance(statement, s.Block) else scope
            for part in s.bodies(statement):
                _find_loops(part, routine, inner, (*around, statement), loop or outer)


def _sets_an_array(assignment: s.Assign, scope: Scope) -> bool:
    return not assignment.pointer and bool(type_of(assignment.target, scope).rank)
