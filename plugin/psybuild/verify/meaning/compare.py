"""Compares each routine with its original, and words the findings."""

from collections import Counter

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Literal, Ref, references
from psybuild.fortran.printer import show
from psybuild.fortran.units import Unit
from psybuild.program.program import Program
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.transform.storage import StorageMap
from psybuild.verify.checks.results import Results
from psybuild.verify.meaning.brackets import SURELY, lost_brackets
from psybuild.verify.meaning.changes import Aligner, Change, Doubt, Piece
from psybuild.verify.meaning.details import check_details
from psybuild.verify.meaning.directives import dropped
from psybuild.verify.meaning.directives.added import check_added_directives
from psybuild.verify.meaning.directives.clauses import check_clauses
from psybuild.verify.meaning.directives.pragmas import check_pragmas
from psybuild.verify.meaning.execution.counterexample import Counterexample, Search
from psybuild.verify.meaning.normal import normal_body
from psybuild.verify.meaning.proof.equivalence import prove
from psybuild.verify.meaning.side import Side, mark_hoisted, sectioned
from psybuild.verify.meaning.single import collapse_single_loops
from psybuild.verify.meaning.specification.units import check_new_unit, check_specification
from psybuild.verify.meaning.storage.relocate import relocate
from psybuild.verify.meaning.storage.routine import Routine

_TRIAL_BUDGET = 160_000
# Limits on proofs, in statements: for one change, for a file, and the size up to which a change is always tried.
_MAX_PROOF, _PROOF_BUDGET, _SMALL = 600, 800, 40
_FIXES = {
    "reversed-dependence": "do not reorder, fuse or inline these statements; for an array statement, use a temporary",
    "changed-iterations": "keep the original's bounds, strides and conditions: leave this loop untransformed",
    "repeated-evaluation": "store the function's result in a variable first, in the source",
    "changed-statement": "leave this statement untransformed, or write it as an explicit loop in the source",
    "dropped-statement": "leave this file untransformed, or stop the script from removing the statement",
}


def place_of(unit: Unit) -> tuple[str, ...]:
    return (*(place_of(unit.host) if unit.host else ()), unit.name)


