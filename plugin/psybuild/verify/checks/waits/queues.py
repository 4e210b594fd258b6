"""One model for all asynchronous work: operations enter queues, and waits drain them.

The state at a node is the set of operations that may be in flight, each with the facts that hold on all its paths
there. An operation appears at most three times for a loop: from this iteration, the previous one, and any earlier. That
cap makes loops converge. In its facts, its indices are primed, except those that have not changed since it started.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from psybuild.program.names import Variable
from psybuild.verify.budget import MAX_IN_FLIGHT, OverBudget
from psybuild.verify.dependence.overlap import distinct, other_side
from psybuild.verify.model.dataflow import solve
from psybuild.verify.model.graph import Access, Loop, Node, Region
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import (
    FALSE,
    TRUE,
    Atom,
    Term,
    all_of,
    at_least,
    equal,
    negate,
    substitute,
    term,
    unknowns,
)


@dataclass(frozen=True)
class Token:
    """What a wait can name: a device queue, a request, a field being exchanged, or an item of a `depend` clause."""

    space: object
    place: tuple[Term, ...] = ()
    mode: str = ""  # of a `depend` clause

    def seen_from(self, same: frozenset[Atom]) -> "Token":
        return replace(self, place=tuple(other_side(value, same) for value in self.place))


@dataclass(eq=False)
class Operation:
    """Asynchronous work that is started at one node, with the accesses that it makes."""

    kind: str  # "threads", "task", "acc", "mpi" or "halo"
    queue: str  # as a message names it
    what: str
    node: Node  # where it enters the queue
    line: int
    accesses: list[Access]
    tokens: tuple[Token, ...] = ()
    region: Region | None = None
    wait: str = ""  # the statement that would wait for it

    @cached_property
    def by_variable(self) -> dict[Variable, list[Access]]:
        found: dict[Variable, list[Access]] = {}
        for access in distinct(self.accesses):
            found.setdefault(access.variable, []).append(access)
        return found


@dataclass(frozen=True)
class Flight:
    """An operation in flight. `same` holds the indices that have not changed since it started."""

    operation: Operation
    same: frozenset[Atom]
    loop: Loop | None = None  # the loop whose back edge it has crossed
    older: bool = False  # it has crossed that edge more than once
    doubtful: bool = False  # something that the model cannot follow may have waited for it


@dataclass(frozen=True)
class Knowledge:
    """What is known of an operation in flight on every path to a node."""

    facts: frozenset[Term] = frozenset()
    behind: frozenset[Token] = frozenset()  # waiting for any of these also waits for the operation
    waited: frozenset[Term] = frozenset()  # the facts that describe the instances that waits have not covered
    blurred: bool = False  # two paths waited for different instances, and their join cannot say so


State = dict[Flight, Knowledge]


@dataclass
class Drain:
    """A wait, explicit or implied, and the operations that it covers."""

    kind: str
    # The condition under which it waits for an operation, or None if the model cannot tell.
    covers: Callable[[Flight, Knowledge], Term | None]
    line: int = 0  # zero for a wait that is implied
    then: tuple[Token, ...] = ()  # if set, it does not block, but orders these tokens after the operation


@dataclass
class Events:
    """The operations that start, and the waits that happen, at each node."""

    issues: dict[Node, Operation] = field(default_factory=dict)
    drains: dict[Node, list[Drain]] = field(default_factory=dict)
    thread: Atom | None = None  # in the barrier check, the team's thread index: other threads' work is in flight

    def drain(self, node: Node, drain: Drain) -> None:
        self.drains.setdefault(node, []).append(drain)


def in_flight(nodes: Sequence[Node], events: Events) -> dict[Node, State]:
    """What may be in flight as each node starts, before its own waits."""
    start: State = {}
    states = solve(nodes, start, lambda node, state: _transfer(node, _arrive(node, state), events), _join)
    return {node: _arrive(node, state) for node, state in states.items()}


def conditions(flight: Flight, known: Knowledge) -> list[Term]:
    """The conditions that relate the indices at which the operation started to the current ones."""
    given = sorted(known.facts, key=str)
    if flight.loop:
        now = term(flight.loop.counter)
        then = other_side(now, flight.same)
        given.append(at_least(now, then + 2) if flight.older else equal(now, then + 1))
    return given


def can_be(flight: Flight, known: Knowledge, node: Node, *also: Term) -> bool:
    """Whether the operation can be in flight at the node, with the further conditions `also`."""
    issued = (other_side(condition, flight.same) for condition in flight.operation.node.context.conditions)
    return possible(*issued, *conditions(flight, known), *node.context.conditions, *also)


def tokens_of(flight: Flight, known: Knowledge) -> list[Token]:
    own = [token.seen_from(flight.same) for token in flight.operation.tokens]
    return own + sorted(known.behind, key=lambda token: str(token.place))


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
    counter = loop.counter
    result = State()
    for flight, known in state.items():
        if counter in flight.same:
            same = flight.same - {counter}
            renamed = {counter: other_side(term(counter), same)}
            facts, waited = (
                frozenset(substitute(fact, renamed) for fact in some) for some in (known.facts, known.waited)
            )
            behind = (replace(t, place=tuple(substitute(value, renamed) for value in t.place)) for t in known.behind)
            _put(
                result,
                replace(flight, same=same, loop=loop if repeats else None, older=False),
                Knowledge(facts, frozenset(behind), waited, known.blurred),
            )
            continue
        kept = frozenset(token for token in known.behind if not any(counter in value.indices for value in token.place))
        facts = frozenset(fact for fact in known.facts if counter not in fact.indices)
        if flight.loop is loop:
            if repeats and not flight.older:  # exact until an older instance is merged with it
                facts |= {equal(term(counter), other_side(term(counter), flight.same) + 2)}
            flight = replace(flight, loop=loop if repeats else None, older=repeats)
        flight = replace(flight, doubtful=True) if kept != known.behind or known.waited - facts else flight
        _put(result, flight, Knowledge(facts, kept, known.waited & facts, known.blurred))
    return result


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
