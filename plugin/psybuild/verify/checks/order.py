"""Checks that a parallel loop has no jump out of it, and no effect whose order is observable, such as output.

Such an effect is a violation if the loop was serial. If it was parallel as written, its author may not mind.
"""

import re
from itertools import combinations, combinations_with_replacement

from psybuild.fortran.expressions import Op, Ref, references
from psybuild.fortran.statements import Action
from psybuild.program.intrinsics import takes_in
from psybuild.records.finding import NOT_PROVEN, NOTE, VIOLATION
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, verdict_of
from psybuild.verify.model.graph import Graph, Node, Region
from psybuild.verify.symbolic.solver import Answer, possible

_TERMINAL = re.compile(r"(?:^|\))(?:print|write\((?:unit=)?(?:\*|0|6|\w*(?:out|err|log)\w*)[,)])")
_MAX_EFFECTS = 200
_PLACED = re.compile(r",(?:rec|pos)=")


def check_order(graph: Graph, results: Results) -> None:
    for team in (each for each in graph.regions if each.thread and not (each.loops or each.via or each.orphaned)):
        if team.directive.has("parallel") and team.directive.api == "omp" and teams.is_concurrent(graph, team):
            _check_team(graph, results, team)
    for region in (region for region in graph.regions if region.loops and not region.via):
        if any(loop.left_early for loop in region.loops):
            message = "a jump leaves this loop, which no shared-out loop allows"
            fix = "run this loop serially"
            results.add("unmodelled", NOT_PROVEN, region.anchor, "", message, fix, region.anchor)
        _check_ordered_blocks(results, region)
        if not region.new and teams.is_concurrent(graph, region):
            _check_as_written(graph, results, region)
        if region.new:
            _check_new_loop(graph, results, region)


def _check_new_loop(graph: Graph, results: Results, region: Region) -> None:
    """Report the first effect whose order can be seen, in a loop that was serial."""
    fix = "run this loop serially"
    for node in graph.inside(region):
        is_in_order = any(lock.name.startswith("ordered") for lock in node.context.locks)
        if node.ordered and not is_in_order:
            message = f"{node.ordered}, and on threads the iterations would take other turns"
            results.add("changed-order", VIOLATION, node.line, "", message, fix, region.anchor)
            return
        volatile = [a.variable for a in node.accesses if a.variable.has("volatile", "asynchronous", "codimension")]
        volatile += [a.variable for a in node.accesses if a.variable.identity in graph.scope.program.volatile]
        if volatile:
            name = volatile[0].name
            message = f"something else may use '{name}' meanwhile, and on threads the iterations would take other turns"
            results.add("changed-order", NOT_PROVEN, node.line, name, message, fix, region.anchor)
            return


def _check_ordered_blocks(results: Results, loop: Region) -> None:
    """Report an iteration that may run two `ordered` blocks. OpenMP allows one, and promises nothing of a second."""
    blocks = [inner for inner in loop.inner if _is_ordered_block_of(loop, inner)]
    repeated = [(block, Answer.PERHAPS) for block in blocks if block.outer.loops[-1:] != loop.loops[-1:]]
    for first, second in combinations(blocks, 2):
        if possible(*first.outer.conditions, *second.outer.conditions):
            always_together = first.outer.guards == second.outer.guards
            repeated.append((second, Answer.CERTAIN if always_together else Answer.PERHAPS))
    if repeated:
        block, answer = repeated[0]
        message = "one iteration may run 'ordered' blocks twice, which OpenMP forbids"
        fix = "put all that must keep its order in one block"
        results.add("changed-order", verdict_of(answer), block.entry.line, "", message, fix, loop.anchor)


def _is_ordered_block_of(loop: Region, block: Region) -> bool:
    if not (block.directive.has("ordered") and block.directive.takes_block):
        return False
    enclosing_loops = [region for region in block.outer.regions if region.loops]
    return enclosing_loops[-1] is loop


def _check_team(graph: Graph, results: Results, team: Region) -> None:
    """Check the input, random numbers and file output of a team's sections, its tasks and what all its threads run."""
    nodes = [node for node in graph.inside(team) if _is_ordered_effect_of(graph, team, node)]
    for first, second in combinations_with_replacement(nodes[:_MAX_EFFECTS], 2):
        if _stream(first) == _stream(second) and _may_run_together(graph, team, first, second):
            message = f"{second.ordered} on several threads, so the order depends on them"
            fix = "if the order matters, leave it to one thread"
            results.add("changed-order", NOT_PROVEN, second.line, "", message, fix, team.anchor)
            return


