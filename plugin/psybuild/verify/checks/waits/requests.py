"""Asynchronous work that library calls start and finish: MPI requests, halo exchanges, and OpenACC's runtime."""

from dataclasses import replace
from functools import partial

from psybuild.program.libraries.mpi import NONBLOCKING
from psybuild.verify.checks.waits.queues import Drain, Events, Flight, Knowledge, Operation, Token, tokens_of
from psybuild.verify.checks.waits.tokens import matches, names_any, of_kind, perhaps, token_of
from psybuild.verify.dependence.coverage import solve_for
from psybuild.verify.model.graph import Access, Argument, CallSite, Node
from psybuild.verify.symbolic.terms import (
    FALSE,
    TRUE,
    Term,
    all_of,
    at_least,
    equal,
    index,
    indices_in,
    substitute,
    term,
    unknowns,
)


def _only_if(condition: Term, covers: "partial[Term]", flight: Flight, known: Knowledge) -> Term:
    return all_of([condition, covers(flight, known)])


def library_events(events: Events, node: Node, call: CallSite) -> None:
    """Record the operation that a library call starts, or the wait that it performs."""
    name = call.callee.name
    if name in NONBLOCKING and call.callee.described:
        if message := _message(node, call):
            events.issues[node] = message
    elif name.startswith(("mpi_wait", "mpi_test", "mpi_request_free")):
        events.drain(node, _mpi_wait(node, call))
    elif name.startswith(("acc_wait", "acc_async_wait")):
        events.drain(node, _acc_wait(node, call))
    elif name == "halo_exchange_start" and call.target:
        events.issues[node] = _halo_exchange(node, call.target)
    elif name == "halo_exchange_finish" and call.target:
        covers = partial(names_any, (token_of(call.target),))
        events.drain(node, Drain(name, covers, node.line))


def _message(node: Node, call: CallSite) -> Operation | None:
    """The operation that a nonblocking MPI call starts. Its last access is to the request."""
    routine = call.callee.described
    assert routine
    passed = [(routine.parameter(at, each.keyword), each.access) for at, each in enumerate(call.arguments)]
    request = next((access for parameter, access in passed if parameter.name == "request"), None)
    if request is None:
        return None
    buffers = [access for parameter, access in passed if access and parameter.pending]
    handle = replace(request, write=False)
    handle.node = node
    queue = f"request {request.text}"
    what = f"the {call.callee.name}"
    wait = f"call MPI_Wait({request.text}, ...)"
    return Operation("mpi", queue, what, node, node.line, [*buffers, handle], (token_of(request),), wait=wait)


def _mpi_wait(node: Node, call: CallSite) -> Drain:
    name = call.callee.name
    has_count = name.endswith(("all", "any", "some"))
    position = 1 if has_count else 0
    requests = _argument(call, position, "array_of_requests", "request")
    if not (requests and requests.access):
        return Drain(name, partial(request_copied, node), node.line)
    count = call.arguments[0].value if has_count else None
    covers = partial(_requested, requests.access, count)
    if name in ("mpi_test", "mpi_testall") and (flag := _argument(call, position + 1, "flag")):
        covers = partial(_only_if, at_least(flag.result), covers)
    completes_all = name in ("mpi_wait", "mpi_waitall", "mpi_test", "mpi_testall")
    return Drain(name, covers if completes_all else partial(perhaps, covers), node.line)


def _argument(call: CallSite, position: int, *keywords: str) -> Argument | None:
    """The argument that is given by one of the keywords, or else the one at the position."""
    named = {argument.keyword: argument for argument in call.arguments}
    for keyword in keywords:
        if keyword in named:
            return named[keyword]
    return call.arguments[position] if position < len(call.arguments) else None


def _acc_wait(node: Node, call: CallSite) -> Drain:
    name = call.callee.name
    queues = tuple(Token("acc", (argument.value,)) for argument in call.arguments)
    covers = partial(of_kind, "acc") if "_all" in name else partial(names_any, queues[:1])
    then = queues[-1:] if name.endswith("_async") else ()
    return Drain(name, covers, node.line, then)


def _halo_exchange(node: Node, field: Access) -> Operation:
    data = replace(field, path=(*field.path, "data"), write=True)
    data.node = node
    queue = f"the exchange of {field.text}"
    wait = f"call {field.text}%halo_exchange_finish(...)"
    return Operation("halo", queue, "the halo exchange", node, node.line, [data], (token_of(field),), wait=wait)


def _requested(requests: Access, count: Term | None, flight: Flight, known: Knowledge) -> Term:
    """The condition that the operation's request is `requests`, or among the first `count` of that array."""
    start = token_of(requests)
    for token in tokens_of(flight, known):
        if token.space != start.space:
            continue
        if count is not None and len(token.place) == 1:
            return _among_first(count, token.place[0], requests, start)
        condition = _in_section(token, requests)
        return matches(flight, known, (start,)) if condition is None else condition
    return FALSE


def _in_section(token: Token, requests: Access) -> Term | None:
    """The condition that a request is one of a section. None if their subscripts cannot be paired."""
    positions = [atom for atom in indices_in(requests.subscript_values) if atom.startswith("element#")]
    free = {atom: term(index(f"{atom}'")) for atom in positions}
    subscripts = dict(requests.subscripts)
    pairs = []
    for dimension, value in enumerate(token.place):
        if ("", dimension) in subscripts:
            pairs.append((substitute(subscripts["", dimension], free), value))
    if len(pairs) != len(subscripts):
        return None
    conditions = [substitute(condition, free) for condition in requests.elements]
    conditions += [equal(*pair) for pair in pairs]
    return solve_for(all_of(conditions), pairs, "element#")


def _among_first(count: Term, subscript: Term, requests: Access, start: Token) -> Term:
    """The condition that the request with this subscript is one of the `count` from `start` on."""
    # A running count of requests cannot be modelled, so it is assumed to cover them all.
    if any(atom.function.startswith("?") or atom.indices for atom in unknowns([count, subscript])):
        return TRUE
    first = start.place[0] if start.place else Term(_lower_bound(requests.variable.symbol.shape))
    return all_of([at_least(subscript, first), at_least(first + count - 1, subscript)])


def _lower_bound(shape: tuple[str, ...]) -> int:
    lower = shape[0].rpartition(":")[0] if shape else ""
    return int(lower) if lower.lstrip("-").isdigit() else 1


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
