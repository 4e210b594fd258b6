"""Outlines what PSyclone generates for an algorithm. No line can be added to it, but its kernels may suit the plan.

They do if they only ask for copies that are made when an array is absent. Fields can then stay on the device across it.
"""

from psybuild.device.kernels.kernel import calls_device_library
from psybuild.fortran import statements as s
from psybuild.fortran.directives import Clause
from psybuild.program.flow import Flow
from psybuild.program.names import Scope
from psybuild.transform.routines import Routine

_SHARING = ("acc parallel", "acc data", "omp target", "omp target data")
_LOOPS = ("acc loop", "omp teams distribute parallel do")


def suits_the_plan(routine: Routine) -> bool:
    """Whether the routine's directives give the same answers whether or not its arrays are on the device already."""
    has_others = any(line.directive for line in routine.unit.specification)
    constructs = (each for each in s.walk(routine.unit.body) if isinstance(each, s.Construct))
    return not (has_others or calls_device_library(routine)) and all(
        _only_asks(each, routine.scope) for each in constructs
    )


def _only_asks(x: s.Construct, scope: Scope) -> bool:
    if x.directive.name not in _SHARING:
        return x.directive.name in _LOOPS or not x.directive.is_for_device
    ways = [(_way(clause), item) for clause in x.directive.clauses for item in clause.items or [""]]
    written = {each.name for each in Flow(scope.routine, whole=False).walk(x.body, scope).written}
    return all(way and item.isidentifier() and not (way == "to" and item in written) for way, item in ways)


def _way(clause: Clause) -> str:
    if clause.name == "map":
        return clause.modifier * (clause.modifier in ("to", "tofrom"))
    return {"copyin": "to", "copy": "tofrom", "present": "present"}.get(clause.name, "")


def is_kernel(x: s.Statement) -> bool:
    return isinstance(x, s.Construct) and x.directive.name in ("acc parallel", "omp target")


def is_data_region(x: s.Statement) -> bool:
    return isinstance(x, s.Construct) and x.directive.name in ("acc data", "omp target data")
