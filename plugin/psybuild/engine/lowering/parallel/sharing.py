"""`parallel` and `offload`: parallelising the outermost loop of each nest that allows it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from psyclone.psyir import nodes

from psybuild.engine.hooks.compat import bounds, variable_of
from psybuild.engine.lowering import layers
from psybuild.engine.lowering.footprints import uses
from psybuild.engine.lowering.independence import Sharing, analyse, check_structure, promises_for
from psybuild.engine.lowering.ledger import Refusal, reason_of
from psybuild.engine.lowering.matching import HintedTree, enclosing
from psybuild.engine.lowering.parallel import device
from psybuild.engine.lowering.parallel.directives import ParallelDo, Team, wrap
from psybuild.engine.lowering.parallel.threadprivate import check_threadprivate
from psybuild.engine.lowering.rehearsal import Rehearsal, Step, commit, doubts_for, record_promises
from psybuild.hints.matching import SERIAL, Given, held_serial
from psybuild.hints.vocabulary import MAX_NEST

# PSyclone makes a scalar private without asking whether its value is needed, so that has to be proven.
_ALWAYS_PROVEN = (
    "unmodelled",
    "lost-value",
    "carried-private",
    "uninitialised-private",
    "shared-variable",
    "missing-reduction",
)


def share_out(hinted: HintedTree) -> None:
    choices = _Choices(hinted)
    rehearsal = Rehearsal(hinted.psyir.root)
    # A refusal leaves other choices: a shallower collapse, threads in place of the device, the loops inside.
    while refused := rehearsal.faulty(steps := choices.steps()):
        for step, reason in refused.items():
            choices.rule_out(step, reason)
    for given, loop, reason in choices.refusals:
        hinted.ledger.refuse(given, loop, reason)
    for step in steps:
        record_promises(hinted, step)
        commit(hinted, step)


class _Choices:
    def __init__(self, hinted: HintedTree) -> None:
        self._hinted = hinted
        # For each loop and hint: its clauses, or why it is refused.
        self._clauses: dict[tuple[int, str], Sharing | str] = {}
        self._depths: dict[int, tuple[int, str]] = {}  # how many loops can be collapsed, and why no more
        self.refusals: list[tuple[Given, Any, str]] = []
        self._with_own_directives = {
            id(each.ancestor(nodes.Routine))
            for each in hinted.psyir.walk(nodes.UnknownDirective)
            if each.directive_string.lower().startswith(("omp", "acc"))
        }

    def steps(self) -> list[Step]:
        self.refusals = []
        taken: dict[int, Step] = {}
        for loop in self._hinted.psyir.walk(nodes.Loop):
            own = self._hinted.of(loop)
            hints = [own[kind] for kind in ("offload", "parallel") if kind in own]
            if hints and (held := held_serial(hints[0], own, self._hinted.around(loop, "serial"))):
                self.refusals.append((replace(hints[0], place=held.place, required=False), loop, SERIAL))
                continue
            if "schedule" in own:
                hints = [replace(x, value=own["schedule"].value) if x.kind == "parallel" else x for x in hints]
            outer = next((each for each in enclosing(loop) if id(each) in taken), None)
            if outer is None:
                if step := next(self._viable(loop, hints), None):
                    taken[id(loop)] = step
            elif hints and own[hints[0].kind] not in self._hinted.of(outer).values():
                reason = f"it is inside the loop over {variable_of(outer)}, which another rule has made parallel"
                self.refusals.append((hints[0], loop, reason))
        return list(taken.values())

    def rule_out(self, step: Step, reason: str) -> None:
        key = id(step.nodes[0])
        depth, _ = self._depths.get(key, (1, ""))
        if depth > 1:
            self._depths[key] = depth - 1, reason
        else:
            self._clauses[key, step.given.kind] = reason
            self._depths.pop(key, None)

    def _viable(self, loop: Any, hints: list[Given]) -> Iterator[Step]:
        for given in hints:
            if (id(loop), given.kind) not in self._clauses:
                self._clauses[id(loop), given.kind] = self._clauses_for(loop, given)
            clauses = self._clauses[id(loop), given.kind]
            if isinstance(clauses, str):
                self.refusals.append((given, loop, clauses))
            else:
                yield self._step(loop, given, clauses)

    def _clauses_for(self, loop: Any, given: Given) -> Sharing | str:
        try:
            self._check_free(loop)
            if self._hinted.layer:
                layers.check_loop(self._hinted, loop, given)
                return Sharing()
            check_structure(self._hinted, loop)
            if given.kind == "offload":
                device.check_code(loop)
            clauses = analyse(self._hinted, loop, loop)
            check_threadprivate(loop, self._hinted.names(loop, "assume_pure"))
            return clauses
        except Exception as error:
            return reason_of(error)

    def _check_free(self, loop: Any) -> None:
        if loop.ancestor(nodes.RegionDirective) or loop.walk(nodes.RegionDirective):
            raise Refusal("a directive of an earlier step is around or inside the loop")
        if id(loop.ancestor(nodes.Routine)) in self._with_own_directives:
            raise Refusal("the routine has OpenMP or OpenACC directives of its own")

    def _collapse_depth(self, loop: Any, collapse: Given) -> int:
        if id(loop) not in self._depths:
            self._depths[id(loop)] = _collapsible(self._hinted, loop, collapse.value or MAX_NEST)
        depth, why = self._depths[id(loop)]
        if depth < (collapse.value or 0):
            self.refusals.append((collapse, loop, f"only {depth} of {collapse.value} loops can be: {why}"))
        return depth

    def _step(self, loop: Any, given: Given, clauses: Sharing) -> Step:
        hints = self._hinted.of(loop)
        depth = self._collapse_depth(loop, hints["collapse"]) if "collapse" in hints else 1
        options = {
            "schedule" if given.kind == "parallel" else "model": given.value,
            "collapse": depth if depth > 1 else None,
            "private": clauses.private,
            "reductions": [name for _, name in clauses.reductions],
        }
        if given.kind == "offload":
            change = partial(device.offload, model=given.value, clauses=clauses, depth=depth)
        elif self._hinted.layer:
            reproducible = "reductions" in hints and hints["reductions"].value
            change = partial(_thread_kernels, schedule=given.value, reproducible=reproducible)
        else:
            change = partial(_thread, schedule=given.value, clauses=clauses, depth=depth)
        always_proven = () if self._hinted.layer else _ALWAYS_PROVEN
        doubts = doubts_for(self._hinted, loop, *always_proven)
        promises = () if self._hinted.layer else promises_for(self._hinted, loop)
        options = {key: value for key, value in options.items() if value}
        return Step(given, (loop,), change, options, promises, doubts, clauses.private)


def _collapsible(hinted: HintedTree, top: Any, wanted: int) -> tuple[int, str]:
    changing = {use.name for use in uses(top) if use.written} | {variable_of(each) for each in top.walk(nodes.Loop)}
    loop = top
    for depth in range(1, wanted):
        body = loop.loop_body.children
        if len(body) != 1 or not isinstance(body[0], nodes.Loop):
            return depth, f"the loop over {variable_of(loop)} does not hold just one loop"
        loop = body[0]
        if varying := sorted(changing & {use.name for bound in bounds(loop) for use in uses(bound)}):
            return depth, f"the bounds of the loop over {variable_of(loop)} depend on {varying[0]}"
        try:
            analyse(hinted, loop, top)
        except Exception as error:
            return depth, f"in the loop over {variable_of(loop)}: {reason_of(error)}"
    return wanted, ""


def _thread(loop: Any, schedule: str, clauses: Sharing, depth: int) -> Any:
    device.check_runs_on_host(loop)
    directive = wrap([loop], ParallelDo(omp_schedule=schedule, collapse=depth if depth > 1 else None))
    return device.with_clauses(directive, clauses)


def _thread_kernels(loop: Any, schedule: str, reproducible: bool) -> Any:
    """Thread a PSy layer's loop, always with separate `parallel` and `do` directives, as a reproducible sum needs."""
    directive = wrap([loop], nodes.OMPDoDirective(omp_schedule=schedule, reprod=reproducible))
    return wrap([directive], Team.create())
