"""The summary that stands for a callee: that of its body, or else the worst that its interface allows."""

from collections.abc import Iterator
from dataclasses import replace

from psybuild.costs import UNSEEN_CALL_WORK
from psybuild.fortran.expressions import Ref, named, value_of
from psybuild.program.expressions.callees import Callee
from psybuild.program.scopes.names import GLOBAL, Procedure, Scope, Variable
from psybuild.program.summary import ASSOCIATION, BOUNDS, Summary, Unseen, Use


def summary_of(callee: Callee, specific: Scope) -> Summary:
    """The summary of one specific procedure of a callee, less the effects that the site's promises rule out."""
    program = specific.program
    known = not (callee.abstract or specific.unit.interface_only)
    found = program.summary(specific) if known else from_interface(specific, callee.name)
    if program.is_promised_pure(callee.name) or program.is_promised_pure(specific.unit.name):
        uses = tuple(use for use in found.uses if not (use.write and use.ref.name[0] == GLOBAL))
        quiet = replace(found, ordered="", outside=False, directives=False)
        return replace(quiet, uses=uses, unseen=(), library_calls=(), doubted=())
    if any(program.is_promised_pure(each.name) for each in found.unseen):
        return replace(found, unseen=tuple(each for each in found.unseen if not program.is_promised_pure(each.name)))
    return found


def from_interface(routine: Scope, name: str = "") -> Summary:
    """A summary made from the interface alone: whatever the declared intents allow.

    Even a pure procedure counts as unseen, since a library that is built without threads may keep its locals static.
    """
    uses: list[Use] = []
    for argument in routine.unit.arguments:
        if argument != "*" and (dummy := routine.variable(argument)):
            uses += _allowed_uses(dummy, routine.unit.name)
    return Summary(tuple(uses), (Unseen(name or routine.unit.name),), work=(((), UNSEEN_CALL_WORK),))


def _allowed_uses(dummy: Variable, routine: str) -> Iterator[Use]:
    ref = named(dummy.name)
    is_input = dummy.has("intent(in)", "value")
    if not dummy.has("intent(out)"):
        yield Use(ref, dummy.name, write=False, certain=is_input and dummy.scalar)
    if is_input and not dummy.has("pointer"):
        return
    is_deferred = dummy.has("allocatable", "pointer")
    # What it leaves unset of an `intent(out)` array is undefined by the standard, but in practice is kept.
    is_set = dummy.has("intent(out)") and (is_deferred or not dummy.symbol.shape)
    writer = routine if dummy.has("intent(out)", "intent(inout)") else ""
    yield Use(ref, dummy.name, write=True, certain=is_set, by=writer)
    for part in (BOUNDS, ASSOCIATION) if is_deferred else ():
        yield Use(ref, dummy.name, write=True, certain=False, by=writer, part=part)


def passed_procedures(ref: Ref, scope: Scope) -> Iterator[Scope]:
    """The procedures that a call passes as arguments, which the callee may call in turn."""
    for arg in map(value_of, ref.args):
        if isinstance(arg, Ref) and arg.bare and isinstance(found := scope.find(arg.name), Procedure):
            yield from (each for each in found.specifics if not (found.abstract or each.unit.interface_only))
