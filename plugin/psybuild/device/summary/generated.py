"""Reads what PSyclone generates for an algorithm. No line can be added to it, but its kernels may suit the plan.

They do if they only ask for copies that are made when an array is absent. Fields can then stay on the device across it.
"""

from psybuild.device.dialect import TO, TOFROM
from psybuild.device.kernels.obstacles import calls_device_library
from psybuild.device.summary.model import Use, Uses
from psybuild.device.summary.references import locate_designator
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.fortran.lexing.directives import Clause
from psybuild.program.arrays.data import ARRAY
from psybuild.program.scopes.names import Scope, scoped
from psybuild.program.summaries.flow import Flow
from psybuild.transform.routines import Routine

_KERNELS = ("acc parallel", "omp target")
_DATA_REGIONS = ("acc data", "omp target data")
_LOOPS = ("acc loop", "omp teams distribute parallel do")
_MAP_TYPES = {"copyin": TO, "copy": TOFROM, "present": "present"}


def is_kernel(statement: s.Statement) -> bool:
    return isinstance(statement, s.Construct) and statement.directive.name in _KERNELS


def is_data_region(statement: s.Statement) -> bool:
    return isinstance(statement, s.Construct) and statement.directive.name in _DATA_REGIONS


def arrays_of_kernel(kernel: s.Statement, scope: Scope) -> Uses:
    arrays = {}
    for statement, inner in scoped((kernel,), scope):
        for ref in references(*s.expressions(statement)):
            located = locate_designator(ref, inner)
            if located and located.kind == ARRAY:
                arrays[located.datum] = Use(reads=True, writes=True, bulk=True)
    return arrays


def suits_the_plan(routine: Routine) -> bool:
    """Whether the routine's directives give the same answers whether or not its arrays are on the device already."""
    if any(line.directive for line in routine.unit.specification) or calls_device_library(routine):
        return False
    constructs = (x for x in s.walk(routine.unit.body) if isinstance(x, s.Construct))
    return all(_copies_only_if_absent(construct, routine.scope) for construct in constructs)


def _copies_only_if_absent(construct: s.Construct, scope: Scope) -> bool:
    directive = construct.directive
    if directive.name not in (*_KERNELS, *_DATA_REGIONS):
        return directive.name in _LOOPS or not directive.is_for_device
    written = {variable.name for variable in Flow(scope.routine, whole=False).walk(construct.body, scope).written}
    for clause in directive.clauses:
        map_type = _map_type(clause)
        if not (map_type and clause.items and all(item.isidentifier() for item in clause.items)):
            return False
        if map_type == TO and not written.isdisjoint(clause.items):
            return False
    return True


def _map_type(clause: Clause) -> str:
    """Empty for any clause that may not suit the plan."""
    if clause.name == "map":
        return clause.modifier if clause.modifier in (TO, TOFROM) else ""
    return _MAP_TYPES.get(clause.name, "")
