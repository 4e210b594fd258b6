"""Mutual exclusion: the locks that `critical`, `ordered`, `atomic` and the runtime's lock routines put on accesses."""

from dataclasses import replace

from psybuild.fortran.expressions import Expr, children
from psybuild.fortran.statements import Assign, Body, nested
from psybuild.verify.model.graph import Lock, Region
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.symbolic.terms import Term, term


def lock_here(builder: Builder, name: str, subscripts: tuple[Term, ...] = ()) -> Lock:
    """The lock of this name as taken here.

    It excludes only within one contention group: the threads of one team of a league, in one run of a `target`.
    """
    targets = [at for at, region in enumerate(builder.regions) if region.directive.has("target")]
    innermost = max(targets, default=0)
    inside = builder.regions[innermost:]
    if targets:
        name += f" in {inside[0].line}"
    league = next((region for region in inside if region.directive.has("teams")), None)
    apart = list(builder.regions[:innermost])
    if league and not league.has_one("num_teams"):
        apart += [region for region in inside if region.directive.has("teams", "distribute")]
    groups = tuple(term(region.thread) for region in apart if region.thread)
    return Lock(name, subscripts, groups, league)


def locks_within(builder: Builder, region: Region, shares_loops: bool) -> frozenset[Lock]:
    """The locks that are held in the construct's body."""
    directive = region.directive
    held = builder.path.locks
    if directive.has("critical"):
        return held | {lock_here(builder, f"critical {directive.argument('') or ''}")}
    if directive.has("ordered") and directive.takes_block:
        loop = next((outer for outer in reversed(builder.regions) if outer.directive.takes_loop), region)
        lanes_only = directive.all("simd") and not directive.all("threads") and loop.directive.leaves != ("simd",)
        return held if lanes_only else held | {lock_here(builder, f"ordered {loop.line}")}
    if not held:
        return held
    if region.deferred:  # a deferred task may run after the lock is released
        return frozenset()
    if region.thread or (shares_loops and not region.team):
        return frozenset(lock if lock.around else replace(lock, around=region) for lock in held)
    return held


def locks_after(before: frozenset[Lock], within: frozenset[Lock], at_end: frozenset[Lock]) -> frozenset[Lock]:
    """The locks held after a construct: its own are released, and runtime locks stay as its body left them."""
    return (before - (within - at_end)) | (at_end - within)


def protect_atomic(builder: Builder, region: Region, body: Body) -> None:
    """Mark the accesses that an `atomic` construct makes atomic."""
    directive = region.directive
    assignments = [each for each in (*body, *nested(body[0])) if isinstance(each, Assign)] if body else []
    if directive.all("read"):
        places = [statement.value for statement in assignments]
    else:
        # In a capture, one statement only copies the atomic variable.
        copied = [statement.value for statement in assignments if directive.all("capture")]
        targets = [statement.target for statement in assignments]
        places = [target for target in targets if target in copied] or list(targets)
    # Any further read of the variable in the expression is not atomic.
    allowed = 0 if directive.all("write") else 1
    again = [place for place in places if _most_reads(place, assignments) > allowed]
    for node in builder.graph.nodes[region.entry.order :]:
        for access in node.accesses:
            if access.expr in places and (access.write or access.expr not in again):
                access.lock = Lock("atomic")


def _most_reads(place: Expr, assignments: list[Assign]) -> int:
    return max(_count(place, statement.value) for statement in assignments)


def _count(part: Expr, whole: Expr) -> int:
    return 1 if part == whole else sum(_count(part, child) for child in children(whole))
