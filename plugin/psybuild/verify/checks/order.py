"""Checks that a parallel loop has no jump out of it, and no effect whose order is observable, such as output.

Such an effect is a violation if the loop was serial. If it was parallel as written, its author may not mind.
"""

import re

from psybuild.fortran.expressions import references
from psybuild.fortran.statements import Action
from psybuild.program.intrinsics import takes_in
from psybuild.records.finding import NOT_PROVEN, NOTE, VIOLATION
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results
from psybuild.verify.model.graph import Graph, Node, Region

_TERMINAL = re.compile(r"(?:^|\))(?:print|write\((?:unit=)?(?:\*|0|6|\w*(?:out|err|log)\w*)[,)])")
_PLACED = re.compile(r",(?:rec|pos)=")


def check_order(graph: Graph, results: Results) -> None:
    for region in (region for region in graph.regions if region.loops and not region.via):
        if any(loop.left_early for loop in region.loops):
            message, fix = "a jump leaves this loop, which no shared-out loop allows", "run this loop serially"
            results.add("unmodelled", NOT_PROVEN, region.anchor, "", message, fix, region.anchor)
        if not region.new and teams.is_concurrent(graph, region):
            _check_as_written(graph, results, region)
        for node in graph.inside(region) if region.new else ():
            in_turn = any(lock.name.startswith("ordered") for lock in node.context.locks)
            volatile = [a.variable for a in node.accesses if a.variable.has("volatile", "asynchronous", "codimension")]
            volatile += [a.variable for a in node.accesses if a.variable.identity in graph.scope.program.volatile]
            if node.ordered and not in_turn:
                message = f"{node.ordered}, and on threads the iterations would take other turns"
                results.add("changed-order", VIOLATION, node.line, "", message, "run this loop serially", region.anchor)
                break
            if volatile:
                name = volatile[0].name
                message = (
                    f"something else may use '{name}' meanwhile, and on threads the iterations would take other turns"
                )
                results.add(
                    "changed-order", NOT_PROVEN, node.line, name, message, "run this loop serially", region.anchor
                )
                break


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
    is_write = isinstance(node.statement, Action) and node.statement.keyword == "write" and not node.via
    return is_write and not _TERMINAL.search(_text(graph, node))


def _text(graph: Graph, node: Node) -> str:
    return "".join(line.text for line in graph.scope.unit.lines if line.number == node.line)
