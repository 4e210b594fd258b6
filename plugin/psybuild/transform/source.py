"""One file as a part of its build: what transformations are given."""

from collections.abc import Iterable
from functools import cached_property
from itertools import dropwhile

from psybuild.fortran.layout import INDENT, OPENACC, OPENMP
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.tree import Node, Tree
from psybuild.program.scopes.other_files import OtherFiles
from psybuild.program.scopes.program import Program
from psybuild.toolchain.compilation import Compilation
from psybuild.transform.new_names import NewNames
from psybuild.transform.programs import NO_PROMISE, Programs, Purity
from psybuild.transform.routines import Routine, routine_of


class Source:
    """A file's tree as a part of its build: what transformations are given."""

    def __init__(self, tree: Tree, build: OtherFiles, file: str) -> None:
        self.tree = tree
        self.build = build
        self.file = file
        self.fixed_form = tree.fixed_form
        self.units = tree.units
        self.names = NewNames(tree)
        self.programs = Programs(self.units, build, file)
        program = self.program()
        units = [inner for unit in self.units for inner in unit.walk() if inner.is_routine]
        self.routines = [routine_of(unit, program.scope(unit), tree) for unit in units]

    def program(self, purity: Purity = NO_PROMISE) -> Program:
        return self.programs.under(purity)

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
        if any(line.text.startswith("implicit") and line.number > first.number for line in unit.specification):
            return None
        return routine.top_of(first) if self.tree.has_room_before(first) else None

    def first_line_in(self, routine: Routine) -> Line:
        """The line before which `use` statements can be added."""
        unit = routine.unit
        lines: Iterable[Line] = (
            line for node in self.tree.nodes_between(unit.line, unit.end_line) for line in node.lines
        )
        if unit.opening:
            lines = dropwhile(lambda line: line is not unit.opening, lines)
        return next(line for line in lines if line is not unit.opening and not line.pragma)

    @cached_property
    def compilation(self) -> Compilation:
        return self.build.compilation(self.file)
