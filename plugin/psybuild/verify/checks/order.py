"""A serial loop that is made parallel must have nothing in it whose order shows, and must run to its end."""

from psybuild.records.finding import NOT_PROVEN, VIOLATION
from psybuild.verify.checks.results import Results
from psybuild.verify.model.graph import Graph


def check_order(graph: Graph, results: Results) -> None:
    for region in (region for region in graph.regions if region.loops and not region.via):
        if any(loop.left_early for loop in region.loops):
            message, fix = "a jump leaves this loop, which no shared-out loop allows", "run this loop serially"
            results.add("unmodelled", NOT_PROVEN, region.anchor, "", message, fix, region.anchor)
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
