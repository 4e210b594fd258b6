"""Reports unmodelled features and unseen callees, which make their construct not proven."""

from psybuild.fortran.statements import Action
from psybuild.program.libraries import routine_named
from psybuild.program.scopes.names import Variable
from psybuild.program.summary import Unseen
from psybuild.records.finding import NOT_PROVEN
from psybuild.verify.checks.results import Results, anchor_of
from psybuild.verify.dependence.overlap import aliasable
from psybuild.verify.model.graph import Access, Graph, Node
from psybuild.verify.model.modelled import refused_attributes, refused_declarations

_MAX_LISTED = 4


def check_unmodelled(graph: Graph, results: Results) -> None:
    _check_text(graph, results)
    _check_attributes(graph, results)
    unseen: dict[int, dict[str, Node]] = {}  # by construct, the first call of each callee
    for node in graph.nodes:
        if node.unmodelled and (node.context.regions or not isinstance(node.statement, Action) or _lasts(graph, node)):
            _refuse(results, node.line, node.unmodelled, anchor_of(node))
        if not _is_concurrent(node):
            continue
        for callee in node.unseen:
            if _matters(callee, graph, node):
                unseen.setdefault(anchor_of(node), {}).setdefault(callee.name, node)
        if node.library_calls:
            _check_thread_safety(results, node)
    # An unmodelled clause such as `ordered(2)` may make its construct correct, so violations there become not proven.
    for region in graph.regions:
        if region.doubted:
            outermost = next(iter(region.outer.regions), region)
            results.doubt(range(outermost.line, outermost.end_line + 1))
    for anchor, calls in unseen.items():
        by_line: dict[int, list[str]] = {}
        for name, node in calls.items():
            by_line.setdefault(node.line, []).append(name)
        for names in by_line.values():
            _report_unseen(results, calls[names[0]], names, anchor)


def _is_concurrent(node: Node) -> bool:
    return any(region.loops or region.thread or region.directive.has("task") for region in node.context.regions)


def _report_unseen(results: Results, node: Node, names: list[str], anchor: int) -> None:
    callees = [callee for callee in node.unseen if callee.name in names]
    maybe_data = all(callee.maybe_data for callee in callees)
    listed = ", ".join(f"'{name}'" for name in names[:_MAX_LISTED])
    if len(names) > _MAX_LISTED:
        listed += f" and {len(names) - _MAX_LISTED} more"
    if len(names) == 1:
        what = "may be a function" if maybe_data else "is called in parallel"
        message = f"{listed} {what} and cannot be seen, so its effect on shared data is not known"
    else:
        what = "may be functions" if maybe_data else "are called in parallel"
        message = f"{listed} {what} and cannot be seen, so their effect on shared data is not known"
    fix = "verify this file together with the module that defines it"
    pure = all(callee.pure for callee in callees)
    results.add("unseen-callee", NOT_PROVEN, node.line, names[0], message, fix, anchor, tolerable=pure)


def _matters(callee: Unseen, graph: Graph, node: Node) -> bool:
    if callee.described:  # its author chose a library that is safe on threads; a tool cannot
        return any(region.new for region in node.context.regions)
    return not callee.pure or _writes_static(graph, node)


def _check_thread_safety(results: Results, node: Node) -> None:
    """Doubt a library's routine that several threads may be in at once, or that may use arrays of an earlier call."""
    regions = node.context.regions
    if node.context.locks or any(each.directive.has("master", "masked", "single") for each in regions[-1:]):
        return
    for routine in filter(None, map(routine_named, node.library_calls)):
        if routine.uses_kept or not routine.thread_safe:
            message = f"'{routine.name}' is called in parallel, which {routine.library} may not allow"
            if routine.thread_safe:
                message = f"'{routine.name}' is called in parallel, and uses the arrays that an earlier call was given"
            fix = "call it outside the construct, or from one thread"
            results.add("unseen-callee", NOT_PROVEN, node.line, routine.name, message, fix, anchor_of(node))
            return


def _refuse(results: Results, line: int, what: str, anchor: int, name: str = "") -> None:
    results.add("unmodelled", NOT_PROVEN, line, name, f"{what} is not modelled", "check it by hand", anchor)


def _lasts(graph: Graph, node: Node) -> bool:
    """Whether an unmodelled statement may be asynchronous. Any other is taken to use only the variables it names."""
    texts = (line.text for line in graph.scope.unit.lines if line.number == node.line)
    return any("asynchronous=" in text or "_async(" in text for text in texts)


def _check_text(graph: Graph, results: Results) -> None:
    unit = graph.scope.unit
    for number, why in refused_declarations(unit):
        _refuse(results, number, why, number)
    for line in (line for line in (*unit.specification, *unit.lines) if line.source.wide):
        around = (r.anchor for r in reversed(graph.regions) if r.line <= line.number <= r.end_line and not r.via)
        message = "this directive runs past column 72, and compilers ignore the rest unless a flag widens their lines"
        fix = "continue it on another line"
        results.add("unmodelled", NOT_PROVEN, line.number, "", message, fix, next(around, line.number))


def _check_attributes(graph: Graph, results: Results) -> None:
    known = (each for each in graph.scope.found.values() if isinstance(each, Variable))
    odd = {each.name: refused[0] for each in known if (refused := refused_attributes(each.symbol.attributes))}
    first: dict[int, Access] = {}
    for node in (node for node in graph.nodes if node.context.regions) if odd else ():
        for access in (access for access in node.accesses if access.variable.name in odd):
            first.setdefault(anchor_of(node), access)
    for anchor, access in first.items():
        name = access.variable.name
        _refuse(results, access.node.line, f"the '{odd[name]}' attribute of '{name}'", anchor, name)


def _writes_static(graph: Graph, node: Node) -> bool:
    """Whether the outermost construct writes static or aliasable data, which even a pure callee may read."""
    accesses = graph.accesses(node.context.regions[0])
    return any(access.write and (access.variable.static or aliasable(access)) for access in accesses)
