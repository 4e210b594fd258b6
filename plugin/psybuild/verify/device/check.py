"""Checks device data, starting from each routine of a file that is not reached from another of them."""

from collections.abc import Iterable

from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.units import Unit
from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.program import Program
from psybuild.records.finding import NOT_PROVEN, Checked, Finding, Verification, worst
from psybuild.verify.budget import OverBudget
from psybuild.verify.device.events import Events
from psybuild.verify.device.frames import Frame
from psybuild.verify.device.moves import Allowance
from psybuild.verify.device.walk import Walker


def check_device_data(program: Program, routines: list[Unit], allowance: Allowance | None = None) -> Verification:
    """Follow arrays between host and device, and report stale or missing data.

    With an `allowance`, each routine is checked alone, against the arrays that it and its callees accept on the device.
    """
    found: dict[str, list[Finding]] = {}
    followed: set[str] = set()
    for scope in (program.scope(each) for each in routines if each.is_routine):
        if scope.key in followed or (allowance and allowance(scope.key) is None):
            continue
        frame = Frame(scope, Variable(Symbol(""), scope, "local", ""))
        events = Events(frame, allowance(scope.key) if allowance else None)
        walker = Walker(events, allowance)
        try:
            events.ended(walker.routine(frame, {}) or {})
            found[scope.key] = list(events.findings.values())
        except (OverBudget, Malformed, RecursionError) as error:
            message = f"its data on the device cannot be followed: {error}"
            line = scope.unit.line
            found[scope.key] = [Finding("unmodelled", NOT_PROVEN, scope.unit.name, line, "", message, "", line)]
        followed |= walker.followed - {scope.key}
    return _verification(finding for key in found.keys() - followed for finding in found[key])


def _verification(findings: Iterable[Finding]) -> Verification:
    """The findings in order and without repeats, with the worst verdict for each of their lines."""
    distinct = {(finding.line, finding.check, finding.variable, finding.verdict): finding for finding in findings}
    verdicts: dict[tuple[str, int], set[str]] = {}
    for finding in distinct.values():
        verdicts.setdefault((finding.routine, finding.line), set()).add(finding.verdict)
    checked = (
        Checked(routine, line, "device data", worst(verdicts[routine, line])) for routine, line in sorted(verdicts)
    )
    return Verification(tuple(distinct[key] for key in sorted(distinct)), tuple(checked))
