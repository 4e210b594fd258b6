"""How a team runs a region: which constructs share out work, and which statements every thread runs."""

from psybuild.program.scopes.names import Variable
from psybuild.verify.model.graph import Access, Graph, Node, Region
from psybuild.verify.symbolic.terms import substitute, term

_LEVELS = {"gang": "num_gangs", "worker": "num_workers", "vector": "vector_length"}


def divides(region: Region, team: Region) -> bool:
    """Whether the construct shares out work among this team's threads, or gives it to one of them."""
    if region is team:
        return bool(region.loops) or region.directive.has("sections", "workshare")
    if team.directive.has("teams") and region.directive.has("distribute"):
        return team in region.outer.regions
    return region.team is team and not region.directive.has("barrier")


def unit_of(node: Node, team: Region) -> Region | None:
    """The work-sharing construct that the node belongs to; None if every thread of the team runs it."""
    return next((region for region in node.context.regions if divides(region, team)), None)


def league_of(region: Region) -> Region | None:
    """The innermost `teams` construct around the region, or the region itself if it is one."""
    return next((each for each in (region, *reversed(region.outer.regions)) if each.directive.has("teams")), None)


def runs_in_parallel(graph: Graph, team: Region) -> bool:
    """Whether a team may have more than one thread or gang.

    Each size clause limits only its own level. An OpenACC region with no gang loop gets one gang.
    """
    directive = team.directive
    if directive.api == "acc":
        sized = directive.all("num_gangs") or any(divides(region, team) for region in team.inner) or team.loops
        return bool(sized) and not team.has_one("num_gangs") and not team.is_off("")
    league = league_of(team)
    if directive.has("teams", "distribute") and not (league and league.has_one("num_teams")):
        return True
    limited = any(each.has_one("thread_limit") for each in (team, league) if each)
    return directive.has("parallel") and not (limited or team.has_one("num_threads") or team.is_off("parallel"))


def is_concurrent(graph: Graph, region: Region) -> bool:
    """Whether any level runs parts of the construct concurrently: its team, or the workers and lanes below that."""
    directive = region.directive
    team = region.team
    if team is None or runs_in_parallel(graph, team):
        return True
    if directive.api == "omp":
        return directive.has("simd") and not region.is_off("simd")
    chosen = [level for level in _LEVELS if directive.all(level)]
    levels = _LEVELS if not chosen or directive.all("device_type", "dtype") else chosen
    return bool(region.loops) and not team.is_off("") and not all(team.has_one(_LEVELS[level]) for level in levels)


def ends_with_barrier(region: Region) -> bool:
    directive = region.directive
    if directive.api != "omp" or not region.team or not region.team.directive.has("parallel"):
        return False
    waits = directive.has("do", "loop", "single", "sections", "workshare") and not directive.all("nowait")
    return waits or directive.has("barrier", "parallel")


def caller_may_own(access: Access, team: Region) -> bool:
    """Whether this is a write by all threads to a dummy of an orphaned routine, which may be private in the caller."""
    replicated = access.write and unit_of(access.node, team) is None
    return team.orphaned and replicated and access.variable.kind == "dummy"


def in_step(first: Region, write: Access, second: Region, read: Access) -> bool:
    """Whether equal iterations of two loops may name equal elements, so that equal schedules would pair them."""
    counters = {a.counter: term(b.counter) for a, b in zip(first.loops, second.loops, strict=False)}
    theirs = dict(read.subscripts)
    gaps = (substitute(value, counters) - theirs[slot] for slot, value in write.subscripts if slot in theirs)
    return not any(loop.counter in gap.indices for gap in gaps for loop in second.loops)


def has_one_thread(task: Region | None) -> bool:
    """Whether the main program makes this task outside any team. It may be deferred, but nothing runs concurrently."""
    if task is None or not task.directive.has("task", "taskloop") or not task.in_main_program:
        return False
    return not any(outer.thread for outer in task.outer.regions)


def shared_out_locals(graph: Graph) -> list[tuple[Region, Region, Variable]]:
    """The team, construct and variable for each per-thread local that a work-sharing construct writes.

    These are the locals of a block or of an orphaned routine, which are private with no clause.
    """
    found = []
    for team in (team for team in graph.regions if team.thread and team.inner and not team.via):
        copied = {copy.variable for copy in team.copies}
        for unit in (unit for unit in team.inner if unit.team is team and not unit.via):
            written = dict.fromkeys(a.variable for a in graph.accesses(unit) if a.write and not a.indirect)
            found += [(team, unit, v) for v in written if v.regions[-1:] == (team,) and v not in copied]
    return found
