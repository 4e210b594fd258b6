"""Finds missing barriers, by treating all that any thread of a team has done since the last barrier as in flight."""

from functools import partial

from psybuild.fortran.statements import Assign
from psybuild.records.finding import Related
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, anchor_of
from psybuild.verify.checks.waits.consumers import Reporter, hazards, record_waits
from psybuild.verify.checks.waits.in_flight import in_flight
from psybuild.verify.checks.waits.queues import Drain, Events, Flight, Knowledge, Operation, conditions
from psybuild.verify.dependence.overlap import aliasable, collide
from psybuild.verify.model.graph import UNSEEN, Access, Graph, Node, Region
from psybuild.verify.model.operators import trip_count
from psybuild.verify.symbolic.solver import Answer
from psybuild.verify.symbolic.terms import TRUE, Term, any_of, differ, primed, term, unknowns


def check_barriers(graph: Graph, results: Results) -> None:
    for team in graph.regions:
        if team.thread and not team.via and not teams.divides(team, team) and teams.runs_in_parallel(graph, team):
            _check_team(graph, results, team)


def _check_team(graph: Graph, results: Results, team: Region) -> None:
    nodes = graph.inside(team)[:-1]
    shared = [access for node in nodes for access in node.accesses if team.shares(access) and access.doubt != UNSEEN]
    written = {access.variable for access in shared if access.write}
    relevant: dict[Node, list[Access]] = {}
    for access in shared:
        if access.variable in written or aliasable(access):
            relevant.setdefault(access.node, []).append(access)
    events = _events(graph, team, nodes, relevant)
    states = in_flight(nodes, events)
    reporter = Reporter(results, "missing-barrier")
    for node, accesses in relevant.items():
        if state := states.get(node):
            unit = teams.unit_of(node, team)
            found = list(hazards(node, state, accesses, partial(_clash, team, unit)))
            place = Related(unit.line, "this construct") if unit else Related(node.line, "this statement")
            reporter.report(found, state, lambda hazard: anchor_of(hazard.consumed.node), place)
    record_waits(results, states, events)


def _events(graph: Graph, team: Region, nodes: list[Node], relevant: dict[Node, list[Access]]) -> Events:
    events = Events(thread=team.thread)
    queue = "the team"
    wait = (
        "!$omp barrier"
        if team.directive.name.endswith("omp parallel")
        else "the end of one region and the start of another"
    )
    units: dict[Region, list[Access]] = {}
    for node, accesses in relevant.items():
        if unit := teams.unit_of(node, team):
            units.setdefault(unit, []).extend(accesses)
        else:
            events.issues[node] = Operation("threads", queue, "another thread", node, node.line, accesses, wait=wait)
    for unit, accesses in units.items():
        what = f"the '{unit.directive.name}'"
        if unit.directive.all("nowait"):
            what += " nowait"
        events.issues[unit.exit] = Operation(
            "threads", queue, what, unit.exit, unit.anchor, accesses, region=unit, wait=wait
        )
    for region in graph.regions:
        if region.team is team and region is not team and teams.ends_with_barrier(region):
            explicit = region.directive.has("barrier")
            kind = "omp barrier" if explicit else f"end of {region.directive.name}"
            events.drain(region.exit, Drain(kind, lambda *_: TRUE, region.end_line))
    for node in nodes:
        hidden = any(not callee.maybe_data for callee in node.unseen) or node.unmodelled
        if hidden and teams.unit_of(node, team) is None:  # an unseen callee may contain a barrier
            events.drain(node, Drain("", lambda *_: None))
    return events


