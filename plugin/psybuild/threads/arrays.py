"""Threads large array assignments, by writing them as loops alongside the original statement."""

import math

from psybuild.costs import ARRAY_ELEMENT_WORK, ARRAY_FORK_WORK, FEW_TRIPS, SHORT_TRIPS
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.policy.hinted import HintedSource
from psybuild.program import work
from psybuild.program.callees import callee_of
from psybuild.program.flow import Flow
from psybuild.program.linear import Linear
from psybuild.program.names import Scope
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.compiler_faults import allows_wide_simd, check_body
from psybuild.threads.analysis.cost import Costs, TooLittle
from psybuild.threads.analysis.rounding import calls_vector_functions, fixed_chunks, inexact_function
from psybuild.threads.analysis.sharing import PRIVATE
from psybuild.threads.analysis.vectors import is_plain
from psybuild.threads.analysis.work_tests import Guard
from psybuild.threads.attempts import Attempt
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.threads.safeguarding import Safeguards
from psybuild.threads.safeguards.stops import refusal_for
from psybuild.transform.arrays.elements import allows_wide_bounds, elements_of
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


def array_attempt(loop: Loop, hinted: HintedSource, costs: Costs, safeguards: Safeguards) -> Attempt:
    """The attempt to thread an array assignment. Raises Refusal if it is too small or cannot be written as loops."""
    x, flow = loop.statement, Flow(loop.routine.scope, whole=False)
    assert isinstance(x, s.Assign)
    each_element, extents = _each_element(x, loop.scope), flow.accesses.extents(x, loop.scope)
    unknown = [each for each in extents if each is None or each.terms]
    fixed = math.prod(max(each.constant, 0) for each in extents if each and not each.terms)
    if not unknown and fixed * each_element < ARRAY_FORK_WORK:
        raise TooLittle(fixed * each_element, ARRAY_FORK_WORK)
    if len(unknown) == 1 and fixed < SHORT_TRIPS and costs.is_over_data(loop):
        raise Refusal("it is one row or column of a larger piece of work")
    check_body(loop, hinted.source.compilation)
    found = flow.walk((x,), loop.scope)
    if threadprivate := [each.name for each in (*found.exposed, *found.written) if each.threadprivate]:
        raise Refusal(f"it uses '{threadprivate[0]}', which is threadprivate", loop.first)
    if flow.side_effects.stack:
        raise Refusal("a function in it has large local arrays", loop.first)
    elements = elements_of(loop, hinted.source, wide=allows_wide_bounds(hinted.source))
    if not means_intrinsic("selected_int_kind", loop.routine.scope):
        raise Refusal("it cannot be written as loops", x.line)
    factors = tuple(text for size, text in elements.extents if size is None)
    count = math.prod(size for size, _ in elements.extents if size is not None) * each_element
    sizes = [size for size, _ in elements.extents]
    while sizes[1:] and (sizes[0] or SHORT_TRIPS) <= FEW_TRIPS:
        elements.serial, sizes = elements.serial + 1, sizes[1:]
    depth = 2 if sizes[2:] and (sizes[0] or 0) < SHORT_TRIPS and (sizes[-1] or SHORT_TRIPS) > FEW_TRIPS else 1
    threaded = ParallelLoop(loop, hinted.of(loop)["parallel"], depth=depth, elements=elements)
    threaded.sharing = dict.fromkeys(sorted(elements.counters[elements.serial :]), PRIVATE)
    threaded.guard = Guard({factors: count}, ARRAY_FORK_WORK, frozenset(), False) if factors else None
    own_region = all(ref == x.target for ref in references(x.value) if ref.name == x.target.name)
    compilation, is_inexact = hinted.source.compilation, bool(inexact_function((x,), loop.scope))
    if len(sizes) == depth and (is_inexact or compilation.reorders_arithmetic or _specifics(x, loop.scope)):
        threaded.schedule = fixed_chunks(each_element)
    wants_lanes = (sizes[-1] or 0) >= SHORT_TRIPS
    if is_inexact:
        wants_lanes = calls_vector_functions(None if sizes[-1] is None else Linear(sizes[-1]), compilation)
    if wants_lanes and own_region and is_plain(x, loop.scope) and allows_wide_simd(compilation):
        threaded.vectors = {loop: []}
    if (stops := safeguards.stops(threaded)).shows_order:
        raise refusal_for(stops)
    safeguards.for_callers(threaded, is_weighed=True)
    return Attempt(threaded, hinted)


def _specifics(x: s.Assign, scope: Scope) -> list[Scope]:
    """The functions of the build that an assignment calls."""
    callees = (callee for ref in references(x.value) if (callee := callee_of(ref, scope)))
    return [each for callee in callees for each in callee.specifics[:1] if not each.unit.interface_only]


def _each_element(x: s.Assign, scope: Scope) -> float:
    known = _specifics(x, scope)
    called = sum(work.nominal(dict(scope.program.summary(each).work)) for each in known)
    return ARRAY_ELEMENT_WORK + work.operations(x.value) + called
