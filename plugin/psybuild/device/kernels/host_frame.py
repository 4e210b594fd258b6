"""The variables of a host that its internal procedures use.

gfortran keeps these in one structure, its frame. A kernel of the host that names one of them maps the whole frame,
which fails if an array in it is on the device already.
"""

from psybuild.device.dialect import Dialect
from psybuild.program.linked.survey import words_in
from psybuild.program.scopes.names import Scope, Variable
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.refusal import Refusal


def captured(scope: Scope, dialect: Dialect) -> set[Variable]:
    """The variables of a routine that a kernel must reach by associate names, to keep its frame off the device."""
    routine = scope.routine
    if not dialect.has(DeviceFault.WHOLE_FRAME):
        return set()
    if "captured" not in routine.known:
        routine.known["captured"] = sorted(_names_used_inside(routine))
    variables = set()
    for name in routine.known["captured"]:
        # An implicitly typed name counts once the host's own statements have been found to use it as a variable.
        entity = routine.find(name) or routine.variables.get(name)
        if isinstance(entity, Variable) and not (entity.static or entity.has("parameter")):
            variables.add(entity)
    return variables


def _names_used_inside(host: Scope) -> set[str]:
    used = set[str]()
    for inner in host.unit.routines.values():
        if not inner.interface_only:
            text = " ".join(line.source.text for line in (*inner.specification, *inner.lines))
            used |= words_in(text).keys() - inner.declarations.symbols.keys() - set(inner.arguments)
    return used & (host.declarations.symbols.keys() | host.mentioned | set(host.unit.arguments))


def maps_frame(analysis: LoopAnalysis, private: set[str], dialect: Dialect) -> bool:
    """Whether a kernel with these private and reduced names maps the frame even so. Refuses it if that can fail."""
    frame = captured(analysis.scope, dialect)
    causes = [name for variable, name in analysis.names.items() if name in private and variable in frame]
    for callee, _ in analysis.callees:
        if any(specific.unit.host is analysis.scope.unit for specific in callee.specifics):
            causes.append(callee.name)
    if causes and not all(variable.scalar for variable in frame):
        raise Refusal(f"for '{causes[0]}', this compiler would map all that the internal procedures use as one")
    return bool(causes and frame)
