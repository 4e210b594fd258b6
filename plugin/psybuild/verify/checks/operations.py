"""Where tasks, device queues, MPI requests and halo exchanges start, and what waits for them."""

from dataclasses import replace
from functools import partial

from psybuild.verify.checks import teams
from psybuild.verify.checks.queues import Drain, Events, Flight, Knowledge, Operation, Token, tokens_of
from psybuild.verify.dependence.coverage import solve_for
from psybuild.verify.dependence.terms import (
    FALSE,
    TRUE,
    Term,
    all_of,
    any_of,
    at_least,
    equal,
    index,
    substitute,
    term,
    unknowns,
)
from psybuild.verify.model import library
from psybuild.verify.model.graph import Access, CallSite, Graph, Node, Region

_NO_QUEUE = Term(-1)  # `async` with no argument


def find_events(graph: Graph) -> Events:
    events = Events()
    for region in graph.regions:
        (_openacc if region.directive.api == "acc" else _openmp)(graph, events, region)
    for node in graph.nodes:
        if node.call and node.call.callee.library:
            _library(events, node, node.call)
        elif node.unmodelled or any(not callee.maybe_data for callee in node.unseen):
            events.drain(node, Drain("", partial(_handed_over, node)))
        elif node.accesses:
            events.drain(node, Drain("", partial(_request_copied, node)))
    return events


def token_of(access: Access, read_only: bool = False) -> Token:
    """A section is known by its first element."""
    starts = {atom: Term() for _, value in access.subscripts for atom in value.indices if atom.startswith("element#")}
    return Token((access.variable, access.path), tuple(substitute(v, starts) for _, v in access.subscripts), read_only)


def matches(flight: Flight, known: Knowledge, tokens: tuple[Token, ...]) -> Term:
    """The condition under which something that names these tokens comes after the operation."""
    return any_of(
        all_of(equal(*pair) for pair in zip(ours.place, theirs.place, strict=False))
        for ours in tokens_of(flight, known)
        for theirs in tokens
        if ours.space == theirs.space and not (ours.read_only and theirs.read_only)
    )


def _of_kind(kind: str, flight: Flight, _: Knowledge) -> Term:
    return TRUE if flight.operation.kind == kind else FALSE


def _named(tokens: tuple[Token, ...], flight: Flight, known: Knowledge) -> Term:
    return matches(flight, known, tokens)


def _in_flight(graph: Graph, region: Region) -> list[Access]:
    """Its private copies are its own, and a device gets its scalars by value."""
    device = not region.directive.has("task", "taskloop")
    accesses = [access for access in graph.accesses(region) if region not in access.variable.regions or access.indirect]
    written = {access.variable for access in accesses if access.write}
    by_value = (
        (lambda a: a.variable not in written and not (a.subscripts or a.variable.symbol.shape)) if device else None
    )
    kept = [access for access in accesses if access.side or not (by_value and by_value(access))]
    return [access for access in kept if access.side or not region.directive.has("data")]


def _values(region: Region, *names: str) -> list[list[Term]]:
    return [values for clause, values in region.values.items() if clause.name in names]


def queue_of(region: Region) -> tuple[Token, ...]:
    """The tokens that order a construct's own work; none if it is synchronous."""
    if region.directive.api == "omp":
        return tuple(
            replace(t := token_of(item, mode == "in"), space=(t.space, parent_task(region)))
            for mode, item in region.depends
        )
    if region.directive.argument("async") == "acc_async_sync":
        return ()
    return tuple(Token("acc", (values[0] if values else _NO_QUEUE,)) for values in _values(region, "async"))