class Comparison:
    def __init__(self, old: Program, new: Program, storage: StorageMap = ()) -> None:
        self.storage = storage
        self.programs = old, new
        data: set[str] = set()
        self.sides = Side(data), Side(data)
        self.search, self.provable = Search(_TRIAL_BUDGET), _PROOF_BUDGET
        generated = {place_of(unit): unit for unit in sorted(new.own, key=lambda unit: unit.line)}
        originals = sorted(old.own, key=lambda unit: unit.line)
        self.originals = {generated[place_of(unit)]: unit for unit in originals if place_of(unit) in generated}
        counts = Counter(map(place_of, old.own))
        counts.subtract(map(place_of, new.own))
        self.doubled = {unit for place, unit in generated.items() if counts[place] < 0 and unit in self.originals}
        gone = [unit for unit in originals if place_of(unit) not in generated]
        self.missing = [unit for unit in gone if unit.host not in gone]
        for module in (unit for unit in self.originals if unit.kind == "module"):
            mark_hoisted(old.scope(self.originals[module]), new.scope(module))
        self.statements = {new: dropped.remove_dropped_statements(old, new) for new, old in self.originals.items()}
        was, now = ({d for _, d in dropped.directives(*each.own) if d.api == "omp"} for each in (old, new))
        self.stripped = bool(was) and not any(directive.has("parallel", "teams") for directive in was & now)

    def check(self, new: Unit, results: Results) -> None:
        old = self.originals.get(new)
        if new in self.doubled or (old is None and new.kind in ("program", "blockdata")):
            message = f"the {new.kind} '{new.name}' is one more than the original has"
            results.add("changed-declaration", VIOLATION, new.line, new.name, message, "remove it", new.line)
        if old is None:
            check_new_unit(self.programs[1].scope(new), results)
            return
        scopes = [program.scope(unit) for program, unit in zip(self.programs, (old, new), strict=True)]
        check_specification(scopes[0], scopes[1], results)
        dropped.report_lost_directives(old, new, self.programs[1], results)
        dropped.report_dropped_statements(self.statements[new], old, new, self.stripped, results)
        check_added_directives(scopes[0], scopes[1], results)
        check_clauses(scopes[0], scopes[1], results)
        check_pragmas(old, new, results)
        changes = []
        if _text(old) != _text(new):
            self.sides[0].data.clear()
            self.sides[0].data.update(sectioned(old.body), sectioned(new.body))
            bodies = [normal_body(side, scope) for side, scope in zip(self.sides, scopes, strict=True)]
            bodies[0], singles = collapse_single_loops(bodies[0], bodies[1], scopes[0])
            self._report_selectors(old, new, results)
            for assignment, loop in singles:
                _report_single(assignment, loop, results)
            if claims := [claim for claim in self.storage if claim.routine == new.path]:
                routines = map(Routine, self.sides, scopes, bodies)
                bodies = [each.body for each in relocate(claims, next(routines), next(routines), results)]
            pieces = [
                Piece(side, body, scope, body, scope.unit.line)
                for side, body, scope in zip(self.sides, bodies, scopes, strict=True)
            ]
            changes = Aligner(self._prove).unproven(*pieces)
        for change in changes:
            self._report(change, results)
        if not changes:
            check_details(old, new, results)
        if new.line in results.verdicts or (not changes and (old.lines or new.lines)):
            results.checked(new.line, "changes")

    def check_missing(self, unit: Unit, results: Results) -> None:
        """Report a routine that is missing from the generated code.

        A contained or private routine may be removed once it is inlined; if it is still called, the link will fail.
        """
        if unit.host is None or (unit.host.kind == "module" and not _is_private(unit, unit.host)):
            message = f"the {unit.kind} '{unit.name}' is missing from the generated code"
            results.checked(1, "changes")
            results.add(
                "dropped-statement", VIOLATION, unit.line, unit.name, message, _FIXES["dropped-statement"], 1, (), True
            )

    def _prove(self, change: Change) -> Doubt | None:
        if not change.old.body and all(_is_probe(change, x) for x in change.new.body):
            return None
        size = change.size
        if size > _MAX_PROOF and not change.new.body:
            message = "these statements have no counterpart in the generated code"
            return Doubt("dropped-statement", "", message, 0, change.old.line)
        if size > max(_SMALL, min(_MAX_PROOF, self.provable)):
            return Doubt("changed-statement", "", "too much is rewritten at once", change.new.line, change.old.line)
        self.provable -= size * (size > _SMALL)
        return prove(change)

    def _report_selectors(self, old: Unit, new: Unit, results: Results) -> None:
        for (unit, name), lines in self.sides[0].selectors.items():
            if unit is old and len(lines) > len(self.sides[1].selectors.get((new, name), ())):
                message = f"'{name}' is now evaluated for each case, and cannot be seen, so it may have side effects"
                fix = "verify this file together with the module that defines it"
                results.add("repeated-evaluation", NOT_PROVEN, lines[0], name, message, fix, new.line, (), True)

    def _report(self, change: Change, results: Results) -> None:
        doubt = _side_effects(change) or change.doubt
        assert doubt
        counterexample = (self.search.counterexample(change) if change.size <= _MAX_PROOF else None) or _plainly_lost(
            change
        )
        brackets = lost_brackets(change.old.body, change.new.body, (change.old.scope, change.new.scope))
        if brackets:
            call, variable, line, risk = brackets
            message = f"the brackets round {show(variable)} differ, so '{call.parts[-1].name}' is given"
            message += " the variable in one text and a copy in the other"
            doubt = Doubt("changed-statement", variable.name, message, line, change.old.line)
            counterexample = counterexample or (
                Counterexample("", "", "the call writes that variable") if risk == SURELY else None
            )
        if counterexample:
            inputs = f"with {counterexample.inputs}, " if counterexample.inputs else ""
            message, fix = f"{doubt.message}: {inputs}{counterexample.difference}", _FIXES[doubt.check]
        else:
            message = f"rewritten code could not be shown to equal the original; it may be that {doubt.message}"
            fix = "compare the two by hand"
        related = [
            *doubt.related,
            *(
                [Related(doubt.original_line, "the original is here", True)]
                if doubt.line and doubt.original_line
                else []
            ),
        ]
        loops = [x.line for x in change.new.body if isinstance(x, s.Do) and x.line <= doubt.line]
        anchor = loops[-1] if loops else change.new.line
        results.checked(anchor, "changes")
        name = (doubt.variable or (counterexample.variable if counterexample else "")).lower()
        verdict = VIOLATION if counterexample else NOT_PROVEN
        results.add(
            doubt.check,
            verdict,
            doubt.line or doubt.original_line,
            name,
            message.lower(),
            fix,
            anchor,
            related,
            not doubt.line,
        )


