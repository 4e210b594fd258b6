"""Finds what an array may hold when its stay on the device begins, and whether anything needs it when the stay ends."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from psybuild.device.dataflow.graph import Graph, is_own
from psybuild.device.dataflow.usage import Usages
from psybuild.device.planning.regions import Hazards, Stay
from psybuild.device.summary.model import ALLOCATES, FREES, Node, RoutineOutline
from psybuild.program.data import Datum
from psybuild.program.storage import is_common


def with_lifetime(stay: Stay, routine: RoutineOutline, hazards: Hazards) -> Stay:
    """The stay with the flags that decide its copies, from how the rest of the build uses the array."""
    datum, usages, graph = stay.datum, hazards.usages, hazards.usages.graph
    inside = [usages.own[each] for each in routine.root.walk() if stay.covers(each) and each in usages.own]
    is_written = any(x[datum].writes for each in inside for x in (each.device, each.host) if datum in x)
    spelling = hazards.spelling(routine.key, datum)
    assert spelling
    is_hidden = spelling.is_dummy or (spelling.is_exported and not graph.has_main) or is_common(datum.root)
    is_hidden |= hazards.flows.is_exposed(datum)
    if stay.pauses or stay.is_interrupted:
        return stay
    if usages.aliases.of(datum) or (any(datum in each.reshapes for each in inside) and not is_written):
        return stay
    is_local = is_own(datum, routine) or (routine.is_main and datum.root.startswith(f"@{routine.key}:"))
    outside = [] if is_hidden else [x for x in _outside(stay, routine, is_local, graph) if any(map(datum.meets, x[0]))]
    again = stay.is_in_loop or (
        not is_local and (routine.key in graph.repeated or routine.key not in graph.called_once)
    )
    is_fresh = is_local and not (
        is_hidden or routine.is_main or again or datum.path or datum.root in routine.initialised
    )
    is_new, is_freed = _next_to(stay, routine, usages) if spelling.symbols[-1].type != "type" else (False, False)
    return replace(
        stay,
        is_written=is_written,
        is_needed=not is_freed and (is_hidden or any(reads for _, reads, _ in outside)),
        is_fresh=is_new or (is_fresh and not any(writes for _, _, writes in outside)),
        comes_again=again and not is_freed,
        is_private=is_own(datum, routine) and not any(key.startswith(f"{routine.key}.") for key in graph.routines),
    )


def _outside(
    stay: Stay, routine: RoutineOutline, is_local: bool, graph: Graph
) -> Iterator[tuple[list[Datum], bool, bool]]:
    """The arrays that statements outside the stay name, with whether they may be read and may be written."""
    seen = set[str]()
    waiting = [routine.key, *(key for key in graph.entries if not is_local or key.startswith(f"{routine.key}."))]
    while waiting:
        if (key := waiting.pop()) in seen:
            continue
        seen.add(key)
        for node in (x for x in graph.routines[key].root.walk() if key != routine.key or not stay.covers(x)):
            touches = node.touches
            waiting += [call.callee for call in touches.calls if call.callee in graph.routines]
            yield [x for x, use in touches.uses.items() if use.reads], True, False
            yield [x for x, use in touches.uses.items() if use.writes], False, True
            yield [x for x, how in touches.frees.items() if how == ALLOCATES and touches.has_source], False, True
            yield [*touches.unsafe, *(each.actual for call in touches.calls for each in call.bindings)], True, True


def _next_to(stay: Stay, routine: RoutineOutline, usages: Usages) -> tuple[bool, bool]:
    """Whether the array is allocated just before its stay, with no value, and whether it is freed just after."""
    body = next(x for node in routine.root.walk() for x in node.parts if any(y.number == stay.first for y in x))
    ends = {number for jump in routine.jumps for number in jump}

    def is_next(nodes: Iterable[Node], how: str) -> bool:
        for node in nodes:
            touches, usage = node.touches, usages.nodes[node]
            if any(node.number <= each <= node.end for each in ends) or usage.unseen or usage.indirect:
                return False
            if any(map(stay.datum.meets, usage.touched)):
                return touches.frees.get(stay.datum) == how and not (touches.has_source or stay.datum in touches.uses)
        return False

    before, after = [x for x in body[::-1] if x.number < stay.first], [x for x in body if x.number > stay.last]
    return is_next(before, ALLOCATES), is_next(after, FREES) and not stay.exits