def _is_ordered_effect_of(graph: Graph, team: Region, node: Node) -> bool:
    """Whether the node has an effect whose order matters. Those in shared-out loops are checked with their loop."""
    if not node.ordered or not (takes_in(node.ordered) or _writes_file(graph, node)):
        return False
    regions = node.context.regions[len(team.outer.regions) :]
    if any(region.loops for region in regions):
        return False
    return not _PLACED.search(_text(graph, node))


def _stream(node: Node) -> object:
    """The unit of an input or output statement. All random numbers come from one stream."""
    return node.statement.unit if isinstance(node.statement, Action) else None


def _may_run_together(graph: Graph, team: Region, first: Node, second: Node) -> bool:
    ours = _work_of(first)
    theirs = _work_of(second)
    if ours is None and theirs is None:
        return first is second and _threads_share_stream(team, first)
    if ours is None or theirs is None or ours.depends or theirs.depends:
        return False
    if ours is theirs and ours.directive.has("sections"):
        starts = (inner.entry.order for inner in ours.inner if inner.directive.has("section"))
        return any(first.order < start < second.order for start in starts)
    if ours is theirs:
        return ours.deferred and len(ours.outer.loops) > len(team.outer.loops)
    if _synchronises_between(team, first, second):
        return False
    if ours.directive.has("master", "masked") and theirs.directive.has("master", "masked"):
        return False
    return ours.deferred or ours not in theirs.outer.regions


def _threads_share_stream(team: Region, node: Node) -> bool:
    """Whether several threads run a statement that is in no work-sharing construct, and on the same unit."""
    stream = _stream(node)
    if isinstance(stream, Ref | Op):
        names = {ref.name for ref in references(stream)}
        if any(access.variable.name in names and not team.shares(access) for access in node.accesses):
            return False
    guards = (guard for guard in node.context.guards if guard not in team.thread_guards)
    return not any(team.thread in guard.indices for guard in guards)


def _synchronises_between(team: Region, first: Node, second: Node) -> bool:
    between = (inner for inner in team.inner if first.order < inner.exit.order < second.order)
    return any(teams.ends_with_barrier(inner) or inner.directive.has("taskwait", "taskgroup") for inner in between)


def _work_of(node: Node) -> Region | None:
    """The innermost construct around the node that one thread runs."""
    kinds = ("sections", "single", "master", "masked", "task")
    return next((each for each in reversed(node.context.regions) if each.directive.has(*kinds)), None)


def _check_as_written(graph: Graph, results: Results, region: Region) -> None:
    """Check a loop that was parallel as written.

    Messages get only a note. Input, random numbers and writes to a file are not proven.
    """
    shown = [node for node in graph.inside(region) if node.ordered and _takes_any_turn(graph, region, node)]
    weighty = [node for node in shown if takes_in(node.ordered) or _writes_file(graph, node)]
    for node in (weighty or [node for node in shown if node.ordered.endswith("does output")])[:1]:
        message = f"{node.ordered} in a parallel loop, so the order depends on the threads"
        fix = "if the order matters, run this loop serially or use 'ordered'" if weighty else ""
        results.add("changed-order", NOT_PROVEN if weighty else NOTE, node.line, "", message, fix, region.anchor)


def _takes_any_turn(graph: Graph, region: Region, node: Node) -> bool:
    """Whether the order of this effect depends on the threads.

    It does not in an `ordered` block, with `rec=` or `pos=`, or on a unit that the iteration chooses.
    """
    if any(lock.name.startswith("ordered") for lock in node.context.locks):
        return False
    if not isinstance(node.statement, Action) or node.via:
        return True
    unit = {ref.name for ref in references(node.statement.unit)} if node.statement.unit else set()
    own = {loop.variable for loop in region.loops}
    own |= {a.variable.name for a in graph.accesses(region) if a.write and a.variable.name in unit}
    return unit.isdisjoint(own) and not _PLACED.search(_text(graph, node))


def _writes_file(graph: Graph, node: Node) -> bool:
    is_write = isinstance(node.statement, Action) and node.statement.keyword == "write"
    return is_write and (not node.via or node.inner_line > 0) and not _TERMINAL.search(_text(graph, node))


def _text(graph: Graph, node: Node) -> str:
    units = graph.scope.program.own if node.inner_line else (graph.scope.unit,)
    return "".join(line.text for unit in units for line in unit.lines if line.number == (node.inner_line or node.line))
