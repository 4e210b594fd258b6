"""Which routines of a file start asynchronous work, and which may leave it to their callers to wait."""

import re
from collections.abc import Iterable

from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.units import Unit
from psybuild.program.libraries.mpi import NONBLOCKING, UNMODELLED
from psybuild.program.scopes.names import Scope

_STARTS = re.compile(
    rf"call(?:{'|'.join(NONBLOCKING)}|{UNMODELLED.pattern}|acc_\w+_async)\(|%halo_exchange_start"
    r"|(?:read|write)\(.*,asynchronous="
)
_WAITS = re.compile(r"call(?:mpi|acc)_wait|%halo_exchange_finish")
_CALLED = re.compile(r"call([\w$]+)")


def starts_work(unit: Unit) -> bool:
    """Whether the routine's own text starts anything asynchronous."""
    return any(map(_starts, unit.lines))


def _starts(line: Line) -> bool:
    directive = line.directive
    if directive is None:
        return bool(_STARTS.search(line.text))
    offloads = directive.leaves[0].startswith("target") and directive.all("nowait")
    return bool(directive.has("task") or directive.all("async", "nogroup") or offloads)


def starters_among(routines: Iterable[Unit]) -> set[str]:
    """The names of the routines that start asynchronous work, or whose callees may return with some in flight."""
    routines = list(routines)
    leaving = {routine.name for routine in routines if starts_work(routine)}
    calls = {routine: _called(routine) for routine in routines} if leaving else {}
    while True:
        callers = [routine for routine, names in calls.items() if not leaving.isdisjoint(names)]
        more = {each.name for each in callers if each.name not in leaving and _may_pass_on(each, leaving)}
        if not more:
            return leaving | {each.name for each in callers}
        leaving |= more


def _may_pass_on(caller: Unit, leaving: set[str]) -> bool:
    """Guess from the text whether a caller may itself return with a callee's work in flight.

    This spares analysing the callers of a routine that starts and finishes an exchange. If the guess is wrong, the
    caller is reported.
    """
    callees = [each for each in caller.top.walk() if each.name in leaving & _called(caller)]
    finished = callees and not any(_ends_open(each, leaving) for each in callees)
    return not finished and _ends_open(caller, leaving)


def _ends_open(unit: Unit, leaving: set[str]) -> bool:
    """Whether a return, or the end, follows the start of some work with no wait between."""
    started = False
    for line in unit.lines:
        directive = line.directive
        if _starts(line) or not leaving.isdisjoint(_CALLED.findall(line.text)):
            started = True
        elif directive.has("wait", "taskwait") if directive else _WAITS.search(line.text):
            started = False
        elif started and line.text.endswith("return"):
            break
    return started


def may_wait_for_others(unit: Unit) -> bool:
    """Whether the routine has a wait directive, which suggests that a callee in another file leaves work in flight."""
    directives = (line.directive for line in unit.lines if line.directive)
    return any(each.has("wait", "taskwait", "taskgroup") for each in directives)


def is_followed_into_callers(routine: Scope) -> bool:
    """Whether this file calls the routine, and only directly, so that each caller is checked with it inlined."""
    unit = routine.unit
    program = routine.program
    if unit.kind != "subroutine" or unit.entries or "recursive" in unit.prefix:
        return False
    callers = {other.name for other in program.own if unit.name in _called(other)}
    if not callers or not callers <= starters_among(program.own) or program.summary(routine).recursive:
        return False
    passed = re.compile(rf"[(,=>:]{re.escape(unit.name)}(?![\w$])|^procedure{re.escape(unit.name)}$")
    for other in program.own:
        lines = [*other.lines, *(line for definition in other.types.values() for line in definition)]
        if any(unit.name in each for each in other.generics.values()) or any(passed.search(x.text) for x in lines):
            return False
    return True


def _called(unit: Unit) -> set[str]:
    return {name for line in unit.lines for name in _CALLED.findall(line.text)}
