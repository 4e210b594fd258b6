"""After the verifier objects to a variable's clause: which others may do, and what to say if none does."""

from typing import NamedTuple

from psybuild.records.finding import VIOLATION, Finding
from psybuild.threads.analysis.advice import refusal_for
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.privatisation import why_not_private
from psybuild.threads.analysis.sharing import FIRST_AND_LASTPRIVATE, FIRSTPRIVATE, SHARED
from psybuild.transform.refusal import Refusal


class Trial(NamedTuple):
    """A data-sharing clause that was proposed for a variable, and what the verifier had against it."""

    clause: str
    findings: list[Finding]


def worth_trying(untried: list[str], failed: Trial) -> list[str]:
    """The clauses that may answer the findings of a trial."""
    checks = {finding.check for finding in failed.findings}
    if "carried-private" in checks and failed.clause != FIRSTPRIVATE:
        return []
    if failed.clause == SHARED and checks == {"pointer-alias"}:
        return []
    if "lost-value" in checks:
        return [clause for clause in untried if clause != FIRSTPRIVATE]
    if failed.clause == FIRSTPRIVATE:
        return [clause for clause in untried if clause != FIRST_AND_LASTPRIVATE]
    return untried


def refusal_after(trials: list[Trial], name: str, analysis: LoopAnalysis) -> Refusal:
    """Why no clause will do. `name` is empty if the variable cannot have one."""
    first_choice = trials[0].clause
    telling = []
    for clause, findings in trials:
        telling += [finding for finding in findings if clause == first_choice or finding.check == "carried-private"]
    violations = [finding for finding in telling if finding.verdict == VIOLATION]
    refusal = refusal_for((violations or telling)[0])
    if name and refusal.check == "shared-variable" and (why := why_not_private(analysis.variables[name], analysis)):
        refusal.reason = f"every iteration writes '{name}', which cannot be private: {why}"
    return refusal
