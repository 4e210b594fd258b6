"""Finds updates that read under one atomic or lock and write under another: no race, but updates between are lost."""

from psybuild.fortran.statements import If, Statement, walk
from psybuild.program.scopes.names import Variable
from psybuild.records.finding import NOT_PROVEN, VIOLATION
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, cite, name_of
from psybuild.verify.dependence.overlap import collide, same_storage
from psybuild.verify.model.graph import Access, Graph, Node, Region
from psybuild.verify.symbolic.solver import Answer
from psybuild.verify.symbolic.terms import differ, primed, term


def check_split_updates(graph: Graph, results: Results) -> None:
    if not any(x.directive.has("atomic") for x in graph.regions) and not any(n.context.locks for n in graph.nodes):
        return
    guarded = [a for node in graph.nodes for a in node.accesses if not a.copy and _is_guarded(a)]
    for read in (access for access in guarded if not access.write and not access.update):
        writes = [a for a in guarded if a.write and a.node.order > read.node.order and same_storage(read, a)]
        if writes and (region := _concurrent(graph, read)):
            _check(graph, results, region, read, [each for each in writes if region in each.node.context.regions])


def _is_guarded(access: Access) -> bool:
    return any(not lock.name.startswith("ordered") for lock in access.locks)


def _concurrent(graph: Graph, access: Access) -> Region | None:
    """The innermost construct that may run two instances of the access concurrently."""
    for region in reversed(access.node.context.regions):
        replicates = region.thread and teams.unit_of(access.node, region) is None
        if (
            (region.loops or replicates or region.directive.has("sections", "task"))
            and region.shares(access)
            and teams.is_concurrent(graph, region)
        ):
            return region
    return None


def _check(graph: Graph, results: Results, region: Region, read: Access, writes: list[Access]) -> None:
    """Follow the value that was read through later statements, and report a write that depends on it."""
    carriers: set[Variable] = set()  # the variables whose values depend on the read
    steered: set[Statement] = set()  # the statements that are control dependent on it
    held = read.node.context.locks
    end = max((write.node.order + 1 for write in writes), default=0)
    for node in graph.nodes[read.node.order : end]:
        held &= node.context.locks
        carries = node is read.node or _reads_any(node, carriers)
        for write in writes:
            if write.node is not node or held or write.update:
                continue
            if carries or (node.statement in steered and not write.constant and not _reads_again(graph, write)):
                _report(results, region, read, write, carries)
        written = {access.variable for access in node.accesses if access.write}
        written.discard(read.variable)
        if carries:
            carriers |= written
            if isinstance(node.statement, If):
                steered.update(walk((node.statement,)))
        else:
            carriers -= {variable for variable in written if variable.scalar and _always_follows(read.node, node)}


def _reads_any(node: Node, variables: set[Variable]) -> bool:
    return any(not access.write and access.variable in variables for access in node.accesses)


def _always_follows(first: Node, second: Node) -> bool:
    return (first.context.guards, first.context.loops) == (second.context.guards, second.context.loops)


def _reads_again(graph: Graph, write: Access) -> bool:
    """Whether the variable is read again under the lock that protects the write, as in double-checked locking."""
    for node in reversed(graph.nodes[: write.node.order + 1]):
        if any(not access.write and same_storage(access, write) for access in node.accesses):
            return node is write.node or bool(node.context.locks & write.node.context.locks)
        if not node.context.locks & write.node.context.locks:
            break
    return False


def _report(results: Results, region: Region, read: Access, write: Access, computed: bool) -> None:
    thread = region.team.thread if region.team else None
    same = region.outer.indices - {thread}
    apart = [(primed(term(loop.counter), same), term(loop.counter)) for loop in region.loops]
    given = [differ(primed(term(thread), same), term(thread))] if thread and not apart else []
    if answer := collide(write, read, same, given, apart, locked=False):
        name = name_of(write)
        message = f"'{name}' is read in one protected step and written in another, so an update between them is lost"
        fix = "make it one atomic update, or hold one lock across both"
        repeated = region.loops or not region.directive.has("sections", "task")  # else it may run only once
        verdict = VIOLATION if computed and repeated and answer == Answer.CERTAIN else NOT_PROVEN
        results.add("split-update", verdict, write.node.line, name, message, fix, region.anchor, cite(read))
