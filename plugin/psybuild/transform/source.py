"""One file as a part of its build: what transformations are given."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import dropwhile

from psybuild.fortran.layout import INDENT, OPENACC, OPENMP
from psybuild.fortran.source import Line
from psybuild.fortran.tree import Node, Tree, print_tree
from psybuild.fortran.units import Unit
from psybuild.hints.values import matches
from psybuild.program.other_files import OtherFiles
from psybuild.program.program import Program
from psybuild.toolchain.compilation import Compilation
from psybuild.transform.routines import Routine, routine_of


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
        self.routines = [routine_of(unit, program.scope(unit), tree) for unit in units]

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
