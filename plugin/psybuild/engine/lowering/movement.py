"""Keeping arrays on the device across the loops that use them, for as long as the host leaves them alone."""

from dataclasses import replace
from functools import partial
from typing import Any

from psyclone.psyir import nodes

from psybuild.engine.lowering.compat import bounds
from psybuild.engine.lowering.directives import DataRegion, OnDevice, wrap
from psybuild.engine.lowering.footprints import Footprint, footprint
from psybuild.engine.lowering.matching import Hinted
from psybuild.engine.lowering.regions import loop_of
from psybuild.engine.lowering.runs import Parts, runs, take_apart


def on_device(construct: Any) -> Footprint:
    """Scalars go by value when the loop starts, and a callee on the device uses only its arguments."""
    return replace(footprint([construct], construct.own, scalars=False), calls=False)


def _counted(construct: Any) -> list[Any]:
    """The bounds of its shared-out loops, which a compiler may work out on the host."""
    depth = construct.dir_body[0].collapse or 1
    return [bound for loop in construct.walk(nodes.Loop)[:depth] for bound in bounds(loop)]


def keep_data_on_device(hinted: Hinted) -> None:
    known = {id(each): on_device(each) for each in hinted.psyir.walk(OnDevice)}

    def fit(parts: Parts) -> bool:
        host = footprint([*parts.rest, *(bound for work in parts.work for bound in _counted(work))], scalars=False)
        moved = {name for work in parts.work for name in known[id(work)].reads | known[id(work)].writes}
        alike = all(work.model == parts.work[0].model and not work.own & moved for work in parts.work)
        return alike and not any(host.clashes(known[id(work)]) for work in parts.work)

    parts_of = partial(take_apart, is_work=lambda each: isinstance(each, OnDevice), assignments=True)
    for routine in hinted.psyir.walk(nodes.Routine) if known else ():
        for statements, parts in list(runs(routine, parts_of, fit)):
            repeats = any(isinstance(each, nodes.Loop) for each in statements)
            given = hinted.of(loop_of(parts.work[0])).get("offload")
            if given and (len(parts.work) > 1 or repeats) and any(work.moved() for work in parts.work):
                directive = DataRegion()
                directive.model = parts.work[0].model
                loops = [loop_of(work) for work in parts.work]
                hinted.ledger.apply(replace(given, kind="data_region"), loops, partial(wrap, statements, directive))
