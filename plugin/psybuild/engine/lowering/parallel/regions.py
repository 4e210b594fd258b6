"""`region`: merging adjacent parallel loops, each in a region of its own, into one parallel region."""

from functools import cache
from typing import Any

from psyclone.psyGen import Kern
from psyclone.psyir import nodes

from psybuild.engine.lowering.footprints import Footprint, footprint
from psybuild.engine.lowering.independence import promises_for
from psybuild.engine.lowering.matching import HintedTree
from psybuild.engine.lowering.parallel.directives import ParallelDo, Team, private_names, reduced_names, wrap
from psybuild.engine.lowering.parallel.runs import Parts, runs, take_apart
from psybuild.engine.lowering.rehearsal import Step, carry_out, doubts_for
from psybuild.hints.matching import Given


def loop_of(construct: Any) -> Any:
    return construct.walk(nodes.Loop, stop_type=nodes.Loop)[0]


def join_regions(hinted: HintedTree) -> None:
    def wanted(construct: Any) -> Given | None:
        """The hint that asks to merge this loop. `asynchronous` does too: it drops barriers only within a region."""
        loop = loop_of(construct)
        return hinted.around(loop, "region") or (None if hinted.layer else hinted.around(loop, "asynchronous"))

    def is_work(statement: Any) -> bool:
        if not (isinstance(statement, Team if hinted.layer else ParallelDo) and wanted(statement)):
            return False
        return not any(kernel.is_reduction for kernel in statement.walk(Kern))  # PSyclone puts its sum after the region

    def parts_of(statement: Any) -> Parts | None:
        parts = None if isinstance(statement, nodes.IfBlock) else take_apart(statement, is_work, assignments=False)
        return parts if parts and parts.work else None

    fit = (lambda _: True) if hinted.layer else _Fit()
    steps = []
    for routine in hinted.psyir.walk(nodes.Routine):
        for statements, parts in runs(routine, parts_of, fit):
            given = wanted(parts.work[0])
            if given and (len(statements) > 1 or statements[0] is not parts.work[0]):
                loops = [] if hinted.layer else map(loop_of, parts.work)
                promises = tuple(each for loop in loops for each in promises_for(hinted, loop))
                given = Given("region", None, given.place, given.required)
                doubts = doubts_for(hinted, loop_of(parts.work[0]))
                steps.append(Step(given, tuple(map(loop_of, statements)), _join, {}, promises, doubts))
    carry_out(hinted, steps)


class _Fit:
    """Whether every thread would take the same path, and no name would be private in one loop and shared in another."""

    def __init__(self) -> None:
        self._nodes: dict[int, Any] = {}
        self._facts = cache(self._find)

    def _find(self, key: int) -> tuple[Footprint, set[str], set[str]]:
        work = self._nodes[key]
        return footprint([work]), private_names(work), {each.name.lower() for each in work.explicitly_private_symbols}

    def __call__(self, parts: Parts) -> bool:
        self._nodes |= {id(work): work for work in parts.work}
        facts = [self._facts(id(work)) for work in parts.work]
        control = footprint(parts.rest).reads
        private = {name for _, own, _ in facts for name in own}
        chosen = {name for _, _, named in facts for name in named}
        return not any(
            used.writes & control or (used.reads - own) & chosen or (used.writes - own) & private
            for used, own, _ in facts
        )


def _join(*loops: Any) -> Any:
    statements = [_construct_of(loop) for loop in loops]
    team = wrap(statements, Team.create())
    for old in team.dir_body.walk(nodes.OMPParallelDirective):
        if isinstance(old, ParallelDo):
            new = nodes.OMPDoDirective(omp_schedule=old.omp_schedule, collapse=old.collapse, reprod=False)
            new.dir_body.addchild(old.dir_body[0].detach())
            if reduced_names(old):
                new.children.extend([each.detach() for each in old.children[5:]])
            team.explicitly_private_symbols.update(old.explicitly_private_symbols)
        else:
            new = old.dir_body[0].detach()
        old.replace_with(new)
    return team


def _construct_of(loop: Any) -> Any:
    while isinstance(loop.parent.parent, nodes.RegionDirective):
        loop = loop.parent.parent
    return loop
