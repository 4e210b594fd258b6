"""The variables of a routine that unseen code can reach, though they are neither its arguments nor module data."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.scopes.names import Scope, Variable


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


def escaping_locals(routine: Scope) -> set[Variable]:
    """Those that callbacks use, those whose address `loc` takes, and the saved ones that another entry can reach."""
    if "escaping" not in routine.known:
        found = set(used_by_callbacks(routine))
        if any("loc(" in line.text for line in routine.unit.lines):
            calls = (ref for x in s.walk(routine.unit.body) for ref in references(*s.expressions(x)))
            given = (arg for call in calls if call.name == "loc" for arg in call.args if isinstance(arg, Ref))
            found |= {each for arg in given if (each := routine.variable(arg.name)) and each.kind in ("local", "saved")}
        if routine.unit.entries:
            named = map(routine.variable, routine.declarations.symbols)
            found |= {each for each in (*named, *routine.variables.values()) if each and each.kind == "saved"}
        routine.known["escaping"] = found
    escaping: set[Variable] = routine.known["escaping"]
    return escaping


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
