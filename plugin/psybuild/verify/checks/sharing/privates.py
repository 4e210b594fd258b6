"""Checks that private copies are set before they are read."""

from psybuild.program.scopes.names import Variable
from psybuild.records.finding import Related
from psybuild.verify.checks.results import Results, anchor_of, verdict_of
from psybuild.verify.checks.sharing.carried import check_carried_values
from psybuild.verify.checks.sharing.uses import Uses
from psybuild.verify.model.graph import Copy, Graph, Region
from psybuild.verify.symbolic.solver import Answer


def check_privates(graph: Graph, uses: Uses, results: Results) -> None:
    flagged: set[Variable] = set()
    for region in graph.regions:
        for copy in region.copies if not region.via else ():
            if copy.clauses <= {"private", "lastprivate"}:
                # If no read can see an unset element, none can see an earlier iteration's.
                reshaped = any(write.reshapes for write in uses.writes(copy.variable))
                if _check_set(uses, results, region, copy) or (region.loops and not reshaped):
                    flagged.add(copy.variable)
    for region in graph.regions:
        if region.loops and not region.via:
            check_carried_values(graph, uses, results, region, flagged)


def _check_set(uses: Uses, results: Results, region: Region, copy: Copy) -> bool:
    name = copy.original.name
    initialised = uses.set_before(copy.original, region)
    answer, read = uses.first_exposed(copy.variable, region, initialised)
    if read is None:
        return False
    if _has_defaults(copy.variable):
        answer = min(answer, Answer.PERHAPS)
    writes = uses.writes(copy.variable)
    if read.update and all(write.update == read.update for write in writes):
        fix = f"use reduction({read.update}:{name}) in place of private({name})"
    elif not writes:
        fix = f"use firstprivate({name}), or share it"
    else:
        fix = "set it on every path before this read, or run the loop serially if it must keep an earlier value"
    how = "is read before it is set" if answer == Answer.CERTAIN else "may be read before it is set"
    related = [Related(region.line, f"'{name}' is made private here, with no value")]
    message = f"the private copy of '{name}' {how}"
    results.add(
        "uninitialised-private", verdict_of(answer), read.node.line, name, message, fix, anchor_of(read.node), related
    )
    return True


def _has_defaults(variable: Variable) -> bool:
    """Whether a private copy may start with a value: default initialisation, or an allocatable component's status."""
    return variable.symbol.type in ("type", "") and not variable.has("pointer")
