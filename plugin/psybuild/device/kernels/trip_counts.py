"""Which collapsed loops to clamp, for compilers that multiply their trip counts as they are.

Two negative counts would give a positive product, so all but one get an upper bound such as `max(n - 1, 1)`.
"""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Ref
from psybuild.threads.analysis.loop import analysis_of
from psybuild.transform.loops.clamp import can_clamp
from psybuild.transform.routines import Loop


def to_clamp(nest: list[Loop]) -> list[Loop]:
    return [loop for loop in nest if _may_count_down(loop)][1:]


def clampable(nest: list[Loop]) -> list[Loop]:
    """The nest, cut before the first loop that needs a clamp and cannot have one."""
    for loop in to_clamp(nest):
        if not can_clamp(loop):
            return nest[: nest.index(loop)]
    return nest


def _may_count_down(loop: Loop) -> bool:
    trips = analysis_of(loop, loop.scope.program).trips
    if trips and not trips.terms and trips.constant > 0:
        return False
    assert isinstance(loop.statement, s.Do)
    lower = loop.statement.lower
    upper = loop.statement.upper
    starts_first = lower == ONE or (isinstance(lower, Ref) and lower.name == "lbound")
    ends_last = isinstance(upper, Ref) and upper.name in ("size", "ubound") and bool(upper.args)
    return not (starts_first and ends_last and loop.statement.step == ONE)
