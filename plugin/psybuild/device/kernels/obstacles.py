"""Why a whole routine can take no directive for a device."""

from psybuild.policy.hinted import HintedSource
from psybuild.program.linked.calls import Calls
from psybuild.transform.routines import Routine


def obstacle_in(routine: Routine, hinted: HintedSource, calls: Calls, model: str) -> str:
    """Empty if there is none."""
    unit = routine.unit
    if not model:
        return "its file has no hint for a device"
    if routine.unread or not (unit.lines and hinted.source.place_to_declare(routine)):
        return "no line can be added to it"
    if "offload" not in hinted.of(routine) and hinted.skipping(routine, "offload"):
        return "the rule skips it"
    threads = calls.threads(routine.scope.key)
    if has_device_directives(routine):
        return f"'{unit.name}' has directives for a device of its own"
    if threads.inside:
        return f"'{unit.name}' runs on threads already, under a parallel loop or region of '{threads.inside}'"
    if threads.arithmetic:
        return f"'{threads.arithmetic}' sets a floating-point mode or reads the flags, which a device does not share"
    if unit.pure or (unit.host and unit.host.pure):
        return "a pure or elemental routine may not hold such a directive"
    if unit.entries:
        return f"'{unit.name}' has several entries"
    return ""


def has_device_directives(routine: Routine) -> bool:
    lines = (*routine.unit.specification, *routine.unit.lines)
    return calls_device_library(routine) or any(line.directive and line.directive.is_for_device for line in lines)


def calls_device_library(routine: Routine) -> bool:
    return any(line.text.startswith(("callacc_", "callomp_target")) for line in routine.unit.lines)
