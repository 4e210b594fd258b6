"""Finds private variables that a work-sharing construct sets, and that are read after it."""

from psybuild.program.scopes.names import Variable
from psybuild.records.finding import NOT_PROVEN
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, cite, verdict_of
from psybuild.verify.checks.sharing.live_reads import Live, most_needing
from psybuild.verify.checks.sharing.uses import Uses, accumulates
from psybuild.verify.checks.waits.barriers import same_shares
from psybuild.verify.dependence.overlap import collide
from psybuild.verify.model.graph import Access, Node, Region
from psybuild.verify.symbolic.terms import primed, term, unknowns


def _reads_its_own_share(unit: Region, reader: Region, writes: list[Access], read: Access) -> bool:
    """Whether a later loop reads only what its thread wrote: in the same iteration, under an equal static schedule."""
    if unit.outer.loops != reader.outer.loops or read.node.order < unit.exit.order or not same_shares(unit, reader):
        return False
    same = unit.outer.indices
    apart = [(primed(term(a.counter), same), term(b.counter)) for a, b in zip(unit.loops, reader.loops, strict=True)]
    return reader.loops[-1] in read.node.context.loops and not any(collide(x, read, same, (), apart) for x in writes)


def check_partial_value(
    uses: Uses, results: Results, team: Region, unit: Region, variable: Variable, live: dict[Node, Live]
) -> None:
    """Report a private variable that is set in a work-sharing construct and read after it.

    Each thread's copy then holds only the part of the work that the thread happened to do.
    """
    name = variable.name
    writes = [w for w in uses.writes(variable, unit) if (w.defines or w.doubt) and not w.copy]
    if name in unit.directive.items("copyprivate"):
        return

    def elsewhere(read: Access) -> bool:
        reader = teams.unit_of(read.node, team)
        if reader and _reads_its_own_share(unit, reader, writes, read):
            return False
        if reader is unit or (reader and reader.directive.has("master") and unit.directive.has("master")):
            return False
        return bool(reader or not unit.loops or not accumulates(writes))  # else threads combine partial results

    reads = (read for read in live.get(unit.exit, ()) if read.variable is variable and elsewhere(read))
    if not (need := most_needing(uses, unit, writes, reads)):
        return
    answer, read = need
    is_unsure = all(w.doubt for w in writes) or _may_be_meant(uses, team, unit, writes, read)
    verdict = NOT_PROVEN if is_unsure else verdict_of(answer)
    message = f"'{name}' is private, so only the thread that ran this sees the value when it is read afterwards"
    fix = (
        f"add copyprivate({name}), or share it" if unit.directive.has("single") else f"share '{name}', or set it again"
    )
    results.add("lost-value", verdict, writes[-1].node.line, name, message, fix, unit.anchor, cite(read))


def _may_be_meant(uses: Uses, team: Region, unit: Region, writes: list[Access], read: Access) -> bool:
    """Whether each thread seems meant to read only the part that it set."""
    if not unit.loops:
        return False
    if reader := teams.unit_of(read.node, team):
        return bool(reader.loops and read.subscripts) and any(teams.in_step(unit, w, reader, read) for w in writes)
    # As in `n = n + 1; list(n) = i`: each thread keeps a list of its own.
    is_listed = any(unknowns(write.subscript_values) for write in writes)
    is_set_up_by_all = any(teams.unit_of(w.node, team) is None for w in uses.writes(read.variable))
    return is_listed or (is_set_up_by_all and bool(read.locks))
