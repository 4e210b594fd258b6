"""The variables of a host that its internal procedures use.

gfortran keeps these in one structure, its frame. A kernel of the host that names one of them maps the whole frame,
which fails if an array in it is on the device already.
"""

from psybuild.device.dialect import Syntax
from psybuild.program.names import Scope, Variable
from psybuild.program.survey import words_in
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.refusal import Refusal


def captured(scope: Scope, syntax: Syntax) -> set[Variable]:
    """The variables of a routine that a kernel must reach by associate names, to keep its frame off the device."""
    routine = scope.routine
    if not syntax.has(DeviceFault.WHOLE_FRAME):
        return set()
    if "captured" not in routine.known:
        names = set[str]()
        for inner in (each for each in routine.unit.routines.values() if not each.interface_only):
            text = " ".join(line.source.text for line in (*inner.specification, *inner.lines))
            names |= words_in(text).keys() - inner.declarations.symbols.keys() - set(inner.arguments)
        known = names & (routine.declarations.symbols.keys() | routine.mentioned | set(routine.unit.arguments))
        routine.known["captured"] = sorted(known)
    # An implicitly typed name counts once the host's own statements have been found to use it as a variable.
    found = (routine.find(name) or routine.variables.get(name) for name in routine.known["captured"])
    return {each for each in found if isinstance(each, Variable) and not (each.static or each.has("parameter"))}


def maps_frame(analysis: LoopAnalysis, own: set[str], syntax: Syntax) -> bool:
    """Whether a kernel with these private and reduced names maps the frame even so. Refuses it if that can fail."""
    variables, unit = captured(analysis.scope, syntax), analysis.scope.unit
    names = [name for variable, name in analysis.names.items() if name in own and variable in variables]
    names += [callee.name for callee, _ in analysis.callees if any(x.unit.host is unit for x in callee.specifics)]
    if names and not all(each.scalar for each in variables):
        raise Refusal(f"for '{names[0]}', this compiler would map all that the internal procedures use as one")
    return bool(names and variables)
