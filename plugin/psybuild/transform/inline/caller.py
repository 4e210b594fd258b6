"""The names and labels that inlining adds to one routine."""

from collections.abc import Hashable
from functools import cached_property
from itertools import count

from psybuild.fortran.printer import Unwritable
from psybuild.program.linked.survey import words_in
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.unseen_names import unseen_owner
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source

_FIRST_LABEL = 9000
_LAST_LABEL = 99999
_STEM = 23  # leaves room for a prefix and a number in the 31 characters of Fortran 95


class Clash(Exception):
    """Another inlining declares a name in another way. This one can be tried again once that is applied or dropped."""


class Caller:
    """Shared by the inlinings into a routine that are applied together, so that they agree on what a name means."""

    def __init__(self, source: Source, routine: Routine) -> None:
        self.source = source
        self.routine = routine
        self._names: dict[Hashable, str] = {}
        self._meanings: dict[str, Hashable] = {}
        self._labels = count(_FIRST_LABEL)

    def new_name(self, wanted: str) -> str:
        return self.source.names.fresh(self.routine, wanted[:_STEM].rstrip("_"))

    def shared_name(self, meaning: Hashable, wanted: str) -> str:
        """A new name, which is the same each time that it is asked for with this meaning."""
        if meaning not in self._names:
            self._names[meaning] = self.new_name(wanted)
        return self._names[meaning]

    def is_unused(self, name: str, scope: Scope) -> bool:
        """Whether a name that must be spelt just so could be declared."""
        return name not in self._words and scope.find(name) is None and not unseen_owner(name, scope)

    def claim(self, name: str, meaning: Hashable) -> bool:
        """Reserves a name that must be spelt just so, unless another inlining has given it another meaning."""
        self.source.names.reserve(self.routine, name)
        return self._meanings.setdefault(name, meaning) == meaning

    def new_label(self) -> str:
        label = next(each for each in self._labels if str(each) not in self._used_labels)
        if label > _LAST_LABEL:
            raise Unwritable
        return str(label)

    @cached_property
    def _used_labels(self) -> set[str]:
        unit = self.routine.unit
        return {line.label for line in (*unit.lines, *unit.specification)}

    @cached_property
    def _words(self) -> set[str]:
        """Those of its statements, and of any routine that it shares implicitly typed variables with."""
        unit = self.routine.unit
        outermost = unit.host if unit.host and unit.host.is_routine else unit
        nodes = self.source.tree.nodes_between(outermost.line, outermost.end_line)
        lines = [line for node in nodes for line in node.lines]
        spelt = {word for line in lines for word in words_in(line.source.text)}
        # In fixed form, a name may hold blanks.
        return spelt | {word for line in lines for word in words_in(line.text)} | {unit.top.name}
