"""Estimates a kernel's work and the sizes of its arrays, for the device's cost model."""

import math
from itertools import chain

from psybuild import files
from psybuild.costs import DEVICE_NOMINAL_TRIPS, FEW_TRIPS, UNKNOWN_TRIPS
from psybuild.device.kernels.attempt import KernelAttempt
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.summary.facts import GlobalFacts
from psybuild.device.summary.model import Candidate, Use, Uses, add_use
from psybuild.device.summary.statements import AccessCollector
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Range, Ref, references
from psybuild.program.arrays.data import ARRAY, Datum, Located, locate
from psybuild.program.arrays.sections import Span
from psybuild.program.scopes.constants import constant_bounds
from psybuild.program.work import UNKNOWN
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of


def trips_of(analysis: LoopAnalysis) -> float:
    if analysis.trips and not analysis.trips.terms:
        return max(analysis.trips.constant, 0)
    return DEVICE_NOMINAL_TRIPS


def sliced_by(analysis: LoopAnalysis) -> tuple[frozenset[Datum], bool]:
    """The arrays of which the loop's counter picks a slice, and whether it picks structures that hold arrays."""

    def moves(spans: tuple[Span, ...]) -> bool:
        return any(analysis.sweep.factor(end) for span in spans for end in span)

    sliced = set[Datum]()
    overwritten = set[Datum]()  # the same part is written in every iteration
    is_tiled = False
    written = list(chain(*analysis.body.written.values()))
    for section in chain(*analysis.body.exposed.values(), written):
        name = analysis.names.get(section.variable, section.variable.identity)
        located = locate(section.reference(name), analysis.scope)
        if not (located and located.kind == ARRAY and located.at >= 0):
            continue
        moving = [moves(spans) for spans in section.spans]
        if moving[located.at]:
            sliced.add(located.datum)
        if section in written and not any(moving) and section.spans[located.at]:
            overwritten.add(located.datum)
        is_tiled |= any(moving[: located.at])
    return frozenset(sliced - overwritten), is_tiled


def candidate_of(attempt: KernelAttempt) -> Candidate:
    kernel = attempt.kernel
    analysis = attempt.analysis
    counted = (loop for loop in kernel.loop.walk() if loop.counts)
    trips = {loop.variable: trips_of(analysis_of(loop, loop.scope.program)) for loop in counted}
    unconditional = _unconditional_references(analysis)
    arrays: Uses = {}
    sizes: dict[Datum, float] = {}
    always_used = set[Datum]()
    for array in kernel.data.arrays.values():
        add_use(arrays, array.datum, Use(True, array.written, bulk=True))
        for ref, _ in array.refs:
            sizes[array.datum] = max(sizes.get(array.datum, 0), _size(ref, array.located, trips))
            if ref in unconditional:
                always_used.add(array.datum)
    shared_out = [*kernel.nest, *max(kernel.lanes, key=len, default=[])]
    reduced = (variable for variable, name in analysis.names.items() if name in kernel.reductions)
    return Candidate(
        arrays,
        sizes,
        work=_work(analysis),
        width=math.prod(trips[loop.variable] for loop in shared_out),
        depth=len(shared_out),
        is_forced=kernel.given.required or not kernel.given.blanket,
        is_asked=not files.is_within(kernel.given.place.file, files.shipped("site-configs")),
        changes=1 + len(attempt.promises()),
        bounds=_used_by_bounds(kernel),
        callees=kernel.callees,
        private_scalars=frozenset(each.identity for each in analysis.body.written if each.static and each.scalar),
        read_scalars=frozenset(kernel.data.scalars),
        switched=frozenset(kernel.data.conditions),
        masked=frozenset(arrays.keys() - kernel.data.conditions.keys() - always_used),
        switched_scalars=_switched_scalars(analysis, unconditional),
        reduced=frozenset(Datum(variable.identity) for variable in reduced),
        may_fall_back=kernel.may_fall_back,
        may_rerun=kernel.extremes.may_rerun,
    )


def _work(analysis: LoopAnalysis) -> float:
    per_iteration: float = 0
    for factors, count in analysis.work.items():
        inner_trips = (UNKNOWN_TRIPS if factor == UNKNOWN else DEVICE_NOMINAL_TRIPS for factor in factors)
        per_iteration += count * math.prod(inner_trips)
    return trips_of(analysis) * per_iteration


def _unconditional_references(analysis: LoopAnalysis) -> set[Ref]:
    refs = set[Ref]()
    waiting: list[s.Statement] = [analysis.loop.statement]
    while waiting:
        statement = waiting.pop()
        refs.update(references(*s.expressions(statement)))
        if not isinstance(statement, s.If):
            waiting += s.nested(statement)
    return refs


def _switched_scalars(analysis: LoopAnalysis, unconditional: set[Ref]) -> frozenset[Datum]:
    always_read = {ref.name for ref in unconditional}
    switched = set()
    for variable, name in analysis.names.items():
        if variable.kind == "dummy" and variable.scalar and not variable.has("optional") and name not in always_read:
            switched.add(Datum(variable.identity))
    return frozenset(switched)


def _size(ref: Ref, located: Located, trips: dict[str, float]) -> float:
    """The array's size in elements, using the same trip counts as the kernel's work, so that the two compare."""
    leaf = located.symbols[-1]
    bounds = constant_bounds(leaf, located.variable.scope)
    if bounds:
        extents = [min(last - first + 1, DEVICE_NOMINAL_TRIPS) for first, last in bounds]
    else:
        extents = [DEVICE_NOMINAL_TRIPS for _ in leaf.shape]
    subscripts = ref.parts[max(located.at, 0)].args or [Range() for _ in extents]
    counters = {inner.name for inner in references(*subscripts)} & trips.keys()
    size = math.prod(trips[name] for name in counters)
    for subscript, extent in zip(subscripts, extents, strict=False):
        if not any(inner.name in trips for inner in references(subscript)):
            size *= extent if bounds or isinstance(subscript, Range) else FEW_TRIPS
    return size


def _used_by_bounds(kernel: Kernel) -> Uses:
    collector = AccessCollector(GlobalFacts())
    for loop in kernel.nest:
        collector.statement(loop.statement, loop.scope)
    return collector.found.uses
