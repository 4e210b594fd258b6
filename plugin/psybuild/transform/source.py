"""One file's routines, with the loops and array assignments that directives may go on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.fortran.layout import INDENT, OPENACC, OPENMP
from psybuild.fortran.source import Line
from psybuild.fortran.text import Malformed
from psybuild.fortran.tree import Node, Tree, print_tree
from psybuild.fortran.units import Unit
from psybuild.hints.values import matches
from psybuild.program.expression_types import type_of
from psybuild.program.names import Namespace, Scope
from psybuild.program.other_files import OtherFiles
from psybuild.program.program import Program
from psybuild.toolchain.compilation import Compilation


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
        holders = (self.routine.lines_of(each) for each in (self.statement, *reversed(self.around)))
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

    @cached_property
    def names(self) -> set[str]:
        """The variables and procedures that it names."""
        statements = list(s.walk((self.statement,)))
        referenced = {ref.name for x in statements for ref in references(*s.expressions(x))}
        return referenced | {x.variable for x in statements if isinstance(x, s.Do)}

    @cached_property
    def scope(self) -> Scope:
        return self.scope_in(self.routine.scope.program)

    def scope_in(self, program: Namespace) -> Scope:
        scope = program.scope(self.routine.unit)
        for block in (each for each in self.around if isinstance(each, s.Block)):
            scope = scope.block(block)
        return scope

    def walk(self) -> "Iterator[Loop]":
        yield self
        for inner in self.inner:
            yield from inner.walk()


class Source:
    """A file's tree as a part of its build: what transformations are given."""

    def __init__(self, tree: Tree, build: OtherFiles, file: str) -> None:
        self.tree = tree
        self.build = build
        self.file = file
        self.fixed_form = tree.fixed_form
        self.units = tree.units
        self.hoped: set[str] = set()  # unseen callees taken to be pure, to find out whether a promise would help
        self._programs: dict[tuple[tuple[str, ...], bool], Program] = {}
        self._taken: dict[Unit, set[str]] = {}
        self._counters: dict[Unit, list[str]] = {}
        self._helpers: dict[tuple[Unit, str], str] = {}
        program = self.program()
        units = [inner for unit in self.units for inner in unit.walk() if inner.is_routine]
        self.routines = [_routine(unit, program.scope(unit), tree) for unit in units]

    def program(self, pure: tuple[str, ...] = (), hopeful: bool = False) -> Program:
        """The file's `Program`, taking the procedures in `pure` to be pure, and those in `hoped` too if `hopeful`."""
        if (pure, hopeful) not in self._programs:
            made = self._programs[pure, hopeful] = Program(self.units, self.build, self.file)
            made.facts = self.build.facts(self.file)
            if pure or hopeful:
                made.is_promised_pure = lambda name: matches(pure, [name]) or (hopeful and name in self.hoped)
        return self._programs[pure, hopeful]

    def hope(self, names: Iterable[str]) -> None:
        """Add to `hoped`. The hopeful programs are made anew, as they have cached what calls of these names do."""
        if more := set(names) - self.hoped:
            self.hoped |= more
            self._programs = {(pure, hopeful): made for (pure, hopeful), made in self._programs.items() if not hopeful}

    def code(self, beside: int, *texts: str, sentinel: str = "", stands_for: int = 0) -> list[Node]:
        """New statements that are indented like the row `beside`, and then by their own leading blanks.

        They stand behind `sentinel`, but for those that start with a directive's.
        """
        nodes = []
        for text in texts:
            bare = text.lstrip()
            own, _, rest = bare.partition(" ")
            if own in (OPENMP, OPENACC):
                nodes.append(self.tree.new_node(rest, beside, own, stands_for=stands_for))
            else:
                deeper = (len(text) - len(bare)) // INDENT
                nodes.append(self.tree.new_node(bare, beside, sentinel, deeper=deeper, stands_for=stands_for))
        return nodes

    def origin_of(self, row: int) -> int:
        return self.tree.origins[row - 1]

    def place_to_declare(self, routine: Routine) -> Line | None:
        """The line before which declarations can be added, if there is one."""
        unit = routine.unit
        first = unit.lines[0]
        late = (line for line in unit.specification if line.text.startswith("implicit") and line.number > first.number)
        return routine.top_of(first) if self.tree.has_room_before(first) and not any(late) else None

    def first_line_in(self, routine: Routine) -> Line:
        """The line before which `use` statements can be added."""
        unit = routine.unit
        lines = (line for node in self.tree.nodes_between(unit.line, unit.end_line) for line in node.lines)
        if unit.opening:
            lines = (line for line in dropwhile(lambda line: line is not unit.opening, lines))
        return next(line for line in lines if line is not unit.opening and not line.pragma)

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", print_tree(self.tree).lower()))

    def fresh_name(self, routine: Routine, wanted: str) -> str:
        """A new name that cannot clash with any that the routine declares or may import."""
        taken = self._taken.setdefault(routine.unit, set())
        name = stem = "psy_" * routine.scope.open + wanted[:50]
        count = 0
        while name in taken or name in self.words or routine.scope.find(name):
            count += 1
            name = f"{stem}_{count}"
        taken.add(name)
        return name

    def helper_name(self, routine: Routine, wanted: str) -> str:
        """The name of a variable that added lines use. Within a routine, it is the same each time it is asked for."""
        if (routine.unit, wanted) not in self._helpers:
            name = self.fresh_name(routine, wanted[:20] if routine.scope.open else f"psy_{wanted[:20]}")
            self._helpers[routine.unit, wanted] = name
        return self._helpers[routine.unit, wanted]

    @cached_property
    def compilation(self) -> Compilation:
        return self.build.compilation(self.file)

    def counters(self, routine: Routine, count: int) -> list[str]:
        """Counter names for the loops that stand for array assignments. All those in a routine share them."""
        known = self._counters.setdefault(routine.unit, [])
        known += [self.fresh_name(routine, "idx") for _ in range(count - len(known))]
        return known[:count]


def pragmas_before(line: Line, unit: Unit) -> list[Line]:
    if not (unit.pragmas and line.source.leads):
        return []
    others = (each.number for each in (*unit.lines, *unit.specification) if each.number < line.number)
    previous = max(others, default=unit.line)
    return [pragma for pragma in unit.pragmas if previous < pragma.number < line.number]


def _routine(unit: Unit, scope: Scope, tree: Tree) -> Routine:
    routine = Routine(unit, scope, tree)
    try:
        _find(unit.body, routine, scope, (), None)
    except UsageError as error:
        return Routine(unit, scope, tree, unread=error)
    except (Malformed, RecursionError):
        return Routine(unit, scope, tree, unread=UsageError("it cannot be read", line=unit.line))
    return routine


def _find(body: s.Body, routine: Routine, scope: Scope, around: tuple[s.Statement, ...], outer: Loop | None) -> None:
    for x in body:
        loop = None
        if isinstance(x, s.Do) or (isinstance(x, s.Assign) and not x.pointer and type_of(x.target, scope).rank):
            loop = Loop(x, routine, around, body, outer)
            routine.loops.append(loop)
            if outer:
                outer.inner.append(loop)
        if nested := s.nested(x):
            inner = scope.block(x) if isinstance(x, s.Block) else scope
            for part in (x.then, x.otherwise) if isinstance(x, s.If) else (nested,):
                _find(part, routine, inner, (*around, x), loop or outer)
