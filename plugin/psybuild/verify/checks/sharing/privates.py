"""Checks that private copies are set before they are read, and carry no value from one iteration to the next."""

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from psybuild.program.names import Variable
from psybuild.records.finding import Related
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, anchor_of, cite, verdict_of
from psybuild.verify.dependence.adjacent_writes import joined_writes
from psybuild.verify.dependence.coverage import elements_of, exposed
from psybuild.verify.dependence.overlap import distinct, other_side, same_storage
from psybuild.verify.model.graph import Access, Copy, Graph, Region
from psybuild.verify.symbolic.solver import Answer, strongest
from psybuild.verify.symbolic.terms import Term, all_of, any_of, at_least, equal, term

_MAX_WRITERS = 8
PATIENCE = 3


class Uses:
    """Each variable's accesses, in source order."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.copied: dict[Copy, Answer] = {}
        self._defining: dict[Variable, list[Access]] = {}

    @cached_property
    def all(self) -> dict[Variable, list[Access]]:
        found: dict[Variable, list[Access]] = defaultdict(list)
        for node in self.graph.nodes:
            for access in node.accesses:
                found[access.variable] += [] if access.indirect else [access]
        return found

    def writes(self, variable: Variable, region: Region | None = None) -> list[Access]:
        return [each for each in self.within(variable, region) if each.write]

    def reads(self, variable: Variable, region: Region | None = None) -> list[Access]:
        return [each for each in self.within(variable, region) if not each.write]

    def within(self, variable: Variable, region: Region | None) -> list[Access]:
        found = self.all[variable]
        if region is None:
            return found
        first, end = (
            bisect_left(found, x, key=lambda a: a.node.order) for x in (region.entry.order, region.exit.order + 1)
        )
        return [each for each in found[first:end] if region in each.node.context.regions]

    def defining(self, variable: Variable) -> list[Access]:
        """The writes that may define the variable, with runs of single elements joined."""
        if variable not in self._defining:
            writes = joined_writes(self.all[variable])
            self._defining[variable] = [write for write in writes if write.defines or write.doubt]
        return self._defining[variable]

    def matters(self, read: Access) -> Answer:
        """How surely a read's value is used. Initialising a firstprivate copy counts only if that value is used."""
        copy = read.copy
        if copy is None or "firstprivate" not in copy.clauses:
            return Answer.CERTAIN
        if copy not in self.copied:
            # With lastprivate too, the value is copied back out if the loop has no iteration.
            passes = Answer.PERHAPS if "lastprivate" in copy.clauses and not copy.implicit else Answer.NEVER
            self.copied[copy] = max(passes, self.first_exposed(copy.variable, copy.variable.regions[-1], False)[0])
        return self.copied[copy]

    def first_exposed(self, variable: Variable, region: Region, initialised: bool) -> tuple[Answer, Access | None]:
        """The read that most certainly sees an element that its iteration has not set, with that certainty."""
        depth = len(region.outer.loops) + len(region.loops)
        writes = self.defining(variable)
        reads = distinct(read for read in self.reads(variable) if not read.status)
        answers = ((exposed(read, writes, depth, initialised), read) for read in reads)
        found = strongest(((answer and min(answer, self.matters(read)), read) for answer, read in answers), PATIENCE)
        return found or (Answer.NEVER, None)

    def set_before(self, variable: Variable, region: Region) -> bool:
        arrives = variable.static or (variable.kind == "dummy" and not variable.has("intent(out)"))
        program = self.graph.scope.program
        arrives |= (
            variable.kind == "local"
            and program.others.compilation(program.file_of(self.graph.scope.unit)).initialises_locals
        )
        first = next((each for each in self.all[variable] if each.write), None)
        return bool(arrives or (first and first.node.order < region.entry.order))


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
            exempt = flagged | {
                c.variable
                for r in (*region.outer.regions, region)
                for c in r.copies
                if c.operator or "linear" in c.clauses
            }
            own = (a.variable for a in graph.accesses(region) if a.write and not region.shares(a))
            for variable in dict.fromkeys(own):
                created_inside = region in variable.regions and not any(c.variable is variable for c in region.copies)
                if variable not in exempt and not created_inside:
                    _check_carried(uses, results, region, variable)


def _check_set(uses: Uses, results: Results, region: Region, copy: Copy) -> bool:
    original = copy.original
    name = copy.original.name
    initialised = uses.set_before(original, region)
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


def accumulates(writes: list[Access]) -> bool:
    """Whether all the writes are accumulations with one operator."""
    return all(write.update and write.update == writes[0].update for write in writes)


def _check_carried(uses: Uses, results: Results, region: Region, variable: Variable) -> None:
    def inside(accesses: list[Access]) -> list[Access]:
        return [access for access in accesses if region.loops[-1] in access.node.context.loops]

    here = inside(uses.within(variable, region))
    writes = [x for x in joined_writes(here) if x.defines or x.doubt]
    reads = [x for x in here if not x.write]
    partial = bool(writes) and accumulates(writes)
    depth = len(region.outer.loops) + len(region.loops)
    team = region.team
    # A thread that initialises its own accumulator before the loop probably means to carry it.
    deliberate = (
        partial and team is not None and any(teams.unit_of(w.node, team) is None for w in uses.writes(variable, team))
    )
    tally = partial and all(read.update for read in reads)  # a pure accumulator is judged by its later use
    initialised = uses.set_before(_source(region, variable), region)

    def carried(read: Access) -> Answer:
        sources = [write for write in distinct(writes) if same_storage(write, read)]
        if read.status:
            return Answer.PERHAPS if _may_be_reshaped(here, read, region) else Answer.NEVER
        if tally or not sources or not exposed(read, writes, depth, True):
            return Answer.NEVER
        earlier = any_of(_written_earlier(region, write, read) for write in sources[:_MAX_WRITERS])
        needed = [earlier] if len(sources) <= _MAX_WRITERS else []
        stored = [_in_earlier_iteration(region, write) for write in sources[:1] if len(sources) == 1]
        answer = exposed(read, writes, depth, initialised, stored, needed)
        if answer == Answer.PERHAPS and len(sources) > 1 and not region.new:  # a new loop is refused on PERHAPS too
            for write in sources[:_MAX_WRITERS]:
                given = [_in_earlier_iteration(region, write)]
                needed = [_written_earlier(region, write, read)]
                answer = max(answer, exposed(read, writes, depth, initialised, given, needed))
        unsure = deliberate or all(write.doubt for write in sources)
        return answer and min(answer, uses.matters(read), Answer.PERHAPS if unsure else answer)

    if worst := strongest(((carried(read), read) for read in distinct(reads)), PATIENCE):
        answer, read = worst
        write = next(write for write in here if write.write and same_storage(write, read))
        name = variable.name
        may = "takes" if answer == Answer.CERTAIN else "may take"
        message = f"'{name}' {may} its value from an earlier iteration, but each thread has its own copy"
        fix = "set it in every iteration before this read, or run this loop serially"
        related = cite(write, ", in an earlier iteration")
        results.add("carried-private", verdict_of(answer), read.node.line, name, message, fix, region.anchor, related)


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
    before = any_of(at_least(term(loop.counter) - 1, other_side(term(loop.counter), same)) for loop in region.loops)
    return all_of([before, *(other_side(c, same) for c in (*write.node.context.conditions, *write.elements))])


def _written_earlier(region: Region, write: Access, read: Access) -> Term:
    places, _ = elements_of(read)
    matches = [
        equal(other_side(value, _same(region)), places[slot]) for slot, value in write.subscripts if slot in places
    ]
    return all_of([_in_earlier_iteration(region, write), *matches])
