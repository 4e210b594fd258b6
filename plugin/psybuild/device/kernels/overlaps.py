"""Tests at run time that the arrays which a kernel writes are not others of its arrays under a second name.

The plan refuses a kernel whose arrays may overlap in part, so it is enough to compare their addresses. Threads have no
such plan, and compare extents.
"""

from collections import Counter
from collections.abc import Container, Iterable
from itertools import combinations, product
from typing import NamedTuple

from psybuild.device.arrays.association import ANY_PART, WHOLE, is_whole_pointer, part_of
from psybuild.device.arrays.identities import variable_name
from psybuild.device.dialect import compilation_of
from psybuild.device.kernels.data import KernelData, MappedArray
from psybuild.fortran.expressions import Ref
from psybuild.hints.values import matches
from psybuild.program.arrays.aliasing import Aliases, Cause
from psybuild.program.arrays.data import locate
from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.storage import is_common
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.program.summary import Overlap
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.safeguards.overlap import overlap_refusal
from psybuild.transform.refusal import Refusal

_SCALARS_ARE_COPIED = "a kernel has its own copy of a scalar"


class _Used(NamedTuple):
    text: str
    variable: Variable
    is_written: bool


def overlap_tests(analysis: LoopAnalysis, data: KernelData, aliases: Aliases, vouched: tuple[str, ...]) -> list[str]:
    """Raises Refusal if a call of the build gives cause for a test that cannot be made."""
    arrays = {text: array for text, array in data.arrays.items() if not matches(vouched, [text, array.located.name])}
    has_loc = compilation_of(analysis.scope).extensions and means_intrinsic("loc", analysis.scope)
    tests = []
    for first, second in combinations(arrays, 2) if any(aliases) else ():
        cause = _cause(arrays[first], arrays[second], aliases)
        if cause and has_loc:
            tests.append(f"loc({first}) /= loc({second})")
        elif cause is Cause.CALL:
            raise overlap_refusal(first, second, "no test of that can be written here")
    _check_scalars(analysis, arrays, aliases)
    return tests


def _check_scalars(analysis: LoopAnalysis, arrays: dict[str, MappedArray], aliases: Aliases) -> None:
    written = analysis.body.written
    scalars = [
        _Used(name, variable, variable in written) for variable, name in analysis.names.items() if variable.scalar
    ]
    used = [_Used(text, array.located.variable, array.written) for text, array in arrays.items()]
    for other, scalar in product(used + scalars, scalars):
        if other.variable is scalar.variable or not (other.is_written or scalar.is_written):
            continue
        if aliases.cause(other.variable, scalar.variable) is Cause.CALL:
            raise overlap_refusal(other.text, scalar.text, _SCALARS_ARE_COPIED)


def check_reductions(reduced: Container[str], evident: Iterable[Overlap]) -> None:
    """Refuses two reductions that a call evidently gives one variable, as each result would overwrite the other."""
    for overlap in evident:
        if is_common(overlap.first) or is_common(overlap.second):
            continue  # a kernel reduces no member of a common block
        first = variable_name(overlap.first)
        second = variable_name(overlap.second)
        if first in reduced and second in reduced:
            raise overlap_refusal(first, second, _SCALARS_ARE_COPIED)


def check_sections(data: KernelData) -> None:
    """Refuses associate names for sections of one array, unless they are surely the same or disjoint."""
    names = Counter(array.datum for array in data.arrays.values())
    renamed = [(text, array) for text, array in data.arrays.items() if names[array.datum] > 1]
    for (first, ours), (second, theirs) in combinations(renamed, 2):
        if ours.datum != theirs.datum:
            continue
        parts = {_part(ours), _part(theirs)}
        if len(parts) > 1 or ANY_PART in parts:
            raise Refusal(f"'{first}' and '{second}' may overlap in part, which a device cannot map")


def _part(array: MappedArray) -> str:
    """The part of its datum that the array's name stands for."""
    if array.located.at >= 0:
        return WHOLE
    _, scope = array.refs[0]
    name = scope.variable(array.designator.name)
    if not (name and name.scope.host and isinstance(name.associate, Ref)):
        return ANY_PART
    selected = locate(name.associate, name.scope.host)
    return part_of(name.associate, selected, name.scope.host, 0) if selected else ANY_PART


def _cause(ours: MappedArray, theirs: MappedArray, aliases: Aliases) -> Cause | None:
    """Why two arrays may be one, if that would matter."""
    first = ours.located
    second = theirs.located
    if not (ours.written or theirs.written) or first.variable is second.variable:
        return None
    if first.datum.path and second.datum.path and first.datum.path[-1] != second.datum.path[-1]:
        return None
    cause = aliases.cause(first.variable, second.variable)
    if not cause and any(aliases) and (is_whole_pointer(first) or is_whole_pointer(second)):
        return Cause.CALL if aliases.by_calls else Cause.UNSEEN_CALLER  # it may point at one of those arguments
    is_pointwise = len({ref.args for ref, _ in ours.refs + theirs.refs}) == 1
    is_alike = first.symbols[-1].shape == second.symbols[-1].shape
    if cause is Cause.CALL and is_pointwise and is_alike:
        return None
    return cause
