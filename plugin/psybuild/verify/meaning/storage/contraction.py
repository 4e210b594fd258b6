"""Array contraction: undoes it on the result."""

from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.program.dataflow.liveness import live_after
from psybuild.transform.storage import Contracted
from psybuild.verify.meaning.storage.bounds import check_contracted
from psybuild.verify.meaning.storage.loops import loops_around
from psybuild.verify.meaning.storage.routine import Routine, Unproven, names_in_expressions, own_names
from psybuild.verify.meaning.storage.variables import check_alike, new_local, plain_local
from psybuild.verify.meaning.storage.widening import is_array_live, widened
from psybuild.verify.meaning.version import names_in


def undo_contraction(claim: Contracted, old: Routine, new: Routine) -> tuple[Routine, Routine]:
    wide = plain_local(claim.old, old, may_be_allocatable=True)
    narrow = new_local(claim.new, old, new)
    if len(wide.symbol.shape) != len(claim.subscripts):
        raise Unproven(f"the subscripts do not fit the rank of '{claim.old}'")
    kept = tuple(bounds for bounds, dropped in zip(wide.symbol.shape, claim.subscripts, strict=True) if dropped is None)
    check_alike(replace(wide.symbol, shape=kept), narrow.symbol, old.scope, new.scope)
    if kept:
        check_contracted(narrow, new)
    is_still_used = any(claim.old in names_in(x) for x in new.body)
    remains = plain_local(claim.old, new, may_be_allocatable=True) if is_still_used else None

    users = [x for x in s.walk(new.body) if claim.new in own_names(x)]
    replacements: dict[s.Statement, s.Body] = {}
    for loop in loops_around(users, names_in_expressions(claim.subscripts), new):
        is_live = is_array_live(narrow, loop, new) if kept else live_after(new.body, (loop,), claim.new, new.scope)
        if is_live:
            raise Unproven(f"'{claim.new}' may be read after the loop")
        # Undone, the loop writes the array again, which must not disturb any other use of it.
        if remains and (claim.old in names_in(loop) or is_array_live(remains, loop, new)):
            raise Unproven(f"'{claim.old}' may be read in or after the loop, which no longer sets it")
        replacements[loop] = (widened(loop, narrow, claim.old, claim.subscripts, new),)
    return old.sharing(wide.symbol), new.replacing(replacements).sharing(wide.symbol)
