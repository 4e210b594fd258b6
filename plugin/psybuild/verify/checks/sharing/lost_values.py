"""Finds lost values: those set in a private copy, or by only one thread, that are needed afterwards."""

from collections.abc import Iterator

from psybuild.fortran.statements import Do
from psybuild.records.finding import Related
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, cite, verdict_of
from psybuild.verify.checks.sharing.lastprivate import check_last_iteration, check_unset
from psybuild.verify.checks.sharing.live_reads import Live, live_reads, most_needing
from psybuild.verify.checks.sharing.partial_values import check_partial_value
from psybuild.verify.checks.sharing.privates import Uses, accumulates
from psybuild.verify.model.graph import Copy, Graph, Node, Region
from psybuild.verify.symbolic.solver import Answer


def check_lost_values(graph: Graph, uses: Uses, results: Results) -> None:
    copies = [(r, c) for r in graph.regions if not r.via for c in r.copies if _leaves_a_value(uses, c)]
    copies += _through_outer_copies(graph, uses, copies)
    divided = {region.team for region in graph.regions if region.team is not region}
    watched = {copy.original for _, copy in copies} | {copy.variable for region, copy in copies if region in divided}
    locals_ = teams.shared_out_locals(graph)
    if not (copies or locals_):
        return
    live = live_reads(graph, watched | {variable for _, _, variable in locals_})
    for team, unit, variable in locals_:
        check_partial_value(uses, results, team, unit, variable, live)
    for region, copy in copies:
        if not uses.writes(copy.variable):
            check_unset(results, region, copy, live)
        elif "lastprivate" in copy.clauses and not accumulates(uses.writes(copy.variable)):
            check_last_iteration(graph, uses, results, region, copy, live)
        elif not copy.clauses & {"reduction", "linear"}:
            _check_copy(graph, uses, results, region, copy, live)
        if region.thread and region in divided and not copy.operator:
            for unit in dict.fromkeys(x for write in uses.writes(copy.variable) for x in write.node.context.regions):
                if unit is not region and unit.team is region:
                    check_partial_value(uses, results, region, unit, copy.variable, live)


def _leaves_a_value(uses: Uses, copy: Copy) -> bool:
    """Whether a copy has a value to check: it is written, or is `lastprivate`, which is stored even if never set."""
    return bool(uses.writes(copy.variable)) or (copy.clauses == {"lastprivate"} and not copy.implicit)


def _through_outer_copies(graph: Graph, uses: Uses, copies: list[tuple[Region, Copy]]) -> Iterator[tuple[Region, Copy]]:
    """Yield copies that link a nested private copy to each outer original, to which its value is lost too.

    An example is `acc parallel` around `acc loop private`.
    """
    owners = {c.variable: (r, c) for r in graph.regions if not r.via for c in r.copies if not uses.writes(c.variable)}
    for _, inner in list(copies):
        copy = inner
        while copy.original in owners and inner.clauses <= {"private", "firstprivate"}:
            region, copy = owners[copy.original]
            yield region, Copy(copy.original, inner.variable, inner.clauses)


def _check_copy(graph: Graph, uses: Uses, results: Results, region: Region, copy: Copy, live: dict[Node, Live]) -> None:
    name = copy.original.name
    writes = [w for w in uses.writes(copy.variable) if w.defines or w.doubt]
    if need := most_needing(
        uses, region, writes, (r for r in live.get(region.exit, ()) if r.variable is copy.original)
    ):
        answer, read = need
        by_caller = read.node is graph.nodes[-1]
        scratch = any(not other.update for other in uses.reads(copy.variable))
        declared_result = copy.original.has("intent(out)", "intent(inout)") or name == graph.scope.unit.result
        if all(w.doubt for w in writes) or (by_caller and scratch and not (declared_result and copy.original.scalar)):
            answer = Answer.PERHAPS
        counts = by_caller and all(isinstance(w.node.statement, Do) for w in writes)
        if counts and not declared_result:
            answer = Answer.PERHAPS
        check = "lost-value"
        fix = f"use lastprivate({name}) or share it, or set it again afterwards"
        if accumulates(writes):
            check = "missing-reduction"
            fix = f"add reduction({writes[0].update}:{name})"
        if copy.implicit and region.directive.leaves == ("target",):
            check = "lost-value"
            fix = f"add map(tofrom:{name}): a scalar is firstprivate on a device by default"
        who = "the caller may use it" if by_caller else "it is read afterwards"
        message = f"'{name}' is set in a private copy that is thrown away, but {who}"
        how = "implicitly private" if copy.implicit else "private"
        related = [Related(region.line, f"'{name}' is {how} here")]
        if not by_caller:
            related += cite(read, ", and sees the value from before the construct")
        results.add(check, verdict_of(answer), writes[-1].node.line, name, message, fix, region.anchor, related)
