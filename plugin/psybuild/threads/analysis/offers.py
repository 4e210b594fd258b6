"""Which promise would answer the verifier's doubts about a variable. None is offered that the source contradicts."""

from psybuild.fortran import statements as s
from psybuild.program.effects import effects_of
from psybuild.program.liveness import Liveness
from psybuild.program.names import Variable, scoped
from psybuild.records.finding import VIOLATION, Finding
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.sharing import FIRST_AND_LASTPRIVATE, FIRSTPRIVATE, PRIVATE, SHARED

Tried = list[tuple[str, list[Finding]]]  # each way of sharing a variable, with what the verifier found

_RACES = ("carried-dependence", "pointer-alias", "shared-variable", "missing-reduction", "same-value-write")


def hint_for(variable: Variable | None, has_clause: bool, tried: Tried, analysis: LoopAnalysis) -> str:
    """The kind of hint that would answer the findings on a variable, if they are only doubts. Otherwise empty."""
    is_violated = any(each.verdict == VIOLATION for _, found in tried for each in found)
    if variable and analysis.accesses.writers.get(variable) == "" and _calls_unseen_code(analysis):
        return "" if is_violated else "assume_independent"
    for way, findings in tried:
        if any(each.verdict == VIOLATION for each in findings):
            continue
        if all(each.check == "unseen-callee" and each.tolerable for each in findings):
            return "assume_pure"
        if way == FIRST_AND_LASTPRIVATE or (
            way in (PRIVATE, FIRSTPRIVATE) and any(each == PRIVATE for each, _ in tried)
        ):
            return "private" if variable and _may_be_scratch(variable, tried, analysis) else ""
        is_evident = any(each.check == "pointer-alias" and not each.tolerable for each in findings)
        is_race = way == SHARED and not is_evident and all(each.check in _RACES for each in findings)
        if is_race and has_clause and variable and _may_be_independent(variable, analysis):
            return "assume_independent"
    return ""


def _calls_unseen_code(analysis: LoopAnalysis) -> bool:
    return any(
        not callee.specifics or any(x.unit.interface_only for x in callee.specifics) for callee, _ in analysis.callees
    )


def _may_be_independent(variable: Variable, analysis: LoopAnalysis) -> bool:
    """Whether it is an array of which no two iterations evidently write the same element."""
    sections = analysis.body.written.get(variable, ())
    is_one_element = any(
        each.flat and all(a and a == b for a, b in each.flat) and not analysis.moves(each) for each in sections
    )
    return not variable.scalar and not is_one_element


def _may_be_scratch(variable: Variable, tried: Tried, analysis: LoopAnalysis) -> bool:
    """Whether nothing in the source shows a value going into an iteration, or out of the loop."""
    findings = [each for _, found in tried for each in found]
    if any(
        each.check in ("lost-value", "unmodelled") or (each.verdict == VIOLATION and "private" in each.check)
        for each in findings
    ):
        return False
    if variable.kind != "local" or variable.scope.unit is not analysis.scope.unit:  # others may set it, or read it
        return False
    return not (_is_recurrence(variable, analysis) or _is_set_before(variable, analysis))


def _is_set_before(variable: Variable, analysis: LoopAnalysis) -> bool:
    """Whether the last statement before the loop to use the variable sets it, so that it is meant for the loop."""
    routine = analysis.scope.routine
    is_set = False
    for x, scope in scoped(routine.unit.body, routine):
        if x is analysis.loop.statement:
            break
        if s.nested(x):
            continue
        effects = effects_of((x,), scope)
        if any(each is variable for each, _ in effects.writes):
            is_set = True
        elif variable in effects.reads:
            is_set = False
    return is_set


def _is_recurrence(variable: Variable, analysis: LoopAnalysis) -> bool:
    """Whether an iteration may reach `x = f(x)` with nothing before it that may set `x`."""
    liveness = Liveness(s.nested(analysis.loop.statement), analysis.scope, optimistic=True)
    readers = liveness.readers(variable, liveness.flow.entries)
    return any(isinstance(x, s.Assign) and x.target.name == variable.name for x in readers)
