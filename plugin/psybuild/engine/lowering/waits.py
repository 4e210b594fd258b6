"""The fewest waits that keep every dependence: start with all of them, and drop each that can go."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from psyclone.psyir.nodes import IfBlock

from psybuild.engine.lowering.footprints import Footprint
from psybuild.engine.lowering.runs import blocks_of


@dataclass(eq=False)
class Work:
    node: Any
    uses: Footprint
    queue: int | None = None  # None on threads, and for a loop that the host waits for
    waits: set[int] = field(default_factory=set)  # the queues that it waits for before it starts
    barrier: bool = False  # whether everything is over once it ends


# What may still be running, each with the queues whose later work is sure to come after it.
Running = dict[Work, frozenset[int]]


class _Hazard(Exception):
    pass


def drop_barriers(block: Any, work: list[Work], keep: Callable[[Work], bool]) -> None:
    """For the loops of one parallel region, whose end is a barrier of its own."""
    for each in work:
        each.barrier = True
    for each in (each for each in work if not keep(each)):
        each.barrier = False
        each.barrier = _flow(block, work, _on_threads) is None


def place_waits(block: Any, work: list[Work], host_waits: bool) -> set[int]:
    """Fill in the waits of work that has its queues. Gives the queues to wait for at the end."""

    def step(each: Work, running: Running) -> Running:
        return _on_queues(each, running, host_waits or each.queue is None)

    queues = {each.queue for each in work if each.queue}
    for each in work:
        each.waits = queues - {each.queue}
    for each in work:
        for queue in sorted(each.waits):
            each.waits.remove(queue)
            if _flow(block, work, step) is None:
                each.waits.add(queue)
    return {each.queue for each in _flow(block, work, step) or () if each.queue}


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


def _flow(block: Any, work: list[Work], step: Callable[[Work, Running], Running]) -> Running | None:
    """What may be running at the end, by any path; None if on some path work meets what it depends on."""
    by_node = {id(each.node): each for each in work}

    def through(body: Any, running: Running) -> Running:
        for statement in body.children:
            blocks = blocks_of(statement)
            if id(statement) in by_node:
                running = step(by_node[id(statement)], running)
            elif isinstance(statement, IfBlock):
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
