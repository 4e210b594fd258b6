"""The worklist dataflow solver that the checks share."""

import heapq
from collections.abc import Callable, Sequence
from typing import TypeVar

from psybuild.verify.model.graph import Node

State = TypeVar("State")


def solve(
    nodes: Sequence[Node],
    start: State,
    transfer: Callable[[Node, State], State],
    join: Callable[[State, State], State],
    backward: bool = False,
) -> dict[Node, State]:
    """The state in which each reachable node is entered, from the first node or, if `backward`, from the last.

    A node keeps the state that each predecessor last sent, and sees their join. States must not be changed in place,
    and `transfer` and `join` must reach a fixed point.
    """
    sign = -1 if backward else 1
    first = nodes[-1] if backward else nodes[0]
    by_rank = {sign * node.order: node for node in nodes}
    received: dict[Node, dict[Node | None, State]] = {first: {None: start}}
    states: dict[Node, State] = {}
    work = [sign * first.order]
    while work:
        node = by_rank[heapq.heappop(work)]
        state, *others = received[node].values()
        for other in others:
            state = state if other is state else join(state, other)
        if node in states:
            # Joining with the previous state keeps the iteration monotonic, even if `transfer` is not.
            state = join(states[node], state)
            if state == states[node]:
                continue
        states[node] = state
        result = transfer(node, state)
        for neighbour in node.predecessors if backward else node.successors:
            rank = sign * neighbour.order
            if rank in by_rank:
                received.setdefault(neighbour, {})[node] = result
                if rank not in work:
                    heapq.heappush(work, rank)
    return states
