"""Placing the fewest barriers and waits that keep every dependence: start with all, and drop each that can go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

# For a statement: whether it is a branch (one body runs) or a loop (its body runs any number of times), and its bodies.
Shape = Callable[[Any], tuple[bool, Sequence[Sequence[Any]]]]


@dataclass(eq=False)
class Work:
    """A work-sharing loop or a device kernel, with the synchronisation that is chosen for it."""

    node: Any
    uses: Any  # its footprint, which has a method `clashes`
    queue: int | None = None  # None on threads, and for a loop that the host waits for
    waits: set[int] = field(default_factory=set)  # the queues that it waits for before it starts
    barrier: bool = False  # whether a barrier follows it


# The work that may still be running, each with the queues whose later work is sure to come after it.
Running = dict[Work, frozenset[int]]


class _Hazard(Exception):
    pass


def drop_barriers(block: Sequence[Any], work: list[Work], keep: Callable[[Work], bool], shape: Shape) -> None:
    """Set `barrier` on the loops of one parallel region that need one. The region's end is itself a barrier."""
    for each in work:
        each.barrier = True
    for each in (each for each in work if not keep(each)):
        each.barrier = False
        each.barrier = _flow(block, work, _on_threads, shape) is None


def queue_up(
    block: Sequence[Any], work: list[Work], queued: list[bool], size: int, host_waits: bool, shape: Shape
) -> set[int]:
    """Give each kernel its queue and its waits, and return the queues to wait for at the end."""
    ring = (turn % size + 1 for turn in count())
    for index, each in enumerate(work):
        # Work that follows what it depends on, in the same queue, needs no wait for it.
        earlier = (other.queue for other in reversed(work[:index]) if other.queue and other.uses.clashes(each.uses))
        each.queue = (next(earlier, None) or next(ring)) if queued[index] else None

    def step(each: Work, running: Running) -> Running:
        return _on_queues(each, running, host_waits or each.queue is None)

    queues = {each.queue for each in work if each.queue}
    for each in work:
        each.waits = queues - {each.queue}
    for each in work:
        for queue in sorted(each.waits):
            each.waits.remove(queue)
            if _flow(block, work, step, shape) is None:
                each.waits.add(queue)
    return {each.queue for each in _flow(block, work, step, shape) or () if each.queue}


def _on_threads(work: Work, running: Running) -> Running:
    if any(work.uses.clashes(other.uses) for other in running):
        raise _Hazard
    return {} if work.barrier else running | {work: frozenset()}


def _on_queues(work: Work, running: Running, host_waits: bool) -> Running:
    own = frozenset([work.queue] if work.queue else [])
    running = {
        other: after | own if after & work.waits else after
        for other, after in running.items()
        if not (host_waits and after & work.waits)
    }
    if any(work.uses.clashes(other.uses) and not after & own for other, after in running.items()):
        raise _Hazard
    return running | {work: own} if own else running


def _flow(
    block: Sequence[Any], work: list[Work], step: Callable[[Work, Running], Running], shape: Shape
) -> Running | None:
    """The work that may be running at the end, or None if on some path work starts before what it depends on ends."""
    by_node = {id(each.node): each for each in work}

    def through(body: Sequence[Any], running: Running) -> Running:
        for statement in body:
            is_choice, blocks = shape(statement)
            if id(statement) in by_node:
                running = step(by_node[id(statement)], running)
            elif is_choice:
                otherwise = through(blocks[1], running) if blocks[1:] else running
                running = _either(through(blocks[0], running), otherwise)
            elif blocks:  # a loop runs any number of times, or not at all
                while (again := _either(running, through(blocks[0], running))) != running:
                    running = again
        return running

    try:
        return through(block, {})
    except _Hazard:
        return None


def _either(first: Running, second: Running) -> Running:
    return {work: after & first.get(work, after) for work, after in (first | second).items()}
