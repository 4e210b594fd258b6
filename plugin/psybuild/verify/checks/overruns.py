"""Finds subscripts that evidently run past their bounds into the next column. All others are trusted."""

from psybuild.records.finding import NOT_PROVEN
from psybuild.verify.checks.results import Results, name_of
from psybuild.verify.model.graph import Access, Graph, Node
from psybuild.verify.symbolic.terms import Term, substitute


def check_overruns(graph: Graph, results: Results) -> None:
    for region in (each for each in graph.regions if each.loops and not each.via):
        head = next((node for node in graph.inside(region) if region.loops[-1] in node.context.loops), region.entry)
        arrays = [a for a in graph.accesses(region) if a.subscripts[1:] and not (a.path or a.doubt)]
        written = {a.variable for a in arrays if a.write and region.shares(a)}
        seen = {(a.variable, a.subscripts[:-1]): a for a in arrays if a.variable in written and _always(a, head)}
        for access in (each for each in seen.values() if _overruns(each, graph)):
            message = f"{access.text} goes outside its bounds, into elements that another iteration may use"
            fix, line = "correct the subscript, or run this loop serially", access.node.line
            results.add("carried-dependence", NOT_PROVEN, line, name_of(access), message, fix, region.anchor)


def _always(access: Access, head: Node) -> bool:
    context = access.node.context
    return context.guards == head.context.guards and not any(loop.left_early for loop in context.loops)


def _overruns(access: Access, graph: Graph) -> bool:
    loops = [loop for loop in access.node.context.loops if loop.step == Term(1)]
    ends = ({x.counter: Term() for x in loops}, {x.counter: x.upper - x.lower for x in loops})
    for (part, dimension), value in access.subscripts[:-1]:
        lower, upper = (None, None) if part else graph.declared_bounds(access.variable, dimension)
        for reached in (substitute(value, each) for each in ends):
            gaps = (reached - lower if lower else None, upper - reached if upper else None)
            if any(gap and not gap.parts and gap.constant < 0 for gap in gaps):
                return True
    return False
