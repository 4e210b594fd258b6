"""Tests at run time that the arrays which a kernel writes are not others of its arrays under a second name.

The plan refuses a kernel whose arrays may overlap in part, so it is enough to compare their addresses.
"""

from collections.abc import Container, Iterable, Iterator
from itertools import combinations, product

from psybuild.device.arrays.association import ANY_PART, WHOLE, is_whole_pointer, part_of
from psybuild.device.dialect import compilation_of
from psybuild.device.kernels.data import Array, Needs
from psybuild.fortran.expressions import Ref
from psybuild.hints.values import matches
from psybuild.program.aliasing import Aliases, Cause
from psybuild.program.data import locate
from psybuild.program.summary import Overlap
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.refusal import Refusal


def overlap_tests(analysis: LoopAnalysis, needs: Needs, aliases: Aliases, vouched: tuple[str, ...]) -> Iterator[str]:
    """Raises Refusal if a call of the build gives cause for a test that cannot be made."""
    arrays = {text: each for text, each in needs.arrays.items() if not matches(vouched, [text, each.located.name])}
    has_loc = compilation_of(analysis.scope).extensions and means_intrinsic("loc", analysis.scope)
    for (first, ours), (second, theirs) in combinations(arrays.items(), 2):
        cause = _cause(ours, theirs, aliases)
        if cause and has_loc:
            yield f"loc({first}) /= loc({second})"
        elif cause is Cause.CALL:
            raise _refusal(first, second, "no test of that can be written here")
    scalars = [(name, each, each in analysis.body.written) for each, name in analysis.names.items() if each.scalar]
    others = [(text, each.located.variable, each.written) for text, each in arrays.items()] + scalars
    for (text, other, is_changed), (name, scalar, is_set) in product(others, scalars):
        if (is_changed or is_set) and other is not scalar and aliases.cause(other, scalar) is Cause.CALL:
            raise _refusal(text, name, "a kernel has its own copy of a scalar")


def check_reductions(reduced: Container[str], evident: Iterable[Overlap]) -> None:
    """Refuses two reductions that a call evidently gives one variable, as each result would overwrite the other."""
    for each in evident:
        first, second = (name.rpartition(":")[2] for name in (each.first, each.second))
        if first in reduced and second in reduced:
            raise _refusal(first, second, "a kernel has its own copy of a scalar")


def check_sections(needs: Needs) -> None:
    """Refuses associate names for sections of one array, unless they are surely the same or disjoint."""
    for (first, ours), (second, theirs) in combinations(needs.arrays.items(), 2):
        parts = {_part(ours), _part(theirs)}
        if ours.located.datum == theirs.located.datum and (len(parts) > 1 or ANY_PART in parts):
            raise Refusal(f"'{first}' and '{second}' may overlap in part, which a device cannot map")


def _part(array: Array) -> str:
    if array.located.at >= 0:
        return WHOLE
    name = array.refs[0][1].variable(array.designator.name)
    selector, scope = (name.associate, name.scope.host) if name else (None, None)
    if not (scope and isinstance(selector, Ref) and (located := locate(selector, scope))):
        return ANY_PART
    return part_of(selector, located, scope, 0)


def _cause(ours: Array, theirs: Array, aliases: Aliases) -> Cause | None:
    first, second = ours.located, theirs.located
    if not (ours.written or theirs.written) or first.variable is second.variable:
        return None
    if first.datum.path and second.datum.path and first.datum.path[-1] != second.datum.path[-1]:
        return None
    cause = aliases.cause(first.variable, second.variable)
    if not cause and any(aliases) and (is_whole_pointer(first) or is_whole_pointer(second)):
        return Cause.CALL if aliases.by_calls else Cause.UNSEEN_CALLER  # it may point at one of those arguments
    is_pointwise = len({ref.args for each in (ours, theirs) for ref, _ in each.refs}) == 1
    is_alike = first.symbols[-1].shape == second.symbols[-1].shape
    return None if cause is Cause.CALL and is_pointwise and is_alike else cause


def _refusal(first: str, second: str, why: str) -> Refusal:
    return Refusal(f"a caller may give '{first}' and '{second}' the same storage, and {why}", 0, "pointer-alias")
