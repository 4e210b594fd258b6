"""Asynchronous work that library calls start and finish: MPI requests, halo exchanges, and OpenACC's runtime."""

from dataclasses import replace
from functools import partial

from psybuild.program.libraries.mpi import NONBLOCKING
from psybuild.verify.checks.waits.queues import Drain, Events, Flight, Knowledge, Operation, Token, tokens_of
from psybuild.verify.checks.waits.tokens import matches, names_any, of_kind, perhaps, token_of
from psybuild.verify.dependence.coverage import solve_for
from psybuild.verify.model.graph import Access, CallSite, Node
from psybuild.verify.symbolic.terms import FALSE, TRUE, Term, all_of, at_least, equal, index, substitute, term, unknowns


def _only_if(condition: Term, covers: "partial[Term]", flight: Flight, known: Knowledge) -> Term:
    return all_of([condition, covers(flight, known)])


def library_events(events: Events, node: Node, call: CallSite) -> None:
    """Record the operation that a library call starts, or the wait that it performs."""
    name = call.callee.name
    arguments = call.arguments
    named = {argument.keyword: argument for argument in arguments}
    if name in NONBLOCKING and (routine := call.callee.described):
        passed = [(routine.parameter(n, each.keyword), each.access) for n, each in enumerate(arguments)]
        if request := next((access for parameter, access in passed if parameter.name == "request"), None):
            buffers = [access for parameter, access in passed if access and parameter.pending]
            handle = replace(request, write=False)
            handle.node = node
            queue = f"request {request.text}"
            wait = f"call MPI_Wait({request.text}, ...)"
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
            sure = name in ("mpi_wait", "mpi_waitall", "mpi_test", "mpi_testall")
            events.drain(node, Drain(name, covers if sure else partial(perhaps, covers), node.line))
        else:
            events.drain(node, Drain(name, partial(request_copied, node), node.line))
    elif name.startswith(("acc_wait", "acc_async_wait")):
        queues = tuple(Token("acc", (argument.value,)) for argument in arguments)
        every = "_all" in name
        then = queues[-1:] if name.endswith("_async") else ()
        events.drain(
            node, Drain(name, partial(of_kind, "acc") if every else partial(names_any, queues[:1]), node.line, then)
        )
    elif name == "halo_exchange_start" and (field := call.target):
        data = replace(field, path=(*field.path, "data"), write=True)
        data.node = node
        queue = f"the exchange of {field.text}"
        wait = f"call {field.text}%halo_exchange_finish(...)"
        events.issues[node] = Operation(
            "halo", queue, "the halo exchange", node, node.line, [data], (token_of(field),), wait=wait
        )
    elif name == "halo_exchange_finish" and call.target:
        events.drain(node, Drain(name, partial(names_any, (token_of(call.target),)), node.line))


def _requested(requests: Access, count: Term | None, flight: Flight, known: Knowledge) -> Term:
    """The condition that the operation's request is `requests`, or among the first `count` of that array."""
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
        # A running count of requests cannot be modelled, so it is assumed to cover them all.
        if any(atom.function.startswith("?") or atom.indices for atom in unknowns([count, *token.place])):
            return TRUE
        lower = (requests.variable.symbol.shape or ("",))[0].rpartition(":")[0]
        first = start.place[0] if start.place else Term(int(lower) if lower.lstrip("-").isdigit() else 1)
        return all_of([at_least(token.place[0], first), at_least(first + count - 1, token.place[0])])
    return FALSE


def request_copied(node: Node, flight: Flight, _: Knowledge) -> Term | None:
    """None (unknown) if the node reads an MPI operation's request, which may then be waited for under another name."""
    operation = flight.operation
    if operation.kind != "mpi":
        return FALSE
    return None if any(a.variable is operation.accesses[-1].variable and not a.write for a in node.accesses) else FALSE


def handed_over(node: Node, flight: Flight, known: Knowledge) -> Term | None:
    """None (unknown) if an unseen callee may wait for the operation, and otherwise FALSE.

    It can wait for any task or device queue, but for a request or an exchange only if it can reach the handle.
    """
    operation = flight.operation
    if operation.kind in ("acc", "task"):
        return None
    handle = operation.accesses[-1].variable
    return None if handle.static or any(access.variable is handle for access in node.accesses) else FALSE
