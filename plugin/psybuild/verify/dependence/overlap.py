"""Whether two accesses can touch the same element."""

import re
from collections.abc import Iterable, Sequence
from operator import attrgetter

from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program.arrays.passing import is_assumed_shape
from psybuild.program.scopes.derived import component
from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.storage import is_overlaid, may_overlap
from psybuild.records.stated import StatedFact
from psybuild.verify.model.graph import Access
from psybuild.verify.symbolic.layouts import dimensions
from psybuild.verify.symbolic.lookups import column_of, consequences, leaves, same_column
from psybuild.verify.symbolic.solver import Answer, decide, possible
from psybuild.verify.symbolic.terms import Atom, Term, any_of, differ, equal, primed, term

# The fields of an access that a dependence test may look at.
_TESTED_FIELDS = attrgetter(
    *("variable", "path", "subscripts", "elements", "indirect", "side"),  # where
    *("write", "defines", "update", "constant", "status", "reshapes"),  # what
    *("doubt", "lock", "kernel"),
)


def same_storage(first: Access, second: Access) -> bool:
    """Whether two accesses are to the same variable and component, whatever their subscripts."""
    if first.variable is not second.variable:
        return False
    if (first.status and not second.reshapes) or (second.status and not first.reshapes):
        return False
    shared = min(len(first.path), len(second.path))
    sides = not (first.side and second.side) or first.side == second.side
    return first.path[:shared] == second.path[:shared] and sides


def aliasable(access: Access) -> bool:
    variable = access.variable
    return access.indirect or bool(variable.overlaps) or variable.has("target") or is_overlaid(variable)


def may_alias(first: Access, second: Access) -> bool:
    """Whether different names may be the same storage, in a way that the routine does not show."""
    ours = first.variable
    theirs = second.variable
    if first.status or second.status or same_storage(first, second):
        return False
    if ours is not theirs and (ours.has("cray") or theirs.has("cray")):
        return all(each.variable.symbol.shape or aliasable(each) for each in (first, second))
    if not (aliasable(first) and aliasable(second)):
        return False
    if theirs in ours.overlaps or may_overlap(ours, theirs):
        return True
    types = {(component(each.variable, each.path) or Symbol("")).type for each in (first, second)}
    distinct_types = {name.replace("doubleprecision", "real") for name in types} - {"", "type", "complex"}
    if len(distinct_types) > 1 and not (_may_be_cast(first) or _may_be_cast(second)):
        return False
    if first.indirect or second.indirect:
        return (first.indirect or _pointed_at(ours)) and (second.indirect or _pointed_at(theirs))
    return ours is not theirs and (_may_be_any_target(ours, theirs) or _may_be_any_target(theirs, ours))


def _may_be_cast(access: Access) -> bool:
    """Whether a pointer may view storage of another type, since its program unit makes pointers from addresses."""
    top = access.variable.scope.unit.top
    return access.indirect and any("c_f_pointer(" in line.text for unit in top.walk() for line in unit.lines)


def _may_be_any_target(dummy: Variable, other: Variable) -> bool:
    """Whether a dummy may alias another target, as the standard allows for a scalar or assumed-shape `target`."""
    free = dummy.kind == "dummy" and dummy.has("target") and not dummy.has("intent(in)", "contiguous", "allocatable")
    outside = other.has("target") and (other.kind == "dummy" or other.static)
    return free and outside and (not dummy.symbol.shape or is_assumed_shape(dummy))


def _pointed_at(target: Variable) -> bool:
    if target.kind not in ("local", "pointee") or not target.has("target"):
        return target.has("target")
    handed_out = re.compile(
        rf"=>.*(?<![\w$]){re.escape(target.name)}|[(,=]{re.escape(target.name)}[,)]|call.*{re.escape(target.name)}"
    )
    lines = (line.text for unit in target.scope.unit.walk() for line in unit.lines)
    return any(handed_out.search(text) for text in lines if not text.startswith(("allocate(", "deallocate(")))


def distinct(accesses: Iterable[Access]) -> list[Access]:
    """The accesses without duplicates, keeping one of each set that no dependence test could tell apart."""
    seen: dict[object, Access] = {}
    for access in accesses:
        seen.setdefault((_TESTED_FIELDS(access), id(access.node.context)), access)
    return list(seen.values())


def extents(*accesses: Access) -> tuple[Term, ...]:
    return tuple(loop.extent for access in accesses for loop in access.node.context.loops)


