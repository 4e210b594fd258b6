"""Words the finding about a change that is not proven: a violation if an input shows it, and otherwise a doubt."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.fortran.printer import show
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks.results import Results
from psybuild.verify.meaning.brackets import SURELY, lost_brackets
from psybuild.verify.meaning.changes import Change, Doubt, Piece
from psybuild.verify.meaning.execution.counterexample import Counterexample, Search

FIXES = {
    "reversed-dependence": "do not reorder, fuse or inline these statements; for an array statement, use a temporary",
    "changed-iterations": "keep the original's bounds, strides and conditions: leave this loop untransformed",
    "repeated-evaluation": "store the function's result in a variable first, in the source",
    "changed-statement": "leave this statement untransformed, or write it as an explicit loop in the source",
    "dropped-statement": "leave this file untransformed, or stop the script from removing the statement",
}
MAX_SIZE = 600  # in statements, the largest change that is tried
SMALL = 40  # the size up to which one always is


def report_change(change: Change, search: Search, results: Results) -> None:
    doubt, counterexample = _explained(change, search)
    if counterexample:
        inputs = f"with {counterexample.inputs}, " if counterexample.inputs else ""
        verdict = VIOLATION
        fix = FIXES[doubt.check]
        message = f"{doubt.message}: {inputs}{counterexample.difference}"
    else:
        verdict = NOT_PROVEN
        fix = "compare the two by hand"
        message = f"rewritten code could not be shown to equal the original; it may be that {doubt.message}"
    related = list(doubt.related)
    if doubt.line and doubt.original_line:
        related.append(Related(doubt.original_line, "the original is here", True))
    loops = [x.line for x in change.new.body if isinstance(x, s.Do) and x.line <= doubt.line]
    anchor = loops[-1] if loops else change.new.line
    name = doubt.variable or (counterexample.variable if counterexample else "")
    line = doubt.line or doubt.original_line
    results.checked(anchor, "changes")
    # Relocated variables are compared under names in upper case.
    results.add(doubt.check, verdict, line, name.lower(), message.lower(), fix, anchor, related, not doubt.line)


def _explained(change: Change, search: Search) -> tuple[Doubt, Counterexample | None]:
    doubt = _side_effects(change) or change.doubt
    assert doubt
    counterexample = search.counterexample(change) if change.size <= MAX_SIZE else None
    counterexample = counterexample or _plainly_lost(change)
    if brackets := lost_brackets(change.old.body, change.new.body, (change.old.scope, change.new.scope)):
        call, variable, line, risk = brackets
        message = f"the brackets round {show(variable)} differ, so '{call.parts[-1].name}' is given"
        message += " the variable in one text and a copy in the other"
        doubt = Doubt("changed-statement", variable.name, message, line, change.old.line)
        if risk == SURELY and not counterexample:
            counterexample = Counterexample("", "", "the call writes that variable")
    return doubt, counterexample


def _side_effects(change: Change) -> Doubt | None:
    """A doubt if a function with side effects is no longer called from as many places, at the same loop depths."""
    old = _impure_calls(change.old)
    new = _impure_calls(change.new)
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
        statement, depth = stack.pop()
        stack += [(inner, depth + isinstance(statement, s.Do)) for inner in reversed(s.nested(statement))]
        refs: list[Ref] = list(references(*s.expressions(statement)))
        for ref in refs[isinstance(statement, s.Call) :]:
            if (callee := piece.version.callee(ref, piece.scope)) and not piece.version.is_harmless(callee):
                found.setdefault(callee.name, []).append((statement.line, 0 if callee.maybe_data else depth))
    return found


def _plainly_lost(change: Change) -> Counterexample | None:
    """A counterexample that needs no run: a call, input or output, or an argument's assignment is simply gone."""
    acts = not change.new.body and any(isinstance(x, s.Call | s.Action) for x in change.old.body)
    effects = change.old.version.effects(change.old.body, change.old.scope)
    if acts and (effects.unseen or effects.outside):
        return Counterexample("", "", "its effects are lost")
    if change.new.body or change.size <= SMALL:
        return None
    left = change.new.version.effects(change.new.routine, change.new.scope.routine)
    still = {variable.name for variable, _ in left.writes}
    lost = [v.name for (v, _), by in effects.writes.items() if by and v.kind == "dummy" and v.name not in still]
    return Counterexample("", lost[0], f"'{lost[0]}' is no longer set") if lost else None
