"""Names for the variables that transformations add to a file."""

import re
from functools import cached_property

from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.tree import Tree, print_tree
from psybuild.transform.routines import Routine

_PREFIX = "psy_"


class NewNames:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._taken: dict[Unit, set[str]] = {}
        self._counters: dict[Unit, list[str]] = {}
        self._helpers: dict[tuple[Unit, str], str] = {}

    @cached_property
    def words(self) -> set[str]:
        """Every word in the file, in comments too."""
        return set(re.findall(r"\w+", print_tree(self._tree).lower()))

    def fresh(self, routine: Routine, wanted: str) -> str:
        """A new name that cannot clash with any that the routine declares or may import."""
        stem = wanted[:50]
        if routine.scope.open:  # a module that is out of sight may supply any ordinary name
            stem = _PREFIX + stem
        taken = self._taken.setdefault(routine.unit, set())
        name = stem
        count = 0
        while name in taken or name in self.words or routine.scope.find(name):
            count += 1
            name = f"{stem}_{count}"
        taken.add(name)
        return name

    def reserve(self, routine: Routine, name: str) -> None:
        """Keeps a name that is being added, spelt just so, from being given out as a fresh one."""
        self._taken.setdefault(routine.unit, set()).add(name)

    def helper(self, routine: Routine, purpose: str) -> str:
        """The name of a variable that added lines use. Within a routine, it is the same each time it is asked for."""
        key = (routine.unit, purpose)
        if key not in self._helpers:
            stem = purpose[:20]
            self._helpers[key] = self.fresh(routine, stem if routine.scope.open else _PREFIX + stem)
        return self._helpers[key]

    def counters(self, routine: Routine, count: int) -> list[str]:
        """Counter names for the loops that stand for array assignments. All those in a routine share them."""
        known = self._counters.setdefault(routine.unit, [])
        while len(known) < count:
            known.append(self.fresh(routine, "idx"))
        return known[:count]