def _report_single(assignment: s.Assign, loop: s.Do, results: Results) -> None:
    name, related = loop.variable, [Related(loop.line, "the first such loop", True)]
    message = f"the loops over '{name}' are replaced by {name} = {show(assignment.value)}"
    message += f", which is right only if {show(loop.lower)} and {show(loop.upper)} have that value"
    fix = "waive this if they always do"
    results.checked(assignment.line, "changes")
    results.add("changed-iterations", NOT_PROVEN, assignment.line, name, message, fix, assignment.line, related)


def _text(unit: Unit) -> list[tuple[str, str, str]]:
    return [(line.label, line.name, line.text) for line in unit.lines if line.text]


def _is_private(routine: Unit, module: Unit) -> bool:
    def listed(access: str) -> bool:
        lists = (x.text.removeprefix(access).lstrip(":") for x in module.specification if x.text.startswith(access))
        return any(routine.name in each.split(",") for each in lists)

    return listed("private") or (any(x.text == "private" for x in module.specification) and not listed("public"))


def _is_probe(change: Change, x: s.Statement) -> bool:
    """Whether a statement is a call such as a profiler's: bound to a new object, and with only literal arguments."""
    bound = isinstance(x, s.Call) and len(x.callee.parts) > 1 and change.is_new(x.callee.name)
    return bound and isinstance(x, s.Call) and all(isinstance(arg, Literal) for arg in x.callee.args)


def _side_effects(change: Change) -> Doubt | None:
    """A doubt if a function with side effects is no longer called from as many places, at the same loop depths."""
    old, new = _impure_calls(change.old), _impure_calls(change.new)
    for name in (name for name in old if name in new):
        if [depth for _, depth in old[name]] != [depth for _, depth in new[name]]:
            message = f"'{name}', which may have side effects, is not called as often as in the original"
            return Doubt("repeated-evaluation", name, message, new[name][-1][0], old[name][0][0])
    return None


def _impure_calls(piece: Piece) -> dict[str, list[tuple[int, int]]]:
    """The line and loop depth of each call of a function that may have side effects, by its name."""
    found: dict[str, list[tuple[int, int]]] = {}
    stack = [(x, 0) for x in reversed(piece.body)]
    while stack:
        x, depth = stack.pop()
        stack += [(inner, depth + isinstance(x, s.Do)) for inner in reversed(s.nested(x))]
        refs: list[Ref] = list(references(*s.expressions(x)))
        for ref in refs[isinstance(x, s.Call) :]:
            if (callee := piece.side.callee(ref, piece.scope)) and not piece.side.is_harmless(callee):
                found.setdefault(callee.name, []).append((x.line, 0 if callee.maybe_data else depth))
    return found


def _plainly_lost(change: Change) -> Counterexample | None:
    """A counterexample that needs no run: a call, input or output, or an argument's assignment is simply gone."""
    acts = not change.new.body and any(isinstance(x, s.Call | s.Action) for x in change.old.body)
    effects = change.old.side.effects(change.old.body, change.old.scope)
    if acts and (effects.unseen or effects.outside):
        return Counterexample("", "", "its effects are lost")
    if change.new.body or change.size <= _SMALL:
        return None
    left = change.new.side.effects(change.new.routine, change.new.scope.routine)
    still = {variable.name for variable, _ in left.writes}
    lost = [v.name for (v, _), by in effects.writes.items() if by and v.kind == "dummy" and v.name not in still]
    return Counterexample("", lost[0], f"'{lost[0]}' is no longer set") if lost else None
