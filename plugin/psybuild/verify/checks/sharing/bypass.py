"""Finds uses of a privatised variable's original inside the construct, through a pointer or by a callee.

A private copy replaces only the name, so those routes still reach the original.
"""

from dataclasses import replace

from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.storage import is_overlaid
from psybuild.records.finding import NOT_PROVEN, VIOLATION
from psybuild.verify.checks.results import Results, anchor_of, cite
from psybuild.verify.dependence.overlap import may_alias
from psybuild.verify.model.graph import Graph


def check_bypassed_copies(graph: Graph, results: Results) -> None:
    unit = graph.scope.unit
    renames = bool(unit.routines) or any(
        "=>" in line.text for line in unit.lines
    )  # an internal procedure, or associate
    origins: dict[Variable, Variable] = {}  # each private copy's first original, through copies of copies
    for region in graph.regions:
        origins |= {copy.variable: origins.get(copy.original, copy.original) for copy in region.copies}
    for region in graph.regions:
        copies = (replace(copy, original=origins[copy.variable]) for copy in region.copies)
        reachable = [copy for copy in copies if renames or _has_other_routes(graph, copy.original)]
        accesses = [access for access in graph.accesses(region) if not access.copy] if reachable else []
        for copy in reachable:
            write = next((x for x in accesses if x.write and origins.get(x.variable) is copy.original), None)
            if write is None:
                continue
            original = replace(write, variable=copy.original)
            reads = [
                access
                for access in accesses
                if not access.write and (region.new or access.node.order > write.node.order)
            ]
            direct = [read for read in reads if read.variable is copy.original]
            direct += [each for each in accesses if region.new and each.write and each.variable is copy.original]
            for read in (direct or [read for read in reads if may_alias(read, original)])[:1]:
                name = copy.original.name
                certain = bool(direct) and not read.doubt
                message = f"this {'reads' if certain else 'may read'} the original '{name}', not the private copy"
                fix = "pass the copy as an argument, or run this loop serially"
                verdict = VIOLATION if certain else NOT_PROVEN
                anchor = anchor_of(read.node)
                results.add("uninitialised-private", verdict, read.node.line, name, message, fix, anchor, cite(write))


def _has_other_routes(graph: Graph, variable: Variable) -> bool:
    named_elsewhere = variable.scope.unit is not graph.scope.unit
    return named_elsewhere or variable.static or variable.has("target") or is_overlaid(variable)
