"""The passes of lowering. Each offers the statements of a routine to one transformation."""

import math
from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import NamedTuple

from psybuild.costs import LAUNCH_TRIPS
from psybuild.device.lowering.own_threads import only_shares_loops, private_names
from psybuild.device.lowering.temporaries import needs_a_temporary
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.fortran.lexing.source import Line
from psybuild.policy.hinted import HintedSource
from psybuild.program.arrays.whole_arrays import Reduction
from psybuild.threads.analysis.obstacles import check_place
from psybuild.transform.arrays.assignment_loops import assignment_to_loops
from psybuild.transform.arrays.reduction_loops import reductions_to_loops
from psybuild.transform.arrays.temporary import through_a_temporary
from psybuild.transform.arrays.where_loops import where_to_loops
from psybuild.transform.edit import Edit
from psybuild.transform.loops.concurrent import concurrent_to_loops
from psybuild.transform.placement import Placed, check_own_rows, free_statements
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source
from psybuild.transform.statements.remove_directives import remove_directives
from psybuild.transform.statements.separate import can_be_separated, separate


class Offer(NamedTuple):
    first: int  # the rows that it would replace
    last: int
    make: Callable[[], Edit]  # raises Refusal or Unwritable
    private: frozenset[str] | None = None  # the names that are private, if it is a region of the source's own


def _offer(lines: list[Line], make: Callable[[], Edit]) -> Offer:
    return Offer(lines[0].number, lines[-1].source.last, make)


def own_regions(spared: Container[int], source: Source, routine: Routine) -> Iterator[Offer]:
    for placed in free_statements(routine):
        if placed.statement.line not in spared and only_shares_loops(placed):
            offer = _offer(placed.lines, partial(remove_directives, source, placed))
            yield offer._replace(private=private_names(placed.statement))


def concurrent_loops(source: Source, routine: Routine) -> Iterator[Offer]:
    for placed in free_statements(routine):
        if isinstance(placed.statement, s.Do) and placed.statement.kind != "do":
            yield _offer(placed.lines, partial(concurrent_to_loops, source, placed))


def shared_rows(source: Source, routine: Routine) -> Iterator[Offer]:
    executable = set(routine.unit.lines)
    for node in source.tree.nodes_between(routine.unit.line, routine.unit.end_line):
        if node.lines and executable.issuperset(node.lines) and can_be_separated(routine, node.lines):
            yield Offer(node.first, node.last, partial(separate, source, routine, node.lines))


def reductions(hinted: HintedSource, source: Source, routine: Routine) -> Iterator[Offer]:
    may_reorder = "reductions" in hinted.of(routine)
    for placed in free_statements(routine):
        is_wanted = partial(_is_worth_a_kernel, placed, may_reorder)
        yield _offer(placed.lines[:1], partial(reductions_to_loops, source, placed, is_wanted))


def _is_worth_a_kernel(placed: Placed, may_reorder: bool, call: Ref, made: Reduction, sizes: list[int | None]) -> bool:
    is_inexact = made.name in ("sum", "product") and made.declaration.startswith("real")
    is_column = len(sizes) == 1 and any(ref.name in placed.counters for ref in references(call))
    trips = math.prod(LAUNCH_TRIPS if size is None else size for size in sizes)
    return (may_reorder or not is_inexact) and not is_column and trips >= LAUNCH_TRIPS


def overlapping_assignments(source: Source, routine: Routine) -> Iterator[Offer]:
    for placed in filter(needs_a_temporary, free_statements(routine)):
        yield _offer(placed.lines, partial(through_a_temporary, source, placed))


def array_statements(source: Source, routine: Routine) -> Iterator[Offer]:
    for loop in routine.loops:
        if isinstance(loop.statement, s.Assign):
            yield Offer(loop.first, loop.last, partial(_checked_loops, source, loop))
    for placed in free_statements(routine):
        if isinstance(placed.statement, s.If) and placed.statement.where:
            yield _offer(placed.lines, partial(where_to_loops, source, placed))


def _checked_loops(source: Source, assignment: Loop) -> Edit:
    check_place(assignment)
    check_own_rows(assignment)
    return assignment_to_loops(source, assignment)