def _openacc(graph: Graph, events: Events, region: Region) -> None:
    directive, own = region.directive, queue_of(region)
    awaited = _values(region, "wait", "") or ([[]] if directive.has("wait") else [])
    for queues in awaited:
        covers = partial(_named, tuple(Token("acc", (q,)) for q in queues)) if queues else partial(_of_kind, "acc")
        unsure = directive.has("wait") and any(value != Term(0) for values in _values(region, "if") for value in values)
        drain = Drain("acc wait", partial(_perhaps, covers) if unsure else covers, region.line, own)
        events.drain(region.entry, drain)
    if own and not directive.has("wait"):
        number = directive.argument("async")
        queue, wait = (f"queue {number}", f"!$acc wait({number})") if number else ("the default queue", "!$acc wait")
        what = f"the '{directive.name}' on {queue}"
        events.issues[region.exit] = Operation(
            "acc", queue, what, region.exit, region.line, _in_flight(graph, region), own, region, wait
        )


def _perhaps(covers: "partial[Term]", flight: Flight, known: Knowledge) -> Term | None:
    return FALSE if covers(flight, known) == FALSE else None


def _only_if(condition: Term, covers: "partial[Term]", flight: Flight, known: Knowledge) -> Term:
    return all_of([condition, covers(flight, known)])


def parent_task(region: Region) -> Region | None:
    """`taskwait` and `depend` relate only the children of one task."""
    owners = (r for r in reversed(region.outer.regions) if r.thread or r.directive.has("task", "target"))
    return next(owners, None)


def _openmp(graph: Graph, events: Events, region: Region) -> None:
    directive, own = region.directive, queue_of(region)
    offload = any(leaf.startswith("target") and leaf != "target data" for leaf in directive.leaves)
    deferred = directive.has("task") or directive.all("nogroup") or (offload and directive.all("nowait"))
    if directive.has("task") and [Term(-1)] in _values(region, "if"):
        deferred = False
    if own:
        blocks = not deferred and not directive.all("nowait")
        events.drain(
            region.entry, Drain(directive.name, partial(_named, own), region.line * blocks, () if blocks else own)
        )
    elif directive.has("taskwait"):
        events.drain(region.entry, Drain(directive.name, partial(_child_of, region), region.line))
    if deferred:
        what = f"the '{directive.name}'{' nowait' * offload}"
        accesses = _in_flight(graph, region)
        events.issues[region.exit] = Operation(
            "task", "the task queue", what, region.exit, region.line, accesses, own, region, "!$omp taskwait"
        )
    elif directive.has("taskgroup", "taskloop"):
        events.drain(
            region.exit,
            Drain("end of omp taskgroup", partial(_started_in, region), region.end_line * directive.has("taskgroup")),
        )
    elif region.team and teams.ends_with_barrier(region) and not region.orphaned:
        line = region.end_line * directive.has("barrier")
        events.drain(region.exit, Drain("omp barrier", partial(_started_in, region.team), line))


def _started_in(region: Region, flight: Flight, _: Knowledge) -> Term:
    operation = flight.operation
    return TRUE if operation.kind == "task" and region in operation.node.context.regions else FALSE


def _child_of(wait: Region, flight: Flight, _: Knowledge) -> Term:
    task = flight.operation.region
    if task is None or flight.operation.kind != "task" or parent_task(task) is not parent_task(wait):
        return FALSE
    return TRUE


