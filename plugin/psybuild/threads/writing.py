"""The edit for one parallel region: its guard, its safeguards and its directives, from the outside in."""

from psybuild.fortran.layout import CONDITIONAL, OPENMP, indented
from psybuild.threads.analysis.sharing import FIRSTPRIVATE, LASTPRIVATE, PRIVATE
from psybuild.threads.parallel_region import ParallelLoop, ParallelRegion, clause
from psybuild.threads.safeguards.lines import Lines, code
from psybuild.transform.arrays.elements import Elements
from psybuild.transform.copies import Copier
from psybuild.transform.edit import Edit
from psybuild.transform.loops.directive import add_directive
from psybuild.transform.loops.guard import Version, guard
from psybuild.transform.source import Source


def region_edit(region: ParallelRegion, source: Source, copier: Copier, safeguards: Lines) -> Edit:
    first, last = region.tops[0], region.tops[-1]
    edit = Edit(source)
    edit.before(first.top, *safeguards.before)
    if elements := region.members[0].elements:
        edit.nest(_array_assignment(region.members[0], elements, source, copier, safeguards))
        return edit
    if tests := _serial_tests(region, safeguards):
        serial = Version(" .or. ".join(tests), copier.copy(region.tops))
        edit.nest(guard(source, region.tops, [serial], CONDITIONAL))
    around_the_fork = Edit(source)
    around_the_fork.before(first.top, *safeguards.before_fork)
    for line, nodes in safeguards.inside:
        around_the_fork.before(line, *nodes)
    around_the_fork.after(last.end, *safeguards.after_join)
    edit.nest(around_the_fork)
    edit.nest(_directives(region, source, safeguards.clauses))
    return edit


def _serial_tests(region: ParallelRegion, safeguards: Lines) -> list[str]:
    """The conditions under which a copy with no directive runs instead."""
    too_small = [bypass.test("<")] if (bypass := region.bypass) else []
    return [*too_small, *(test for each in region.members for test in each.serial_if), *safeguards.serial_if]


def _directives(region: ParallelRegion, source: Source, more_clauses: list[str]) -> Edit:
    data_sharing = [
        "default(shared)",
        clause(PRIVATE, region.private),
        clause(FIRSTPRIVATE, region.copied),
        *more_clauses,
    ]
    condition = f"if({region.guard.test('>=')})" if region.guard else ""
    edit = Edit(source)
    if region.is_joint:
        edit.nest(add_directive(source, region.tops, ["parallel", *data_sharing, condition], "end parallel"))
    for each in region.members:
        loop = each.loop
        name = "do simd" if loop in each.vectors else "do"
        if region.is_joint:
            words = [name, _collapse(each), *each.loop_clauses, clause(PRIVATE, each.vectors.get(loop, []))]
        else:
            name = f"parallel {name}"
            words = [name, _collapse(each), *data_sharing, *each.loop_clauses, condition]
        edit.nest(
            add_directive(source, [loop], words, f"end {name} nowait" if each in region.nowait else f"end {name}")
        )
        for inner, scalars in each.vectors.items():
            if inner is not loop:
                edit.nest(add_directive(source, [inner], ["simd", clause(LASTPRIVATE, scalars)]))
    return edit


def _collapse(threaded: ParallelLoop) -> str:
    return f"collapse({threaded.depth})" if threaded.depth > 1 else ""


def _array_assignment(threaded: ParallelLoop, elements: Elements, source: Source, copier: Copier, more: Lines) -> Edit:
    """Threaded loops, as a version of the assignment on `!$` lines. The original stays for all other cases."""
    loop, versions = threaded.loop, []
    if elements.unallocated:
        versions.append(Version(elements.unallocated, copier.copy([loop])))
    is_large = threaded.guard.test(">=") if threaded.guard else ""
    tests = filter(None, [elements.same_shape, is_large, *(f".not. {test}" for test in more.serial_if)])
    nodes = [*more.before_fork, *code(source, loop.first, _threaded_nest(threaded, elements))]
    versions.append(Version(" .and. ".join(tests) or ".true.", nodes))
    return guard(source, [loop], versions, CONDITIONAL)


def _threaded_nest(threaded: ParallelLoop, elements: Elements) -> list[str]:
    shared, innermost = elements.serial, len(elements.headers) - 1  # the depths of two of its loops
    has_lanes = threaded.loop in threaded.vectors
    name = "parallel do simd" if has_lanes and shared == innermost else "parallel do"
    private = clause(PRIVATE, threaded.with_clause(PRIVATE))
    words = [OPENMP, name, _collapse(threaded), "default(shared)", private, f"schedule({threaded.schedule})"]
    statements = [elements.assignment]
    for depth in reversed(range(len(elements.headers))):
        statements = [elements.headers[depth], *indented(statements), "end do"]
        if depth == shared:
            statements = [" ".join(filter(None, words)), *statements, f"{OPENMP} end {name}"]
        elif has_lanes and depth == innermost >= shared + threaded.depth:
            statements.insert(0, f"{OPENMP} simd")
    return indented(statements)
