"""Whatever the model cannot see into makes its construct not proven."""

from psybuild.fortran.statements import Action
from psybuild.records.finding import NOT_PROVEN
from psybuild.verify.checks.results import Results, anchor_of
from psybuild.verify.dependence.overlap import aliasable
from psybuild.verify.model.graph import Graph, Node


def check_blind_spots(graph: Graph, results: Results) -> None:
    unseen: dict[int, dict[str, Node]] = {}
    for node in graph.nodes:
        concurrent = any(r.loops or r.thread or r.directive.has("task") for r in node.context.regions)
        if node.unmodelled and (concurrent or not isinstance(node.statement, Action)):
            message = f"{node.unmodelled} is not modelled"
            results.add("unmodelled", NOT_PROVEN, node.line, "", message, "check it by hand", anchor_of(node))
        for callee in node.unseen if concurrent else ():
            if not callee.pure or _writes_static(graph, node):
                unseen.setdefault(anchor_of(node), {}).setdefault(callee.name, node)
    # A clause such as `ordered(2)` may be just what makes its construct right.
    for region in (region for region in graph.regions if region.entry.unmodelled):
        outermost = next(iter(region.outer.regions), region)
        results.doubt(range(outermost.line, outermost.end_line + 1))
    for anchor, callees in unseen.items():
        by_line: dict[int, list[str]] = {}
        for name, node in callees.items():
            by_line.setdefault(node.line, []).append(name)
        for line, names in by_line.items():
            node = callees[names[0]]
            maybe_data = all(callee.maybe_data for callee in node.unseen if callee.name in names)
            listed = ", ".join(f"'{name}'" for name in names[:4]) + (f" and {len(names) - 4} more" if names[4:] else "")
            what = "may be a function" if maybe_data else "is called in parallel"
            message = f"{listed} {what} and cannot be seen, so its effect on shared data is not known"
            if names[1:]:
                what = "may be functions" if maybe_data else "are called in parallel"
                message = f"{listed} {what} and cannot be seen, so their effect on shared data is not known"
            fix = "verify this file together with the module that defines it"
            pure = all(callee.pure for callee in node.unseen if callee.name in names)
            results.add("unseen-callee", NOT_PROVEN, line, names[0], message, fix, anchor, tolerable=pure)


def _writes_static(graph: Graph, node: Node) -> bool:
    """A pure procedure changes only its arguments, but it may read what a module or a pointer holds."""
    accesses = graph.accesses(node.context.regions[0])
    return any(access.write and (access.variable.static or aliasable(access)) for access in accesses)
