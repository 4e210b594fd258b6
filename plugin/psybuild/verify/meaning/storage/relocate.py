"""Applies the claims of a storage map to a routine and its original."""

from collections.abc import Sequence

from psybuild.fortran import statements as s
from psybuild.records.finding import NOT_PROVEN
from psybuild.transform.storage import Contracted, Expanded, Relocation
from psybuild.verify.checks.results import Results
from psybuild.verify.meaning.storage.contraction import undo_contraction
from psybuild.verify.meaning.storage.expansion import repeat_expansion
from psybuild.verify.meaning.storage.induction import add_closed_form
from psybuild.verify.meaning.storage.routine import Routine, Unproven, own_names


def relocate(claims: Sequence[Relocation], old: Routine, new: Routine, results: Results) -> tuple[Routine, Routine]:
    """The two routines, rewritten to use the same storage. A claim that is not proven is reported, and left out."""
    for claim in claims:
        first_use = next((x for x in s.walk(new.body) if claim.new in own_names(x)), None)
        if first_use is None:
            continue
        try:
            old, new = _apply(claim, claims, old, new)
        except Unproven as reason:
            line = first_use.line
            message = f"'{claim.new}' could not be shown to stand for '{claim.old}': {reason}"
            results.checked(line, "changes")
            results.add("changed-storage", NOT_PROVEN, line, claim.old, message, "leave the variable as it was", line)
    return old, new


def _apply(claim: Relocation, claims: Sequence[Relocation], old: Routine, new: Routine) -> tuple[Routine, Routine]:
    if isinstance(claim, Expanded):
        return repeat_expansion(claim, claims, old, new)
    if isinstance(claim, Contracted):
        return undo_contraction(claim, old, new)
    return add_closed_form(claim, claims, old, new)
