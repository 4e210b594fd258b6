"""Each variable's accesses, and what the checks of data sharing ask about them."""

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from psybuild.program.scopes.names import Variable
from psybuild.verify.dependence.adjacent_writes import joined_writes
from psybuild.verify.dependence.coverage import exposed
from psybuild.verify.dependence.overlap import distinct
from psybuild.verify.model.graph import Access, Copy, Graph, Region
from psybuild.verify.symbolic.solver import Answer, strongest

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
                direct = found[access.variable]  # a variable gets its entry even if it has no direct access
                if not access.indirect:
                    direct.append(access)
        return found

    def writes(self, variable: Variable, region: Region | None = None) -> list[Access]:
        return [each for each in self.within(variable, region) if each.write]

    def reads(self, variable: Variable, region: Region | None = None) -> list[Access]:
        return [each for each in self.within(variable, region) if not each.write]

    def within(self, variable: Variable, region: Region | None) -> list[Access]:
        found = self.all[variable]
        if region is None:
            return found
        first = bisect_left(found, region.entry.order, key=lambda access: access.node.order)
        end = bisect_left(found, region.exit.order + 1, key=lambda access: access.node.order)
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
        writes = self.defining(variable)
        reads = distinct(read for read in self.reads(variable) if not read.status)
        answers = ((exposed(read, writes, region.depth, initialised), read) for read in reads)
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


def accumulates(writes: list[Access]) -> bool:
    """Whether all the writes are accumulations with one operator."""
    return all(write.update and write.update == writes[0].update for write in writes)
