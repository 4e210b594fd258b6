"""`asynchronous`: gives `nowait` to the loops of a region whose data the loops after them leave alone."""

from dataclasses import dataclass

from psybuild.program.arrays.sections import paths_meet
from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.storage import is_overlaid, may_overlap
from psybuild.program.summaries.footprint import Sections
from psybuild.threads.analysis.sharing import PRIVATE
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.threads.parallel_region import ParallelLoop, ParallelRegion
from psybuild.transform.routines import Loop

Part = tuple[Variable, tuple[str, ...]]  # a variable, or one component of it


@dataclass(frozen=True)
class _Accesses:
    """The shared data that a loop reads and writes."""

    reads: frozenset[Part]
    writes: frozenset[Part]

    def conflicts_with(self, other: "_Accesses") -> bool:
        return _intersect(self.writes, other.reads | other.writes) or _intersect(self.reads, other.writes)


class _Conflict(Exception):
    """A loop could start while one that it conflicts with is still running."""


def drop_barriers(region: ParallelRegion, attempts: list[LoopAttempt], wanted: list[ParallelLoop]) -> None:
    """Adds to the region's `nowait` each of the `wanted` loops in turn, unless that lets two conflict."""
    accesses = {attempt.loop: _accesses_of(attempt) for attempt in attempts}
    for member in wanted:
        nowait = {member.loop, *(earlier.loop for earlier in region.nowait)}
        try:
            _still_running(region.outermost, [], accesses, nowait)
        except _Conflict:
            continue
        region.nowait.add(member)


def _still_running(
    loops: list[Loop], running: list[_Accesses], accesses: dict[Loop, _Accesses], nowait: set[Loop]
) -> list[_Accesses]:
    """The accesses that may still be going on after these loops, given those before them. Raises _Conflict."""
    for loop in loops:
        if loop not in accesses:  # a serial loop, which may run any number of times
            after_one = _still_running(loop.inner, running, accesses, nowait)
            after_two = _still_running(loop.inner, after_one, accesses, nowait)
            running = [*running, *after_two]
        elif any(accesses[loop].conflicts_with(other) for other in running):
            raise _Conflict
        elif loop in nowait:
            running = [*running, accesses[loop]]
        else:
            running = []
    return running


def _accesses_of(attempt: LoopAttempt) -> _Accesses:
    analysis = attempt.analysis
    private = attempt.parallel.with_clause(PRIVATE)

    def shared_parts(used: Sections) -> frozenset[Part]:
        parts = set[Part]()
        for variable, sections in used.items():
            if analysis.names.get(variable) not in private:
                parts.update((section.variable, section.path) for section in sections)
        return frozenset(parts)

    reads = shared_parts(analysis.header.exposed) | shared_parts(analysis.body.exposed)
    return _Accesses(reads, shared_parts(analysis.body.written))


def _intersect(ours: frozenset[Part], theirs: frozenset[Part]) -> bool:
    return any(_share_storage(first, second) for first in ours for second in theirs)


def _share_storage(first: Part, second: Part) -> bool:
    variable, path = first
    other, other_path = second
    if variable is other and paths_meet(path, other_path):
        return True
    return is_overlaid(variable) and may_overlap(variable, other)
