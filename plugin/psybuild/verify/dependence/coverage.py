"""Whether a read always gets its value from one of some earlier writes: the test behind privatisation."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import is_

from psybuild.verify.dependence.overlap import extents
from psybuild.verify.model.graph import Access, Loop, Node, Slot
from psybuild.verify.model.operators import trip_count
from psybuild.verify.symbolic.solver import Answer, decide
from psybuild.verify.symbolic.terms import (
    FALSE,
    Atom,
    Term,
    all_of,
    any_of,
    apply,
    at_least,
    divide,
    equal,
    index,
    indices_in,
    negate,
    primed,
    substitute,
    term,
    unknowns,
)

_MAX_WRITES = 24


def exposed(
    read: Access,
    writes: Sequence[Access],
    depth: int,
    initialised: bool = False,
    given: Sequence[Term] = (),
    needed: Sequence[Term] = (),
) -> Answer:
    """Whether the read can see an element that none of the writes has set in the same iteration of `depth` loops.

    `initialised` says that the variable holds an earlier value, which a conditional write may be meant to keep.
    """
    if len(writes) > 4 * _MAX_WRITES:  # try the nearest writes first, so that long bodies stay cheap
        at = bisect_left(writes, read.node.order, key=lambda write: write.node.order)
        if not exposed(read, writes[max(at - _MAX_WRITES, 0) : at], depth, initialised, given, needed):
            return Answer.NEVER
    writes = _candidates(read, writes)
    sure = [write for write in writes if write.defines and _contains_part(write, read)]
    if _always_set(read, sure):
        return Answer.NEVER
    places, ranges = elements_of(read)
    context = (*read.node.context.conditions, *ranges, *given)
    lengths = (*extents(read, *writes[:_MAX_WRITES]), *(upper - lower for _, lower, upper in read.whole))

    def uncovered(some: Sequence[Access]) -> tuple[Term, ...]:
        covers = (cover for write in some[:_MAX_WRITES] for cover in _covers(write, read, places, depth))
        return (*map(negate, covers), *needed)

    # One of the nearest writes usually covers the read, and each write is costly to analyse.
    if len(sure) > 2:
        for nearest in sure[:2]:
            if not decide(context, uncovered([nearest]), lengths):
                return Answer.NEVER
    chosen = _free_conditions(read, writes, initialised)
    answer = decide(context, uncovered(sure), lengths, chosen)
    if answer == Answer.CERTAIN and len(sure) < len(writes):
        answer = max(Answer.PERHAPS, decide(context, uncovered(writes), lengths, chosen))
    # A guard on an unknown value, such as a flag carried round a loop, may be true only once the write has happened.
    flagged = writes and any(atom.function.startswith("?") for atom in unknowns(read.node.context.guards))
    if read.doubt or flagged or len(writes) > _MAX_WRITES:
        return min(answer, Answer.PERHAPS)
    return answer


def _candidates(read: Access, writes: Sequence[Access]) -> list[Access]:
    """The writes that may set what is read: those before it first, and the nearest first."""
    found = [write for write in writes if not read.path or _contains_part(write, read)]
    if fixed := read.constant_subscripts:
        found = [write for write in found if _agrees(write, fixed)]
    order = read.node.order
    found.sort(key=lambda write: (write.node.order >= order, abs(write.node.order - order)))
    return found


def _contains_part(write: Access, read: Access) -> bool:
    """Whether the write is of the component that is read, or of a structure that holds it."""
    return write.path == read.path[: len(write.path)]


def _agrees(write: Access, fixed: dict[Slot, int]) -> bool:
    """Whether no constant subscript of the write differs from the `fixed` one."""
    for slot, value in write.subscripts:
        if not value.terms and fixed.get(slot, value.constant) != value.constant:
            return False
    return True


def elements_of(read: Access) -> tuple[dict[Slot, Term], list[Term]]:
    """A read's subscripts, with a new index for each dimension that it reads whole, and the ranges of such indices."""
    places = dict(read.subscripts)
    ranges = list(read.elements)
    for slot, lower, upper in read.whole:
        places[slot] = term(index(f"whole{slot}"))
        ranges += [at_least(places[slot], lower), at_least(upper, places[slot])]
    return places, ranges


