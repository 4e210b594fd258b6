"""Estimates a kernel's work and the sizes of its arrays, for the device's cost model."""

import math

from psybuild import files
from psybuild.costs import DEVICE_NOMINAL_TRIPS, FEW_TRIPS, UNKNOWN_TRIPS
from psybuild.device.kernels.kernel import Kernel, KernelAttempt
from psybuild.device.summary.model import Candidate, Shared, Use
from psybuild.device.summary.statements import Toucher
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Range, Ref, references
from psybuild.program.constants import constant_bounds
from psybuild.program.data import ARRAY, Datum, Located, locate
from psybuild.program.work import UNKNOWN
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of


def trips_of(analysis: LoopAnalysis) -> float:
    return max(analysis.trips.constant, 0) if analysis.trips and not analysis.trips.terms else DEVICE_NOMINAL_TRIPS


def picks_of(analysis: LoopAnalysis) -> tuple[frozenset[Datum], bool]:
    """The arrays of which the loop's counter picks a slice, and whether it picks structures that hold arrays."""
    found, swept, is_tiled = set[Datum](), set[Datum](), False
    written = [x for each in analysis.body.written.values() for x in each]
    for section in (*(x for each in analysis.body.exposed.values() for x in each), *written):
        name = analysis.names.get(section.variable, section.variable.identity)
        located = locate(section.reference(name), analysis.scope)
        if located and located.kind == ARRAY and located.at >= 0:
            moves = [any(analysis.sweep.factor(end) for span in part for end in span) for part in section.spans]
            found |= {located.datum} if moves[located.at] else set()
            swept |= {located.datum} if section in written and not any(moves) and section.spans[located.at] else set()
            is_tiled |= any(moves[: located.at])
    return frozenset(found - swept), is_tiled


def candidate_of(attempt: KernelAttempt) -> Candidate:
    kernel, analysis = attempt.parallel, attempt.analysis
    trips = {
        each.variable: trips_of(analysis_of(each, each.scope.program)) for each in kernel.loop.walk() if each.counts
    }
    arrays, sizes = dict[Datum, Use](), dict[Datum, float]()
    for array in kernel.needs.arrays.values():
        datum = array.located.datum
        arrays[datum] = arrays.get(datum, Use()) | Use(True, array.written, True)
        sizes[datum] = max(sizes.get(datum, 0), *(_size(ref, array.located, trips) for ref, _ in array.refs))
    lengths = {
        factors: (UNKNOWN_TRIPS if x == UNKNOWN else DEVICE_NOMINAL_TRIPS for x in factors) for factors in analysis.work
    }
    shared = [*kernel.nest, *max(kernel.lanes, key=len, default=[])]
    always = _unconditional_references(analysis)
    used_always = {each.located.datum for each in kernel.needs.arrays.values() for ref, _ in each.refs if ref in always}
    return Candidate(
        arrays,
        sizes,
        trips_of(analysis) * sum(count * math.prod(lengths[factors]) for factors, count in analysis.work.items()),
        math.prod(trips[each.variable] for each in shared),
        len(shared),
        kernel.given.required or not kernel.given.blanket,
        not files.is_within(kernel.given.place.file, files.shipped("site-configs")),
        1 + len(attempt.promises()),
        _bounds(kernel),
        kernel.callees,
        frozenset(each.identity for each in analysis.body.written if each.static and each.scalar),
        frozenset(kernel.needs.scalars),
        frozenset(kernel.needs.conditions),
        frozenset(arrays.keys() - kernel.needs.conditions.keys() - used_always),
        _switched_scalars(analysis, always),
        frozenset(Datum(each.identity) for each, name in analysis.names.items() if name in kernel.reductions),
        kernel.may_fall_back,
        kernel.extremes.may_rerun,
    )


def _unconditional_references(analysis: LoopAnalysis) -> set[Ref]:
    body = (analysis.loop.statement,)
    under_ifs = {inner for x in s.walk(body) if isinstance(x, s.If) for inner in s.walk(s.nested(x))}
    return {ref for x in s.walk(body) if x not in under_ifs for ref in references(*s.expressions(x))}


def _switched_scalars(analysis: LoopAnalysis, always: set[Ref]) -> frozenset[Datum]:
    read = {ref.name for ref in always}
    dummies = (each for each, name in analysis.names.items() if each.kind == "dummy" and name not in read)
    return frozenset(Datum(each.identity) for each in dummies if each.scalar and not each.has("optional"))


def _size(ref: Ref, located: Located, trips: dict[str, float]) -> float:
    """The array's size in elements, using the same trip counts as the kernel's work, so that the two compare."""
    leaf = located.symbols[-1]
    bounds = constant_bounds(leaf, located.variable.scope)
    lengths = [min(last - first + 1, DEVICE_NOMINAL_TRIPS) for first, last in bounds or ()] or [
        DEVICE_NOMINAL_TRIPS
    ] * len(leaf.shape)
    args = ref.parts[max(located.at, 0)].args or [Range()] * len(lengths)
    counters = [{each.name for each in references(arg)} & trips.keys() for arg in args]
    others = (
        length if bounds or isinstance(arg, Range) else FEW_TRIPS
        for arg, found, length in zip(args, counters, lengths, strict=False)
        if not found
    )
    return math.prod(trips[name] for name in set().union(*counters)) * math.prod(others)


def _bounds(kernel: Kernel) -> dict[Datum, Use]:
    toucher = Toucher(Shared())
    for loop in kernel.nest:
        toucher.statement(loop.statement, loop.scope)
    return toucher.found.uses
