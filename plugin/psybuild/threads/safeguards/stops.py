"""The ways in which a loop may end the program, and whether threads would change what the user then sees."""

from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, children, references
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.error_stops import fails
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.linked.calls import Calls
from psybuild.program.linked.survey import OUTPUT, VARYING, may_not_end, stop_message
from psybuild.program.scopes.constants import constant_condition
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.flow import Flow
from psybuild.program.summaries.footprint import Sections
from psybuild.threads.analysis.loop import LoopAnalysis, is_one_element
from psybuild.transform.refusal import Refusal


class FailingBranch(NamedTuple):
    """A branch of an `if` that always ends the program."""

    test: s.If
    body: s.Body
    scope: Scope

    def exposed_reads(self) -> Sections:
        return Flow(self.scope.routine, whole=False).walk(self.body, self.scope).exposed


@dataclass
class Stops:
    """The ways in which a loop may end the program."""

    branches: list[FailingBranch] = field(default_factory=list)  # those in the loop itself
    elsewhere: int = 0  # the line of another way, such as a callee that may stop
    messages: set[str] = field(default_factory=set)  # of all of them

    @property
    def shows_order(self) -> bool:
        """Whether what the program says as it stops may depend on which iteration stops it."""
        return len(self.messages) > 1 or not self.messages.isdisjoint((OUTPUT, VARYING))


def stops_in(body: s.Body, scope: Scope, calls: Calls, found: Stops, in_branch: bool = False) -> Stops:
    for written in body:
        statement = with_explicit_calls(written, scope)
        messages = _messages(statement, scope, calls, in_branch)
        found.messages |= messages
        if messages and not in_branch:
            found.elsewhere = found.elsewhere or statement.line
        if not isinstance(written, s.If):
            inner = scope.block(statement) if isinstance(statement, s.Block) else scope
            stops_in(s.nested(statement), inner, calls, found, in_branch)
            continue
        known = constant_condition(written.condition, scope)
        for branch, is_taken in ((written.then, True), (written.otherwise, False)):
            if known in (None, is_taken):
                is_failing = not in_branch and fails(branch, scope) and _surely_ends(branch, scope, calls)
                if is_failing:
                    found.branches.append(FailingBranch(written, branch, scope))
                stops_in(branch, scope, calls, found, in_branch or is_failing)
    return found


def _surely_ends(branch: s.Body, scope: Scope, calls: Calls) -> bool:
    """Whether a failing branch ends the program by itself. `MPI_Abort` only makes its best attempt, and may return."""
    flow = Flow(scope.routine, whole=False)
    flow.walk(branch, scope)
    if not (flow.side_effects.failing_calls or flow.side_effects.library_calls):
        return True
    return bool(stops_in(branch, scope, calls, Stops(), in_branch=True).messages - {OUTPUT})


def _messages(statement: s.Statement, scope: Scope, calls: Calls, in_branch: bool) -> set[str]:
    if isinstance(statement, s.Jump):
        return {stop_message(statement, scope.routine)} if statement.kind == "stop" else set()
    if in_branch and isinstance(statement, s.Action):
        return {OUTPUT}
    found: set[str] = set()
    for ref in references(*s.expressions(statement)):
        is_statement = isinstance(statement, s.Call) and ref == statement.callee
        callee = callee_of(ref, scope, is_statement)
        if callee is None or scope.program.is_promised_pure(callee.name):
            continue
        bodies = [specific for specific in callee.specifics if not specific.unit.interface_only]
        if is_statement and not bodies and (in_branch or effects_of((statement,), scope).stops):
            found.add(OUTPUT)
        for specific in bodies:
            if in_branch or scope.program.summary(specific).stops:
                found |= calls.stops(specific.key)
    return found


def check_later_iterations(analysis: LoopAnalysis, stops: Stops, private: set[str], calls: Calls) -> None:
    """Refuses a loop in which it may show that other threads have run iterations beyond the first failure."""
    for branch in stops.branches:
        _check_prints_own_data(branch, analysis, private)
    if _may_hang(analysis, stops, calls) or _relies_on_neighbours(analysis, stops):
        reason = "it may stop on bad data, with which the iterations after that one could crash or never end"
        raise Refusal(reason, stops.branches[0].test.line)


def _check_prints_own_data(branch: FailingBranch, analysis: LoopAnalysis, private: set[str]) -> None:
    """Of the shared data that the loop writes, a failing branch may read only an element that its iteration stores."""
    stores = [assignment.target for assignment in analysis.assignments]
    refs = [ref for statement in s.walk(branch.body) for ref in references(*s.expressions(statement))]
    for variable, sections in branch.exposed_reads().items():
        name = analysis.names.get(variable)
        if variable not in analysis.body.written or name in private:
            continue
        reads = [ref for ref in refs if ref.name == name]
        if not (reads and all(map(is_one_element, sections)) and all(ref in stores for ref in reads)):
            raise Refusal(f"it may stop and print '{variable.name}', which later iterations change", branch.test.line)


def _may_hang(analysis: LoopAnalysis, stops: Stops, calls: Calls) -> bool:
    if may_not_end(s.nested(analysis.loop.statement)):
        return True
    failing_lines = {statement.line for branch in stops.branches for statement in s.walk(branch.body)}
    callees = [callee for callee, line in analysis.callees if line not in failing_lines]
    return any(calls.below(specific.key).may_not_end for callee in callees for specific in callee.specifics)


def _relies_on_neighbours(analysis: LoopAnalysis, stops: Stops) -> bool:
    """Whether a subscript may come from an array of which each iteration checks another element than it uses."""
    checked = _elements_behind([branch.test.condition for branch in stops.branches], analysis)
    subscripts: list[Expr] = []
    for ref, statement, scope in analysis.references:
        is_subroutine = isinstance(statement, s.Call) and ref == statement.callee
        if not (is_subroutine or callee_of(ref, scope)):
            subscripts += children(ref)
    checked_arrays = {ref.name for ref in checked}
    return any(ref.name in checked_arrays for ref in _elements_behind(subscripts, analysis) - checked)


def _elements_behind(exprs: list[Expr], analysis: LoopAnalysis) -> set[Ref]:
    """The array elements that the expressions read, directly or through the loop's scalars."""
    found = set(references(*exprs))
    while True:
        values = [store.value for store in analysis.assignments if store.target.bare and store.target in found]
        if found.issuperset(references(*values)):
            return {ref for ref in found if ref.args and not callee_of(ref, analysis.scope)}
        found.update(references(*values))


def refusal_for(stops: Stops) -> Refusal:
    line = stops.elsewhere or stops.branches[0].test.line
    return Refusal("it may stop with a message, and on threads another iteration than the first could give it", line)
