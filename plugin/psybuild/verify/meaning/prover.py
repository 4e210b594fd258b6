"""Proves that a routine's statements equal the original's: normal form, storage map, alignment, then each change."""

from collections.abc import Sequence

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Literal
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.printer import show
from psybuild.program.scopes.names import Scope
from psybuild.records.finding import NOT_PROVEN, Related
from psybuild.transform.storage import Relocation
from psybuild.verify.checks.results import Results
from psybuild.verify.meaning.changes import Aligner, Change, Doubt, Piece
from psybuild.verify.meaning.execution.counterexample import Search
from psybuild.verify.meaning.normal import normal_form
from psybuild.verify.meaning.proof.equivalence import prove
from psybuild.verify.meaning.single_iteration import collapse_single_loops
from psybuild.verify.meaning.storage.relocate import relocate
from psybuild.verify.meaning.storage.routine import Routine
from psybuild.verify.meaning.version import Version, sectioned
from psybuild.verify.meaning.wording import MAX_SIZE, SMALL, report_change

_SEARCH_BUDGET = 160_000
_PROOF_BUDGET = 800  # statements in a file, of changes that are not small


class Prover:
    """One serves a whole file, so that its budgets do."""

    def __init__(self) -> None:
        self._arrays: set[str] = set()
        self._old = Version(self._arrays)
        self._new = Version(self._arrays)
        self._search = Search(_SEARCH_BUDGET)
        self._budget = _PROOF_BUDGET

    def check(
        self,
        scopes: tuple[Scope, Scope],
        bodies: tuple[s.Body, s.Body],
        storage: Sequence[Relocation],
        results: Results,
    ) -> bool:
        """Report the changes that are not proven, and return whether there are none. The original comes first."""
        self._arrays.clear()
        self._arrays.update(*map(sectioned, bodies))
        was, now = map(normal_form, (self._old, self._new), scopes, bodies)
        was, singles = collapse_single_loops(was, now, scopes[0])
        self._report_selectors(scopes[0].unit, scopes[1].unit, results)
        for assignment, loop in singles:
            _report_single(assignment, loop, results)
        routines = relocate(storage, Routine(self._old, scopes[0], was), Routine(self._new, scopes[1], now), results)
        pieces = (Piece(each.version, each.body, each.scope, each.body, each.scope.unit.line) for each in routines)
        changes = Aligner(self._prove).unproven(*pieces)
        for change in changes:
            report_change(change, self._search, results)
        return not changes

    def _prove(self, change: Change) -> Doubt | None:
        if not change.old.body and all(_is_probe(change, x) for x in change.new.body):
            return None
        if change.size > MAX_SIZE and not change.new.body:
            message = "these statements have no counterpart in the generated code"
            return Doubt("dropped-statement", "", message, 0, change.old.line)
        if change.size > SMALL:
            if change.size > min(MAX_SIZE, self._budget):
                return Doubt("changed-statement", "", "too much is rewritten at once", change.new.line, change.old.line)
            self._budget -= change.size
        return prove(change)

    def _report_selectors(self, old: Unit, new: Unit, results: Results) -> None:
        for (unit, name), lines in self._old.selectors.items():
            if unit is old and len(lines) > len(self._new.selectors.get((new, name), ())):
                message = f"'{name}' is now evaluated for each case, and cannot be seen, so it may have side effects"
                fix = "verify this file together with the module that defines it"
                results.add("repeated-evaluation", NOT_PROVEN, lines[0], name, message, fix, new.line, (), True)


def _report_single(assignment: s.Assign, loop: s.Do, results: Results) -> None:
    name = loop.variable
    related = [Related(loop.line, "the first such loop", True)]
    message = f"the loops over '{name}' are replaced by {name} = {show(assignment.value)}"
    message += f", which is right only if {show(loop.lower)} and {show(loop.upper)} have that value"
    fix = "waive this if they always do"
    results.checked(assignment.line, "changes")
    results.add("changed-iterations", NOT_PROVEN, assignment.line, name, message, fix, assignment.line, related)


def _is_probe(change: Change, statement: s.Statement) -> bool:
    """Whether a statement is a call such as a profiler's: bound to a new object, and with only literal arguments."""
    bound = isinstance(statement, s.Call) and len(statement.callee.parts) > 1 and change.is_new(statement.callee.name)
    return bound and isinstance(statement, s.Call) and all(isinstance(arg, Literal) for arg in statement.callee.args)
