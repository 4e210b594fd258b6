"""Which routines are aware of the device, and write their own updates. For any other, its callers bring the data."""

from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.dataflow.usage_analysis import NodeId
from psybuild.device.summary.model import RoutineSummary


def aware_routines(graph: ProgramGraph, kernels: set[NodeId]) -> set[str]:
    """Those that launch kernels, and those that are called seldom enough."""
    launching = _launching(graph, kernels)
    unaware = set[str]()
    for key, routine in graph.routines.items():
        takes_no_update = routine.result or any(node.cannot_update for node in routine.root.walk())
        if key not in launching and (takes_no_update or not graph.takes_directives(key)):
            unaware.add(key)
        unaware |= _called_for_each_element(routine, graph, kernels, launching)
    left = graph.routines.keys() - graph.reached(unaware)
    return {key for key in left if graph.takes_directives(key) or graph.routines[key].is_generated}


def _launching(graph: ProgramGraph, kernels: set[NodeId]) -> set[str]:
    launching = set[str]()
    for routine in reversed(graph.callers_first):
        has_kernel = any((routine.key, node.number) in kernels or node.offloaded for node in routine.root.walk())
        if has_kernel or any(call.callee in launching for call in graph.calls_under(routine.root, routine)):
            launching.add(routine.key)
    return launching


def _called_for_each_element(
    routine: RoutineSummary, graph: ProgramGraph, kernels: set[NodeId], launching: set[str]
) -> set[str]:
    """The callees of the routine's loops over data, where those loops launch no kernel inside them."""
    found = set[str]()
    for loop in routine.root.walk():
        if not (loop.sliced or loop.candidate):
            continue
        callees = {call.callee for call in graph.calls_under(loop, routine)}
        holds_kernel = any((routine.key, inner.number) in kernels for inner in loop.descendants())
        if callees.isdisjoint(launching) and not holds_kernel:
            found |= callees
    return found
