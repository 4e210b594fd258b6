"""Checks the scratch variables of `do concurrent`, and private variables that are assigned in `workshare`.

Both belong to one iteration or thread, and are faulty if used as though they were shared.
"""

from dataclasses import replace

from psybuild.records.finding import NOT_PROVEN, VIOLATION
from psybuild.verify.checks.results import Results, cite, name_of
from psybuild.verify.checks.sharing.uses import Uses
from psybuild.verify.model.graph import Graph, Region


def check_concurrent_scratch(graph: Graph, uses: Uses, results: Results) -> None:
    for region in (region for region in graph.regions if not region.via):
        if region.directive.has("concurrent"):
            _check_undefined(uses, results, region)
            _reword(results, region)
        elif region.directive.has("workshare") and region.team:
            _check_workshare(graph, results, region, region.team)


def _check_undefined(uses: Uses, results: Results, region: Region) -> None:
    """Report a variable needed after a `do concurrent` in which several iterations set it, leaving it undefined."""
    for variable in sorted(region.scratch, key=lambda each: each.name):
        later = [a for a in uses.all[variable] if a.node.order > region.exit.order and not a.status]
        returned = variable.scalar and variable.has("intent(out)", "intent(inout)")
        writes = uses.writes(variable, region)
        if writes and (not later[0].write if later else returned):
            name = variable.name
            sure = variable.scalar and not writes[-1].doubt
            message = f"'{name}' is set by many iterations of a 'do concurrent', so it has no value afterwards"
            verdict = VIOLATION if sure else NOT_PROVEN
            fix = "use an ordinary do loop, or set it again afterwards"
            related = cite(later[0]) if later else []
            results.add("lost-value", verdict, writes[-1].node.line, name, message, fix, region.anchor, related)


def _reword(results: Results, region: Region) -> None:
    """Reword the fixes that other checks suggest for a `do concurrent`, from OpenMP clauses to locality specifiers."""
    for key, finding in results.findings.items():
        if finding.loop_line == region.anchor:
            fix = finding.fix.replace("reduction(", "reduce(").replace("firstprivate(", "local_init(")
            fix = fix.replace(" private(", " local(")
            lacking = "!$do" in fix or "lastprivate" in fix
            results.findings[key] = replace(finding, fix="use an ordinary do loop" if lacking else fix)


def _check_workshare(graph: Graph, results: Results, region: Region, team: Region) -> None:
    for write in graph.accesses(region):
        copies = (copy for copy in team.copies if copy.variable is write.variable and not copy.operator)
        if write.write and write.node.context.regions[-1] is region and any(not copy.implicit for copy in copies):
            name = name_of(write)
            message = f"'{name}' is private, and 'workshare' sets only some thread's copy of it, or a part of each"
            results.add("lost-value", VIOLATION, write.node.line, name, message, f"share '{name}'", team.anchor)
