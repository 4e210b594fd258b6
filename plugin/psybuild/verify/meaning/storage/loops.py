"""Finds the loops that a claim is about. This is only a guess: whichever loops it gives, they are checked."""

from collections.abc import Container, Iterable, Sequence

from psybuild.fortran import statements as s
from psybuild.transform.storage import Relocation
from psybuild.verify.meaning.storage.routine import Routine, Unproven, own_names, with_loops


def statements_moved(claim: Relocation, claims: Sequence[Relocation], old: Routine, new: Routine) -> list[s.Statement]:
    """The original's statements whose counterparts use the new variable, or else the first after it is set.

    Transformations seldom add or reorder the statements that use a variable, so they are matched by their position.
    """
    family = {claim.old, *(each.new for each in claims if each.old == claim.old)}
    before = [x for x in s.walk(old.body) if len(_uses(x, family)) == 1]
    after: list[set[str]] = []
    first = None
    for statement in s.walk(new.body):
        used = _uses(statement, family)
        if claim.new in used and first is None:
            first = len(after)
        if len(used) == 1:  # one with more only copies between the old variable and a new one
            after.append(used)
    if len(before) != len(after):
        return [x for x in before if claim.old in own_names(x)]
    moved = [x for x, used in zip(before, after, strict=True) if claim.new in used]
    return moved or before[first:][:1]


def _uses(statement: s.Statement, family: set[str]) -> set[str]:
    if isinstance(statement, s.Action) and statement.keyword in ("allocate", "deallocate"):
        return set()
    return {name.lower() for name in own_names(statement)} & family


def loops_around(statements: Iterable[s.Statement], counters: Container[str], routine: Routine) -> list[s.Do]:
    """For each statement, the innermost loop around it that has one of the counters."""
    wanted = set(statements)
    found: dict[s.Do, None] = {}
    for statement, loops in with_loops(routine.body):
        counted = [loop for loop in loops if loop.variable in counters]
        if statement in wanted and counted:
            found[counted[-1]] = None
    if not found:
        raise Unproven("no loop is found that it can be about")
    if any(inner in found for loop in found for inner in s.walk(loop.body)):
        raise Unproven("it is used at two depths of one nest")
    return list(found)
