"""The reads, by callers and unseen code too, that may see the value that a variable has at a node of the graph."""

from collections.abc import Iterable

from psybuild.fortran.expressions import named
from psybuild.program.dataflow.callbacks import escaping_locals
from psybuild.program.dataflow.scratch import is_scratch
from psybuild.program.linked.kept import Keeping, keeping, uses_kept
from psybuild.program.scopes.names import Variable
from psybuild.verify.checks.sharing.uses import PATIENCE, Uses
from psybuild.verify.dependence.coverage import exposed
from psybuild.verify.model.dataflow import solve_backward
from psybuild.verify.model.graph import UNSEEN, Access, Graph, Node, Region
from psybuild.verify.symbolic.solver import Answer, strongest

Live = frozenset[Access]
_KEPT = "a library has kept its address"


def read_at(node: Node, variable: Variable, doubt: str = "") -> Access:
    access = Access(variable, False, named(variable.name), doubt=doubt)
    access.node = node
    return access


def _given_to_unseen(graph: Graph) -> set[Variable]:
    """The arrays whose address unseen code may have kept, if a tool added a directive: old code has no `target`."""
    if not any(region.new for region in graph.regions):
        return set()
    given = (access for node in graph.nodes if node.unseen for access in node.accesses)
    return {access.variable for access in given if access.variable.symbol.shape and access.doubt}


def live_reads(graph: Graph, watched: set[Variable]) -> dict[Node, Live]:
    """For each node, the reads that may see what the watched variables hold after it."""
    kept = {variable for variable in watched if Keeping.READS in keeping(variable)}
    non_local = (variable for variable in watched - kept if variable.scope.unit is not graph.scope.unit)
    scratch = {variable for variable in non_local if is_scratch(variable, graph.scope)}
    hidden = _hidden_reads(graph, watched - scratch, kept)

    def transfer(node: Node, live: Live) -> Live:
        ours = [access for access in node.accesses if access.variable in watched and _counts(access)]
        ours += hidden.get(node, ())
        if not ours:
            return live
        killed = {access.variable for access in ours if _kills(access)}
        surviving = (read for read in live if read.variable not in killed)
        generated = (access for access in ours if not access.write)
        return frozenset([*surviving, *generated])

    outliving = (variable for variable in watched - scratch if _outlives_the_call(variable, graph, variable in kept))
    at_exit = frozenset(read_at(graph.nodes[-1], variable) for variable in outliving)
    live = solve_backward(graph.nodes, at_exit, Live(), transfer, Live.union)
    # A saved variable that is live on entry is also live on exit, for the next call.
    if again := [read for read in live.get(graph.nodes[0], ()) if read.variable.kind == "saved"]:
        return solve_backward(graph.nodes, at_exit.union(again), Live(), transfer, Live.union)
    return live


def _hidden_reads(graph: Graph, variables: set[Variable], kept: set[Variable]) -> dict[Node, list[Access]]:
    """The reads that unseen code or a library may make at each call, without being given the variable there."""
    escaped = {*kept, *escaping_locals(graph.scope), *_given_to_unseen(graph)}
    reachable = [v for v in variables if (v.static and v.kind != "saved") or v.has("target") or v in escaped]
    hidden: dict[Node, list[Access]] = {}
    for node in graph.nodes:
        if any(not (each.maybe_data or each.described) for each in node.unseen):
            hidden[node] = [read_at(node, v, UNSEEN) for v in reachable]
        elif uses_kept(node.library_calls):
            hidden[node] = [read_at(node, v, _KEPT) for v in reachable if v in kept or v.has("target")]
    return hidden


def _counts(access: Access) -> bool:
    """A transfer needs no value for itself: what uses the copy has reads of its own."""
    is_read_by_transfer = access.side and not access.write
    return not (access.indirect or is_read_by_transfer)


def _kills(access: Access) -> bool:
    is_whole = not (access.subscripts or access.path)
    return access.write and is_whole and (access.defines or (access.reshapes and not access.doubt))


def _outlives_the_call(variable: Variable, graph: Graph, is_kept: bool) -> bool:
    if graph.scope.unit.kind == "program" or variable.has("intent(in)"):
        return False
    is_hosts = variable.scope.unit is not graph.scope.unit and not variable.regions
    is_callers = variable.kind in ("dummy", "module", "imported", "unknown") or bool(variable.overlaps)
    return is_hosts or is_callers or (is_kept and variable.static)


def most_needing(
    uses: Uses, region: Region, writes: list[Access], reads: Iterable[Access]
) -> tuple[Answer, Access] | None:
    """The read that most certainly needs a value set in the construct, because no later write covers it."""

    def needs(read: Access) -> Answer:
        after = read.node.order > region.exit.order
        common = [a for a, b in zip(region.outer.loops, read.node.context.loops, strict=False) if a is b]
        later = [
            w for w in uses.writes(read.variable) if region not in w.node.context.regions and (w.defines or w.doubt)
        ]
        if after:
            later = [w for w in later if w.node.order > region.exit.order]
        elif common:  # the value reaches the read in a later iteration of that loop
            later = [w for w in later if common[-1] in w.node.context.loops]
        given = region.outer.conditions if after and not common else ()
        answer = exposed(read, later, len(common), initialised=True, given=given)
        return answer and min(answer, uses.matters(read))

    def is_of_written_part(read: Access) -> bool:
        return any(_same_part(write, read) for write in writes)

    in_order = sorted(filter(is_of_written_part, reads), key=lambda read: (read.node.order, read.text))
    return strongest(((needs(read), read) for read in in_order), PATIENCE)


def _same_part(write: Access, read: Access) -> bool:
    return (write.reshapes or not read.status) and write.path[: len(read.path)] == read.path[: len(write.path)]
