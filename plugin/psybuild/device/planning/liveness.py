"""Finds what an array may hold when its data region begins, and whether anything needs it when the region ends."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.dataflow.usage import Usage
from psybuild.device.dataflow.usage_analysis import UsageAnalysis
from psybuild.device.planning.hazards import Hazards
from psybuild.device.planning.plan import DataRegion
from psybuild.device.summary.model import ALLOCATES, FREES, Body, HostAccesses, RoutineSummary, SummaryNode
from psybuild.program.arrays.data import Datum
from psybuild.program.scopes.storage import is_common


def with_liveness(region: DataRegion, routine: RoutineSummary, hazards: Hazards) -> DataRegion:
    """The region with the flags that decide its copies, from how the rest of the build uses the array."""
    datum = region.datum
    usage = hazards.usage
    graph = hazards.graph
    if region.pauses or region.is_interrupted or usage.aliases.of(datum):
        return region
    inside = [usage.own[node] for node in routine.root.walk() if region.covers(node) and node in usage.own]
    is_written = any(_writes(own, datum) for own in inside)
    if not is_written and any(datum in own.reshapes for own in inside):
        return region

    name = hazards.name_in(routine.key, datum)
    assert name
    has_unseen_uses = (
        name.is_dummy
        or (name.is_exported and not graph.has_main)
        or is_common(datum.root)
        or hazards.flow.is_exposed(datum)
    )
    is_local = routine.owns(datum) or (routine.is_main and routine.declares(datum))
    outside = [] if has_unseen_uses else list(_accesses_outside(region, routine, is_local, graph))
    is_live_out = has_unseen_uses or any(_may_read(accesses, datum) for accesses in outside)

    is_called_again = routine.key in graph.repeated or routine.key not in graph.called_once
    is_reentered = region.is_in_loop or (not is_local and is_called_again)
    may_start_defined = has_unseen_uses or routine.is_main or datum.path or datum.root in routine.initialised
    is_fresh = is_local and not (may_start_defined or is_reentered)
    is_fresh = is_fresh and not any(_may_write(accesses, datum) for accesses in outside)
    if name.symbols[-1].type != "type":  # a structure may be allocated with default values
        body = _body_of(region, routine)
        before = (node for node in reversed(body) if node.number < region.first)
        after = (node for node in body if node.number > region.last)
        if _first_access_is(ALLOCATES, datum, before, routine, usage):
            is_fresh = True
        if _first_access_is(FREES, datum, after, routine, usage) and not region.exits:
            is_live_out = is_reentered = False
    return replace(
        region,
        is_written=is_written,
        is_live_out=is_live_out,
        is_fresh=is_fresh,
        is_reentered=is_reentered,
        is_private=routine.owns(datum) and not any(_is_internal(key, routine) for key in graph.routines),
    )


def _writes(usage: Usage, datum: Datum) -> bool:
    return any(uses[datum].writes for uses in (usage.device, usage.host) if datum in uses)


def _is_internal(key: str, host: RoutineSummary) -> bool:
    return key.startswith(f"{host.key}.")


def _accesses_outside(
    region: DataRegion, routine: RoutineSummary, is_local: bool, graph: ProgramGraph
) -> Iterator[HostAccesses]:
    """Those of all the statements that may run outside the region, while its array exists."""
    seen = set[str]()
    waiting = [routine.key, *(key for key in graph.entries if not is_local or _is_internal(key, routine))]
    while waiting:
        key = waiting.pop()
        if key in seen:
            continue
        seen.add(key)
        for node in graph.routines[key].root.walk():
            if key != routine.key or not region.covers(node):
                waiting += [call.callee for call in node.accesses.calls if call.callee in graph.routines]
                yield node.accesses


def _may_read(accesses: HostAccesses, datum: Datum) -> bool:
    read = [other for other, use in accesses.uses.items() if use.reads]
    return any(map(datum.meets, (*read, *accesses.unsafe, *accesses.actuals)))


def _may_write(accesses: HostAccesses, datum: Datum) -> bool:
    written = [other for other, use in accesses.uses.items() if use.writes]
    if accesses.has_source:
        written += [other for other, how in accesses.allocations.items() if how == ALLOCATES]
    return any(map(datum.meets, (*written, *accesses.unsafe, *accesses.actuals)))


def _body_of(region: DataRegion, routine: RoutineSummary) -> Body:
    bodies = (part for node in routine.root.walk() for part in node.parts)
    return next(body for body in bodies if region.first in _numbers_in(body))


def _numbers_in(body: Body) -> list[int]:
    return [node.number for node in body]


def _first_access_is(
    how: str, datum: Datum, nodes: Iterable[SummaryNode], routine: RoutineSummary, usage: UsageAnalysis
) -> bool:
    """Whether the first of the nodes to access the array only allocates it, with no value, or only frees it."""
    jump_ends = {number for jump in routine.jumps for number in jump}
    for node in nodes:
        whole = usage.nodes[node]
        if not jump_ends.isdisjoint(node.numbers) or whole.unseen or whole.indirect:
            return False
        if any(map(datum.meets, whole.accessed)):
            accesses = node.accesses
            return accesses.allocations.get(datum) == how and not (accesses.has_source or datum in accesses.uses)
    return False
