"""What one iteration of a loop uses and costs, before anything is proven."""

from functools import cached_property

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.program.callees import Callee, callee_of
from psybuild.program.effects import effects_of
from psybuild.program.flow import Flow
from psybuild.program.footprint import Footprint
from psybuild.program.linear import Linear
from psybuild.program.names import Namespace, Scope, Variable, scoped
from psybuild.program.operations import with_explicit_calls
from psybuild.program.section_accesses import SectionAccesses
from psybuild.program.sections import Section
from psybuild.program.side_effects import SideEffects
from psybuild.program.summary import Work
from psybuild.program.work import UNKNOWN
from psybuild.transform.routines import Loop


class LoopAnalysis:
    """The accesses and work of one loop. Only its bounds are analysed until more is asked for."""

    def __init__(self, loop: Loop, scope: Scope) -> None:
        x = with_explicit_calls(loop.statement, scope)
        assert isinstance(x, s.Do)
        self.loop, self.scope, self._statement = loop, scope, x
        self.sweep, self.trips = Flow(scope.routine, whole=False).sweep(x, scope)

    @cached_property
    def _walked(self) -> tuple[Flow, Footprint, Footprint, Work]:
        flow, written = Flow(self.scope.routine, whole=False), self.loop.statement
        header, flow.side_effects.line = flow.accesses.here, written.line
        flow.accesses.changing = {variable for variable, _ in effects_of((written,), self.scope).writes}
        body, self.sweep, self.trips = flow.iteration(self._statement, written, self.scope)
        flow.uneven = False
        return flow, header, body, flow.average(body.work, self.sweep)

    @property
    def accesses(self) -> SectionAccesses:
        return self._walked[0].accesses

    @property
    def side_effects(self) -> SideEffects:
        return self._walked[0].side_effects

    @property
    def header(self) -> Footprint:
        """The footprint of the loop's bounds."""
        return self._walked[1]

    @property
    def body(self) -> Footprint:
        return self._walked[2]

    @property
    def work(self) -> Work:
        """The work of an average iteration."""
        return self._walked[3]

    @property
    def uneven(self) -> bool:
        """Whether the iterations grow or shrink."""
        return self._walked[0].uneven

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
        return [
            (with_explicit_calls(x, scope), scope) for x, scope in scoped(s.nested(self.loop.statement), self.scope)
        ]

    @cached_property
    def references(self) -> list[tuple[Ref, s.Statement, Scope]]:
        return [(ref, x, scope) for x, scope in self.statements for ref in references(*s.expressions(x))]

    @cached_property
    def names(self) -> dict[Variable, str]:
        """The variables that the loop's own statements name, if a directive before the loop can use the same name."""
        named = {(ref.name, scope): None for ref, x, scope in self.references if not _callee(ref, x, scope)}
        named |= {(x.variable, scope): None for x, scope in self.statements if isinstance(x, s.Do) and x.variable}
        named |= {(ref.name, self.scope): None for ref in references(*s.expressions(self.loop.statement)) if ref.bare}
        named[self.loop.variable, self.scope] = None
        found = {}
        for name, scope in named:
            variable = scope.variable(name)
            if variable and (scope is self.scope or self.scope.find(name) is variable or name not in _own(scope, self)):
                found[variable] = name
        return found

    @cached_property
    def callees(self) -> list[tuple[Callee, int]]:
        """The procedures that the loop calls, other than intrinsics, each with its line."""
        found = ((_callee(ref, x, scope), x.line) for ref, x, scope in self.references)
        return [(callee, line) for callee, line in found if callee and not callee.library]


def _callee(ref: Ref, x: s.Statement, scope: Scope) -> Callee | None:
    return callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee)


def _own(scope: Scope | None, analysis: LoopAnalysis) -> set[str]:
    """The names declared by the blocks between the loop and this scope."""
    return {*scope.variables, *_own(scope.host, analysis)} if scope and scope is not analysis.scope else set()


def analysis_of(loop: Loop, program: Namespace) -> LoopAnalysis:
    scope = loop.scope_in(program)
    if ("study", loop) not in scope.known:
        scope.known["study", loop] = LoopAnalysis(loop, scope)
    found: LoopAnalysis = scope.known["study", loop]
    return found
