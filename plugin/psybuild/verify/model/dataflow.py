"""The worklist dataflow solver that the checks share."""

import heapq
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from psybuild.verify.model.graph import Node

State = TypeVar("State")


def solve(
    nodes: Sequence[Node], start: State, transfer: Callable[[Node, State], State], join: Callable[[State, State], State]
) -> dict[Node, State]:
    """The state in which each node is entered that the first leads to.

    States must not be changed in place, and `transfer` and `join` must reach a fixed point.
    """
    solver = _Solver(nodes, transfer, join, backward=False)
    solver.start_at(nodes[0], start)
    return solver.states


def solve_backward(
    nodes: Sequence[Node],
    at_exit: State,
    at_stop: State,
    transfer: Callable[[Node, State], State],
    join: Callable[[State, State], State],
) -> dict[Node, State]:
    """As `solve`, for the state after each node. Paths that never reach the last node start from `at_stop`."""
    solver = _Solver(nodes, transfer, join, backward=True)
    solver.start_at(nodes[-1], at_exit)
    for node in reversed(nodes):
        if node not in solver.states:  # it leads only to a `stop`, or round a loop with no exit
            solver.start_at(node, at_stop)
    return solver.states


class _Solver(Generic[State]):
    def __init__(
        self,
        nodes: Sequence[Node],
        transfer: Callable[[Node, State], State],
        join: Callable[[State, State], State],
        backward: bool,
    ) -> None:
        self._transfer = transfer
        self._join = join
        self._backward = backward
        self._by_rank = {self._rank(node): node for node in nodes}
        # A node keeps the state that each neighbour last sent, and sees their join.
        self._received: dict[Node, dict[Node | None, State]] = {}
        self.states: dict[Node, State] = {}

    def start_at(self, first: Node, start: State) -> None:
        self._received[first] = {None: start}
        work = [self._rank(first)]
        while work:
            node = self._by_rank[heapq.heappop(work)]
            if not self._update(node):
                continue
            result = self._transfer(node, self.states[node])
            for neighbour in node.predecessors if self._backward else node.successors:
                rank = self._rank(neighbour)
                if rank in self._by_rank:
                    self._received.setdefault(neighbour, {})[node] = result
                    if rank not in work:
                        heapq.heappush(work, rank)

    def _rank(self, node: Node) -> int:
        return -node.order if self._backward else node.order

    def _update(self, node: Node) -> bool:
        """Join what a node has received into its state, and tell whether that changed."""
        state, *others = self._received[node].values()
        for other in others:
            state = state if other is state else self._join(state, other)
        if node in self.states:
            # Joining with the previous state keeps the iteration monotonic, even if `transfer` is not.
            state = self._join(self.states[node], state)
            if state == self.states[node]:
                return False
        self.states[node] = state
        return True
