"""The source text, as the `matching.Tree` that rules are matched against."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.policy.names import calls_in, prefixes_of
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.linked.survey import kernel_types
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source


class MatchingTree:
    is_layer = False

    def __init__(self, source: Source) -> None:
        self._source = source

    def routines(self) -> list[Routine]:
        return self._source.routines

    def loops(self, routine: Routine) -> list[Loop]:
        return [loop for loop in routine.loops if loop.counts]

    def routine_names(self, routine: Routine) -> list[str]:
        return [routine.unit.name]

    def kernel_names(self, routine: Routine) -> list[str]:
        types = kernel_types(routine.unit)
        return [*types, routine.unit.name, routine.unit.top.name] if types else []

    def offered(self, kind: str, criterion: str, loop: Loop) -> list[str]:
        if criterion == "routine":
            return self.routine_names(loop.routine)
        if criterion == "names":
            return [loop.variable]
        if criterion == "inside":
            return [outer.variable for outer in loop.enclosing]
        if criterion == "bound":
            return [name for ref in references(*s.expressions(loop.statement)) for name in prefixes_of(ref)]
        if criterion == "calls":
            return [name for ref in calls_in(s.nested(loop.statement), loop) for name in _names_of(ref)]
        return _names_written(loop)

    def depth(self, loop: Loop) -> int:
        return sum(outer.counts for outer in loop.enclosing) + 1

    def is_innermost(self, loop: Loop) -> bool:
        return not any(inner.counts for inner in loop.descendants)

    def names_used(self, node: Loop | Routine) -> set[str]:
        return names_used(node)


def _names_of(ref: Ref) -> list[str]:
    """A bound procedure also answers to its own name."""
    return [*prefixes_of(ref), ref.parts[-1].name]


def _names_written(loop: Loop) -> list[str]:
    """The targets of the loop's assignments, and what else it writes besides its counters."""
    body = s.nested(loop.statement)
    names = []
    for statement in s.walk(body):
        if isinstance(statement, s.Assign):
            names += prefixes_of(statement.target)
    counters = {inner.variable for inner in loop.walk()}
    return names + [
        variable.name for variable, _ in effects_of(body, loop.scope).writes if variable.name not in counters
    ]


def names_used(node: Loop | Routine) -> set[str]:
    routine = node if isinstance(node, Routine) else node.routine
    if routine.unread:
        return set()
    body = routine.unit.body if isinstance(node, Routine) else (node.statement,)
    names = {callee.name for callee in effects_of(body, routine.scope).unseen}
    for statement in s.walk(body):
        if isinstance(statement, s.Do):
            names.add(statement.variable)
        for ref in references(*s.expressions(statement)):
            names.update(_names_of(ref))
    return names
