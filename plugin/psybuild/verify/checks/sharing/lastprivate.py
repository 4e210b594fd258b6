"""Checks that the last iteration sets all of a `lastprivate` variable that is needed afterwards."""

from psybuild.records.finding import VIOLATION
from psybuild.verify.checks.results import Results, verdict_of
from psybuild.verify.checks.sharing.live_reads import Live, read_at
from psybuild.verify.checks.sharing.uses import PATIENCE, Uses
from psybuild.verify.dependence.coverage import exposed
from psybuild.verify.dependence.overlap import distinct
from psybuild.verify.model.graph import Access, Copy, Graph, Loop, Node, Region
from psybuild.verify.model.operators import in_range
from psybuild.verify.symbolic.solver import Answer, possible, strongest
from psybuild.verify.symbolic.terms import Term, any_of, at_least, index, indices_in, negate, substitute, term


def check_unset(results: Results, region: Region, copy: Copy, live: dict[Node, Live]) -> None:
    name = copy.original.name
    conditional = any(clause.modifier for clause in region.directive.all("lastprivate"))
    if not conditional and any(read.variable is copy.original for read in live.get(region.exit, ())):
        message = f"nothing here sets '{name}', so lastprivate replaces its value with none"
        results.add("lost-value", VIOLATION, region.line, name, message, f"share '{name}'", region.anchor)


def check_last_iteration(
    graph: Graph, uses: Uses, results: Results, region: Region, copy: Copy, live: dict[Node, Live]
) -> None:
    """Check that the last iteration sets all of a `lastprivate` variable, as only its copy is kept."""
    conditional = any(clause.modifier == "conditional" for clause in region.directive.all("lastprivate"))
    latch = next((node for node in graph.inside(region) if region.loops and node.repeats is region.loops[-1]), None)
    writes = uses.writes(copy.variable)
    name = copy.original.name
    if (copy.implicit and not region.directive.has("simd")) or conditional or latch is None:
        return
    if not any(read.variable is copy.original for read in live.get(region.exit, ())):
        return
    given = [_is_last_iteration(loop) for loop in region.loops]
    given.append(at_least(term(region.loops[0].counter), 1))
    if "firstprivate" in copy.clauses:  # elements that no iteration sets keep their original values
        answer = _misses_earlier_elements(latch, uses.defining(copy.variable), region, given)
    elif region.new and not region.runs and _may_be_empty(region):
        answer = Answer.PERHAPS  # with no iteration, there is no last value
    elif any(loop.variable == name for loop in region.loops):
        return
    else:
        answer = exposed(read_at(latch, copy.variable), writes, region.depth, True, given)
    if answer and any(possible(*write.node.context.conditions) for write in writes):
        message = f"the last iteration may not set all of '{name}', so lastprivate loses what earlier ones set"
        fix = f"use lastprivate(conditional:{name}) or a reduction, or run this loop serially"
        results.add("lost-value", verdict_of(answer), writes[-1].node.line, name, message, fix, region.anchor)


def _misses_earlier_elements(latch: Node, writes: list[Access], region: Region, given: list[Term]) -> Answer:
    """Whether the iteration that `given` describes leaves unset an element that some other iteration sets."""
    varying = (write for write in distinct(writes) if not _is_repeated(write, region))
    reads = (_same_elements(latch, write, region) for write in varying)
    answers = ((exposed(read, writes, region.depth, True, given), read) for read in reads)
    found = strongest(answers, PATIENCE)
    return found[0] if found else Answer.NEVER


def _may_be_empty(region: Region) -> bool:
    is_skipped = any_of(negate(_runs(loop)) for loop in region.loops)
    return possible(*region.outer.conditions, is_skipped)


def _is_last_iteration(loop: Loop) -> Term:
    return negate(in_range(term(loop.counter) + 1, loop.lower, loop.upper, loop.step))


def _runs(loop: Loop) -> Term:
    return in_range(Term(0), loop.lower, loop.upper, loop.step)


def _is_repeated(write: Access, region: Region) -> bool:
    """Whether every iteration surely sets the same elements."""
    context = write.node.context
    own = {loop.counter for loop in region.loops}
    inner = context.loops[region.depth :]
    terms = [
        *write.subscript_values,
        *write.elements,
        *(loop.domain for loop in inner),
        *context.guards,
    ]
    if not write.defines or any(loop.left_early for loop in inner):
        return False
    return own.isdisjoint(indices_in(terms))


def _same_elements(node: Node, write: Access, region: Region) -> Access:
    """A read, at the node, of what the write sets in some other iteration."""
    conditions = [*write.elements, *write.node.context.conditions]
    indices = indices_in([*conditions, *write.subscript_values])
    others = {atom: term(index(f"{atom} before")) for atom in indices - region.outer.indices - {region.thread}}
    read = read_at(node, write.variable, write.doubt)
    read.path = write.path
    read.elements = tuple(substitute(condition, others) for condition in conditions)
    read.subscripts = tuple((slot, substitute(value, others)) for slot, value in write.subscripts)
    return read
