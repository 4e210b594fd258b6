"""The variables of a routine that unseen code can reach by calling back one of its internal procedures."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.program.effects import effects_of
from psybuild.program.names import Scope, Variable


def used_by_callbacks(routine: Scope) -> set[Variable]:
    """What the internal procedures use that are passed as arguments or pointed at, and so may be called at any time."""
    if "callbacks" not in routine.known:
        host = routine.host if routine.host and routine.host.unit.is_routine else routine
        found: set[Variable] = set()
        for name in _handed_out(host):
            inner = routine.program.scope(host.unit.routines[name])
            effects = effects_of(inner.unit.body, inner)
            found |= {*effects.reads, *(variable for variable, _ in effects.writes)}
        routine.known["callbacks"] = {each for each in found if each.scope is host}
    used: set[Variable] = routine.known["callbacks"]
    return used


def _handed_out(host: Scope) -> set[str]:
    internal = {name: unit for name, unit in host.unit.routines.items() if not unit.interface_only}
    found = set()
    for unit in (host.unit, *internal.values()) if internal else ():
        for x in s.walk(unit.body):
            for ref in references(*s.expressions(x)):
                is_called = isinstance(x, s.Call) and ref == x.callee
                if ref.bare and ref.name in internal and ref.name != unit.name and not is_called:
                    found.add(ref.name)
    return found
