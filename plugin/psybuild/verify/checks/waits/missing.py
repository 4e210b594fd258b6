"""Missing waits for tasks, device queues, MPI requests and halo exchanges."""

from psybuild.fortran.statements import Jump
from psybuild.records.finding import NOT_PROVEN, Related
from psybuild.verify.checks.results import Results, name_of
from psybuild.verify.checks.teams import has_one_thread
from psybuild.verify.checks.waits.buffers import check_buffers
from psybuild.verify.checks.waits.consumers import Hazard, Reporter, covering_wait, dump, hazards, record_waits
from psybuild.verify.checks.waits.halos import depth_needed
from psybuild.verify.checks.waits.in_flight import in_flight
from psybuild.verify.checks.waits.operations import find_events, queue_of
from psybuild.verify.checks.waits.queues import Flight, Knowledge, Operation, State, can_be, conditions
from psybuild.verify.checks.waits.returns import anchor_of_work, check_return
from psybuild.verify.checks.waits.tokens import excludes, matches
from psybuild.verify.dependence.overlap import collide
from psybuild.verify.model.graph import Access, Graph, Node, Region
from psybuild.verify.symbolic.solver import Answer
from psybuild.verify.symbolic.terms import Term, negate

_LIBRARIES = ("mpi_", "omp_", "acc_")


def check_waits(graph: Graph, results: Results, callers_unaware: bool) -> None:
    """Report missing waits. `callers_unaware` means the original left nothing in flight, so no caller will wait."""
    events = find_events(graph)
    if not events.issues and not any(drain.line for drains in events.drains.values() for drain in drains):
        return
    for operation in events.issues.values():
        what = operation.region.directive.name if operation.region else operation.what.removeprefix("the ")
        results.checked(anchor_of_work(operation), what)
        check_buffers(graph, results, operation)
    states = in_flight(graph.nodes, events)
    reporter = Reporter(results, "missing-wait")
    for node in graph.nodes:
        state = states.get(node)
        waiting = node.call and node.call.callee.name.startswith(("mpi_wait", "mpi_test", "mpi_request"))
        if state and node.accesses and not waiting:
            found = list(hazards(node, state, node.accesses, _clash))
            reporter.report(found, state, lambda hazard: anchor_of_work(hazard.flight.operation), _place(node, found))
        if state and node.unseen:
            _check_unseen(results, reporter, node, state)
    last = graph.nodes[-1]
    unfinished = {flight.operation for flight in states.get(last, {})}
    for node in _returns(last):
        left = _left_in_flight(node, states.get(node, {}), events.issues.get(node), unfinished)
        check_return(graph, results, events, reporter, node, left, callers_unaware)
    record_waits(results, states, events)


def _left_in_flight(node: Node, state: State, issued: Operation | None, unfinished: set[Operation]) -> State:
    """Those of the `unfinished` operations that are in flight at a return, or are `issued` there."""
    left = State()
    for flight, known in state.items():
        if can_be(flight, known, node) and flight.operation in unfinished:
            left[flight] = known
    if issued and issued in unfinished:
        left[Flight(issued, frozenset())] = Knowledge()
    return left


def _enclosing(access: Access) -> Region | None:
    """The construct, if any, that puts the access on a queue of its own."""
    for region in reversed(access.node.context.regions):
        if queue_of(region) and (access.side or not region.directive.has("data")):
            return region
    return None


def _clash(flight: Flight, known: Knowledge, produced: Access, consumed: Access) -> Answer:
    operation = flight.operation
    given = conditions(flight, known)
    if operation.kind == "halo" and not consumed.write:
        depth = depth_needed(consumed)
        if depth == Term(0):
            return Answer.NEVER
        return min(collide(produced, consumed, flight.same, given), Answer.CERTAIN if depth else Answer.PERHAPS)
    device = [r for r in consumed.node.context.regions if r.directive.has("parallel", "kernels", "serial", "target")]
    on_host = not consumed.side and not any(r.directive.api == "acc" or r.directive.has("target") for r in device)
    if on_host and produced.side == "device":
        return Answer.NEVER
    if region := _enclosing(consumed):
        given += [negate(matches(flight, known, queue_of(region))), negate(excludes(flight, queue_of(region)))]
    answer = collide(produced, consumed, flight.same, given)
    if operation.kind == "mpi" and answer == Answer.PERHAPS and _is_only_threaded(consumed):
        return Answer.NEVER
    if has_one_thread(operation.region):
        return min(answer, Answer.PERHAPS)
    # Requests are often numbered by a running count, which the model cannot follow.
    return (
        Answer.NEVER
        if operation.kind == "mpi" and produced is operation.accesses[-1] and answer == Answer.PERHAPS
        else answer
    )


def _is_only_threaded(access: Access) -> bool:
    """Whether a tool has just moved the access to a host thread, which touches no more than the serial loop did."""
    regions = access.node.context.regions
    on_host = all(each.directive.api == "omp" and not each.directive.leaves[0].startswith("target") for each in regions)
    return bool(regions) and on_host and not access.copy and all(each.new for each in regions)


def _place(node: Node, found: list[Hazard]) -> Related:
    """Where the wait belongs: before the outermost loop or construct that holds the consumer but no producer."""
    around = node.context
    if around.regions and around.regions[-1].exit is node and around.regions[-1].directive.has("data"):
        return Related(node.line, "this statement")
    producers = [hazard.flight.operation for hazard in found]
    their_regions = {region for producer in producers for region in producer.node.context.regions}
    their_loops = {loop for producer in producers for loop in producer.node.context.loops}
    lines = [node.line]
    lines += [producer.line for producer in producers if producer.region in around.regions]
    lines += [region.line for region in around.regions if not (region in their_regions or region.directive.has("data"))]
    lines += [loop.line for loop in around.loops if loop not in their_loops]
    line = min(lines)
    return Related(line, "this statement" if line == node.line else "this construct")


def _returns(last: Node) -> list[Node]:
    returns = [node for node in last.predecessors if isinstance(node.statement, Jump) and not node.via]
    return [*returns, last]


def _check_unseen(results: Results, reporter: Reporter, node: Node, state: State) -> None:
    """Report an unseen callee that is called while module or common data is in flight, as it may use that data."""
    unknown = (callee for callee in node.unseen if not (callee.maybe_data or callee.described))
    callees = [callee for callee in unknown if not callee.name.startswith(_LIBRARIES)]
    if not callees:
        return
    are_pure = all(callee.pure for callee in callees)
    for flight, known in state.items():
        operation = flight.operation
        reachable = (a for a in operation.accesses if a.variable.kind == "module" and a.side != "device")
        access = next((a for a in reachable if a.write or not are_pure), None)
        if access and operation not in reporter.covered and can_be(flight, known, node):
            reporter.covered[operation] = Answer.PERHAPS
            name = name_of(access)
            callee = callees[0].name
            message = f"'{callee}' cannot be seen, and may use '{name}' while {operation.what} is still using it"
            fix = f"put {covering_wait([operation])} before this call, or verify this file together with '{callee}'"
            results.add(
                "missing-wait", NOT_PROVEN, node.line, name, message, fix, anchor_of_work(operation), dump([operation])
            )
