"""The directives that give the device its own copies of routines and of module variables."""

from collections.abc import Collection

from psybuild.device.arrays.identities import is_declared_in, variable_name
from psybuild.device.dialect import Dialect
from psybuild.device.kernels.legality import callee_in
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.program.scopes.names import scoped
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.edit import Edit
from psybuild.transform.routines import Routine


def declare_on_device(on_device: Collection[str], dialect: Dialect, edit: Edit) -> None:
    """`on_device` has the keys of routines, and the identities of module variables."""
    source = edit.source
    for routine in source.routines:
        if routine.scope.key in on_device:
            edit.declare(routine, f"{dialect.sentinel} {dialect.declare_routine()}")
            declare_externals(routine.unit.body, routine, dialect, edit)
    for unit in source.units:
        if names := [variable_name(identity) for identity in on_device if is_declared_in(identity, unit.name)]:
            last = unit.specification[-1]
            edit.after(last, source.tree.new_node(dialect.declare_variables(names), last.number, dialect.sentinel))


def declare_externals(device_code: s.Body, routine: Routine, dialect: Dialect, edit: Edit) -> None:
    """Declares the externals that device code calls, as a caller cannot see the directives in their own files."""
    if dialect.model != "acc" or dialect.has(DeviceFault.NAMED_ROUTINE):
        return
    names = set[str]()
    for statement, scope in scoped(device_code, routine.scope):
        for ref in references(*s.expressions(statement)):
            if callee := callee_in(statement, ref, scope):
                names.update(specific.unit.name for specific in callee.specifics if not specific.unit.host)
    for name in sorted(names):
        edit.declare(routine, f"{dialect.sentinel} {dialect.declare_routine(name)}")
