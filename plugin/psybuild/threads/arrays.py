"""Threads large array assignments, by writing them as loops alongside the original statement."""

import math

from psybuild.costs import ARRAY_ELEMENT_WORK, ARRAY_FORK_WORK, FEW_TRIPS, SHORT_TRIPS
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.policy.hinted import HintedSource
from psybuild.program import work
from psybuild.program.expressions.callees import callee_of
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.program.summaries.flow import Flow
from psybuild.threads.analysis.compiler_faults import allows_wide_simd, check_body
from psybuild.threads.analysis.cost import Costs, TooLittle
from psybuild.threads.analysis.rounding import calls_vector_functions, fixed_chunks, inexact_function
from psybuild.threads.analysis.sharing import PRIVATE
from psybuild.threads.analysis.vectors import is_plain
from psybuild.threads.analysis.work_tests import WorkTest
from psybuild.threads.attempts import Attempt
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.threads.safeguarding import Safeguards
from psybuild.threads.safeguards.stops import refusal_for
from psybuild.toolchain.compilation import Compilation
from psybuild.transform.arrays.elements import Elements, allows_wide_bounds, elements_of
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop

Sizes = list[int | None]  # the trip counts of a nest, from the outermost loop in; None if only the run can tell


def array_attempt(loop: Loop, hinted: HintedSource, costs: Costs, safeguards: Safeguards) -> Attempt:
    """The attempt to thread an array assignment. Raises Refusal if it is too small or cannot be written as loops."""
    assignment = loop.statement
    assert isinstance(assignment, s.Assign)
    source = hinted.source
    flow = Flow(loop.routine.scope, whole=False)
    element_work = _element_work(assignment, loop.scope)
    _check_size(loop, flow.accesses.extents(assignment, loop.scope), element_work, costs)
    check_body(loop, source.compilation)
    _check_data(loop, flow)
    elements = elements_of(loop, source, wide=allows_wide_bounds(source))
    if not means_intrinsic("selected_int_kind", loop.routine.scope):
        raise Refusal("it cannot be written as loops", assignment.line)

    all_sizes = [size for size, _ in elements.extents]
    elements.serial = _count_short_outer_loops(all_sizes)
    sizes = all_sizes[elements.serial :]
    parallel = ParallelLoop(loop, hinted.of(loop)["parallel"], depth=_collapse_depth(sizes), elements=elements)
    parallel.sharing = dict.fromkeys(sorted(elements.counters[elements.serial :]), PRIVATE)
    parallel.work_test = _work_test(elements, element_work)
    shares_innermost = len(sizes) == parallel.depth
    if shares_innermost and _may_round_otherwise(assignment, loop.scope, source.compilation):
        parallel.schedule = fixed_chunks(element_work)
    if _wants_simd(assignment, loop.scope, sizes[-1], source.compilation):
        parallel.simd_loops = {loop: []}

    stops = safeguards.stops(loop)
    if stops.shows_order:
        raise refusal_for(stops)
    safeguards.for_callers(parallel, is_automatic=True)
    return Attempt(parallel, hinted)


def _check_size(loop: Loop, extents: list[Linear | None], element_work: float, costs: Costs) -> None:
    known = [max(extent.constant, 0) for extent in extents if extent and not extent.terms]
    unknown = len(extents) - len(known)
    count = math.prod(known)
    if not unknown and count * element_work < ARRAY_FORK_WORK:
        raise TooLittle(count * element_work, ARRAY_FORK_WORK)
    if unknown == 1 and count < SHORT_TRIPS and costs.is_over_data(loop):
        raise Refusal("it is one row or column of a larger piece of work")


def _check_data(loop: Loop, flow: Flow) -> None:
    footprint = flow.walk((loop.statement,), loop.scope)
    for variable in (*footprint.exposed, *footprint.written):
        if variable.threadprivate:
            raise Refusal(f"it uses '{variable.name}', which is threadprivate", loop.first)
    if flow.side_effects.stack:
        raise Refusal("a function in it has large local arrays", loop.first)


def _count_short_outer_loops(sizes: Sizes) -> int:
    """How many outer loops are too short to share out. The innermost is shared out in any case."""
    count = 0
    for size in sizes[:-1]:
        if not _is_few(size):
            break
        count += 1
    return count


def _is_few(size: int | None) -> bool:
    return (size or SHORT_TRIPS) <= FEW_TRIPS


def _collapse_depth(sizes: Sizes) -> int:
    """Two, if the outer loop may be short, and a long one is still left to vectorise."""
    may_be_short = (sizes[0] or 0) < SHORT_TRIPS
    return 2 if len(sizes) > 2 and may_be_short and not _is_few(sizes[-1]) else 1


def _work_test(elements: Elements, element_work: float) -> WorkTest | None:
    unknown = tuple(text for size, text in elements.extents if size is None)
    if not unknown:
        return None
    known = math.prod(size for size, _ in elements.extents if size is not None)
    return WorkTest({unknown: known * element_work}, ARRAY_FORK_WORK, frozenset(), is_safe=False)


def _may_round_otherwise(assignment: s.Assign, scope: Scope, compilation: Compilation) -> bool:
    """Whether an element's bits may depend on its going to a vector or to the scalar remainder."""
    if compilation.reorders_arithmetic or inexact_function((assignment,), scope):
        return True
    return bool(_functions_called(assignment, scope))


def _wants_simd(assignment: s.Assign, scope: Scope, innermost: int | None, compilation: Compilation) -> bool:
    if inexact_function((assignment,), scope):
        trips = None if innermost is None else Linear(innermost)
        pays = calls_vector_functions(trips, compilation)
    else:
        pays = (innermost or 0) >= SHORT_TRIPS
    target = assignment.target
    is_pointwise = all(ref == target for ref in references(assignment.value) if ref.name == target.name)
    return pays and is_pointwise and is_plain(assignment, scope) and allows_wide_simd(compilation)


def _functions_called(assignment: s.Assign, scope: Scope) -> list[Scope]:
    """The functions of the build that an assignment calls."""
    functions = []
    for ref in references(assignment.value):
        callee = callee_of(ref, scope)
        if callee and callee.specifics and not callee.specifics[0].unit.interface_only:
            functions.append(callee.specifics[0])
    return functions


def _element_work(assignment: s.Assign, scope: Scope) -> float:
    summaries = [scope.program.summary(function) for function in _functions_called(assignment, scope)]
    in_calls = sum(work.nominal(dict(summary.work)) for summary in summaries)
    return ARRAY_ELEMENT_WORK + work.operations(assignment.value) + in_calls
