"""Selects the pairs of a variable's accesses that need a dependence test, without enumerating all pairs."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from psybuild.verify.budget import MAX_PAIRS
from psybuild.verify.dependence.overlap import collide
from psybuild.verify.model.graph import Access, Node, Region
from psybuild.verify.symbolic.terms import primed, term

_FEW = 4  # with this many accesses or fewer, testing every pair is cheaper than grouping them

Pair = tuple[Access, Access]


def every_pair(accesses: list[Access]) -> Iterator[Pair]:
    """Yield each pair with a write. Write-read pairs come first, as they explain a fault best."""
    writes = [access for access in accesses if access.write]
    yield from ((write, read) for write in writes for read in accesses if not read.write)
    yield from ((write, other) for n, write in enumerate(writes) for other in writes[n:])


def pairs_in(region: Region, accesses: list[Access]) -> Iterator[Pair] | None:
    """The pairs of one variable's accesses that may conflict in the construct; None if there are too many."""
    if len(accesses) <= _FEW:
        return every_pair(accesses)
    if not any(each.write for each in accesses) or (region.loops and _each_keeps_to_its_own(region, accesses)):
        return iter(())
    groups = _by_constants(accesses)
    if sum(map(_pair_count, groups)) > MAX_PAIRS:
        return None
    return (pair for group in groups for pair in every_pair(group))


def _pair_count(accesses: list[Access]) -> int:
    writes = sum(access.write for access in accesses)
    return len(accesses) * writes


def _each_keeps_to_its_own(region: Region, accesses: list[Access]) -> bool:
    """Whether the subscripts that vary with the shared-out loops are enough to keep the iterations apart."""
    counters = {loop.counter for loop in region.loops}
    known = region.outer.indices | counters
    node = Node(0, 0, replace(region.outer, loops=(*region.outer.loops, *region.loops)), [])
    outlines: dict[object, Access] = {}
    for access in accesses:
        moving = tuple(x for x in access.subscripts if x[1].indices & counters and x[1].indices <= known)
        if not moving or access.owners or access.kernel:
            return False
        if (moving, access.write) not in outlines:
            made = outlines[moving, access.write] = copy(access)
            made.subscripts = moving
            made.elements = ()
            made.node = node
            made.graph = None
            made.lock = None
    if len(outlines) > 4 * _FEW:
        return False
    same = region.outer.indices - {region.team.thread if region.team else None}
    apart = [(primed(term(loop.counter), same), term(loop.counter)) for loop in region.loops]
    return not any(collide(*pair, same, (), apart, locked=False) for pair in every_pair(list(outlines.values())))


def _by_constants(accesses: list[Access]) -> list[list[Access]]:
    """Group accesses by the subscripts that are constant in all of them. Different groups never overlap."""
    if any(each.owners for each in accesses):
        return [accesses]
    constants = [access.constant_subscripts for access in accesses]
    slots = sorted(set(constants[0]).intersection(*constants))
    groups: dict[object, list[Access]] = defaultdict(list)
    for access, own in zip(accesses, constants, strict=True):
        groups[tuple(own[slot] for slot in slots)].append(access)
    return list(groups.values())
