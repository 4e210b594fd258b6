"""One file's routines, with the loops and array assignments that directives may go on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.joining import join_lines
from psybuild.fortran.source import Line, read_lines
from psybuild.fortran.text import Malformed
from psybuild.fortran.units import Unit, read_units
from psybuild.hints.values import matches
from psybuild.program.expression_types import type_of
from psybuild.program.names import Namespace, Scope
from psybuild.program.other_files import OtherFiles
from psybuild.program.program import Program
from psybuild.toolchain.compilation import Compilation
from psybuild.transform.document import Row, text_of
from psybuild.transform.writing import lines_of


@dataclass(eq=False)
class Routine:
    unit: Unit
    scope: Scope
    loops: "list[Loop]" = field(default_factory=list)  # in the order of their lines
    unread: UsageError | None = None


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
    def lines(self) -> list[Line]:
        """The loop's lines. Empty if it is only part of a statement."""
        unit = self.routine.unit
        span = unit.spans.get(self.statement)
        return unit.lines[span.start : span.stop] if span else []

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
    def __init__(
        self, rows: list[Row], fixed_form: bool, build: OtherFiles, file: str, units: list[Unit] | None = None
    ):
        """Pass `units` if the rows have been parsed already."""
        self.rows, self.fixed_form, self.build, self.file = rows, fixed_form, build, file
        self.text = text_of(rows)
        self.units = read_units(read_lines(self.text, fixed_form)) if units is None else units
        self.hoped: set[str] = set()  # unseen callees taken to be pure, to find out whether a promise would help
        self._programs: dict[tuple[tuple[str, ...], bool], Program] = {}
        self._taken: dict[Unit, set[str]] = {}
        self._counters: dict[Unit, list[str]] = {}
        self._helpers: dict[tuple[Unit, str], str] = {}
        program = self.program()
        units = [inner for unit in self.units for inner in unit.walk() if inner.is_routine]
        self.routines = [_routine(unit, program.scope(unit)) for unit in units]

    def rewritten(self, rows: list[Row]) -> "Source":
        return Source(rows, self.fixed_form, self.build, self.file)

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

    def written(self, text: str, beside: int, sentinel: str = "", label: str = "", deeper: int = 0) -> list[Row]:
        """Rows for a statement or a directive, which stand for the line `beside` and are indented like it."""
        row = self.rows[beside - 1]
        code = (" " * 6 + row.text[6:] if self.fixed_form else row.text).expandtabs()
        indent = len(code) - len(code.lstrip()) + 2 * deeper
        return [Row(line, row.origin) for line in lines_of(text, self.fixed_form, indent, sentinel, label)]

    def has_hollerith(self, line: Line) -> bool:
        """Whether a statement has such a constant, which the reader has made a string, so that it cannot be copied."""
        if "'" not in line.source.text:
            return False
        texts = [row.text for row in self.rows[line.source.first - 1 : line.source.last]]
        return join_lines(texts, self.fixed_form) != join_lines(texts, self.fixed_form, hollerith=False)

    def top_of(self, loop: Loop) -> int:
        """The line before which the loop's directive goes: above any compiler directive, which must stay next to it."""
        return self.top_of_line(loop.lines[0], loop.routine) if loop.lines else loop.first

    def top_of_line(self, line: Line, routine: Routine) -> int:
        return min([line.number, *(pragma.number for pragma in pragmas_before(line, routine.unit))])

    def place_to_declare(self, routine: Routine) -> int:
        """The line before which declarations can be added, or 0 if there is no such place."""
        unit = routine.unit
        first = unit.lines[0]
        late = (line for line in unit.specification if line.text.startswith("implicit") and line.number > first.number)
        if not first.source.leads or any(late):
            return 0
        return self.top_of_line(first, routine)

    def declarations_like(self, routine: Routine) -> int:
        """The line whose origin and indentation added declarations take."""
        unit = routine.unit
        return max(
            (line.number for line in unit.specification if line.number < unit.lines[0].number), default=unit.line
        )

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text.lower()))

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
    if not unit.pragmas:
        return []
    others = (each.number for each in (*unit.lines, *unit.specification) if each.number < line.number)
    previous = max(others, default=unit.line)
    return [pragma for pragma in unit.pragmas if previous < pragma.number < line.number]


def _routine(unit: Unit, scope: Scope) -> Routine:
    routine = Routine(unit, scope)
    try:
        _find(unit.body, routine, scope, (), None)
    except UsageError as error:
        return Routine(unit, scope, unread=error)
    except (Malformed, RecursionError):
        return Routine(unit, scope, unread=UsageError("it cannot be read", line=unit.line))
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
