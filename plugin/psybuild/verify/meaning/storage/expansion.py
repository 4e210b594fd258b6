"""Scalar and array expansion: repeats it on the original."""

from collections.abc import Sequence
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import named, replace_names
from psybuild.program.dataflow.liveness import live_after
from psybuild.program.integers.iterations import last_iteration
from psybuild.program.scopes.names import Variable
from psybuild.transform.storage import Expanded, Relocation
from psybuild.verify.meaning.normal import normal_expression
from psybuild.verify.meaning.storage.bounds import without_allocation
from psybuild.verify.meaning.storage.loops import loops_around, statements_moved
from psybuild.verify.meaning.storage.routine import Routine, Unproven, names_in_expressions
from psybuild.verify.meaning.storage.variables import check_alike, check_invariant, new_local, plain_local
from psybuild.verify.meaning.storage.widening import footprint, is_array_live, widened


def repeat_expansion(
    claim: Expanded, claims: Sequence[Relocation], old: Routine, new: Routine
) -> tuple[Routine, Routine]:
    narrow = plain_local(claim.old, old)
    wide = new_local(claim.new, old, new, may_be_allocatable=True)
    rank = len(narrow.symbol.shape)
    if len(wide.symbol.shape) != rank + len(claim.subscripts):
        raise Unproven(f"the subscripts do not fit the rank of '{claim.new}'")
    own_shape = narrow.symbol.shape if wide.has("allocatable") else wide.symbol.shape[:rank]
    check_alike(narrow.symbol, replace(wide.symbol, shape=own_shape), old.scope, new.scope)

    kept = tuple(None for _ in range(rank))  # the variable's own dimensions keep their subscripts
    moved = statements_moved(claim, claims, old, new)
    replacements: dict[s.Statement, s.Body] = {}
    for loop in loops_around(moved, names_in_expressions(claim.subscripts), old):
        expanded = widened(loop, narrow, claim.new, (*kept, *claim.subscripts), old)
        replacements[loop] = (expanded, *_copy_out(claim, narrow, loop, old))
    new = without_allocation(wide, narrow, old, new)

    shape = (*narrow.symbol.shape, *[":"] * len(claim.subscripts))
    shared = replace(narrow.symbol, name=claim.new, shape=shape)
    return old.replacing(replacements).sharing(shared), new.sharing(shared)


def _copy_out(claim: Expanded, variable: Variable, loop: s.Do, old: Routine) -> s.Body:
    """The statement that gives the variable its value after the loop, if that is needed."""
    name = variable.name
    if variable.symbol.shape:
        if is_array_live(variable, loop, old):
            raise Unproven(f"'{name}' may be read after the loop")
        return ()
    if not live_after(old.body, (loop,), name, old.scope):
        return ()
    last = last_iteration(loop)
    jumps = any(isinstance(x, s.Jump) and x.kind != "stop" for x in s.walk(loop.body))
    if last is None or jumps or variable not in footprint(loop.body, old.scope_of(loop)).certain:
        raise Unproven(f"'{name}' may be read after the loop, and it is not known which iteration sets it last")
    check_invariant((loop.lower, loop.upper), loop, old)
    if loop.variable in names_in_expressions((loop.lower, loop.upper)):
        raise Unproven(f"the loop's bounds use '{loop.variable}', which it changes")
    subscripts = (replace_names(each, {loop.variable: last.value}) for each in claim.subscripts)
    copy = s.Assign(loop.line, named(name), normal_expression(named(claim.new, *subscripts)))
    return (s.If(loop.line, last.exists, (copy,)),)
