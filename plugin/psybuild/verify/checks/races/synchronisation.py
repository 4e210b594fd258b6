"""Accesses that need no lock, because `ordered`, a barrier or a flag makes the threads take turns."""

from collections import defaultdict

from psybuild.verify.checks import teams
from psybuild.verify.model.graph import Access, Graph, Lock, Loop, Node, Region
from psybuild.verify.symbolic.terms import Term, at_least


def unordered_if(loop: Region, first: Access, second: Access, apart: list[tuple[Term, Term]]) -> list[Term]:
    """The conditions on two iterations under which an `ordered` block leaves their accesses unordered.

    What one iteration does up to the end of its block precedes the blocks of all later iterations.
    """
    if len(apart) != 1 or not loop.directive.all("ordered") or loop.directive.has("distribute", "simd"):
        return []
    blocks = [inner for inner in loop.inner if inner.directive.has("ordered")]
    if len(blocks) != 1:
        return []
    block = blocks[0]
    if block.outer.loops[-1:] != loop.loops or block.outer.regions[-1] is not loop:
        return []
    common_guards = set(first.node.context.guards) & set(second.node.context.guards)
    if not common_guards.issuperset(block.outer.guards):
        return []  # an iteration may skip its block
    ours, theirs = apart[0]
    start = block.entry.order
    end = block.exit.order
    given = []
    if first.node.order <= end and second.node.order >= start:
        given.append(at_least(ours, theirs))
    if second.node.order <= end and first.node.order >= start:
        given.append(at_least(theirs, ours))
    return given


def are_kept_apart(team: Region, first: Access, second: Access) -> bool:
    """Whether a barrier separates two accesses that all threads reach, or they are one same-value store.

    Either way, another check covers them.
    """
    if first is second:
        return first.uniform
    low, high = sorted((first.node.order, second.node.order))
    return any(x.team is team and low < x.exit.order < high and teams.ends_with_barrier(x) for x in team.inner)


def doubt_signalled(graph: Graph) -> None:
    """Mark as doubtful the accesses after a loop that spins on another thread's flag, as the loop may order them."""
    for region in graph.regions:
        if not (region.directive.has("atomic", "critical", "flush") and region.outer.loops):
            continue
        loop = region.outer.loops[-1]
        team = next((outer for outer in reversed(region.outer.regions) if outer.thread), None)
        if team and _is_spin_wait(graph, team, loop, region):
            _doubt_after(graph, team, loop, region)


def _is_spin_wait(graph: Graph, team: Region, loop: Loop, poll: Region) -> bool:
    """Whether an uncounted loop inside the team writes shared data only in the construct `poll`."""
    if loop.variable or loop in team.outer.loops:
        return False
    stores = (access.node.context for access in graph.accesses(team) if access.write and team.shares(access))
    return not any(loop in store.loops and poll not in store.regions for store in stores)


def _doubt_after(graph: Graph, team: Region, loop: Loop, poll: Region) -> None:
    entered = next(node for node in graph.inside(team) if node.enters is loop)
    guards = set(entered.context.guards)
    for access in graph.accesses(team):
        context = access.node.context
        follows = access.node.order > poll.exit.order and loop not in context.loops
        if follows and guards.issubset(context.guards) and team.shares(access):
            access.doubt = access.doubt or "the threads may take turns by a flag of their own"


def doubt_first_calls(graph: Graph) -> None:
    """Mark as doubtful the reads of data that a locked block sets up once, if they come after that block.

    Every thread has then passed the lock, and the flag that the block tests keeps it from writing again.
    """
    holding: dict[Lock, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        for lock in node.context.locks:
            holding[lock].append(node)
    for nodes in holding.values():
        outside = nodes[0].context.guards
        accesses = [access for node in nodes for access in node.accesses]
        tested = {a.variable for a in accesses if not a.write and a.node.context.guards == outside}
        writes = [a for a in accesses if a.write]
        once = [a for a in writes if len(a.node.context.guards) > len(outside)]
        if not any(a.variable in tested and (a.constant or a.reshapes) for a in once):
            continue
        set_up = {a.variable for a in once} - {a.variable for a in writes if a not in once}
        for node in graph.nodes[nodes[0].order :]:
            for access in node.accesses if set(outside) <= set(node.context.guards) else ():
                if access.variable in set_up and not (access.write or access.locks):
                    access.doubt = access.doubt or "it may be written only by the first thread to take the lock"
