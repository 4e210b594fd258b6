"""Finds kernels that follow an unmapped pointer or allocatable component, which holds an address of the host's."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.program.arrays.data import ARRAY, Datum, locate
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along
from psybuild.program.scopes.names import Scope, scoped
from psybuild.verify.device.copies import HELD, Fault
from psybuild.verify.device.events import Events, State, is_on_device
from psybuild.verify.device.frames import Frame
from psybuild.verify.device.moves import moves_of


def check_addresses(events: Events, kernel: s.Construct, scope: Scope, frame: Frame, state: State) -> None:
    named = [found[0] for move in moves_of(kernel.directive) if (found := frame.named(move.ref, scope))]
    for statement, inner in scoped(kernel.body, scope):
        for ref in references(*s.expressions(statement)):
            if len(ref.parts) == 1 or callee_of(ref, inner):
                continue
            if link := _last_link(ref, inner, frame):
                datum, depth, is_pointer = link
                holders = _holders(datum, named, state)
                if fault := _fault(holders, depth, is_pointer or kernel.directive.api == "acc", state):
                    events.report(datum, fault, statement.line, frame)


def _last_link(ref: Ref, scope: Scope, frame: Frame) -> tuple[Datum, int, bool] | None:
    """The datum that a reference reaches through a pointer or allocatable component, if it does.

    With it come the length of the path that must be mapped, and whether the last such component is a pointer.
    """
    variable = scope.variable(ref.name)
    located = locate(ref, scope)
    if not (variable and located):
        return None
    components = [symbol for symbol, _ in declarations_along(ref, variable)[1:]]
    links = [at for at, symbol in enumerate(components) if symbol.attributes & {"pointer", "allocatable"}]
    if not (links and (datum := frame.datum(located))):
        return None
    beyond = len(components) - links[-1] - 1
    path = datum.path if located.kind == ARRAY else datum.path[: len(datum.path) - beyond]
    return datum, len(path), "pointer" in components[links[-1]].attributes


def _holders(datum: Datum, named: list[Datum], state: State) -> list[Datum]:
    """What is on the device and overlaps the datum. The kernel implicitly maps only the structure."""
    found = []
    for other in state:
        if is_on_device(other, state) and other.meets(datum):
            was_mapped_before = any(copies.holds > 1 for copies in state[other])
            if other != datum or other in named or was_mapped_before:
                found.append(other)
    return found


def _fault(holders: list[Datum], depth: int, is_shallow: bool, state: State) -> Fault | None:
    """`is_shallow` says that mapping a structure surely leaves the component behind."""
    held = [copies for holder in holders for copies in state[holder]]
    is_callers = any(copies.holds == HELD for copies in held)
    if is_callers or any(len(holder.path) >= depth for holder in holders):
        return None
    is_sure = is_shallow and bool(holders) and not any(copies.is_assumed for copies in held)
    return Fault("host-address", is_sure, "is reached on the device through an address of the host's")
