"""Compares two units in full: their declarations, their directives, and which of them exist."""

from psybuild.fortran.parsing.units import Unit
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.program import Program
from psybuild.records.finding import VIOLATION
from psybuild.verify.checks.results import Results
from psybuild.verify.meaning.directives import dropped
from psybuild.verify.meaning.directives.added import check_added_directives
from psybuild.verify.meaning.directives.clauses import check_clauses
from psybuild.verify.meaning.directives.pragmas import check_pragmas
from psybuild.verify.meaning.specification.units import check_specification
from psybuild.verify.meaning.version import mark_hoisted
from psybuild.verify.meaning.wording import FIXES


class UnitComparison:
    def __init__(self, old: Program, new: Program, originals: dict[Unit, Unit]) -> None:
        self._new = new
        for module in (unit for unit in originals if unit.kind == "module"):
            mark_hoisted(old.scope(originals[module]), new.scope(module))
        self._dropped = {unit: dropped.remove_dropped_statements(was, unit) for unit, was in originals.items()}
        was = {directive for _, directive in dropped.directives(*old.own) if directive.api == "omp"}
        now = {directive for _, directive in dropped.directives(*new.own) if directive.api == "omp"}
        self._is_stripped = bool(was) and not any(directive.has("parallel", "teams") for directive in was & now)

    def check(self, old: Scope, new: Scope, results: Results) -> None:
        check_specification(old, new, results)
        dropped.report_lost_directives(old.unit, new.unit, self._new, results)
        dropped.report_dropped_statements(self._dropped[new.unit], old.unit, new.unit, self._is_stripped, results)
        check_added_directives(old, new, results)
        check_clauses(old, new, results)
        check_pragmas(old.unit, new.unit, results)


def report_missing(unit: Unit, results: Results) -> None:
    """Report a routine that is missing from the generated code.

    A contained or private routine may be removed once it is inlined; if it is still called, the link will fail.
    """
    if unit.host is None or (unit.host.kind == "module" and not _is_private(unit, unit.host)):
        message = f"the {unit.kind} '{unit.name}' is missing from the generated code"
        results.checked(1, "changes")
        results.add(
            "dropped-statement", VIOLATION, unit.line, unit.name, message, FIXES["dropped-statement"], 1, (), True
        )


def _is_private(routine: Unit, module: Unit) -> bool:
    def listed(access: str) -> bool:
        lists = (x.text.removeprefix(access).lstrip(":") for x in module.specification if x.text.startswith(access))
        return any(routine.name in each.split(",") for each in lists)

    return listed("private") or (any(x.text == "private" for x in module.specification) and not listed("public"))
