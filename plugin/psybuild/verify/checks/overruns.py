"""Finds subscripts that evidently run past their bounds, into the next column or the next member of a common block.

The dependence tests compare subscripts dimension by dimension, which holds only within the bounds.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from psybuild.program.scopes.names import Variable
from psybuild.records.finding import NOT_PROVEN
from psybuild.verify.checks.results import Results, name_of
from psybuild.verify.dependence.overlap import distinct
from psybuild.verify.model.graph import Access, Copy, Graph, Loop, Region, Slot
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Atom, Term, at_least, atoms_in, replace_unknowns, substitute, term


def check_overruns(graph: Graph, results: Results) -> None:
    for region in (each for each in graph.regions if each.loops and not each.via):
        by_variable: dict[Variable, list[Access]] = defaultdict(list)
        for access in graph.accesses(region):
            if not (access.copy or access.failing or access.status):
                by_variable[access.variable].append(access)
        # With no barrier between, the team's other loops may be running too.
        members = [each for each in graph.accesses(region.team or region) if each.variable.symbol.common]
        for variable, accesses in by_variable.items():
            is_written = any(each.write for each in accesses)
            into_next = bool(variable.symbol.common) and _neighbours_matter(variable, is_written, members)
            into_next |= is_written and any(copy.variable is variable for copy in _copies(region))  # which ends there
            within = is_written and _columns_matter(region, accesses)
            found = chain(_overrunning(graph, accesses, within, into_next), _flattened(graph, accesses, within))
            if beyond := next(found, None):
                message = f"{beyond.text} may go outside its bounds, into elements that another iteration may use"
                fix = "correct the subscript, or run this loop serially"
                line = beyond.node.line
                results.add("unmodelled", NOT_PROVEN, line, name_of(beyond), message, fix, region.anchor)


def _copies(region: Region) -> list[Copy]:
    return [copy for each in (*region.outer.regions, region) for copy in each.copies]


def _neighbours_matter(member: Variable, is_written: bool, accesses: list[Access]) -> bool:
    others = (each for each in accesses if each.variable is not member)
    return any(each.variable.symbol.common == member.symbol.common and (is_written or each.write) for each in others)


def _columns_matter(region: Region, accesses: list[Access]) -> bool:
    """They do not if every access is to one `u(ij, 1)`, as if the array had one dimension."""
    first = accesses[0]
    moving = [value for _, value in first.subscripts if value.indices - region.outer.indices]
    return len(moving) != 1 or any(each.subscripts != first.subscripts for each in accesses)


def _overrunning(graph: Graph, accesses: list[Access], within: bool, into_next: bool) -> Iterator[Access]:
    known: dict[object, bool] = {}
    for access in distinct(accesses) if within or into_next else ():
        for slot, value in access.subscripts:
            is_last = slot not in graph.layouts and not _has_next_dimension(access, slot)
            key = (slot, value, access.elements, id(access.node.context))
            if key in known or not (into_next and not slot[0] if is_last else within):
                continue
            known[key] = _overruns(graph, access, slot, value, is_last)
            if known[key]:
                yield access


def _overruns(graph: Graph, access: Access, slot: Slot, value: Term, is_last: bool) -> bool:
    forms = graph.bounds(access, slot)
    if _exceeds_nominal(access, slot, value):
        return True
    for allocations in forms:
        if all(_leaves(access, value, *bounds, is_last) for bounds in allocations):
            return True
    return bool(forms) and _leaves_by_other_names(graph, access, slot, value, forms[0][0])


def _flattened(graph: Graph, accesses: list[Access], within: bool) -> Iterator[Access]:
    """The accesses such as `u(ij, 2)`, in a loop that also has `u(ij, 1)` and no other column of `u(im, jm)`.

    That is how vector code names the next row, so `ij` must be proven to stay in its column.
    """
    columns = {dict(each.subscripts).get(("", 1)) for each in accesses} if within else set()
    if len(columns) < 2 or any(each is None or each.terms for each in columns):
        return
    for access in distinct(accesses):
        row = dict(access.subscripts).get(("", 0))
        row_bounds = graph.bounds(access, ("", 0))
        column_bounds = graph.bounds(access, ("", 1))
        if row and row.indices and row_bounds and column_bounds:
            _, height = row_bounds[-1][0]
            _, width = column_bounds[-1][0]
            is_known = not height.function.startswith("upper")
            if is_known and width.terms and possible(*_conditions(access), at_least(row, height + 1)):
                yield access


def _has_next_dimension(access: Access, slot: Slot) -> bool:
    if not slot[0]:
        return slot[1] < len(access.variable.symbol.shape) - 1
    return any(other[0] == slot[0] and other[1] > slot[1] for other, _ in access.subscripts)


def _exceeds_nominal(access: Access, slot: Slot, value: Term) -> bool:
    """Whether a subscript may pass an extent that is written as a token, as in `common // w(2)` or `u(1, 1)`."""
    symbol = access.variable.symbol
    written = "" if slot[0] or slot[1] >= len(symbol.shape) else symbol.shape[slot[1]]
    is_pool = bool(symbol.common) and slot[1] == len(symbol.shape) - 1
    if written not in (("1", "2") if is_pool else ("1",)):
        return False
    return possible(*_conditions(access), at_least(value, int(written) + 1))


def _conditions(access: Access) -> tuple[Term, ...]:
    return (*access.node.context.conditions, *(each for each in access.elements if each.indices))


def _leaves(access: Access, value: Term, lower: Term, upper: Term, is_last: bool) -> bool:
    conditions = _conditions(access)
    for room in (value - lower, upper - value):
        is_evident = any(_is_evidently_negative(end, upper - lower) for end in _ends(room, access))
        if is_evident and possible(*conditions, at_least(-room, 1)):
            return True
    # A subscript that stops one column short of some other size, as `imjm - im` does, counts through all the columns.
    size = (upper - lower + 1).atom
    return not is_last and size is not None and _ends(value, access)[-1].factor_of(size) < 0


def _leaves_by_other_names(graph: Graph, access: Access, slot: Slot, value: Term, bounds: tuple[Term, Term]) -> bool:
    """As `_leaves`, where the subscript's limit and the bound are one size only by what other routines do."""
    lower, upper = bounds
    for room in (value - lower, upper - value):
        ends = [end for end in _ends(room, access) if end.terms and not end.indices]
        if not ends:
            continue
        for sizes in graph.restatements(access, slot, [*ends, room, upper - lower]):
            restated = [replace_unknowns(end, sizes) for end in ends]
            # One that is linear, such as `n - 2*n`, may compare the sizes of two grids that one routine sets up.
            telling = (end for end in restated if not end.terms or _degree_of(end) > 1)
            extent = replace_unknowns(upper - lower, sizes)
            conditions = (replace_unknowns(each, sizes) for each in (*_conditions(access), at_least(-room, 1)))
            if any(_is_evidently_negative(end, extent) for end in telling) and possible(*conditions):
                return True
    return False


