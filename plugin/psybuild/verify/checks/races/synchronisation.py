"""Accesses that need no lock, because `ordered`, a barrier or a flag makes the threads take turns."""

from collections import defaultdict

from psybuild.verify.checks import teams
from psybuild.verify.model.graph import Access, Graph, Lock, Node, Region
from psybuild.verify.symbolic.terms import Term, at_least


def unordered_if(loop: Region, first: Access, second: Access, apart: list[tuple[Term, Term]]) -> list[Term]:
    """The conditions on two iterations under which an `ordered` block leaves their accesses unordered.

    What one iteration does up to the end of its block precedes the blocks of all later iterations.
    """
    if len(apart) != 1 or not loop.directive.all("ordered") or loop.directive.has("distribute", "simd"):
        return []
    blocks = [inner for inner in loop.inner if inner.directive.has("ordered")]
    if len(blocks) != 1 or blocks[0].outer.loops[-1:] != loop.loops or blocks[0].outer.regions[-1] is not loop:
        return []
    if not set(blocks[0].outer.guards) <= set(first.node.context.guards) & set(second.node.context.guards):
        return []  # an iteration may skip its block
    (ours, theirs) = apart[0]
    start = blocks[0].entry.order
    end = blocks[0].exit.order
    given = [at_least(ours, theirs)] if first.node.order <= end and second.node.order >= start else []
    return given + ([at_least(theirs, ours)] if second.node.order <= end and first.node.order >= start else [])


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
    for region in (each for each in graph.regions if each.directive.has("atomic", "critical", "flush")):
        loop = region.outer.loops[-1] if region.outer.loops else None
        team = next((outer for outer in reversed(region.outer.regions) if outer.thread), None)
        if loop is None or loop.variable or team is None or loop in team.outer.loops:
            continue
        stores = (a.node.context for a in graph.accesses(team) if a.write and team.shares(a))
        if any(loop in each.loops and region not in each.regions for each in stores):
            continue  # the loop does more than wait
        entered = next(node for node in graph.inside(team) if node.enters is loop)
        for access in graph.accesses(team):
            context = access.node.context
            follows = access.node.order > region.exit.order and loop not in context.loops
            if follows and set(entered.context.guards) <= set(context.guards) and team.shares(access):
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
