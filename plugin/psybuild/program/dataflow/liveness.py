"""Liveness: whether the value that a variable has at some point may be read later.

Only a write of the whole variable ends its value, and passing it to a procedure counts as a read.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref
from psybuild.fortran.lexing.text import NAME
from psybuild.program.call_graph import reachable
from psybuild.program.dataflow.access import DEFINING, WRITING, Access, Mode
from psybuild.program.dataflow.accesses import Event, accesses_of, accesses_of_declarations, may_name
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.dataflow.control_flow import Context, ControlFlow, Latch, Point
from psybuild.program.scopes.names import Scope, Variable

# With one of these, a variable may be read where it is not named.
_ALIASED = ("pointer", "target", "equivalence", "cray", "volatile", "asynchronous")


class _Uses(NamedTuple):
    reads: set[Variable]
    kills: set[Variable]  # their old values are gone afterwards


class Liveness:
    """Follows values through some statements. What is outside them is left to `live_after` and `live_before`."""

    def __init__(self, body: s.Body, scope: Scope, optimistic: bool = False) -> None:
        """`optimistic` is for advice, and never for a proof: every loop runs, and any write sets all of a variable."""
        self.flow = ControlFlow(body, scope, loops_run=optimistic)
        self._optimistic = optimistic
        self._uses: dict[s.Statement, _Uses] = {}

    def readers(self, variable: Variable, starts: Iterable[Point]) -> list[s.Statement]:
        """The statements that may read the value that the variable has as control reaches one of the starts."""

        def onwards(point: Point) -> list[Point]:
            return [] if self.kills(point, variable) else self.flow.successors[point]

        found = []
        for point in reachable(starts, onwards):
            if point is not None and self.reads(point, variable):
                found.append(point.loop if isinstance(point, Latch) else point)
        return found

    def reads(self, point: s.Statement | Latch, variable: Variable) -> bool:
        if isinstance(point, Latch):
            loop = point.loop
            is_counter = loop.kind == "do" and loop.variable == variable.name
            return is_counter and self.flow.contexts[loop].scope.variable(loop.variable) is variable
        if isinstance(point, s.Action) and point.keyword == s.UNMODELLED:
            return may_name(point, variable, self.flow.contexts[point].scope)
        return variable in self._uses_of(point).reads or variable.name in _read_by_clauses(point)

    def kills(self, point: Point, variable: Variable) -> bool:
        return point is not None and not isinstance(point, Latch) and variable in self._uses_of(point).kills

    def _uses_of(self, statement: s.Statement) -> _Uses:
        if statement not in self._uses:
            context = self.flow.contexts[statement]
            uses = self._uses[statement] = _Uses(set(), set())
            self._add(uses, accesses_of(statement, context.scope), context)
            if isinstance(statement, s.Block):
                inner = context.scope.block(statement)
                self._add(uses, accesses_of_declarations(inner), context._replace(scope=inner))
        return self._uses[statement]

    def _add(self, uses: _Uses, events: Iterable[Event], context: Context) -> None:
        for event in events:
            if isinstance(event, ResolvedCall):
                self._add(uses, event.variables, context)
            elif isinstance(event, Access) and (variable := _variable(event.ref, context)):
                if event.mode not in DEFINING:
                    uses.reads.update(_with_selectors(variable))
                if self._ends_value(event, variable, context):
                    uses.kills.add(variable)

    def _ends_value(self, access: Access, variable: Variable, context: Context) -> bool:
        if self._optimistic:
            return access.mode in WRITING or access.mode is Mode.BIND
        is_whole = access.certain and access.ref.bare and not context.is_masked
        return access.mode is Mode.WRITE and is_whole and not variable.has("pointer")


def liveness_of(body: s.Body, scope: Scope) -> Liveness:
    found: Liveness | None = scope.known.get(("liveness", body))
    if found is None:
        found = scope.known["liveness", body] = Liveness(body, scope)
    return found


def live_after(body: s.Body, piece: s.Body, name: str, scope: Scope) -> bool:
    """Whether anything may read what a variable holds after a piece of a routine's body, whose scope is given.

    The name means what it does where the piece stands.
    """
    variable = liveness_of(body, scope).flow.contexts[piece[0]].scope.variable(name)
    return variable is None or _may_be_read_unnamed(variable, scope) or read_after(body, piece, name, scope)


def live_before(body: s.Body, statement: s.Statement, name: str, scope: Scope) -> bool:
    """As `live_after`, for what the variable holds just before a statement."""
    liveness = liveness_of(body, scope)
    variable = liveness.flow.contexts[statement].scope.variable(name)
    if variable is None or _may_be_read_unnamed(variable, scope):
        return True
    return is_used_by_internal_procedure(variable, scope) or bool(liveness.readers(variable, [statement]))


def read_after(body: s.Body, piece: s.Body, name: str, scope: Scope) -> bool:
    """As `live_after`, but counting only the reads that the routine and its internal procedures make by that name."""
    liveness = liveness_of(body, scope)
    place = liveness.flow.contexts[piece[0]].scope if piece else scope
    variable = place.variable(name)
    if variable is None:
        return False
    return is_used_by_internal_procedure(variable, scope) or bool(
        liveness.readers(variable, liveness.flow.exits(piece))
    )


def is_used_by_internal_procedure(variable: Variable, scope: Scope) -> bool:
    for unit in scope.unit.routines.values():
        if unit.interface_only:
            continue
        inner = scope.program.scope(unit)
        if inner.find(variable.name) not in (variable, None):
            continue
        liveness = liveness_of(unit.body, inner)
        if any(liveness.reads(x, variable) or liveness.kills(x, variable) for x in liveness.flow.contexts):
            return True
        bounds = (event for event in accesses_of_declarations(inner) if isinstance(event, Access))
        if any(each.ref.name == variable.name for each in bounds):
            return True
    return False


def _may_be_read_unnamed(variable: Variable, scope: Scope) -> bool:
    """Whether the value outlives the routine's call, or has other names."""
    is_own = variable.kind == "local" and variable.scope.unit is scope.unit
    return not is_own or variable.has(*_ALIASED) or variable.associate is not None


def _variable(ref: Ref, context: Context) -> Variable | None:
    """The variable that a designator starts with. None for the index of a `do concurrent` or `forall` around it."""
    loop = context.loop_over(ref.name) if ref.bare else None
    return None if loop and loop.kind != "do" else context.scope.variable(ref.name)


def _with_selectors(variable: Variable | None) -> Iterator[Variable]:
    """The variable and, if it is an associate name, what it stands for."""
    while variable:
        yield variable
        selector = variable.associate
        host = variable.scope.host
        variable = host.variable(selector.name) if isinstance(selector, Ref) and host else None


def _read_by_clauses(statement: s.Statement) -> list[str]:
    """The names that a directive's clauses or a loop's locality specifiers may read."""
    if isinstance(statement, s.Construct):
        arguments = [each.argument for each in statement.directive.clauses if each.name != "private"]
        return re.findall(NAME, " ".join(arguments))
    return re.findall(NAME, statement.locality) if isinstance(statement, s.Do) else []
