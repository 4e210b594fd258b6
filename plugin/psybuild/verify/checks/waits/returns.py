"""Work that is still in flight when its routine returns."""

from psybuild.records.finding import NOT_PROVEN, VIOLATION
from psybuild.verify.checks.results import Results, name_of
from psybuild.verify.checks.teams import has_one_thread
from psybuild.verify.checks.waits.callers import is_followed_into_callers
from psybuild.verify.checks.waits.consumers import Reporter, covering_wait, dump, live_queue
from psybuild.verify.checks.waits.queues import Events, Flight, Knowledge, Operation, State
from psybuild.verify.model.graph import Access, Graph, Node
from psybuild.verify.symbolic.solver import Answer


def anchor_of_work(operation: Operation) -> int:
    """The line under which an operation's verdict is recorded.

    For a construct that is its outermost shared-out loop, as that is what a script transformed.
    """
    regions = (region for access in operation.accesses for region in access.node.context.regions)
    inner = (region for region in regions if region.loops and operation.region in (*region.outer.regions, region))
    return next((region.anchor for region in inner), operation.line) if operation.region else operation.line


def check_return(
    graph: Graph, results: Results, events: Events, reporter: Reporter, node: Node, state: State, callers_unaware: bool
) -> None:
    unit = graph.scope.unit
    internal = unit.host is not None and unit.host.kind not in ("module", "submodule")
    followed = state and (internal or not callers_unaware) and is_followed_into_callers(graph.scope)
    if followed:
        state = {flight: known for flight, known in state.items() if _uses_locals(graph, flight.operation)}
    if unit.kind == "program":  # the end of the program is a barrier
        state = {flight: known for flight, known in state.items() if not has_one_thread(flight.operation.region)}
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
            results.taint(anchor_of_work(other), VIOLATION if sure else NOT_PROVEN)
        written = [access for access in operation.accesses if access.write]
        access = (written or operation.accesses)[0] if not followed else _uses_locals(graph, operation)[0]
        message = f"'{unit.name}' returns while {operation.what} may still be using {access.text}"
        fix = f"put {covering_wait(operations)} before this {'end' if node is graph.nodes[-1] else 'return'}"
        if not sure:
            message = f"{message}; whether something else waits for it is not known"
            fix = f"unless it does, {fix}"
        verdict = VIOLATION if sure else NOT_PROVEN
        results.add(
            "missing-wait",
            verdict,
            node.line,
            name_of(access),
            message,
            fix,
            anchor_of_work(operation),
            dump(operations),
        )


def _uses_locals(graph: Graph, operation: Operation) -> list[Access]:
    """The operation's accesses to the routine's own locals. A host's locals outlive the call, and do not count."""
    local = (access for access in operation.accesses if access.variable.kind == "local" and not access.indirect)
    return [access for access in local if access.variable.scope.unit is graph.scope.unit]


def _caller_may_wait(graph: Graph, events: Events, operation: Operation) -> bool:
    """Whether the routine looks designed to start work that its caller finishes."""
    unit = graph.scope.unit
    if unit.kind == "program" or _uses_locals(graph, operation):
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
