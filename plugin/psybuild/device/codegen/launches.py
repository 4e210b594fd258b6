"""How a kernel is launched under the plan: its map types, the tests before it, and the order of its loops."""

from psybuild.device.arrays.association import is_whole_pointer
from psybuild.device.dialect import TO, TOFROM
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.planning.plan import Launch, RoutinePlan
from psybuild.fortran.syntax import Syntax
from psybuild.transform.routines import Loop


def map_types_of(kernel: Kernel, launch: Launch) -> dict[str, str]:
    """The map type of each array, by its text. If one possible alias is written, all of them are copied back."""
    arrays = kernel.data.arrays
    written = {array.datum for array in arrays.values() if array.written}
    if not written.isdisjoint(launch.aliased):
        written |= launch.aliased
    return {text: TOFROM if array.datum in written else TO for text, array in arrays.items()}


def switches_of(kernel: Kernel, plan: RoutinePlan) -> dict[str, str]:
    """The arrays that may not exist while the kernel does not use them, each with the test that it does."""
    conditions = {datum: test for datum, test in kernel.data.conditions.items() if datum in plan.maybe_absent}
    return {text: conditions[array.datum] for text, array in kernel.data.arrays.items() if array.datum in conditions}


def launch_tests(kernel: Kernel, plan: RoutinePlan) -> list[list[str]]:
    """The run-time tests that must hold to launch the kernel, in levels that are evaluated in order."""
    data = kernel.data
    switches = {test for text, test in switches_of(kernel, plan).items() if text not in data.may_map_none}
    contiguous = []
    for text, datum in data.noncontiguous.items():
        if datum.root in plan.noncontiguous or is_whole_pointer(data.arrays[text].located):
            contiguous.append(f"is_contiguous({text})")
    return [level for level in (sorted(switches), *map(list, data.tests.levels), contiguous) if level]


def loop_order(kernel: Kernel) -> list[Loop]:
    """The kernel's collapsed loops, with the unit-stride one moved innermost where possible."""
    if kernel.lanes or not all(map(_has_a_plain_header, kernel.nest)):
        return kernel.nest
    innermost = max(reversed(kernel.nest), key=kernel.unit_stride_references)
    return [*(loop for loop in kernel.nest if loop is not innermost), innermost]


def _has_a_plain_header(loop: Loop) -> bool:
    line = loop.head
    return line.source.trails and not (line.name or line.source.hollerith or Syntax.of(line).end_label)


def is_in_place(kernel: Kernel, plan: RoutinePlan) -> bool:
    """Whether the loop keeps its own lines, and is not written anew."""
    is_changed = kernel.data.renamed or kernel.extremes.may_rerun or loop_order(kernel) != kernel.nest
    return not (is_changed or launch_tests(kernel, plan))
