"""Run every check on one routine, if its text shows any reason to."""

import re

from psybuild.fortran.expressions import children, references
from psybuild.fortran.statements import Do, If, expressions, walk
from psybuild.fortran.units import Unit
from psybuild.records.finding import VIOLATION
from psybuild.verify.checks.barriers import check_barriers
from psybuild.verify.checks.blind_spots import check_blind_spots
from psybuild.verify.checks.bypass import check_bypassed_copies
from psybuild.verify.checks.colouring import check_colouring
from psybuild.verify.checks.halos import check_halos
from psybuild.verify.checks.lost import check_lost_values
from psybuild.verify.checks.privates import Uses, check_privates
from psybuild.verify.checks.races import check_races
from psybuild.verify.checks.reductions import check_reductions
from psybuild.verify.checks.results import Results
from psybuild.verify.checks.threadprivate import check_threadprivate
from psybuild.verify.checks.waits import check_waits
from psybuild.verify.model.builder import is_integer
from psybuild.verify.model.effects import Summaries
from psybuild.verify.model.graph import Graph
from psybuild.verify.model.library import NONBLOCKING, UNMODELLED_MPI
from psybuild.verify.model.lower import build_graph
from psybuild.verify.model.names import Scope, Variable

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
    scope: Scope, summaries: Summaries, results: Results, starters: set[str], callers_unaware: bool
) -> None:
    """`starters` names the routines of the file that start asynchronous work."""
    unit = scope.unit
    called = {name for line in unit.lines for name in _CALLED.findall(line.text)} if starters else set()
    asynchronous = unit.name in starters or not called.isdisjoint(starters)
    if not asynchronous and not any(line.directive or _HALOS.search(line.text) for line in unit.lines):
        return
    _check(build_graph(scope, summaries, asynchronous), results, callers_unaware)
    faults = [finding for finding in results.findings.values() if finding.verdict == VIOLATION]
    if faults and _pin_constants(scope, {n for f in faults for n in (f.line, *(r.line for r in f.related))}):
        results.clear()
        _check(build_graph(scope, summaries, asynchronous), results, callers_unaware)


def _pin_constants(scope: Scope, lines: set[int]) -> bool:
    """Reading the module of every imported name would be slow, so their values are sought only to confirm a fault."""
    program, before = scope.program, len(scope.program.pinned)
    for statement in walk(scope.unit.body):
        if not any(inner.line in lines for inner in walk((statement,))):
            continue
        counting = [ref for ref in references(*expressions(statement)) if isinstance(statement, Do | If)]
        counting += [inner for ref in references(*expressions(statement)) for inner in references(*children(ref))]
        for found in (scope.lookup(ref.name) for ref in counting if ref.bare):
            if isinstance(found, Variable) and found.kind in ("imported", "unknown"):
                declared = program.resolve(found)
                if isinstance(declared, Variable) and declared.has("parameter") and is_integer(declared):
                    program.pinned.add(found.name)
    return len(program.pinned) > before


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
    check_halos(graph, results)
    for region in graph.regions:
        holds_loops = any(inner.loops and region in inner.outer.regions for inner in graph.regions)
        works = region.thread or region.directive.has("kernels", "serial", "target", "sections")
        if works and not region.via and (not holds_loops or region.anchor in results.verdicts):
            results.checked(region.anchor, "orphaned work-sharing" if region.orphaned else region.directive.name)