def _always_set(read: Access, writes: Sequence[Access]) -> bool:
    """Whether every path to the read passes a write of the same elements: the usual case, which needs no solver."""
    places = set(read.subscripts)
    order = read.node.order
    setters = {write.node for write in writes if write.node.order < order and places.issuperset(write.subscripts)}
    first = min((node.order for node in setters), default=order)
    # The nodes that earlier reads have shown to lie behind the same setters need no second walk.
    behind = read.graph.behind.setdefault(frozenset(setters), setters) if read.graph else setters
    seen = set[Node]()
    stack = [read.node]
    while stack:
        node = stack.pop()
        if node.order <= first:
            return False
        earlier = {other for other in node.predecessors if other.order < node.order and other.assumes != FALSE}
        unvisited = earlier - seen - behind
        seen |= unvisited
        stack += unvisited
    behind |= seen
    return True


def _free_conditions(read: Access, writes: Sequence[Access], initialised: bool) -> frozenset[Atom]:
    """The unknowns in the writes' guards that the solver may choose, so as to skip the writes.

    Several tests on data may be exhaustive without that being provable, so they count only if `initialised`.
    """
    own = set(read.node.context.guards)
    tests = unknowns(guard for write in writes for guard in write.node.context.guards if guard not in own)
    tests -= unknowns(value for access in (read, *writes) for value in extents(access))
    common = {guard for write in writes for guard in write.node.context.guards}
    if unknowns(own - common) - tests or any(atom.function.startswith("?") for atom in tests):
        return frozenset()
    return frozenset(tests if initialised or (len(tests) == 1 and all(atom.indices for atom in tests)) else ())


def _covers(write: Access, read: Access, places: dict[Slot, Term], depth: int) -> Iterator[Term]:
    """Yield conditions under each of which an instance of the write precedes the read and sets its element."""
    ours = write.node.context
    theirs = read.node.context
    if any(slot not in places for slot, _ in write.subscripts) and _contains_part(write, read):
        # The read's extent is unknown, so the write may or may not fill it.
        yield at_least(apply("fills", *map(term, sorted(theirs.indices))))
        return
    common = sum(map(is_, ours.loops, theirs.loops))
    for level in range(min(depth, common), common):
        yield from _covers_at(write, read, places, ours.loops[level:], carried=True)
    if write.node.order < read.node.order:
        yield from _covers_at(write, read, places, ours.loops[common:], carried=False)


def _covers_at(
    write: Access, read: Access, places: dict[Slot, Term], loops: tuple[Loop, ...], carried: bool
) -> Iterator[Term]:
    """As `_covers`, for the instances of the write in any iteration of `loops`, and the read's iteration of the rest.

    If `carried`, the first of the loops holds the read too, and only its earlier iterations count.
    """
    context = write.node.context
    same = (context.indices | read.node.context.indices) - {loop.counter for loop in loops}
    pairs = [(primed(value, same), places[slot]) for slot, value in write.subscripts if slot in places]
    domains = [primed(loop.domain, same) for loop in loops]
    guards = [primed(guard, same) for guard in (*write.elements, *context.guards)]
    finished = loops[1:] if carried else loops
    guards += [_reached(loop, same) for loop in finished if loop.left_early]
    if carried:
        counter = term(loops[0].counter)
        guards.append(at_least(counter - 1, primed(counter, same)))
    same_element = [equal(*pair) for pair in pairs]
    condition = solve_for(all_of([*domains, *guards, *same_element]), pairs)

    # Where no subscript determines the writing iteration, try the first and the latest.
    free = {atom for atom in condition.indices if atom.endswith("'")}
    yield substitute(condition, dict.fromkeys(free, Term()))
    if not free.isdisjoint(indices_in(guards)):
        latest = {f"{loop.counter}'": trip_count(loop.lower, loop.upper, loop.step) - 1 for loop in finished}
        if carried:
            latest[f"{loops[0].counter}'"] = counter - 1
        yield substitute(condition, {atom: latest.get(atom, Term()) for atom in free})


def _reached(loop: Loop, same: frozenset[Atom]) -> Term:
    counter = primed(term(loop.counter), same)
    return any_of([at_least(-counter), at_least(apply(f"?reached {loop.counter}", counter))])


def solve_for(condition: Term, pairs: Sequence[tuple[Term, Term]], prefix: str = "") -> Term:
    """Substitute into `condition` the values of the primed indices that make each pair equal.

    Only indices whose names start with `prefix` are solved for.
    """
    gaps = [left - right for left, right in pairs]
    while gaps:
        gap = gaps.pop()
        for atom, factor in reversed(gap.terms):
            rest = gap - term(atom).scaled(factor)
            if atom.function == "index" and atom.startswith(prefix) and atom.endswith("'") and atom not in rest.indices:
                solution = {atom: divide(-rest, Term(factor))}
                condition = substitute(condition, solution)
                gaps = [substitute(other, solution) for other in gaps]
                break
    return condition
