"""What one iteration of a loop uses and costs, before anything is proven."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.program.arrays.sections import Section
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.side_effects import SideEffects
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.names import Namespace, Scope, Variable, scoped
from psybuild.program.summaries.flow import Flow
from psybuild.program.summaries.footprint import Footprint
from psybuild.program.summaries.section_accesses import SectionAccesses
from psybuild.program.summary import Work
from psybuild.program.work import UNKNOWN
from psybuild.transform.routines import Loop


class _Iteration(NamedTuple):
    flow: Flow
    header: Footprint
    body: Footprint
    work: Work


class LoopAnalysis:
    """The accesses and work of one loop. Only its bounds are analysed until more is asked for."""

    def __init__(self, loop: Loop, scope: Scope) -> None:
        explicit = with_explicit_calls(loop.statement, scope)
        assert isinstance(explicit, s.Do)
        self.loop = loop
        self.scope = scope
        self._explicit = explicit
        self.sweep, self.trips = Flow(scope.routine, whole=False).sweep(explicit, scope)

    @cached_property
    def _iteration(self) -> _Iteration:
        written = self.loop.statement
        flow = Flow(self.scope.routine, whole=False)
        header = flow.accesses.here
        flow.side_effects.line = written.line
        flow.accesses.changing = {variable for variable, _ in effects_of((written,), self.scope).writes}
        body, self.sweep, self.trips = flow.iteration(self._explicit, written, self.scope)
        flow.uneven = False
        return _Iteration(flow, header, body, flow.average(body.work, self.sweep))

    @property
    def accesses(self) -> SectionAccesses:
        return self._iteration.flow.accesses

    @property
    def side_effects(self) -> SideEffects:
        return self._iteration.flow.side_effects

    @property
    def header(self) -> Footprint:
        """The footprint of the loop's bounds."""
        return self._iteration.header

    @property
    def body(self) -> Footprint:
        return self._iteration.body

    @property
    def work(self) -> Work:
        """The work of an average iteration."""
        return self._iteration.work

    @property
    def uneven(self) -> bool:
        """Whether the iterations grow or shrink."""
        return self._iteration.flow.uneven

    @property
    def has_own_sizes(self) -> bool:
        """Whether each iteration has extents of its own, as the tiles of a grid do."""
        return any(factors.count(UNKNOWN) > 1 for factors in self.work)

    def moves(self, section: Section) -> bool:
        """Whether the section may cover different elements in each iteration."""
        return any(self._varies(end) for span in section.flat for end in span)

    def both_ends_vary(self, section: Section) -> bool:
        """Whether both ends of the section vary with the iteration, in some dimension."""
        return any(self._varies(low) and self._varies(high) for low, high in section.flat)

    def _varies(self, end: Linear | None) -> bool:
        return end is not None and any(number >= self.sweep.counter for number in end.temporaries)

    @cached_property
    def statements(self) -> list[tuple[s.Statement, Scope]]:
        written = scoped(s.nested(self.loop.statement), self.scope)
        return [(with_explicit_calls(statement, scope), scope) for statement, scope in written]

    @cached_property
    def assignments(self) -> list[s.Assign]:
        return [statement for statement, _ in self.statements if isinstance(statement, s.Assign)]

    @cached_property
    def references(self) -> list[tuple[Ref, s.Statement, Scope]]:
        found = []
        for statement, scope in self.statements:
            found += [(ref, statement, scope) for ref in references(*s.expressions(statement))]
        return found

    @cached_property
    def statements_naming(self) -> dict[str, list[s.Statement]]:
        """For each name, the statement of each reference to it."""
        found: dict[str, list[s.Statement]] = {}
        for ref, x, _ in self.references:
            found.setdefault(ref.name, []).append(x)
        return found

    @cached_property
    def names(self) -> dict[Variable, str]:
        """The variables that the loop's own statements name, if a directive before the loop can use the same name."""
        found = {}
        for name, scope in dict.fromkeys(self._mentions()):
            variable = scope.variable(name)
            if not variable:
                continue
            if scope is self.scope or self.scope.find(name) is variable or not self._is_declared_inside(name, scope):
                found[variable] = name
        return found

    def _mentions(self) -> Iterator[tuple[str, Scope]]:
        for ref, statement, scope in self.references:
            if not _callee(ref, statement, scope):
                yield ref.name, scope
        for statement, scope in self.statements:
            if isinstance(statement, s.Do) and statement.variable:
                yield statement.variable, scope
        for ref in references(*s.expressions(self.loop.statement)):
            if ref.bare:
                yield ref.name, self.scope
        yield self.loop.variable, self.scope

    def _is_declared_inside(self, name: str, scope: Scope | None) -> bool:
        """Whether one of the blocks between the loop and this scope declares the name."""
        while scope and scope is not self.scope:
            if name in scope.variables:
                return True
            scope = scope.host
        return False

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The inverse of `names`."""
        return {name: variable for variable, name in self.names.items()}

    @property
    def written_names(self) -> set[str]:
        return {name for variable, name in self.names.items() if variable in self.body.written}

    def is_only_passed(self, variable: Variable) -> bool:
        """Whether the variable counts as written only because a callee may write it."""
        return self.accesses.writers.get(variable) == ""

    def line_of(self, variable: Variable) -> int:
        """The line where the loop first sets the variable, or else first names it."""
        name = self.names.get(variable)
        for assignment in self.assignments:
            if assignment.target.name == name:
                return assignment.line
        return next((statement.line for ref, statement, _ in self.references if ref.name == name), self.loop.first)

    @cached_property
    def callees(self) -> list[tuple[Callee, int]]:
        """The procedures that the loop calls, other than intrinsics, each with its line."""
        found = ((_callee(ref, statement, scope), statement.line) for ref, statement, scope in self.references)
        return [(callee, line) for callee, line in found if callee and not callee.library]


def _callee(ref: Ref, statement: s.Statement, scope: Scope) -> Callee | None:
    return callee_of(ref, scope, isinstance(statement, s.Call) and ref == statement.callee)


def analysis_of(loop: Loop, program: Namespace) -> LoopAnalysis:
    scope = loop.scope_in(program)
    key = (LoopAnalysis, loop)
    if key not in scope.known:
        scope.known[key] = LoopAnalysis(loop, scope)
    found: LoopAnalysis = scope.known[key]
    return found


def is_one_element(section: Section) -> bool:
    return bool(section.flat) and all(low and low == high for low, high in section.flat)
