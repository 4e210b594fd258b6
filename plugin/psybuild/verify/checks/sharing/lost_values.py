"""Finds lost values: those set in a private copy, or by only one thread, that are needed afterwards."""

from collections.abc import Iterator

from psybuild.fortran.statements import Do
from psybuild.records.finding import Related
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, cite, verdict_of
from psybuild.verify.checks.sharing.lastprivate import check_last_iteration, check_unset
from psybuild.verify.checks.sharing.live_reads import Live, live_reads, most_needing
from psybuild.verify.checks.sharing.partial_values import check_partial_value
from psybuild.verify.checks.sharing.uses import Uses, accumulates
from psybuild.verify.model.graph import Access, Copy, Graph, Node, Region
from psybuild.verify.symbolic.solver import Answer


def check_lost_values(graph: Graph, uses: Uses, results: Results) -> None:
    copies = [(region, copy) for region, copy in _own_copies(graph) if _leaves_a_value(uses, copy)]
    copies += _through_outer_copies(graph, uses, copies)
    divided = {region.team for region in graph.regions if region.team is not region}
    watched = {copy.original for _, copy in copies}
    watched |= {copy.variable for region, copy in copies if region in divided}
    locals_ = teams.shared_out_locals(graph)
    if not (copies or locals_):
        return
    live = live_reads(graph, watched | {variable for _, _, variable in locals_})
    for team, unit, variable in locals_:
        check_partial_value(uses, results, team, unit, variable, live)
    for region, copy in copies:
        writes = uses.writes(copy.variable)
        if not writes:
            check_unset(results, region, copy, live)
        elif "lastprivate" in copy.clauses and not accumulates(writes):
            check_last_iteration(graph, uses, results, region, copy, live)
        elif not copy.clauses & {"reduction", "linear"}:
            _check_copy(graph, uses, results, region, copy, live)
        if region.thread and region in divided and not copy.operator:
            for unit in _units_around(writes, region):
                check_partial_value(uses, results, region, unit, copy.variable, live)


def _own_copies(graph: Graph) -> Iterator[tuple[Region, Copy]]:
    """The private copies of the routine's own constructs, and not those of its callees."""
    for region in graph.regions:
        if not region.via:
            for copy in region.copies:
                yield region, copy


def _units_around(writes: list[Access], team: Region) -> list[Region]:
    """The team's work-sharing constructs that hold any of the writes."""
    around = dict.fromkeys(region for write in writes for region in write.node.context.regions)
    return [region for region in around if region is not team and region.team is team]


def _leaves_a_value(uses: Uses, copy: Copy) -> bool:
    """Whether a copy has a value to check: it is written, or is `lastprivate`, which is stored even if never set."""
    return bool(uses.writes(copy.variable)) or (copy.clauses == {"lastprivate"} and not copy.implicit)


def _through_outer_copies(graph: Graph, uses: Uses, copies: list[tuple[Region, Copy]]) -> Iterator[tuple[Region, Copy]]:
    """Yield copies that link a nested private copy to each outer original, to which its value is lost too.

    An example is `acc parallel` around `acc loop private`.
    """
    owners = {copy.variable: (region, copy) for region, copy in _own_copies(graph) if not uses.writes(copy.variable)}
    for _, inner in list(copies):
        copy = inner
        while copy.original in owners and inner.clauses <= {"private", "firstprivate"}:
            region, copy = owners[copy.original]
            yield region, Copy(copy.original, inner.variable, inner.clauses)


def _check_copy(graph: Graph, uses: Uses, results: Results, region: Region, copy: Copy, live: dict[Node, Live]) -> None:
    writes = [write for write in uses.writes(copy.variable) if write.defines or write.doubt]
    later_reads = (read for read in live.get(region.exit, ()) if read.variable is copy.original)
    need = most_needing(uses, region, writes, later_reads)
    if not need:
        return
    answer, read = need
    by_caller = read.node is graph.nodes[-1]
    if all(write.doubt for write in writes) or (by_caller and _caller_may_ignore(graph, uses, copy, writes)):
        answer = Answer.PERHAPS

    name = copy.original.name
    check, fix = _remedy(region, copy, writes)
    who = "the caller may use it" if by_caller else "it is read afterwards"
    message = f"'{name}' is set in a private copy that is thrown away, but {who}"
    how = "implicitly private" if copy.implicit else "private"
    related = [Related(region.line, f"'{name}' is {how} here")]
    if not by_caller:
        related += cite(read, ", and sees the value from before the construct")
    results.add(check, verdict_of(answer), writes[-1].node.line, name, message, fix, region.anchor, related)


def _caller_may_ignore(graph: Graph, uses: Uses, copy: Copy, writes: list[Access]) -> bool:
    """Whether a variable that outlives the call looks like scratch or a loop counter, and not like a result."""
    original = copy.original
    is_result = original.has("intent(out)", "intent(inout)") or original.name == graph.scope.unit.result
    is_scratch = any(not read.update for read in uses.reads(copy.variable))
    if is_scratch and not (is_result and original.scalar):
        return True
    is_counter = all(isinstance(write.node.statement, Do) for write in writes)
    return is_counter and not is_result


def _remedy(region: Region, copy: Copy, writes: list[Access]) -> tuple[str, str]:
    """The check under which to report a lost value, and its fix."""
    name = copy.original.name
    if copy.implicit and region.directive.leaves == ("target",):
        return "lost-value", f"add map(tofrom:{name}): a scalar is firstprivate on a device by default"
    if accumulates(writes):
        return "missing-reduction", f"add reduction({writes[0].update}:{name})"
    return "lost-value", f"use lastprivate({name}) or share it, or set it again afterwards"
