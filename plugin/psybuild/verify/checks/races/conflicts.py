"""Races inside one construct: between iterations, between sections, and between threads on the same statement."""

from functools import partial

from psybuild.verify.checks import teams
from psybuild.verify.checks.races import synchronisation
from psybuild.verify.checks.races.reporting import report_races
from psybuild.verify.checks.results import Results
from psybuild.verify.dependence.overlap import collide, distinct
from psybuild.verify.model.graph import UNSEEN, Access, Graph, Region
from psybuild.verify.symbolic.solver import Answer
from psybuild.verify.symbolic.terms import Term, at_least, differ, negate, primed, term, unknowns


def check_races(graph: Graph, results: Results) -> None:
    for region in graph.regions:
        team = region.team
        if (region.via and (team is None or team.via)) or not teams.is_concurrent(graph, region):
            continue
        # What an unseen callee does is reported once, as such.
        shared = [access for access in graph.accesses(region) if region.shares(access) and access.doubt != UNSEEN]
        if region.loops:
            inside = distinct(access for access in shared if region.loops[-1] in access.node.context.loops)
            report_races(results, region, inside, partial(_across_iterations, region), "iteration")
        elif region.directive.has("sections"):
            starts = [
                inner.entry.order
                for inner in graph.regions
                if inner.directive.has("section") and inner.outer.regions[-1:] == (region,)
            ]
            report_races(results, region, shared, partial(_across_sections, region, starts), "section")
        elif region.thread and not teams.divides(region, region):
            everyone = [access for access in shared if teams.unit_of(access.node, region) is None]
            everyone = [access for access in everyone if access.node is not region.exit]  # it only combines results
            report_races(results, region, everyone, partial(_across_threads, region), "thread")


def _threads_differ(region: Region) -> list[Term]:
    thread = region.team.thread if region.team and not region.directive.has("distribute") else None
    return [differ(primed(term(thread), frozenset()), term(thread))] if thread else []


def _across_iterations(region: Region, first: Access, second: Access) -> Answer:
    if first.kernel and second.kernel and not (first.kernel.stencil or second.kernel.stencil):
        return Answer.NEVER  # whether two columns share degrees of freedom is the colouring check's question
    same = region.outer.indices - {region.team.thread if region.team else None}
    apart = [(primed(term(loop.counter), same), term(loop.counter)) for loop in region.loops]
    given = _threads_differ(region) + synchronisation.unordered_if(region, first, second, apart)
    if region.directive.leaves == ("simd",) and len(apart) == 1:
        ours, theirs = apart[0]
        given += _within_vector(region, first, second, theirs - ours)
    answer = collide(first, second, same, given, apart)
    if answer == Answer.PERHAPS:
        # Unknown subscripts still collide if they are the same unknowns, as in w(map(k)) with an inner k.
        inner = {loop.counter for loop in first.node.context.loops}
        inner -= {loop.counter for loop in region.loops}
        if any(inner & atom.indices for atom in unknowns(first.subscript_values)):
            answer = max(answer, collide(first, second, same | inner, given, apart))
    if answer and _searches(region, first) and _searches(region, second):
        return Answer.PERHAPS
    return answer or _out_of_order(region, first, second, apart)


def _searches(region: Region, access: Access) -> bool:
    """Whether an access is under a search such as `z(k) <= h .and. h < z(k+1)`.

    Only one iteration passes that test if `z` is monotonic.
    """
    counters = {loop.counter for loop in region.loops}
    seen: dict[tuple[Term, Term], Term] = {}
    for atom in unknowns(access.node.context.guards):
        for fixed, moving in (atom.args, atom.args[::-1]) if atom.function == "sign" else ():
            element = moving.function.startswith("part") and moving.indices & counters and not fixed.indices & counters
            if element and seen.setdefault((fixed, moving.args[0]), moving) != moving:
                return True
    return False


def _out_of_order(region: Region, first: Access, second: Access, apart: list[tuple[Term, Term]]) -> Answer:
    """Whether accesses under one lock form a recurrence. The lock prevents a race, but does not order iterations."""
    locks = first.locks & second.locks
    if not locks or any(lock.name.startswith("ordered") for lock in locks) or first.subscripts == second.subscripts:
        return Answer.NEVER
    if first.update and first.update == second.update:
        return Answer.NEVER
    answer = collide(first, second, region.outer.indices, (), apart, locked=False)
    return answer if answer == Answer.CERTAIN and first.subscripts and first.write != second.write else Answer.NEVER


def _within_vector(region: Region, first: Access, second: Access, distance: Term) -> list[Term]:
    """The conditions on the iteration distance under which two accesses in a `simd` loop can conflict.

    Vector lanes preserve lexically forward dependences, and any at a distance of `safelen` or more. The former is not
    relied on for a directive that a tool added, since gfortran moves an invariant read above such a write.
    """
    lengths = [values[0] for clause, values in region.values.items() if clause.name == "safelen" and values]
    given = [at_least(length - 1, gap) for length in lengths for gap in (distance, -distance)]
    ours = (first.node.order, first.write)
    theirs = (second.node.order, second.write)
    flat = first.node.context.loops[-1] is second.node.context.loops[-1] is region.loops[0]
    if flat and ours != theirs and not (region.new or region.directive.all("order")):
        given.append(at_least(-distance if ours < theirs else distance))
    return given


def _across_sections(region: Region, starts: list[int], first: Access, second: Access) -> Answer:
    low, high = sorted((first.node.order, second.node.order))
    if region.exit.order == high or not any(low < start < high for start in starts):
        return Answer.NEVER
    same = region.outer.indices - {region.team.thread if region.team else None}
    return collide(first, second, same, _threads_differ(region))


def _across_threads(region: Region, first: Access, second: Access) -> Answer:
    """Whether two threads conflict in one statement, or in opposite branches of a test on the thread number.

    All other pairs are left to the barrier check.
    """
    guards = (guard for guard in first.node.context.guards if region.thread in guard.indices)
    if first.node is not second.node and not any(negate(guard) in second.node.context.guards for guard in guards):
        return Answer.NEVER
    same = (first.node.context.indices & second.node.context.indices) - {region.thread}
    answer = collide(first, second, same, _threads_differ(region))
    if answer and synchronisation.are_kept_apart(region, first, second):
        return Answer.NEVER
    unsure = teams.caller_may_own(first, region) or teams.caller_may_own(second, region)
    return min(answer, Answer.PERHAPS) if unsure else answer
