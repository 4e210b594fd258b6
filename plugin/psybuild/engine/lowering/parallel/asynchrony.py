"""`asynchronous`: no needless barriers in a parallel region, and a ring of queues in a device's data region."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from psyclone.psyir import nodes
from psyclone.psyir.symbols import ArrayType, DataSymbol, ScalarType

from psybuild import script
from psybuild.engine.lowering.footprints import footprint
from psybuild.engine.lowering.matching import HintedTree
from psybuild.engine.lowering.parallel.directives import DataRegion, OnDevice, Team, private_names
from psybuild.engine.lowering.parallel.movement import on_device
from psybuild.engine.lowering.parallel.regions import loop_of
from psybuild.engine.lowering.parallel.runs import blocks_of
from psybuild.engine.lowering.rehearsal import Step, carry_out, doubts_for
from psybuild.hints.vocabulary import MAX_QUEUES
from psybuild.program.waits import Work, drop_barriers, queue_up


def remove_waits(hinted: HintedTree) -> None:
    steps = list(_steps(hinted))
    carry_out(hinted, steps)
    if not steps and not script.context().shared:
        for _, given in hinted.having("asynchronous")[:1]:
            hinted.ledger.note(given.place, "asynchronous found no parallel loops that are next to each other")


def _steps(hinted: HintedTree) -> Iterator[Step]:
    for region in hinted.psyir.walk((Team, DataRegion)):
        constructs = region.walk(nodes.OMPDoDirective if isinstance(region, Team) else OnDevice)
        hints = [hinted.around(loop_of(each), "asynchronous") for each in constructs]
        # The host needs a reduction's result at once.
        queued = [
            bool(hint) and not getattr(each, "results", None) for hint, each in zip(hints, constructs, strict=True)
        ]
        given = next(filter(None, hints), None)
        if given and any(queued):
            loops = tuple(map(loop_of, constructs))
            doubts = doubts_for(hinted, loops[0], "missing-barrier", "missing-wait")
            if isinstance(region, Team):
                yield Step(given, loops, partial(_drop_barriers, free=queued), doubts=doubts)
            else:
                change = partial(_queue, queued=queued, size=given.value)
                yield Step(given, loops, change, {"queues": given.value}, doubts=doubts)


def _shape(statement: Any) -> tuple[bool, list[Any]]:
    return isinstance(statement, nodes.IfBlock), [each.children for each in blocks_of(statement)]


def _drop_barriers(*loops: Any, free: list[bool]) -> Any:
    team = loops[0].ancestor(Team)
    private = private_names(team)
    work = [Work(each, footprint([each], private)) for each in team.walk(nodes.OMPDoDirective)]
    drop_barriers(team.dir_body.children, work, lambda each: not free[work.index(each)], _shape)
    for each in work:
        each.node.nowait = not each.barrier
    return team


def _queue(*loops: Any, queued: list[bool], size: int) -> Any:
    region = loops[0].ancestor(DataRegion)
    work = [Work(each, on_device(each)) for each in region.walk(OnDevice)]
    at_end = queue_up(region.dir_body.children, work, queued, size, region.model == "acc", _shape)
    for each in work:
        each.node.queue = each.queue
    if region.model == "acc":
        for each in work:
            for queue in sorted(each.waits):
                each.node.parent.addchild(nodes.ACCWaitDirective(queue), each.node.position)
        region.dir_body.children.extend([nodes.ACCWaitDirective(queue) for queue in sorted(at_end)])
    else:
        for each in work:
            each.node.ring = _ring_in(region.ancestor(nodes.Routine))
            each.node.after = frozenset(each.waits)
        if at_end:
            region.dir_body.addchild(nodes.OMPTaskwaitDirective())
    return region


def _ring_in(routine: Any) -> str:
    """Declare an array to stand for queues. OpenMP has none, but tasks that depend on one element run in order."""
    datatype = ArrayType(ScalarType.integer_type(), [MAX_QUEUES])
    symbol = routine.symbol_table.find_or_create_tag("device_queue", symbol_type=DataSymbol, datatype=datatype)
    return str(symbol.name)
