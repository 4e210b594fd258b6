"""Run every check on one routine, if its text shows any reason to."""

import re
from collections.abc import Mapping, Sequence

from psybuild.fortran.units import Unit
from psybuild.program.intrinsics import NONBLOCKING, UNMODELLED_MPI
from psybuild.program.names import Scope
from psybuild.program.summary import Overlap
from psybuild.verify.checks.barriers import check_barriers
from psybuild.verify.checks.blind_spots import check_blind_spots
from psybuild.verify.checks.bypass import check_bypassed_copies
from psybuild.verify.checks.colouring import check_colouring
from psybuild.verify.checks.halos import check_halos
from psybuild.verify.checks.lost import check_lost_values
from psybuild.verify.checks.order import check_order
from psybuild.verify.checks.overruns import check_overruns
from psybuild.verify.checks.privates import Uses, check_privates
from psybuild.verify.checks.races import check_races
from psybuild.verify.checks.reductions import check_reductions
from psybuild.verify.checks.results import Results
from psybuild.verify.checks.stated import note_facts
from psybuild.verify.checks.threadprivate import check_threadprivate
from psybuild.verify.checks.waits import check_waits
from psybuild.verify.model.graph import Graph
from psybuild.verify.model.lower import build_graph

_STARTS = re.compile(rf"call(?:{'|'.join(NONBLOCKING)}|{UNMODELLED_MPI.pattern})\(|%halo_exchange_start")
_HALOS = re.compile(r"%(?:halo_exchange|set_dirty|get_last_halo|get_last_dof_halo)")
_CALLED = re.compile(r"call([\w$]+)")


def starts_work(unit: Unit) -> bool:
    """Whether the routine's own text starts anything asynchronous."""
    for line in unit.lines:
        directive = line.directive
        if directive is None and _STARTS.search(line.text):
            return True
        if directive and (directive.has("task") or directive.all("async", "nogroup")):
            return True
        if directive and directive.leaves[0].startswith("target") and directive.all("nowait"):
            return True
    return False


def check_routine(
    scope: Scope,
    results: Results,
    starters: set[str],
    callers_unaware: bool,
    new_directives: Mapping[int, bool],
    overlaps: Sequence[Overlap] = (),
) -> None:
    """`starters` names the routines of the file that start asynchronous work."""
    if has_checks(scope.unit, starters):
        graph = build_graph(scope, _is_asynchronous(scope.unit, starters), new_directives, overlaps)
        _check(graph, results, callers_unaware)


def has_checks(unit: Unit, starters: set[str]) -> bool:
    return _is_asynchronous(unit, starters) or any(line.directive or _HALOS.search(line.text) for line in unit.lines)


def _is_asynchronous(unit: Unit, starters: set[str]) -> bool:
    called = {name for line in unit.lines for name in _CALLED.findall(line.text)} if starters else set()
    return unit.name in starters or not called.isdisjoint(starters)


def _check(graph: Graph, results: Results, callers_unaware: bool) -> None:
    for region in graph.regions:
        if region.loops and not region.via:
            results.checked(region.anchor, region.directive.name)
    uses = Uses(graph)
    check_races(graph, results)
    check_reductions(graph, results)
    check_privates(graph, uses, results)
    check_bypassed_copies(graph, results)
    check_lost_values(graph, uses, results)
    check_threadprivate(uses, results)
    check_barriers(graph, results)
    check_waits(graph, results, callers_unaware)
    check_colouring(graph, results)
    check_blind_spots(graph, results)
    check_order(graph, results)
    check_halos(graph, results)
    check_overruns(graph, results)
    note_facts(graph, results)
    for region in graph.regions:
        holds_loops = any(inner.loops and region in inner.outer.regions for inner in graph.regions)
        works = region.thread or region.directive.has("kernels", "serial", "target", "sections")
        if works and not region.via and (not holds_loops or region.anchor in results.verdicts):
            results.checked(region.anchor, "orphaned work-sharing" if region.orphaned else region.directive.name)
