"""Working out a property of a routine that rests on the same property of its callees, at any depth of calls."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.text import NOT_ANALYSABLE
from psybuild.program.call_graph import callees_first
from psybuild.program.dataflow.accesses import accesses_of, accesses_of_declarations
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.dataflow.callee_summaries import passed_procedures
from psybuild.program.scopes.names import Scope, scoped

# Up to this depth, a callee is analysed only when its caller asks for it, which spares those on dead branches.
_MAX_NESTING = 8


class BottomUp:
    """Keeps the routines that are being analysed, and the Python stack shallow however deep their calls go."""

    def __init__(
        self,
        callees: Callable[[str], Iterable[str]],
        is_known: Callable[[str], bool],
        work_out: Callable[[str], object],
    ) -> None:
        """Each of these takes a routine's key. `work_out` must make `is_known` true."""
        self._callees = callees
        self._is_known = is_known
        self._work_out = work_out
        self.active: dict[str, None] = {}  # callers first; to ask for one of these is to close a cycle

    @contextmanager
    def analysing(self, key: str) -> Iterator[None]:
        self.active[key] = None
        try:
            yield
        finally:
            del self.active[key]

    def prepare(self, key: str) -> None:
        """Call this before asking for a routine. Far down a chain of calls, it first works out all below it."""
        if len(self.active) < _MAX_NESTING or self._is_known(key):
            return
        outer = dict(self.active)
        try:
            for each in callees_first(key, self._callees, self._is_known, self.active):
                self._work_out(each)
        finally:
            self.active = outer


def callees_of(routine: Scope | None) -> list[str]:
    """The keys of the procedures with bodies that a routine calls, or passes to its callees."""
    found: list[Scope] = []
    with suppress(*NOT_ANALYSABLE):  # whoever analyses the routine deals with that
        for call in _calls_in(routine) if routine else ():
            if not call.callee.abstract:
                found += call.callee.specifics
            found += passed_procedures(call.ref, call.scope)
    return [each.key for each in found if not each.unit.interface_only]


def _calls_in(routine: Scope) -> list[ResolvedCall]:
    events = accesses_of_declarations(routine)
    for statement, scope in scoped(routine.unit.body, routine):
        events += accesses_of(statement, scope)
        if isinstance(statement, s.Block):
            events += accesses_of_declarations(scope.block(statement))
    return [event for event in events if isinstance(event, ResolvedCall)]
