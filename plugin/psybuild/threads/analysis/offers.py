"""Which promise would answer the verifier's doubts about a variable. None is offered that the source contradicts."""

from psybuild.fortran import statements as s
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.liveness import Liveness
from psybuild.program.scopes.names import Variable, scoped
from psybuild.records.finding import VIOLATION, Finding
from psybuild.threads.analysis.loop import LoopAnalysis, is_one_element
from psybuild.threads.analysis.retries import Trial
from psybuild.threads.analysis.sharing import FIRST_AND_LASTPRIVATE, FIRSTPRIVATE, PRIVATE, SHARED

_RACES = ("carried-dependence", "pointer-alias", "shared-variable", "missing-reduction", "same-value-write")


def hint_for(variable: Variable | None, has_clause: bool, trials: list[Trial], analysis: LoopAnalysis) -> str:
    """The kind of hint that would answer the findings on a variable, if they are only doubts. Otherwise empty."""
    all_findings = [finding for trial in trials for finding in trial.findings]
    if variable and analysis.is_only_passed(variable) and _calls_unseen_code(analysis):
        return "" if _has_violation(all_findings) else "assume_independent"
    has_tried_private = any(trial.clause == PRIVATE for trial in trials)
    for clause, findings in trials:
        if _has_violation(findings):
            continue
        if all(finding.check == "unseen-callee" and finding.tolerable for finding in findings):
            return "assume_pure"
        if clause == FIRST_AND_LASTPRIVATE or (clause in (PRIVATE, FIRSTPRIVATE) and has_tried_private):
            return "private" if variable and _may_be_scratch(variable, all_findings, analysis) else ""
        is_race = clause == SHARED and all(map(_is_doubtful_race, findings))
        if is_race and has_clause and variable and _may_be_independent(variable, analysis):
            return "assume_independent"
    return ""


def _has_violation(findings: list[Finding]) -> bool:
    return any(finding.verdict == VIOLATION for finding in findings)


def _is_doubtful_race(finding: Finding) -> bool:
    is_evident = finding.check == "pointer-alias" and not finding.tolerable
    return finding.check in _RACES and not is_evident


def _calls_unseen_code(analysis: LoopAnalysis) -> bool:
    for callee, _ in analysis.callees:
        if not callee.specifics or any(specific.unit.interface_only for specific in callee.specifics):
            return True
    return False


def _may_be_independent(variable: Variable, analysis: LoopAnalysis) -> bool:
    """Whether it is an array of which no two iterations evidently write the same element."""
    sections = analysis.body.written.get(variable, ())
    writes_a_fixed_element = any(is_one_element(section) and not analysis.moves(section) for section in sections)
    return not variable.scalar and not writes_a_fixed_element


def _may_be_scratch(variable: Variable, findings: list[Finding], analysis: LoopAnalysis) -> bool:
    """Whether nothing in the source shows a value going into an iteration, or out of the loop."""
    for finding in findings:
        is_carried = finding.verdict == VIOLATION and "private" in finding.check
        if is_carried or finding.check in ("lost-value", "unmodelled"):
            return False
    if variable.kind != "local" or variable.scope.unit is not analysis.scope.unit:  # others may set it, or read it
        return False
    return not (_is_recurrence(variable, analysis) or _is_set_before(variable, analysis))


def _is_set_before(variable: Variable, analysis: LoopAnalysis) -> bool:
    """Whether the last statement before the loop to use the variable sets it, so that it is meant for the loop."""
    routine = analysis.scope.routine
    is_set = False
    for statement, scope in scoped(routine.unit.body, routine):
        if statement is analysis.loop.statement:
            break
        if s.nested(statement):
            continue
        effects = effects_of((statement,), scope)
        if any(written is variable for written, _ in effects.writes):
            is_set = True
        elif variable in effects.reads:
            is_set = False
    return is_set


def _is_recurrence(variable: Variable, analysis: LoopAnalysis) -> bool:
    """Whether an iteration may reach `x = f(x)` with nothing before it that may set `x`."""
    liveness = Liveness(s.nested(analysis.loop.statement), analysis.scope, optimistic=True)
    readers = liveness.readers(variable, liveness.flow.entries)
    return any(isinstance(statement, s.Assign) and statement.target.name == variable.name for statement in readers)
