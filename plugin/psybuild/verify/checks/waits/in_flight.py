"""The forward data-flow analysis that finds which operations may be in flight at each node.

An operation appears at most three times for a loop: from this iteration, the previous one, and any earlier. That cap
makes loops converge.
"""

from collections.abc import Sequence
from dataclasses import replace

from psybuild.verify.budget import MAX_IN_FLIGHT, OverBudget
from psybuild.verify.checks.waits.queues import Drain, Events, Flight, Knowledge, Operation, State, can_be
from psybuild.verify.model.dataflow import solve
from psybuild.verify.model.graph import Loop, Node
from psybuild.verify.symbolic.terms import (
    FALSE,
    TRUE,
    Term,
    all_of,
    at_least,
    equal,
    indices_in,
    negate,
    primed,
    substitute,
    term,
    unknowns,
)


def in_flight(nodes: Sequence[Node], events: Events) -> dict[Node, State]:
    """What may be in flight as each node starts, before its own waits."""
    start: State = {}
    states = solve(nodes, start, lambda node, state: _transfer(node, _arrive(node, state), events), _join)
    return {node: _arrive(node, state) for node, state in states.items()}


def _put(state: State, flight: Flight, known: Knowledge) -> None:
    other = state.get(flight, known)
    if other != known:
        facts = known.facts & other.facts
        blurred = known.blurred or other.blurred or bool(known.waited - facts and other.waited - facts)
        known = Knowledge(facts, known.behind & other.behind, (known.waited | other.waited) & facts, blurred)
    state[flight] = known


def _join(left: State, right: State) -> State:
    joined = dict(left)
    for flight, known in right.items():
        if joined.get(flight) is not known:
            _put(joined, flight, known)
    return joined


def _arrive(node: Node, state: State) -> State:
    if len(state) > MAX_IN_FLIGHT and len({flight.operation for flight in state}) > MAX_IN_FLIGHT:
        raise OverBudget(f"more than {MAX_IN_FLIGHT} operations may be in flight at once, which is too many to follow")
    left = {loop for before in node.predecessors for loop in before.context.loops[len(node.context.loops) :]}
    for loop in sorted(left, key=lambda loop: loop.counter) if state else ():
        state = _end_iteration(state, loop, repeats=False)
    return state


def _end_iteration(state: State, loop: Loop, repeats: bool) -> State:
    result = State()
    for flight, known in state.items():
        age = _age_from_this_iteration if loop.counter in flight.same else _age_from_earlier
        _put(result, *age(flight, known, loop, repeats))
    return result


def _age_from_this_iteration(flight: Flight, known: Knowledge, loop: Loop, repeats: bool) -> tuple[Flight, Knowledge]:
    """The loop's counter is about to change, so prime it in all that is known of the operation."""
    same = flight.same - {loop.counter}
    renamed = {loop.counter: primed(term(loop.counter), same)}
    facts = frozenset(substitute(fact, renamed) for fact in known.facts)
    waited = frozenset(substitute(fact, renamed) for fact in known.waited)
    behind = frozenset(token.substituted(renamed) for token in known.behind)
    flight = replace(flight, same=same, loop=loop if repeats else None, older=False)
    return flight, Knowledge(facts, behind, waited, known.blurred)


def _age_from_earlier(flight: Flight, known: Knowledge, loop: Loop, repeats: bool) -> tuple[Flight, Knowledge]:
    """The operation started before this iteration, so forget what depends on the loop's counter."""
    counter = loop.counter
    behind = frozenset(token for token in known.behind if counter not in indices_in(token.place))
    facts = frozenset(fact for fact in known.facts if counter not in fact.indices)
    if flight.loop is loop:
        if repeats and not flight.older:  # exact until an older instance is merged with it
            facts |= {equal(term(counter), primed(term(counter), flight.same) + 2)}
        flight = replace(flight, loop=loop if repeats else None, older=repeats)
    if behind != known.behind or known.waited - facts:
        flight = replace(flight, doubtful=True)
    return flight, Knowledge(facts, behind, known.waited & facts, known.blurred)


def _transfer(node: Node, state: State, events: Events) -> State:
    if node.assumes == FALSE:
        return {}
    # A shared-out loop contains no wait, so its branches need not be tracked.
    steers = not any(region.loops for region in node.context.regions)
    if node.assumes and node.assumes != TRUE and steers and events.thread not in node.assumes.indices:
        state = _assume(node, state, node.assumes)
    if node.enters and steers:
        first = equal(term(node.enters.counter), Term())
        state = {flight: replace(known, facts=known.facts | {first}) for flight, known in state.items()}
    if node.repeats:
        state = _end_iteration(state, node.repeats, repeats=True)
    if operation := events.issues.get(node):
        state = dict(state)
        doubtful = _are_lost(operation, node.context.guards)
        _put(state, Flight(operation, node.context.indices - {events.thread}, doubtful=doubtful), Knowledge())
    for drain in events.drains.get(node, ()):
        state = after(drain, node, state)
    return state


def _assume(node: Node, state: State, condition: Term) -> State:
    contrary = negate(condition)
    result = State()
    for flight, known in state.items():
        guards = flight.operation.node.context.guards
        if contrary in known.facts or (contrary in guards and contrary.indices <= flight.same):
            continue
        known = replace(known, facts=known.facts | {condition})
        if (len(known.facts) < 2 and not node.skips) or can_be(flight, known, node):
            is_lost = flight.loop and _are_lost(flight.operation, (condition,))
            _put(result, replace(flight, doubtful=True) if is_lost else flight, known)
    return result


def _are_lost(operation: Operation, tests: Sequence[Term]) -> bool:
    """Whether a loop steers a message by values that the model has lost, which may pair it with its wait."""
    return operation.kind == "mpi" and any(atom.function[0] == "?" and atom.indices for atom in unknowns(tests))


def after(drain: Drain, node: Node, state: State) -> State:
    """The operations that are still in flight after a wait."""
    result = State()
    for flight, known in state.items():
        covered = drain.covers(flight, known)
        if covered is None:
            _put(result, replace(flight, doubtful=True), known)
        elif covered == FALSE or (covered != TRUE and not can_be(flight, known, node, covered)):
            _put(result, flight, known)
        elif covered != TRUE and can_be(flight, known, node, negate(covered)):
            # The wait covers some instances, or all of them if unknown values happen to agree.
            vague = bool(drain.then or (unknowns([covered]) and not drain.kind.startswith("mpi_test")))
            left = set() if drain.then else {negate(_so_far(covered, flight, node))}
            known = replace(known, facts=known.facts | left, waited=known.waited | left)
            _put(result, replace(flight, doubtful=flight.doubtful or vague), known)
        elif drain.then:
            _put(result, flight, replace(known, behind=known.behind.union(drain.then)))
    return result


def _so_far(covered: Term, flight: Flight, node: Node) -> Term:
    """Widen the condition of a wait inside a separate loop to all that its earlier iterations have also waited for."""
    loop = node.context.loops[-1] if node.context.loops else None
    if loop is None or loop in flight.operation.node.context.loops or covered.function != "and":
        return covered
    if any(loop.counter in guard.indices for guard in node.context.guards):
        return covered
    for bound in covered.args:
        factor = bound.args[0].factor_of(loop.counter) if bound.function == "ge" else 0
        if factor == -1 and at_least(-bound.args[0]) in covered.args:
            when = bound.args[0] + term(loop.counter)
            if loop.counter not in when.indices:
                return all_of(
                    [substitute(covered, {loop.counter: when}), at_least(when), at_least(term(loop.counter), when)]
                )
    return covered
