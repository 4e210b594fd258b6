"""Which routines of a file start asynchronous work, and which may leave it to their callers to wait."""

import re
from collections.abc import Sequence

from psybuild.fortran.units import Unit
from psybuild.program.intrinsics import NONBLOCKING, UNMODELLED_MPI
from psybuild.program.names import Scope

_STARTS = re.compile(
    rf"call(?:{'|'.join(NONBLOCKING)}|{UNMODELLED_MPI.pattern}|acc_\w+_async)\(|%halo_exchange_start"
    r"|(?:read|write)\(.*,asynchronous="
)
_CALLED = re.compile(r"call([\w$]+)")


def starts_work(unit: Unit) -> bool:
    """Whether the routine's own text starts anything asynchronous."""
    for line in unit.lines:
        directive = line.directive
        if directive is None and _STARTS.search(line.text):
            return True
        if directive and (directive.has("task") or directive.all("async", "nogroup")):
            return True
        if directive and directive.leaves[0].startswith("target") and directive.all("nowait"):
            return True
    return False


def starters_among(routines: Sequence[Unit]) -> set[str]:
    """The names of those that start asynchronous work, themselves or through the others."""
    found = {routine.name for routine in routines if starts_work(routine)}
    calls = {routine: _called(routine) for routine in routines} if found else {}
    while more := {routine.name for routine, names in calls.items() if not found.isdisjoint(names)} - found:
        found |= more
    return found


def may_wait_for_others(unit: Unit) -> bool:
    """Whether its directives show that a callee in another file may leave work in flight for it."""
    directives = (line.directive for line in unit.lines if line.directive)
    return any(each.has("wait", "taskwait", "taskgroup", "data", "target data") for each in directives)


def is_followed_into_callers(routine: Scope) -> bool:
    """Whether the file calls it, and only by name, so that each caller is checked with its body in place."""
    unit, program = routine.unit, routine.program
    if unit.kind != "subroutine" or unit.entries or "recursive" in unit.prefix:
        return False
    if not any(unit.name in _called(other) for other in program.own) or program.summary(routine).recursive:
        return False
    passed = re.compile(rf"[(,=>:]{re.escape(unit.name)}(?![\w$])|^procedure{re.escape(unit.name)}$")
    for other in program.own:
        lines = [*other.lines, *(line for definition in other.types.values() for line in definition)]
        if any(unit.name in each for each in other.generics.values()) or any(passed.search(x.text) for x in lines):
            return False
    return True


def _called(unit: Unit) -> set[str]:
    return {name for line in unit.lines for name in _CALLED.findall(line.text)}
