"""Runs every check on one routine, if its text has anything to check."""

import re
from collections.abc import Mapping, Sequence

from psybuild.fortran.parsing.units import Unit
from psybuild.program.scopes.names import Scope
from psybuild.program.summary import Overlap
from psybuild.verify.budget import MAX_STATEMENTS, OverBudget
from psybuild.verify.checks.order import check_order
from psybuild.verify.checks.overruns import check_overruns
from psybuild.verify.checks.races.colouring import check_colouring
from psybuild.verify.checks.races.conflicts import check_races
from psybuild.verify.checks.races.replicated import check_replicated
from psybuild.verify.checks.races.split_updates import check_split_updates
from psybuild.verify.checks.races.synchronisation import doubt_first_calls, doubt_signalled
from psybuild.verify.checks.results import Results
from psybuild.verify.checks.sharing.bypass import check_bypassed_copies
from psybuild.verify.checks.sharing.concurrent_scratch import check_concurrent_scratch
from psybuild.verify.checks.sharing.lost_values import check_lost_values
from psybuild.verify.checks.sharing.privates import check_privates
from psybuild.verify.checks.sharing.reductions import check_reductions
from psybuild.verify.checks.sharing.threadprivate import check_threadprivate
from psybuild.verify.checks.sharing.uses import Uses
from psybuild.verify.checks.sharing.whole_copies import check_whole_copies
from psybuild.verify.checks.stated_facts import note_facts
from psybuild.verify.checks.unmodelled import check_unmodelled
from psybuild.verify.checks.waits.barriers import check_barriers
from psybuild.verify.checks.waits.callers import may_wait_for_others
from psybuild.verify.checks.waits.halos import check_halos
from psybuild.verify.checks.waits.missing import check_waits
from psybuild.verify.model.graph import Graph
from psybuild.verify.model.lower import build_graph
from psybuild.verify.model.modelled import refused_declarations

_PARALLEL_OR_HALOS = re.compile(r"concurrent\(|%(?:halo_exchange|set_dirty|get_last_halo|get_last_dof_halo)")


def check_routine(
    scope: Scope,
    results: Results,
    starters: set[str],
    callers_unaware: bool,
    new_directives: Mapping[int, bool],
    overlaps: Sequence[Overlap] = (),
) -> None:
    """Run all the checks. `starters` names the file's routines in which asynchronous work may be in flight."""
    unit = scope.unit
    if has_checks(unit, starters):
        if len(unit.lines) > MAX_STATEMENTS:
            raise OverBudget(f"the routine has more than {MAX_STATEMENTS:,} statements, which is too many to analyse")
        graph = build_graph(scope, unit.name in starters or may_wait_for_others(unit), new_directives, overlaps)
        _check(graph, results, callers_unaware)


def has_checks(unit: Unit, starters: set[str]) -> bool:
    if unit.name in starters or refused_declarations(unit):
        return True
    return any(line.directive or _PARALLEL_OR_HALOS.search(line.text) for line in unit.lines)


def _check(graph: Graph, results: Results, callers_unaware: bool) -> None:
    for region in graph.regions:
        if region.loops and not region.via:
            results.checked(region.anchor, region.directive.name)
    uses = Uses(graph)
    doubt_signalled(graph)
    doubt_first_calls(graph)
    check_replicated(graph, results)
    check_races(graph, results)
    check_split_updates(graph, results)
    check_reductions(graph, results)
    check_privates(graph, uses, results)
    check_bypassed_copies(graph, results)
    check_lost_values(graph, uses, results)
    check_whole_copies(graph, results)
    check_threadprivate(uses, results)
    check_barriers(graph, results)
    check_waits(graph, results, callers_unaware)
    check_colouring(graph, results)
    check_concurrent_scratch(graph, uses, results)
    check_unmodelled(graph, results)
    check_order(graph, results)
    check_halos(graph, results)
    check_overruns(graph, results)
    note_facts(graph, results)
    around_loops = {outer for inner in graph.regions if inner.loops for outer in inner.outer.regions}
    for region in graph.regions:
        holds_loops = region in around_loops
        works = region.thread or region.directive.has("kernels", "serial", "target", "sections")
        if works and not (region.via or region.implied) and (not holds_loops or region.anchor in results.verdicts):
            results.checked(region.anchor, "orphaned work-sharing" if region.orphaned else region.directive.name)
