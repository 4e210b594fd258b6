"""Checks that a private variable carries no value from one iteration of a shared-out loop to the next."""

from psybuild.program.scopes.names import Variable
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, cite, verdict_of
from psybuild.verify.checks.sharing.uses import PATIENCE, Uses, accumulates
from psybuild.verify.dependence.adjacent_writes import joined_writes
from psybuild.verify.dependence.coverage import elements_of, exposed
from psybuild.verify.dependence.overlap import distinct, same_storage
from psybuild.verify.model.graph import Access, Graph, Region
from psybuild.verify.symbolic.solver import Answer, strongest
from psybuild.verify.symbolic.terms import Term, all_of, any_of, at_least, equal, primed, term

_MAX_WRITERS = 8


def check_carried_values(graph: Graph, uses: Uses, results: Results, region: Region, settled: set[Variable]) -> None:
    """Check each private variable that a shared-out loop writes, but for those that are `settled` already."""
    exempt = set(settled)
    for construct in (*region.outer.regions, region):
        exempt.update(copy.variable for copy in construct.copies if copy.operator or "linear" in copy.clauses)
    copied = {copy.variable for copy in region.copies}
    private = (access.variable for access in graph.accesses(region) if access.write and not region.shares(access))
    for variable in dict.fromkeys(private):
        created_inside = region in variable.regions and variable not in copied
        if variable not in exempt and not created_inside:
            _check_carried(uses, results, region, variable)


def _check_carried(uses: Uses, results: Results, region: Region, variable: Variable) -> None:
    innermost = region.loops[-1]
    accesses = [access for access in uses.within(variable, region) if innermost in access.node.context.loops]
    writes = [write for write in joined_writes(accesses) if write.defines or write.doubt]
    reads = [access for access in accesses if not access.write]
    is_accumulator = bool(writes) and accumulates(writes)
    # A thread that initialises its own accumulator before the loop probably means to carry it.
    is_deliberate = is_accumulator and _is_set_by_each_thread(uses, region.team, variable)
    # A pure accumulator is judged by its later use.
    only_accumulates = is_accumulator and all(read.update for read in reads)
    initialised = uses.set_before(_source(region, variable), region)

    def carried(read: Access) -> Answer:
        if read.status:
            return Answer.PERHAPS if _may_be_reshaped(accesses, read, region) else Answer.NEVER
        sources = [write for write in distinct(writes) if same_storage(write, read)]
        if only_accumulates or not sources or not exposed(read, writes, region.depth, True):
            return Answer.NEVER
        answer = _reads_earlier_iteration(region, read, writes, sources, initialised)
        if answer and (is_deliberate or all(write.doubt for write in sources)):
            answer = Answer.PERHAPS
        return answer and min(answer, uses.matters(read))

    if worst := strongest(((carried(read), read) for read in distinct(reads)), PATIENCE):
        answer, read = worst
        write = next(access for access in accesses if access.write and same_storage(access, read))
        name = variable.name
        may = "takes" if answer == Answer.CERTAIN else "may take"
        message = f"'{name}' {may} its value from an earlier iteration, but each thread has its own copy"
        fix = "set it in every iteration before this read, or run this loop serially"
        related = cite(write, ", in an earlier iteration")
        results.add("carried-private", verdict_of(answer), read.node.line, name, message, fix, region.anchor, related)


def _is_set_by_each_thread(uses: Uses, team: Region | None, variable: Variable) -> bool:
    return team is not None and any(teams.unit_of(write.node, team) is None for write in uses.writes(variable, team))


def _reads_earlier_iteration(
    region: Region, read: Access, writes: list[Access], sources: list[Access], initialised: bool
) -> Answer:
    """Whether the read sees an element that no write sets in its iteration, and that a source set in an earlier one."""
    given = []
    needed = []
    if len(sources) <= _MAX_WRITERS:
        needed.append(any_of(_written_earlier(region, write, read) for write in sources))
    if len(sources) == 1:
        given.append(_in_earlier_iteration(region, sources[0]))
    answer = exposed(read, writes, region.depth, initialised, given, needed)
    if answer == Answer.PERHAPS and len(sources) > 1 and not region.new:  # a new loop is refused on PERHAPS too
        for write in sources[:_MAX_WRITERS]:
            given = [_in_earlier_iteration(region, write)]
            needed = [_written_earlier(region, write, read)]
            answer = max(answer, exposed(read, writes, region.depth, initialised, given, needed))
    return answer


def _may_be_reshaped(accesses: list[Access], read: Access, region: Region) -> bool:
    """Whether a read of an array's allocation status or size may see an earlier iteration's change.

    It cannot if every iteration deallocates the array again.
    """
    changes = [access for access in accesses if access.reshapes]
    every_time = [each for each in changes if each.node.context.loops[-1] is region.loops[-1] and not each.doubt]
    every_time = [each for each in every_time if each.node.context.guards == changes[0].node.context.guards]
    if not changes or any(
        each.node.order < read.node.order
        and each.node.context.guards == read.node.context.guards[: len(each.node.context.guards)]
        for each in every_time
    ):
        return False
    freed = getattr(changes[-1].node.statement, "keyword", "") == "deallocate" and len(every_time) == len(changes)
    return not freed


def _source(region: Region, variable: Variable) -> Variable:
    return next((copy.original for copy in region.copies if copy.variable is variable), variable)


def _same(region: Region) -> frozenset[str]:
    return region.outer.indices | ({region.thread} if region.thread else set())


def _in_earlier_iteration(region: Region, write: Access) -> Term:
    same = _same(region)
    before = any_of(at_least(term(loop.counter) - 1, primed(term(loop.counter), same)) for loop in region.loops)
    return all_of([before, *(primed(c, same) for c in (*write.node.context.conditions, *write.elements))])


def _written_earlier(region: Region, write: Access, read: Access) -> Term:
    places, _ = elements_of(read)
    matches = [equal(primed(value, _same(region)), places[slot]) for slot, value in write.subscripts if slot in places]
    return all_of([_in_earlier_iteration(region, write), *matches])