def _ends(room: Term, access: Access) -> tuple[Term, ...]:
    """The values of a term at the two ends of the access's loops."""
    return _ends_within(room, access.elements, access.node.context.loops)


@lru_cache(maxsize=2000)  # the arrays of a loop mostly have the same subscripts and bounds
def _ends_within(room: Term, elements: tuple[Term, ...], loops: tuple[Loop, ...]) -> tuple[Term, ...]:
    return (*_alternatives(_least(room, elements, loops)), -_least(-room, elements, loops))


def _least(room: Term, elements: tuple[Term, ...], loops: tuple[Loop, ...]) -> Term:
    """The least value of a term over an access's loops and sections, as far as it is linear in their indices."""
    if not room.indices:
        return room
    limits = [*elements, *(loop.domain for loop in reversed(loops))]
    sections = sorted(room.indices - {loop.counter for loop in loops})
    for index in (*sections, *(loop.counter for loop in reversed(loops))):
        factor = room.factor_of(index)
        if factor > 0:
            room = substitute(room, {index: Term()})
        elif factor < 0 and (limit := _limit(index, -factor, limits)):
            room = room + term(index).scaled(-factor) - limit
    return room


def _alternatives(value: Term) -> list[Term]:
    """The term with its first `min` or `max` replaced by each operand, as a loop in blocks reaches each."""
    for atom, factor in value.terms:
        if atom.function in ("min", "max"):
            return [value + (operand - term(atom)).scaled(factor) for operand in atom.args]
    return [value]


def _limit(index: Atom, factor: int, conditions: list[Term]) -> Term | None:
    """What `factor * index` is at most, by the first condition that tells."""
    for condition in conditions:
        for part in condition.args if condition.function == "and" else (condition,):
            step = -part.args[0].factor_of(index) if part.function == "ge" else 0
            if step > 0 and factor % step == 0:
                return (part.args[0] + term(index).scaled(step)).scaled(factor // step)
    return None


def _is_evidently_negative(room: Term, extent: Term) -> bool:
    """Whether the term is a negative constant, or falls as the dimension grows, as `im - im*jm` does.

    One such as `lda - n` or `100 - n` compares two unrelated sizes, and is trusted.
    """
    if not room.terms:
        return room.constant < 0
    sizes = set(atoms_in(term(atom) for atom, factor in extent.terms if factor > 0))
    degree = _degree_of(room)
    leading = [(atom, factor) for atom, factor in room.terms if _degree(atom) == degree]
    return not room.indices and all(factor < 0 and sizes & set(atoms_in([term(atom)])) for atom, factor in leading)


def _degree(atom: Atom) -> int:
    if atom.function != "mul":
        return 1
    return sum(map(_degree_of, atom.args))


def _degree_of(polynomial: Term) -> int:
    return max((_degree(atom) for atom, _ in polynomial.terms), default=0)