def collide(
    first: Access,
    second: Access,
    same: frozenset[Atom],
    given: Sequence[Term] = (),
    apart: Sequence[tuple[Term, Term]] = (),
    locked: bool = True,
) -> Answer:
    """Whether two accesses can touch one element with no lock in common, when they agree on the `same` indices.

    The first access's other indices are primed, in `given` and `apart` too. Of the `apart` pairs, one must differ.
    """
    theirs = dict(second.subscripts)
    pairs = [(primed(value, same), theirs[slot]) for slot, value in first.subscripts if slot in theirs]
    gaps = [left - right for left, right in pairs]
    if first.owners and second.owners and any(gap != Term() for gap in gaps[: first.owners]):
        # The pointer components of two different elements may have the same target.
        return Answer.PERHAPS if possible(*given) else Answer.NEVER
    if any(gap.constant and not gap.terms for gap in gaps):
        return Answer.NEVER
    if apart and all(left - right in gaps for left, right in apart):
        return Answer.NEVER
    conditions = list(given)
    if apart:
        conditions.append(any_of(differ(*pair) for pair in apart))
    if locked:
        conditions += _hold_different_locks(first, second, same)
    if _apart_by_one(first, second, same, gaps, conditions):
        return Answer.NEVER
    conditions += _for_both(_domain(first), _domain(second), same)
    needed = tuple(equal(part, Term()) for gap in gaps for part in dimensions(gap, conditions))
    lengths = _for_both(extents(first), extents(second), same)
    lengths += _for_both(_spans(first), _spans(second), same)
    answer = decide(tuple(conditions), needed, lengths)
    guards = _for_both(first.node.context.guards, second.node.context.guards, same)
    if answer and guards:
        answer = decide((*conditions, *guards), needed, lengths)
    if answer == Answer.PERHAPS and _apart_by_lookup(first, second, pairs, (*conditions, *guards), needed):
        return Answer.NEVER
    return min(answer, Answer.PERHAPS) if first.doubt or second.doubt else answer


def _for_both(ours: Iterable[Term], theirs: Iterable[Term], same: frozenset[Atom]) -> tuple[Term, ...]:
    """The terms of the first access, primed, and then those of the second."""
    return (*[primed(value, same) for value in ours], *theirs)


def _domain(access: Access) -> list[Term]:
    """The conditions that the indices of an access's sections and loops are in range."""
    return [*access.elements, *[loop.domain for loop in access.node.context.loops]]


def _hold_different_locks(first: Access, second: Access, same: frozenset[Atom]) -> list[Term]:
    """For each lock that both accesses name, the condition that they hold different elements of it."""
    conditions = []
    for ours in first.locks:
        for theirs in second.locks:
            if ours.excludes(theirs, same):
                places = zip(ours.subscripts, theirs.subscripts, strict=False)
                conditions.append(any_of(differ(primed(left, same), right) for left, right in places))
    return conditions


def _apart_by_lookup(
    first: Access, second: Access, pairs: list[tuple[Term, Term]], given: tuple[Term, ...], needed: tuple[Term, ...]
) -> bool:
    """Whether known properties of index arrays prove the accesses disjoint. The facts used are noted on their nodes."""
    lookups = first.graph.lookups if first.graph else {}
    known = [found for left, right in pairs if (found := same_column(left, right, lookups))]
    if known and not (_keeps_to_its_column(first) and _keeps_to_its_column(second)):
        known = [(condition, fact) for condition, fact in known if fact]

    def overlap_under(constraints: list[tuple[Term, StatedFact | None]]) -> list[Term]:
        return [*given, *needed, *(condition for condition, _ in constraints)]

    known += consequences(overlap_under(known), lookups)
    if not known or possible(*overlap_under(known)):
        return False
    # Drop each fact that the proof can do without.
    for candidate in dict.fromkeys(fact for _, fact in known if fact):
        rest = [(condition, fact) for condition, fact in known if fact != candidate]
        if not possible(*overlap_under(rest)):
            known = rest
    used = [fact for _, fact in known if fact]
    for node in (first.node, second.node):
        node.facts = tuple(dict.fromkeys([*node.facts, *used]))
    return True


def _keeps_to_its_column(access: Access) -> bool:
    """Whether an access through a dofmap is taken to stay in its column.

    It is, unless the field is evidently of another space than the dofmap, or the offset evidently leaves the column.
    """
    assert access.graph
    for _, subscript in access.subscripts:
        column = column_of(subscript, access.graph.lookups)
        for dofmap in (x for x in access.graph.dofmaps.values() if column and x.value == column[0].args[0]):
            assert column
            conditions = (*access.node.context.conditions, *access.elements)
            foreign = access.variable.kind == "local" or not dofmap.other_sizes.isdisjoint(access.variable.symbol.shape)
            if foreign or leaves(subscript - term(column[0]), dofmap.height, conditions):
                return False
    return True


def _apart_by_one(first: Access, second: Access, same: frozenset[Atom], gaps: list[Term], given: list[Term]) -> bool:
    """Whether one subscript with a division, such as a block index `(j - 1) / n + 1`, alone keeps the accesses apart.

    Such a subscript is costly to reason about and is the same for many arrays, so it is tested by itself.
    """
    for gap in gaps:
        if not any(atom.function.startswith("div") and atom.indices for atom, _ in gap.terms):
            continue
        domains = [primed(loop.domain, same) for loop in first.node.context.loops]
        domains += [loop.domain for loop in second.node.context.loops]
        relevant = (domain for domain in domains if not domain.indices.isdisjoint(gap.indices))
        if not possible(*given, *relevant, equal(gap, Term())):
            return True
    return False


def _spans(access: Access) -> list[Term]:
    """The extents of an access's sections: each condition `last - first - position >= 0` without the position."""
    limits = (part.args[0] for condition in access.elements for part in condition.args if part.function == "ge")
    return [_without_position(limit) for limit in limits]


def _without_position(limit: Term) -> Term:
    kept = tuple((atom, factor) for atom, factor in limit.terms if not atom.startswith("element#"))
    return Term(limit.constant, kept)
