"""What one iteration of a loop uses and costs, before anything is proven."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from psybuild.annotate.source import Loop
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.program.accessing import Accesses
from psybuild.program.callees import Callee, callee_of
from psybuild.program.flow import Flow
from psybuild.program.footprint import Footprint
from psybuild.program.linear import Linear
from psybuild.program.names import Scope, Variable
from psybuild.program.operations import spelt_out
from psybuild.program.program import Program
from psybuild.program.sections import Section, Sweep
from psybuild.program.summary import Work
from psybuild.program.work import UNKNOWN


@dataclass(eq=False)
class Study:
    loop: Loop
    scope: Scope
    header: Footprint  # of its bounds
    body: Footprint
    accesses: Accesses
    sweep: Sweep
    trips: Linear | None
    work: Work  # of an average iteration
    uneven: bool  # the iterations grow or shrink

    @property
    def has_own_sizes(self) -> bool:
        """Whether each iteration has extents of its own, as the tiles of a grid do."""
        return any(factors.count(UNKNOWN) > 1 for factors in self.work)

    def moves(self, section: Section) -> bool:
        """Whether it may be other elements in each iteration."""
        return any(self._varies(end) for span in section.flat for end in span)

    def is_pinned(self, section: Section) -> bool:
        """Whether both of its ends move, in some dimension."""
        return any(self._varies(low) and self._varies(high) for low, high in section.flat)

    def _varies(self, end: Linear | None) -> bool:
        return end is not None and any(number >= self.sweep.counter for number in end.temporaries)

    @cached_property
    def statements(self) -> list[tuple[s.Statement, Scope]]:
        return list(scoped(s.nested(self.loop.statement), self.scope))

    @cached_property
    def references(self) -> list[tuple[Ref, s.Statement, Scope]]:
        return [(ref, x, scope) for x, scope in self.statements for ref in references(*s.expressions(x))]

    @cached_property
    def names(self) -> dict[Variable, str]:
        """The variables that its own statements name, and that a directive in front of it can name alike."""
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
        """With their lines; not the intrinsics."""
        found = ((_callee(ref, x, scope), x.line) for ref, x, scope in self.references)
        return [(callee, line) for callee, line in found if callee and not callee.library]


def _callee(ref: Ref, x: s.Statement, scope: Scope) -> Callee | None:
    return callee_of(ref, scope, isinstance(x, s.Call) and ref is x.callee)


def _own(scope: Scope | None, study: Study) -> set[str]:
    """The names of the blocks between the loop and this scope."""
    return {*scope.variables, *_own(scope.host, study)} if scope and scope is not study.scope else set()


def scoped(body: s.Body, scope: Scope) -> Iterator[tuple[s.Statement, Scope]]:
    for x in body:
        yield spelt_out(x, scope), scope
        yield from scoped(s.nested(x), scope.block(x) if isinstance(x, s.Block) else scope)


def study_of(loop: Loop, program: Program) -> Study:
    scope = loop.scope_in(program)
    if ("study", loop) not in scope.known:
        flow, x = Flow(scope.routine, whole=False), spelt_out(loop.statement, scope)
        assert isinstance(x, s.Do)
        header = flow.accesses.here
        flow.accesses.line = x.line
        body, sweep, trips = flow.iteration(x, loop.statement, scope)
        flow.uneven = False
        work = flow.average(body.work, sweep)
        scope.known["study", loop] = Study(loop, scope, header, body, flow.accesses, sweep, trips, work, flow.uneven)
    found: Study = scope.known["study", loop]
    return found