def _library(events: Events, node: Node, call: CallSite) -> None:
    name, arguments = call.callee.name, call.arguments
    named = {argument.keyword: argument for argument in arguments}
    if name in library.NONBLOCKING:
        position = len(library.NONBLOCKING[name]) - 2
        given = named.get("request") or (arguments[position] if position < len(arguments) else None)
        if given and (request := given.access):
            buffers = [
                a.access for n, a in enumerate(arguments) if a.access and library.role(name, n, a.keyword) in "RW"
            ]
            handle = replace(request, write=False)
            handle.node = node
            queue, wait = f"request {request.text}", f"call MPI_Wait({request.text}, ...)"
            events.issues[node] = Operation(
                "mpi", queue, f"the {name}", node, node.line, [*buffers, handle], (token_of(request),), wait=wait
            )
    elif name.startswith(("mpi_wait", "mpi_test", "mpi_request_free")):
        several = name.endswith(("all", "any", "some"))
        given = named.get("array_of_requests") or named.get("request") or (arguments[several:] or (None,))[0]
        if given and given.access:
            covers = partial(_requested, given.access, arguments[0].value if several else None)
            if name in ("mpi_test", "mpi_testall") and (
                flag := named.get("flag") or (arguments[several + 1 :] or (None,))[0]
            ):
                covers = partial(_only_if, at_least(flag.result), covers)
            elif name not in ("mpi_wait", "mpi_waitall"):
                covers = partial(_perhaps, covers)
            events.drain(node, Drain(name, covers, node.line))
        else:
            events.drain(node, Drain(name, partial(_request_copied, node), node.line))
    elif name.startswith(("acc_wait", "acc_async_wait")):
        queues = tuple(Token("acc", (argument.value,)) for argument in arguments)
        every = "_all" in name
        then = queues[-1:] if name.endswith("_async") else ()
        events.drain(
            node, Drain(name, partial(_of_kind, "acc") if every else partial(_named, queues[:1]), node.line, then)
        )
    elif name == "halo_exchange_start" and (field := call.target):
        data = replace(field, path=(*field.path, "data"), write=True)
        data.node = node
        queue, wait = f"the exchange of {field.text}", f"call {field.text}%halo_exchange_finish(...)"
        events.issues[node] = Operation(
            "halo", queue, "the halo exchange", node, node.line, [data], (token_of(field),), wait=wait
        )
    elif name == "halo_exchange_finish" and call.target:
        events.drain(node, Drain(name, partial(_named, (token_of(call.target),)), node.line))


def _requested(requests: Access, count: Term | None, flight: Flight, known: Knowledge) -> Term:
    """Whether the operation's request is this one, or among the first `count` of these."""
    start = token_of(requests)
    for token in tokens_of(flight, known):
        if token.space != start.space:
            continue
        if count is None or len(token.place) != 1:
            unprimed = {
                atom for _, value in requests.subscripts for atom in value.indices if atom.startswith("element#")
            }
            free = {atom: term(index(f"{atom}'")) for atom in unprimed}
            places = dict(requests.subscripts)
            pairs = [
                (substitute(places[("", n)], free), ours) for n, ours in enumerate(token.place) if ("", n) in places
            ]
            inside = [substitute(condition, free) for condition in requests.elements]
            return (
                solve_for(all_of([*inside, *(equal(*pair) for pair in pairs)]), pairs, "element#")
                if len(places) == len(pairs)
                else matches(flight, known, (start,))
            )
        # A running count of requests is out of the model's reach, and is taken to count them all.
        if any(atom.function.startswith("?") or atom.indices for atom in unknowns([count, *token.place])):
            return TRUE
        lower = (requests.variable.symbol.shape or ("",))[0].rpartition(":")[0]
        first = start.place[0] if start.place else Term(int(lower) if lower.lstrip("-").isdigit() else 1)
        return all_of([at_least(token.place[0], first), at_least(first + count - 1, token.place[0])])
    return FALSE


def _request_copied(node: Node, flight: Flight, _: Knowledge) -> Term | None:
    """A request that is read by anything but MPI may be waited on under another name."""
    operation = flight.operation
    if operation.kind != "mpi":
        return FALSE
    return None if any(a.variable is operation.accesses[-1].variable and not a.write for a in node.accesses) else FALSE


def _handed_over(node: Node, flight: Flight, known: Knowledge) -> Term | None:
    """An unseen callee can wait for any queue, but for a request or an exchange only if it can name it."""
    operation = flight.operation
    if operation.kind in ("acc", "task"):
        return None
    handle = operation.accesses[-1].variable
    return None if handle.static or any(access.variable is handle for access in node.accesses) else FALSE
