"""Checks threadprivate variables, of which serial code sees only the first thread's copy."""

from itertools import pairwise

from psybuild.program.scopes.names import Variable
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks.results import Results, anchor_of, cite, verdict_of
from psybuild.verify.checks.sharing.uses import PATIENCE, Uses
from psybuild.verify.dependence.coverage import exposed
from psybuild.verify.model.graph import Access, Region
from psybuild.verify.symbolic.solver import Answer, strongest


def check_threadprivate(uses: Uses, results: Results) -> None:
    in_teams = [
        variable for variable, accesses in uses.all.items() if variable.threadprivate and any(map(_team, accesses))
    ]
    for variable in in_teams:
        _check_copied_in(uses, results, variable)
        _check_inherited(uses, results, variable)
        _check_combined(uses, results, variable)


def _team(access: Access) -> Region | None:
    return next((region for region in access.node.context.regions if region.thread), None)


def _is_on_master(access: Access) -> bool:
    return any(region.directive.has("master") for region in access.node.context.regions)


def _check_copied_in(uses: Uses, results: Results, variable: Variable) -> None:
    name = variable.name
    block = variable.symbol.common
    everywhere = [write for write in uses.writes(variable) if _team(write)]
    for serial in (write for write in uses.writes(variable) if not _team(write) and not write.doubt):
        copies = (r for r in uses.graph.regions if not {name, block}.isdisjoint(r.directive.items("copyin")))
        copied = min(
            (r.entry.order for r in copies if r.entry.order > serial.node.order), default=len(uses.graph.nodes)
        )
        before_copy = (read for read in uses.reads(variable) if serial.node.order < read.node.order < copied)
        reads = [read for read in before_copy if _team(read) and not _is_on_master(read)]
        if found := strongest(((exposed(read, everywhere, 0), read) for read in reads), PATIENCE):
            answer, read = found
            if any(each.status and _team(each) for each in reads):  # it may be testing for its own allocation
                answer = Answer.PERHAPS
            message = f"'{name}' is threadprivate, so only the first thread sees the value set before the region"
            verdict = verdict_of(answer)
            anchor = anchor_of(read.node)
            fix = f"add copyin({name})"
            results.add("uninitialised-private", verdict, read.node.line, name, message, fix, anchor, cite(serial))
            return


def _check_inherited(uses: Uses, results: Results, variable: Variable) -> None:
    """Report a read in a team that this routine gives no value: other threads have only what an earlier region left."""
    name = variable.name
    names = {variable.name, variable.symbol.common}
    writes = uses.writes(variable)
    copied = any(not names.isdisjoint(region.directive.items("copyin")) for region in uses.graph.regions)
    if copied or not all(map(_team, writes)):
        return
    for read in uses.reads(variable):
        team = _team(read)
        if team and not team.orphaned and exposed(read, writes, 0):
            message = f"'{name}' is threadprivate, and nothing here gives the other threads the first one's value"
            fix = f"add copyin({name}), unless an earlier region sets it in every thread"
            results.add("uninitialised-private", NOT_PROVEN, read.node.line, name, message, fix, anchor_of(read.node))
            return


def _check_combined(uses: Uses, results: Results, variable: Variable) -> None:
    accesses = uses.all[variable]
    name = variable.name
    for write, read in pairwise(accesses):
        shared_out = [region for region in write.node.context.regions if region.loops and region.team]
        if write.write and not write.doubt and shared_out and not read.write and not _team(read):
            message = f"'{name}' is threadprivate, so after the region only the first thread's work is seen"
            fix = "use a shared variable, with a reduction or lastprivate"
            related = [Related(read.node.line, f"'{name}' is read here")]
            results.add("lost-value", VIOLATION, write.node.line, name, message, fix, shared_out[0].anchor, related)
