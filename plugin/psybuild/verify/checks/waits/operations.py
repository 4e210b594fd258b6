"""Finds where tasks and asynchronous device work start, and what waits for them."""

from dataclasses import replace
from functools import partial

from psybuild.verify.checks import teams
from psybuild.verify.checks.waits.queues import Drain, Events, Flight, Knowledge, Operation, Token
from psybuild.verify.checks.waits.requests import handed_over, library_events, request_copied
from psybuild.verify.checks.waits.tokens import names_any, of_kind, perhaps, token_of
from psybuild.verify.model.graph import Access, Graph, Region
from psybuild.verify.symbolic.terms import FALSE, TRUE, Term

_NO_QUEUE = Term(-1)  # `async` with no argument


def find_events(graph: Graph) -> Events:
    events = Events()
    for region in (region for region in graph.regions if not region.implied):
        (_openacc if region.directive.api == "acc" else _openmp)(graph, events, region)
    for node in graph.nodes:
        if node.call and (node.call.callee.library or node.call.callee.described):
            library_events(events, node, node.call)
        elif node.unmodelled or any(not callee.maybe_data for callee in node.unseen):
            events.drain(node, Drain("", partial(handed_over, node)))
        elif node.accesses:
            events.drain(node, Drain("", partial(request_copied, node)))
    return events


def _in_flight(graph: Graph, region: Region) -> list[Access]:
    """The accesses that a task or asynchronous construct leaves in flight.

    Its private copies are left out, and so are the scalars that a device only reads, which it gets by value.
    """
    device = not region.directive.has("task", "taskloop")
    own = {region, *(outer for outer in region.outer.regions[-1:] if outer.implied)}
    accesses = [
        access for access in graph.accesses(region) if own.isdisjoint(access.variable.regions) or access.indirect
    ]
    # A thread runs one task at a time.
    accesses = [access for access in accesses if device or access.indirect or not access.variable.threadprivate]
    written = {access.variable for access in accesses if access.write}
    by_value = (
        (lambda a: a.variable not in written and not (a.subscripts or a.variable.symbol.shape)) if device else None
    )
    kept = [access for access in accesses if access.side or not (by_value and by_value(access))]
    return [access for access in kept if access.side or not region.directive.has("data")]


def _values(region: Region, *names: str) -> list[list[Term]]:
    return [values for clause, values in region.values.items() if clause.name in names]


def queue_of(region: Region) -> tuple[Token, ...]:
    """The tokens that order a construct's work: its `async` queue or its `depend` items; none if it has neither."""
    if region.directive.api == "omp":
        return tuple(
            replace(t := token_of(item, mode), space=(t.space, parent_task(region))) for mode, item in region.depends
        )
    if region.directive.argument("async") == "acc_async_sync":
        return ()
    if region.directive.argument("async") == "acc_async_noval":
        return (Token("acc", (_NO_QUEUE,)),)
    return tuple(Token("acc", (values[0] if values else _NO_QUEUE,)) for values in _values(region, "async"))


def _may_not_wait(region: Region) -> bool:
    """Whether an `if` clause may switch off an OpenACC directive's wait."""
    if region.directive.has("parallel", "kernels", "serial"):  # these wait even if `if` keeps them on the host
        return False
    return any(value != Term(0) for values in _values(region, "if") for value in values)


def _openacc(graph: Graph, events: Events, region: Region) -> None:
    directive = region.directive
    own = queue_of(region)
    awaited = _values(region, "wait", "")
    if not awaited and directive.has("wait"):
        awaited = [[]]
    for queues in awaited:
        tokens = tuple(Token("acc", (queue,)) for queue in queues)
        covers = partial(names_any, tokens) if tokens else partial(of_kind, "acc")
        drain = Drain("acc wait", partial(perhaps, covers) if _may_not_wait(region) else covers, region.line, own)
        events.drain(region.entry, drain)
    if own and not directive.has("wait"):
        number = directive.argument("async")
        queue = f"queue {number}" if number else "the default queue"
        wait = f"!$acc wait({number})" if number else "!$acc wait"
        what = f"the '{directive.name}' on {queue}"
        events.issues[region.exit] = Operation(
            "acc", queue, what, region.exit, region.line, _in_flight(graph, region), own, region, wait
        )


def parent_task(region: Region) -> Region | None:
    """The construct whose task encloses this one. `taskwait` and `depend` relate only the children of one task."""
    owners = (r for r in reversed(region.outer.regions) if r.thread or r.directive.has("task", "target"))
    return next((owner for owner in owners if not owner.implied), None)


def _openmp(graph: Graph, events: Events, region: Region) -> None:
    directive = region.directive
    own = queue_of(region)
    offload = any(leaf.startswith("target") and leaf != "target data" for leaf in directive.leaves)
    deferred = region.deferred
    if region.joined and (region.thread or directive.has("target")):
        events.drain(region.joined, Drain("", partial(_started_in, region)))
    if own:
        if deferred or directive.all("nowait"):
            events.drain(region.entry, Drain(directive.name, partial(names_any, own), 0, own))
        else:
            events.drain(region.entry, Drain(directive.name, partial(names_any, own), region.line, ()))
    elif directive.has("taskwait") and not directive.all("depend"):
        events.drain(region.entry, Drain(directive.name, partial(_child_of, region), region.line))
    if deferred:
        what = f"the '{directive.name}' nowait" if offload else f"the '{directive.name}'"
        accesses = _in_flight(graph, region)
        events.issues[region.exit] = Operation(
            "task", "the task queue", what, region.exit, region.line, accesses, own, region, "!$omp taskwait"
        )
    elif directive.has("taskgroup", "taskloop"):
        events.drain(
            region.joined or region.exit,
            Drain("end of omp taskgroup", partial(_started_in, region), region.end_line * directive.has("taskgroup")),
        )
    elif region.team and teams.ends_with_barrier(region) and not region.orphaned:
        line = region.end_line * directive.has("barrier")
        events.drain(region.joined or region.exit, Drain("omp barrier", partial(_started_in, region.team), line))


def _started_in(region: Region, flight: Flight, _: Knowledge) -> Term:
    operation = flight.operation
    return TRUE if operation.kind == "task" and region in operation.node.context.regions else FALSE


def _child_of(wait: Region, flight: Flight, _: Knowledge) -> Term:
    task = flight.operation.region
    if task is None or flight.operation.kind != "task" or parent_task(task) is not parent_task(wait):
        return FALSE
    return TRUE
