"""The edit for a parallel region: its serial version, its safeguards and its directives, from the outside in."""

from psybuild.fortran.layout import CONDITIONAL, OPENMP, indented
from psybuild.threads.analysis.sharing import FIRSTPRIVATE, LASTPRIVATE, PRIVATE
from psybuild.threads.parallel_region import ParallelLoop, ParallelRegion, clause
from psybuild.threads.safeguards.code import SafeguardCode, openmp_only
from psybuild.transform.arrays.elements import WIDE, Elements
from psybuild.transform.copies import Copier
from psybuild.transform.edit import Edit
from psybuild.transform.loops.directive import add_directive
from psybuild.transform.loops.guard import Version, guard
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source


def write_regions(
    edit: Edit, source: Source, routine: Routine, regions: list[ParallelRegion], safeguarded: bool
) -> None:
    """Adds a routine's regions to the edit, with the declarations that they need."""
    for region in regions:
        if elements := region.members[0].elements:
            edit.add_variables(routine, WIDE, elements.counters, CONDITIONAL)
    copier = Copier(source, routine, CONDITIONAL)
    for region in sorted(regions, key=lambda region: region.first):
        safeguards = SafeguardCode()
        if safeguarded:
            for safeguard in region.safeguards(source):
                safeguards.include(safeguard.code(source, copier))
        edit.include(_region_edit(region, source, copier, safeguards))
        for declaration in safeguards.declarations:
            edit.declare(routine, declaration, CONDITIONAL)


def _region_edit(region: ParallelRegion, source: Source, copier: Copier, safeguards: SafeguardCode) -> Edit:
    edit = Edit(source)
    edit.before(region.outermost[0].top, *safeguards.before)
    if elements := region.members[0].elements:
        edit.nest(_array_assignment(region.members[0], elements, source, copier, safeguards))
        return edit
    if tests := _serial_tests(region, safeguards):
        serial = Version(" .or. ".join(tests), copier.copy(region.outermost))
        edit.nest(guard(source, region.outermost, [serial], CONDITIONAL))
    edit.nest(_around_the_fork(region, source, safeguards))
    edit.nest(_directives(region, source, safeguards.clauses))
    return edit


def _serial_tests(region: ParallelRegion, safeguards: SafeguardCode) -> list[str]:
    """The conditions under which a copy with no directive runs instead."""
    tests = []
    if version_test := region.version_test:
        tests.append(version_test.condition("<"))
    for member in region.members:
        tests += member.serial_if
    return tests + safeguards.serial_if


def _around_the_fork(region: ParallelRegion, source: Source, safeguards: SafeguardCode) -> Edit:
    edit = Edit(source)
    edit.before(region.outermost[0].top, *safeguards.before_fork)
    for line, nodes in safeguards.inside:
        edit.before(line, *nodes)
    edit.after(region.outermost[-1].end, *safeguards.after_join)
    return edit


def _directives(region: ParallelRegion, source: Source, more_clauses: list[str]) -> Edit:
    private = clause(PRIVATE, region.private)
    data_sharing = ["default(shared)", private, clause(FIRSTPRIVATE, region.invariants), *more_clauses]
    condition = f"if({region.work_test.condition('>=')})" if region.work_test else ""
    edit = Edit(source)
    if region.is_merged:
        edit.nest(add_directive(source, region.outermost, ["parallel", *data_sharing, condition], "end parallel"))
    for member in region.members:
        loop = member.loop
        name = "do simd" if loop in member.simd_loops else "do"
        if region.is_merged:
            words = [name, _collapse(member), *member.loop_clauses, clause(PRIVATE, member.simd_loops.get(loop, []))]
        else:
            name = f"parallel {name}"
            words = [name, _collapse(member), *data_sharing, *member.loop_clauses, condition]
        end = f"end {name} nowait" if member in region.nowait else f"end {name}"
        edit.nest(add_directive(source, [loop], words, end))
        for inner, scalars in member.simd_loops.items():
            if inner is not loop:
                edit.nest(add_directive(source, [inner], ["simd", clause(LASTPRIVATE, scalars)]))
    return edit


def _collapse(parallel: ParallelLoop) -> str:
    return f"collapse({parallel.depth})" if parallel.depth > 1 else ""


def _array_assignment(
    parallel: ParallelLoop, elements: Elements, source: Source, copier: Copier, safeguards: SafeguardCode
) -> Edit:
    """Threaded loops, as a version of the assignment on `!$` lines. The original stays for all other cases."""
    loop = parallel.loop
    versions = []
    if elements.unallocated:
        versions.append(Version(elements.unallocated, copier.copy([loop])))
    tests = [elements.same_shape] if elements.same_shape else []
    if parallel.work_test:
        tests.append(parallel.work_test.condition(">="))
    tests += [f".not. {test}" for test in safeguards.serial_if]
    nodes = [*safeguards.before_fork, *openmp_only(source, loop.first, _threaded_nest(parallel, elements))]
    versions.append(Version(" .and. ".join(tests) or ".true.", nodes))
    return guard(source, [loop], versions, CONDITIONAL)


def _threaded_nest(parallel: ParallelLoop, elements: Elements) -> list[str]:
    shared_depth = elements.serial
    innermost = len(elements.headers) - 1
    has_lanes = parallel.loop in parallel.simd_loops
    is_innermost_collapsed = innermost < shared_depth + parallel.depth
    name = "parallel do simd" if has_lanes and shared_depth == innermost else "parallel do"
    private = clause(PRIVATE, parallel.with_clause(PRIVATE))
    words = [OPENMP, name, _collapse(parallel), "default(shared)", private, f"schedule({parallel.schedule})"]
    statements = [elements.assignment]
    for depth in reversed(range(len(elements.headers))):
        statements = [elements.headers[depth], *indented(statements), "end do"]
        if depth == shared_depth:
            statements = [" ".join(filter(None, words)), *statements, f"{OPENMP} end {name}"]
        elif has_lanes and depth == innermost and not is_innermost_collapsed:
            statements.insert(0, f"{OPENMP} simd")
    return indented(statements)
