"""The ways in which a loop may end the program, and whether threads would change what the user then sees."""

from dataclasses import dataclass, field

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, children, references
from psybuild.program.callees import callee_of
from psybuild.program.calls import Calls
from psybuild.program.constants import constant_condition
from psybuild.program.effects import effects_of
from psybuild.program.error_stops import fails
from psybuild.program.flow import Flow
from psybuild.program.names import Scope
from psybuild.program.operations import with_explicit_calls
from psybuild.program.survey import OUTPUT, VARYING, may_not_end, stop_message
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.refusal import Refusal


@dataclass
class Stops:
    """The ways in which a loop may end the program."""

    branches: list[tuple[s.If, s.Body, Scope]] = field(default_factory=list)  # its own, which always fail
    elsewhere: int = 0  # the line of another way, such as a callee that may stop
    messages: set[str] = field(default_factory=set)  # of all of them

    @property
    def shows_order(self) -> bool:
        """Whether what the program says as it stops may depend on which iteration stops it."""
        return len(self.messages) > 1 or not self.messages.isdisjoint((OUTPUT, VARYING))


def stops_in(body: s.Body, scope: Scope, calls: Calls, found: Stops, in_branch: bool = False) -> Stops:
    for written in body:
        x = with_explicit_calls(written, scope)
        messages = _messages(x, scope, calls, in_branch)
        found.messages |= messages
        if messages and not in_branch:
            found.elsewhere = found.elsewhere or x.line
        if not isinstance(written, s.If):
            stops_in(s.nested(x), scope.block(x) if isinstance(x, s.Block) else scope, calls, found, in_branch)
            continue
        known = constant_condition(written.condition, scope)
        for branch, is_taken in ((written.then, True), (written.otherwise, False)):
            if known in (None, is_taken):
                is_failing = not in_branch and fails(branch, scope) and _surely_ends(branch, scope, calls)
                found.branches += [(written, branch, scope)] if is_failing else []
                stops_in(branch, scope, calls, found, in_branch or is_failing)
    return found


def _surely_ends(branch: s.Body, scope: Scope, calls: Calls) -> bool:
    """Whether a failing branch ends the program by itself. `MPI_Abort` only makes its best attempt, and may return."""
    flow = Flow(scope.routine, whole=False)
    flow.walk(branch, scope)
    if not (flow.side_effects.failing_calls or flow.side_effects.library_calls):
        return True
    return bool(stops_in(branch, scope, calls, Stops(), in_branch=True).messages - {OUTPUT})


def _messages(x: s.Statement, scope: Scope, calls: Calls, in_branch: bool) -> set[str]:
    if isinstance(x, s.Jump):
        return {stop_message(x, scope.routine)} if x.kind == "stop" else set()
    if in_branch and isinstance(x, s.Action):
        return {OUTPUT}
    found: set[str] = set()
    for ref in references(*s.expressions(x)):
        is_statement = isinstance(x, s.Call) and ref == x.callee
        callee = callee_of(ref, scope, is_statement)
        if callee is None or scope.program.is_promised_pure(callee.name):
            continue
        bodies = [each for each in callee.specifics if not each.unit.interface_only]
        if is_statement and not bodies and (in_branch or effects_of((x,), scope).stops):
            found.add(OUTPUT)
        for each in bodies:
            found |= calls.stops(each.key) if in_branch or scope.program.summary(each).stops else set()
    return found


def check_later_iterations(analysis: LoopAnalysis, stops: Stops, private: set[str], calls: Calls) -> None:
    """Refuses a loop in which it may show that other threads have run iterations beyond the first failure."""
    body = s.nested(analysis.loop.statement)
    shared = analysis.body.written.keys() - {each for each, name in analysis.names.items() if name in private}
    stores = [x.target for x, _ in analysis.statements if isinstance(x, s.Assign)]
    for holder, branch, scope in stops.branches:
        named = [ref for x in s.walk(branch) for ref in references(*s.expressions(x))]
        for variable, sections in Flow(scope.routine, whole=False).walk(branch, scope).exposed.items():
            own = [ref for ref in named if ref.name == analysis.names.get(variable)]
            is_one_element = all(low and low == high for each in sections for low, high in each.flat or [(None, None)])
            if variable in shared and not (own and is_one_element and all(ref in stores for ref in own)):
                raise Refusal(f"it may stop and print '{variable.name}', which later iterations change", holder.line)
    failing_lines = {x.line for _, branch, _ in stops.branches for x in s.walk(branch)}
    keys = [each.key for callee, line in analysis.callees if line not in failing_lines for each in callee.specifics]
    if may_not_end(body) or any(calls.below(key).may_not_end for key in keys) or _relies_on_neighbours(analysis, stops):
        reason = "it may stop on bad data, with which the iterations after that one could crash or never end"
        raise Refusal(reason, stops.branches[0][0].line)


def _relies_on_neighbours(analysis: LoopAnalysis, stops: Stops) -> bool:
    """Whether a subscript may come from an array of which each iteration checks another element than it uses."""
    assignments = [x for x, _ in analysis.statements if isinstance(x, s.Assign) and x.target.bare]

    def elements_behind(exprs: list[Expr]) -> set[Ref]:
        found = set(references(*exprs))
        while more := {ref for x in assignments if x.target in found for ref in references(x.value)} - found:
            found |= more
        return {ref for ref in found if ref.args and not callee_of(ref, analysis.scope)}

    checked = elements_behind([holder.condition for holder, _, _ in stops.branches])
    data = (
        ref
        for ref, x, scope in analysis.references
        if not isinstance(x, s.Call) or ref != x.callee
        if not callee_of(ref, scope)
    )
    used = elements_behind([subscript for ref in data for subscript in children(ref)])
    return any(ref not in checked and ref.name == other.name for ref in used for other in checked)


def refusal_for(stops: Stops) -> Refusal:
    line = stops.elsewhere or stops.branches[0][0].line
    return Refusal("it may stop with a message, and on threads another iteration than the first could give it", line)
