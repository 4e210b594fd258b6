"""The one comparison of a result with its original: the same text, then the same structure, then a proof.

Each stage is imported when it is first needed, as most routines need only the first.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from psybuild.fortran import statements as s
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.tree import Tree, print_tree
from psybuild.program.linked.survey import words_in
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.program import Program
from psybuild.records.finding import NOT_PROVEN, VIOLATION
from psybuild.transform.storage import Inlined, StorageMap
from psybuild.verify.checks.results import Results
from psybuild.verify.meaning.structure.copies import calls_only_intrinsics
from psybuild.verify.meaning.structure.declarations import only_adds_declarations, stand_in_variables

if TYPE_CHECKING:
    from psybuild.verify.meaning.prover import Prover
    from psybuild.verify.meaning.units import UnitComparison


class Comparison:
    def __init__(self, original: Tree, old: Program, new: Program, storage: StorageMap, is_own_edit: bool) -> None:
        """`is_own_edit` says that psybuild edited the original's tree, and answers for the directives itself."""
        self._original = original
        self._old = old
        self._new = new
        self._storage = storage
        self._is_own_edit = is_own_edit
        generated = {unit.path: unit for unit in sorted(new.own, key=lambda unit: unit.line)}
        originals = sorted(old.own, key=lambda unit: unit.line)
        self.originals = {generated[unit.path]: unit for unit in originals if unit.path in generated}
        surplus = Counter(unit.path for unit in new.own) - Counter(unit.path for unit in old.own)
        self._doubled = {generated[path] for path in surplus} & self.originals.keys()
        gone = [unit for unit in originals if unit.path not in generated]
        self.missing = [unit for unit in gone if unit.host not in gone]
        self._units: UnitComparison | None = None
        if not is_own_edit:
            from psybuild.verify.meaning import units

            self._units = units.UnitComparison(old, new, self.originals)

    def check(self, unit: Unit, results: Results, choices: Sequence[s.If] = ()) -> None:
        """`choices` are the added `if` statements that have been taken out of the unit with their copies."""
        original = self.originals.get(unit)
        new = self._new.scope(unit)
        if unit in self._doubled or (original is None and unit.kind in ("program", "blockdata")):
            message = f"the {unit.kind} '{unit.name}' is one more than the original has"
            results.add("changed-declaration", VIOLATION, unit.line, unit.name, message, "remove it", unit.line)
        if original is None:
            from psybuild.verify.meaning.specification.units import check_new_unit

            check_new_unit(new, results)
            return
        for choice in choices:
            if not calls_only_intrinsics(choice, new):
                _report_fault(unit.line, "an added condition calls a function", results)
        old = self._old.scope(original)
        self._check_declarations(old, new, results)
        is_proven = self._check_statements(old, new, results)
        if unit.line in results.verdicts or (is_proven and (original.lines or unit.lines)):
            results.checked(unit.line, "changes")

    def check_missing(self, unit: Unit, results: Results) -> None:
        from psybuild.verify.meaning.units import report_missing

        report_missing(unit, results)

    def _check_declarations(self, old: Scope, new: Scope, results: Results) -> None:
        if self._units:
            self._units.check(old, new, results)
        elif not only_adds_declarations(new.unit, old.unit, self._is_added):
            from psybuild.verify.meaning.specification.units import check_specification

            # A block that holds only new names changes nothing that the routine had.
            commons = {block for block, names in new.declarations.commons.items() if all(map(self._is_added, names))}
            check_specification(old, new, results, commons - old.declarations.commons.keys())

    def _check_statements(self, old: Scope, new: Scope, results: Results) -> bool:
        if _text(old.unit) == _text(new.unit):
            return True
        own = [claim for claim in self._storage if claim.routine == new.unit.path]
        if inlined := [claim for claim in own if isinstance(claim, Inlined)]:
            from psybuild.verify.meaning.inlining.fold import check_inlinings

            return check_inlinings(inlined, old, new, self._is_added, results)
        claims = tuple(claim for claim in own if not isinstance(claim, Inlined))
        bodies = old.unit.body, new.unit.body
        if self._is_own_edit:
            from psybuild.verify.meaning.structure.matching import match_statements

            stand_ins = stand_in_variables(new.unit, old.unit)
            relocated = [claim.new for claim in claims]
            match = match_statements(new, old.unit.body, self._is_added, stand_ins, relocated)
            for line, message in match.faults:
                _report_fault(line, message, results)
            if match.faults or match.is_complete:
                return not match.faults
            bodies = match.old, match.new
        if not self._prover.check((old, new), bodies, claims, results):
            return False
        from psybuild.verify.meaning.details import check_details

        check_details(old.unit, new.unit, results)
        return True

    @cached_property
    def _prover(self) -> "Prover":
        from psybuild.verify.meaning.prover import Prover

        return Prover()

    def _is_added(self, name: str) -> bool:
        return bool(name) and name != s.SELECTOR and name not in _words(self._original)


@lru_cache(maxsize=1)  # every round of proposals has the same original
def _words(tree: Tree) -> frozenset[str]:
    return frozenset(words_in(print_tree(tree)))


def _report_fault(line: int, message: str, results: Results) -> None:
    results.add("changed-statement", NOT_PROVEN, line, "", message, "", line)


def _text(unit: Unit) -> list[tuple[str, str, str]]:
    return [(line.label, line.name, line.text) for line in unit.lines if line.text]