def _clash(
    team: Region,
    unit: Region | None,
    flight: Flight,
    known: Knowledge,
    produced: Access,
    consumed: Access,
) -> Answer:
    assert team.thread
    same = flight.same
    earlier = flight.operation.region
    given = [*conditions(flight, known), differ(primed(term(team.thread), same), term(team.thread))]
    if _is_harmless(flight, produced, consumed):
        return Answer.NEVER
    unsure = teams.caller_may_own(produced, team) or teams.caller_may_own(consumed, team)
    limit = Answer.PERHAPS if unsure else Answer.CERTAIN
    if not (earlier and unit and _iterates(earlier, produced) and _iterates(unit, consumed) and _alike(earlier, unit)):
        return min(limit, collide(produced, consumed, same, given))
    # Equal static schedules give equal iterations to one thread, so long as the loops are equally long.
    loops = zip(earlier.loops, unit.loops, strict=True)
    apart = [(primed(term(ours.counter), same), term(theirs.counter)) for ours, theirs in loops]
    answer = collide(produced, consumed, same, given, apart)
    earlier_sizes = [primed(size, same) for size in _schedule_sizes(earlier)]
    sizes = list(zip(earlier_sizes, _schedule_sizes(unit), strict=True))
    are_equal = all(ours == theirs for ours, theirs in sizes)
    if answer == Answer.CERTAIN or (are_equal and team.directive.api == "omp" and _static(unit)):
        return answer
    if are_equal:  # compilers map equal loops to the same gangs, but need not in OpenACC
        return min(Answer.PERHAPS, collide(produced, consumed, same, given))
    sizes_differ = any_of(differ(*pair) for pair in sizes)
    unequal = collide(produced, consumed, same, [*given, sizes_differ])
    # Bounds from modules and derived types are often equal by construction; two arguments have no reason to be.
    differences = [ours - theirs for ours, theirs in sizes]
    if any(not atom.function.startswith("dummy ") for atom in unknowns(differences)):
        unequal = min(unequal, Answer.PERHAPS)
    return max(answer, unequal)


def _schedule_sizes(region: Region) -> list[Term]:
    """What decides a thread's share under a static schedule: the trip counts, and the chunk size."""
    trips = [trip_count(loop.lower, loop.upper, loop.step) for loop in region.loops]
    return [*trips, *_chunk(region)]


def _is_harmless(flight: Flight, produced: Access, consumed: Access) -> bool:
    """Whether two accesses need no barrier between them.

    That is so if every thread has stored the same value itself, or if one initialises a private copy and the other
    writes it back in the same run of the construct, which does all of the first before any of the second.
    """
    if produced.copy and produced.copy is consumed.copy:
        return not flight.loop
    if not produced.uniform:
        return False
    stores = (each.node.statement for each in (produced, consumed))
    values = {each.value if isinstance(each, Assign) else None for each in stores}
    return not consumed.write or (consumed.uniform and len(values) == 1 and not flight.loop) or produced is consumed


def _iterates(unit: Region, access: Access) -> bool:
    return bool(unit.loops) and unit.loops[-1] in access.node.context.loops


def _static(unit: Region) -> bool:
    name = "dist_schedule" if unit.directive.has("distribute") else "schedule"
    kinds = [item for clause in unit.directive.all(name) if "simd" not in clause.modifier for item in clause.items[:1]]
    orders = [clause.modifier for clause in unit.directive.all("order")]
    asked = orders == ["reproducible"] and not unit.directive.all(name)
    return (kinds == ["static"] or asked) and not unit.directive.has("simd") and "unconstrained" not in orders


def _chunk(unit: Region) -> list[Term]:
    return unit.arguments("schedule", "dist_schedule")


def _alike(first: Region, second: Region) -> bool:
    scheduled = first.directive.api == "acc" or (_static(first) and _static(second))
    scheduled &= bool(first.directive.all("schedule")) == bool(second.directive.all("schedule"))
    return scheduled and len(first.loops) == len(second.loops) and len(_chunk(first)) == len(_chunk(second))


def same_shares(first: Region, second: Region) -> bool:
    """Whether OpenMP promises that two loops give the same iterations to each thread."""
    if not (first.loops and first.directive.api == "omp" and _alike(first, second)):
        return False
    return _schedule_sizes(first) == _schedule_sizes(second)
