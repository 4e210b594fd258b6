"""One model for all asynchronous work: operations enter queues, and waits drain them.

The state at a node is the set of operations that may be in flight, each with the facts that hold on all its paths
there. In its facts, its indices are primed, except those that have not changed since it started.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from psybuild.program.scopes.names import Variable
from psybuild.verify.dependence.overlap import distinct
from psybuild.verify.model.graph import Access, Loop, Node, Region
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import (
    Atom,
    Term,
    at_least,
    equal,
    primed,
    substitute,
    term,
)


@dataclass(frozen=True)
class Token:
    """What a wait can name: a device queue, a request, a field being exchanged, or an item of a `depend` clause."""

    space: object
    place: tuple[Term, ...] = ()
    mode: str = ""  # of a `depend` clause

    def seen_from(self, same: frozenset[Atom]) -> "Token":
        return replace(self, place=tuple(primed(value, same) for value in self.place))

    def substituted(self, values: dict[Atom, Term]) -> "Token":
        return replace(self, place=tuple(substitute(value, values) for value in self.place))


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


def conditions(flight: Flight, known: Knowledge) -> list[Term]:
    """The conditions that relate the indices at which the operation started to the current ones."""
    given = sorted(known.facts, key=str)
    if flight.loop:
        now = term(flight.loop.counter)
        then = primed(now, flight.same)
        given.append(at_least(now, then + 2) if flight.older else equal(now, then + 1))
    return given


def can_be(flight: Flight, known: Knowledge, node: Node, *also: Term) -> bool:
    """Whether the operation can be in flight at the node, with the further conditions `also`."""
    issued = (primed(condition, flight.same) for condition in flight.operation.node.context.conditions)
    return possible(*issued, *conditions(flight, known), *node.context.conditions, *also)


def tokens_of(flight: Flight, known: Knowledge) -> list[Token]:
    own = [token.seen_from(flight.same) for token in flight.operation.tokens]
    return own + sorted(known.behind, key=lambda token: str(token.place))
