"""Missing waits for tasks, device queues, MPI requests and halo exchanges."""

from psybuild.fortran.statements import Jump
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks.consumers import Hazard, Reporter, covering_wait, dump, hazards, live_queue, record_waits
from psybuild.verify.checks.halos import depth_needed
from psybuild.verify.checks.operations import find_events, queue_of
from psybuild.verify.checks.queues import Events, Flight, Knowledge, Operation, State, can_be, conditions, in_flight
from psybuild.verify.checks.results import Results, name_of
from psybuild.verify.checks.tokens import matches
from psybuild.verify.dependence.overlap import collide
from psybuild.verify.dependence.solver import Answer
from psybuild.verify.dependence.terms import Term, negate
from psybuild.verify.model.graph import Access, Graph, Node, Region


def check_waits(graph: Graph, results: Results, callers_unaware: bool) -> None:
    """`callers_unaware`: the original left nothing in flight, so no caller can be expected to wait."""
    events = find_events(graph)
    if not events.issues and not any(drain.line for drains in events.drains.values() for drain in drains):
        return
    for operation in events.issues.values():
        results.checked(_anchor(operation), operation.region.directive.name if operation.region else operation.what[4:])
    states, reporter = in_flight(graph.nodes, events), Reporter(results, "missing-wait")
    for node in graph.nodes:
        state = states.get(node)
        waiting = node.call and node.call.callee.name.startswith(("mpi_wait", "mpi_test", "mpi_request"))
        if state and node.accesses and not waiting:
            found = list(hazards(node, state, node.accesses, _clash))
            reporter.report(found, state, lambda hazard: _anchor(hazard.flight.operation), _place(node, found))
    last = graph.nodes[-1]
    for node in _returns(last):
        state = {flight: known for flight, known in states.get(node, {}).items() if can_be(flight, known, node)}
        final = {flight.operation for flight in states.get(last, {})}
        left = {flight: known for flight, known in state.items() if flight.operation in final}
        left |= {Flight(events.issues[node], frozenset()): Knowledge()} if events.issues.get(node) in final else {}
        _check_return(graph, results, events, reporter, node, left, callers_unaware)
    record_waits(results, states, events)


def _anchor(operation: Operation) -> int:
    """The outermost shared-out loop of a construct stands for it, as that is what a script transformed."""
    regions = (region for access in operation.accesses for region in access.node.context.regions)
    inner = (region for region in regions if region.loops and operation.region in (*region.outer.regions, region))
    return next((region.anchor for region in inner), operation.line) if operation.region else operation.line


def _enclosing(access: Access) -> Region | None:
    """The construct, if any, that puts the access on a queue of its own."""
    for region in reversed(access.node.context.regions):
        if queue_of(region) and (access.side or not region.directive.has("data")):
            return region
    return None


def _clash(flight: Flight, known: Knowledge, produced: Access, consumed: Access) -> Answer:
    operation, given = flight.operation, conditions(flight, known)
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
        given.append(negate(matches(flight, known, queue_of(region))))
    answer = collide(produced, consumed, flight.same, given)
    # Requests are often numbered by a running count, which the model cannot follow.
    return (
        Answer.NEVER
        if operation.kind == "mpi" and produced is operation.accesses[-1] and answer == Answer.PERHAPS
        else answer
    )


def _place(node: Node, found: list[Hazard]) -> Related:
    """Before the outermost loop or construct that holds the consumer but none of the producers."""
    contexts = [hazard.flight.operation.node.context for hazard in found]
    regions = [
        r for r in node.context.regions if not any(r in c.regions for c in contexts) and not r.directive.has("data")
    ]
    own = [r for r in node.context.regions[-1:] if r.exit is node and r.directive.has("data")]
    loops = [loop for loop in node.context.loops if not any(loop in context.loops for context in contexts)]
    again = [hazard.flight.operation.line for hazard in found if hazard.flight.operation.region in node.context.regions]
    line = (
        node.line
        if own
        else min([node.line, *again, *(region.line for region in regions), *(loop.line for loop in loops)])
    )
    return Related(line, "this statement" if line == node.line else "this construct")


def _returns(last: Node) -> list[Node]:
    returns = [node for node in last.predecessors if isinstance(node.statement, Jump) and not node.via]
    return [*returns, last]


def _check_return(
    graph: Graph, results: Results, events: Events, reporter: Reporter, node: Node, state: State, callers_unaware: bool
) -> None:
    unit = graph.scope.unit
    for queue in dict.fromkeys(flight.operation.queue for flight in state):
        operations = [
            op for op in live_queue(state, {queue}) if op.accesses and reporter.covered.get(op) != Answer.CERTAIN
        ]
        if not operations:
            continue
        operation = operations[0]
        doubtful = all(flight.doubtful for flight in state if flight.operation in operations)
        sure = not doubtful and (callers_unaware or not all(_caller_may_wait(graph, events, op) for op in operations))
        for other in operations:
            reporter.covered[other] = Answer.CERTAIN if sure else Answer.PERHAPS
            results.taint(_anchor(other), VIOLATION if sure else NOT_PROVEN)
        access = next((access for access in operation.accesses if access.write), operation.accesses[0])
        message = f"'{unit.name}' returns while {operation.what} may still be using {access.text}"
        fix = f"put {covering_wait(operations)} before this {'end' if node is graph.nodes[-1] else 'return'}"
        if not sure:
            message, fix = f"{message}; whether something else waits for it is not known", f"unless it does, {fix}"
        verdict = VIOLATION if sure else NOT_PROVEN
        results.add(
            "missing-wait", verdict, node.line, name_of(access), message, fix, _anchor(operation), dump(operations)
        )


def _caller_may_wait(graph: Graph, events: Events, operation: Operation) -> bool:
    """Whether the routine looks designed to start work that its caller finishes."""
    unit = graph.scope.unit
    if unit.kind == "program" or any(
        access.variable.kind == "local" and not access.indirect for access in operation.accesses
    ):
        return False
    if operation.kind in ("mpi", "halo"):
        return True
    waits_elsewhere = any(
        d.line and d.covers(Flight(operation, operation.node.context.indices), Knowledge())
        for n, ds in events.drains.items()
        for d in ds
        if n.order > operation.node.order
    )
    if waits_elsewhere or operation.region is None:
        return False
    directive = operation.region.directive
    resident = directive.all("present", "deviceptr", "depend") or directive.argument("default") == "present"
    called = any(f"call{unit.name}" in line.text for other in graph.scope.program.own for line in other.lines)
    return bool(called or resident or not directive.has("parallel", "kernels", "serial", "target"))
