"""What host statements read and write, as far as updates round them can rely on it."""

from collections.abc import Iterable

from psybuild.device.arrays.existence import whole_part
from psybuild.device.summary.references import Reference
from psybuild.fortran import statements as s
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.flow import Flow
from psybuild.program.summaries.footprint import Footprint, Sections


def footprint_of(statements: s.Body, scope: Scope, has_calls: bool) -> Footprint | None:
    """The footprint of the statements, or None if an unseen or recursive callee may use more than it shows."""
    flow = Flow(scope.routine, whole=False)
    footprint = flow.walk(statements, scope)
    if has_calls and (flow.side_effects.unseen or flow.side_effects.recursive):
        return None
    return footprint


def footprint_of_references(refs: Iterable[Reference], changing: s.Body, scope: Scope) -> Footprint:
    """The footprint of these references, with no access taken as certain.

    The variables in its bounds count as written if the `changing` statements write them.
    """
    footprint = Footprint()
    names = Flow(scope.routine, whole=False).accesses.names
    changed = Flow(scope.routine, whole=False).walk(changing, scope).written
    for ref, inner, use in refs:
        if section := names.section(whole_part(ref, -1) if use.bulk and use.writes else ref, inner):
            read: Sections = {section.variable: (section,)}
            written = dict(read) if use.writes else {}
            footprint.may_do(Footprint(read, written))
    footprint.written |= {variable: sections for variable, sections in changed.items() if variable.scalar}
    return footprint
