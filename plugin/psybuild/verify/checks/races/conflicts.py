"""Races inside one construct: between iterations, between sections, and between threads on the same statement."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from psybuild.program.names import Variable
from psybuild.program.storage import is_overlaid, may_overlap
from psybuild.records.finding import NOT_PROVEN, VIOLATION
from psybuild.verify.budget import MAX_PAIRS
from psybuild.verify.checks import teams
from psybuild.verify.checks.races import turns
from psybuild.verify.checks.races.pairing import every_pair, pairs_in
from psybuild.verify.checks.results import Results, cite, describe, name_of, verdict_of
from psybuild.verify.dependence.addresses import by_address
from psybuild.verify.dependence.overlap import aliasable, collide, distinct, may_alias, other_side, same_storage
from psybuild.verify.model.graph import UNSEEN, Access, Graph, Region
from psybuild.verify.symbolic.solver import Answer, strongest
from psybuild.verify.symbolic.terms import Term, at_least, differ, negate, term, unknowns

Test = Callable[[Access, Access], Answer]
_PATIENCE = 10
_MAX_PLACED = 400  # pairs of accesses
_UNKNOWN = "that depends on values that are not known here"


def check_races(graph: Graph, results: Results) -> None:
    for region in graph.regions:
        team = region.team
        if (region.via and (team is None or team.via)) or not teams.is_concurrent(graph, region):
            continue
        # What an unseen callee does is reported once, as such.
        shared = [access for access in graph.accesses(region) if region.shares(access) and access.doubt != UNSEEN]
        if region.loops:
            inside = distinct(access for access in shared if region.loops[-1] in access.node.context.loops)
            _report(results, region, inside, partial(_across_iterations, region), "iteration")
        elif region.directive.has("sections"):
            starts = [
                inner.entry.order
                for inner in graph.regions
                if inner.directive.has("section") and inner.outer.regions[-1:] == (region,)
            ]
            _report(results, region, shared, partial(_across_sections, region, starts), "section")
        elif region.thread and not teams.divides(region, region):
            everyone = [access for access in shared if teams.unit_of(access.node, region) is None]
            everyone = [access for access in everyone if access.node is not region.exit]  # it only combines results
            _report(results, region, everyone, partial(_across_threads, region), "thread")


def _threads_differ(region: Region) -> list[Term]:
    thread = region.team.thread if region.team and not region.directive.has("distribute") else None
    return [differ(other_side(term(thread), frozenset()), term(thread))] if thread else []


def _across_iterations(region: Region, first: Access, second: Access) -> Answer:
    if first.kernel and second.kernel and not (first.kernel.stencil or second.kernel.stencil):
        return Answer.NEVER  # whether two columns share degrees of freedom is the colouring check's question
    same = region.outer.indices - {region.team.thread if region.team else None}
    apart = [(other_side(term(loop.counter), same), term(loop.counter)) for loop in region.loops]
    given = _threads_differ(region) + turns.out_of_turn(region, first, second, apart)
    if region.directive.leaves == ("simd",) and len(apart) == 1:
        given += _within_vector(region, first, second, apart[0][1] - apart[0][0])
    answer = collide(first, second, same, given, apart)
    if answer == Answer.PERHAPS:
        # Unknown subscripts still collide if they are the same unknowns, as in w(map(k)) with an inner k.
        inner = {loop.counter for loop in first.node.context.loops} - {loop.counter for loop in region.loops}
        if any(inner & atom.indices for atom in unknowns(value for _, value in first.subscripts)):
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
    ours, theirs = (first.node.order, first.write), (second.node.order, second.write)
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
    if answer and turns.are_kept_apart(region, first, second):
        return Answer.NEVER
    unsure = teams.caller_may_own(first, region) or teams.caller_may_own(second, region)
    return min(answer, Answer.PERHAPS) if unsure else answer


def _report(results: Results, region: Region, accesses: Iterable[Access], test: Test, party: str) -> None:
    by_variable: dict[Variable, list[Access]] = defaultdict(list)
    for access in accesses:
        by_variable[access.variable].append(access)
    for group in by_variable.values():
        pairs = pairs_in(region, group)
        if pairs is None:
            message = f"'{name_of(group[0])}' has more than {MAX_PAIRS:,} pairs of uses here to compare"
            results.add("unmodelled", NOT_PROVEN, group[0].node.line, name_of(group[0]), message, "", region.anchor)
        elif worst := strongest(((test(*pair), pair) for pair in pairs if same_storage(*pair)), _PATIENCE):
            _explain(results, region, group, party, worst[0], *worst[1])
    routes = {
        (a.variable, a.path, a.indirect, a.write, a.status): a for group in by_variable.values() for a in group[::-1]
    }
    has_pointee = any(each.has("cray") for each in by_variable)
    pointed = sorted((a for a in routes.values() if has_pointee or aliasable(a)), key=lambda access: access.node.order)
    reported: set[Variable] = set()
    for write, other in every_pair(pointed):
        if write.variable not in reported and may_alias(write, other):
            placed = _in_shared_storage(by_variable[write.variable], by_variable[other.variable], test)
            if placed and placed[0]:
                message = f"race on '{name_of(placed[1])}': {describe(placed[1])} in one {party} while "
                message += f"{describe(placed[2])} in another, and the two are the same storage"
                line, fix, name = placed[1].node.line, "run this serially", name_of(placed[1])
                results.add("pointer-alias", VIOLATION, line, name, message, fix, region.anchor, cite(placed[2]))
                reported.add(write.variable)
            if placed:
                continue
            message = f"{describe(write)} while another {party} uses {other.text}, and the two may share storage"
            fix = "associate the pointers in this routine, or pass their targets as ordinary arrays"
            tolerable = not any(each.variable.overlaps or is_overlaid(each.variable) for each in (write, other))
            if other.variable in write.variable.overlaps:
                message, fix = message.replace("the two may share", "a caller gives the two the same"), "pass a copy"
            line, name = write.node.line, name_of(write)
            results.add(
                "pointer-alias", NOT_PROVEN, line, name, message, fix, region.anchor, cite(other), False, tolerable
            )
            reported.update(() if tolerable else [write.variable])


def _in_shared_storage(ours: list[Access], theirs: list[Access], test: Test) -> tuple[Answer, Access, Access] | None:
    """Test two variables that common or equivalence overlays, giving a definite answer and its accesses, or None."""
    if not (may_overlap(ours[0].variable, theirs[0].variable) and len(ours) * len(theirs) <= _MAX_PLACED):
        return None
    pairs = [by_address(write, other) for write in ours if write.write for other in theirs]
    answers = [(test(*pair), *pair) for pair in pairs if pair]
    worst = max(answers, key=lambda each: each[0], default=None)
    return worst if worst and (worst[0] == Answer.CERTAIN or (not worst[0] and all(pairs))) else None


def _explain(
    results: Results, region: Region, group: list[Access], party: str, answer: Answer, write: Access, other: Access
) -> None:
    name, api = name_of(write), region.directive.api
    clash = f"{describe(write)} in one {party} while {describe(other)} in another"
    counters = {loop.counter for loop in region.loops}
    moves = any(value.indices & counters for _, value in write.subscripts)
    moves |= answer != Answer.CERTAIN and bool(write.subscripts) and party == "iteration"
    if write.via and write.variable.static and getattr(write.expr, "name", "") == write.variable.name:
        check, fix = "callee-state", f"make '{name}' threadprivate, a local or an argument"
    elif write.constant and not moves and all(access.write and access.constant == write.constant for access in group):
        check, fix = "same-value-write", f"use a reduction, or '!${api} atomic write'"
    elif party == "thread":
        check, fix = "shared-update", f"have one thread do it, share it out, or make '{name}' private"
    elif write.update and not (moves or write.doubt) and all(access.update == write.update for access in group):
        check, fix = "missing-reduction", f"add reduction({write.update}:{name})"
    elif name != name_of(other) and not (write.via or other.via):
        check, fix = "pointer-alias", f"run this serially: '{name}' and '{name_of(other)}' are the same storage"
    elif not moves and not write.kernel and party == "iteration" and not write.doubt:
        check, fix = "shared-variable", f"add private({name}) if it is scratch, or run this loop serially"
    else:
        check = "carried-dependence"
        fix = (
            f"add '!${api} atomic', or run this serially"
            if write.update
            else "run this serially, or write to another array"
        )
    message = f"race on '{name}': {clash}"
    if answer != Answer.CERTAIN:
        message = f"possible race on '{name}': {clash}; {write.doubt or other.doubt or _UNKNOWN}"
        fix = f"if they can be the same element, {fix}"
    related = [*cite(write), *cite(other, f", by another {party}")]
    results.add(check, verdict_of(answer), write.node.line, name, message, fix, region.anchor, related[1:])
