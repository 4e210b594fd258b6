"""Keeping arrays on the device across the loops that use them, for as long as the host leaves them alone."""

from dataclasses import replace
from functools import partial
from typing import Any

from psyclone.psyir import nodes

from psybuild.engine.hooks.compat import bounds
from psybuild.engine.lowering.footprints import Footprint, footprint
from psybuild.engine.lowering.matching import HintedTree
from psybuild.engine.lowering.parallel.directives import DataRegion, OnDevice, wrap
from psybuild.engine.lowering.parallel.regions import loop_of
from psybuild.engine.lowering.parallel.runs import Parts, runs, take_apart


def on_device(construct: Any) -> Footprint:
    """A device construct's footprint, without scalars (passed by value) or calls (which use only their arguments)."""
    return replace(footprint([construct], construct.own, scalars=False), calls=False)


def _counted(construct: Any) -> list[Any]:
    """The bounds of a construct's work-shared loops, which a compiler may evaluate on the host."""
    depth = construct.dir_body[0].collapse or 1
    return [bound for loop in construct.walk(nodes.Loop)[:depth] for bound in bounds(loop)]


def keep_data_on_device(hinted: HintedTree) -> None:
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


def keep_fields_on_device(hinted: HintedTree) -> None:
    """In a PSy layer, put a data region around each run of device loops between halo exchanges or host loops."""
    for routine in hinted.psyir.walk(nodes.Routine):
        for statements in _runs_on_device(routine):
            if len(statements) == 1 and not isinstance(statements[0], nodes.Loop):
                continue  # a lone kernel has data clauses of its own
            constructs = [each for statement in statements for each in statement.walk(OnDevice)]
            loops = list(map(loop_of, constructs))
            directive = DataRegion()
            directive.model = constructs[0].model
            given = replace(hinted.of(loops[0])["offload"], kind="data_region")
            hinted.ledger.apply(given, loops, partial(wrap, statements, directive))


def _runs_on_device(routine: Any) -> list[list[Any]]:
    found: list[list[Any]] = [[]]
    for statement in routine.children:
        work = statement.loop_body.children if isinstance(statement, nodes.Loop) else [statement]
        if not (work and all(isinstance(each, OnDevice) for each in work)):
            found.append([])
        elif _may_follow(statement, found[-1]):
            found[-1].append(statement)
        else:
            found.append([statement])
    return [run for run in found if run]


def _may_follow(statement: Any, run: list[Any]) -> bool:
    """Whether a statement may join a run's data region.

    PSyclone marks halos clean or dirty after the whole region, and in the reverse order of its loops.
    """

    def written(node: Any) -> dict[str, bool]:
        loops = (each for each in node.walk(nodes.Loop) if each.loop_type != "colours")
        return {
            arg.name: "halo" in loop.upper_bound_name for loop in loops for arg in loop.unique_modified_args("gh_field")
        }

    ours = written(statement)
    models = {each.model for node in (*run, statement) for each in node.walk(OnDevice)}
    clashes = (halo or ours[name] for node in run for name, halo in written(node).items() if name in ours)
    return len(models) == 1 and not any(clashes)
