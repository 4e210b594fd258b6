"""Which variables some statements, and everything that they call, may read and write. Subscripts play no part."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, named
from psybuild.program.dataflow.access import ALLOCATING, DEFINING, WRITING, Access, Mode, is_read_only
from psybuild.program.dataflow.accesses import Event, accesses_of, accesses_of_declarations
from psybuild.program.dataflow.call_sites import ResolvedCall, Target
from psybuild.program.scopes.names import GLOBAL, Scope, Variable
from psybuild.program.summary import ASSOCIATION, BOUNDS, Summary, Unseen


@dataclass
class Effects:
    reads: dict[Variable, None] = field(default_factory=dict)
    # For each variable and part: the routine that surely writes it unprotected, or "" if it only may be written.
    writes: dict[tuple[Variable, str], str] = field(default_factory=dict)
    unseen: dict[Unseen, None] = field(default_factory=dict)
    directives: bool = False
    outside: bool = False  # input, output or the state of a runtime library
    stops: bool = False
    library_calls: dict[str, None] = field(default_factory=dict)

    def write(self, variable: Variable, part: str, by: str) -> None:
        self.writes[variable, part] = self.writes.get((variable, part)) or by

    def include(self, other: "Effects") -> None:
        self.reads |= other.reads
        for (variable, part), by in other.writes.items():
            self.write(variable, part, by)
        self.unseen |= other.unseen
        self.directives |= other.directives
        self.outside |= other.outside
        self.stops |= other.stops
        self.library_calls |= other.library_calls

    @property
    def changes_anything(self) -> bool:
        """Whether an unseen, impure callee is called, which may write whatever it can reach."""
        return any(each.changes_anything for each in self.unseen)


def effects_of(body: s.Body, scope: Scope) -> Effects:
    """The effects of some statements and their callees. The result may be cached, so do not change it."""
    if len(body) == 1:
        return _of_statement(body[0], scope)
    total = Effects()
    for statement in body:
        total.include(_of_statement(statement, scope))
    return total


def _of_statement(statement: s.Statement, scope: Scope) -> Effects:
    effects: Effects | None = scope.known.get(("effects", statement))
    if effects is None:
        effects = Effects()
        inner = scope.block(statement) if isinstance(statement, s.Block) else scope
        for each in s.nested(statement):
            effects.include(_of_statement(each, inner))
        if inner is not scope:
            _add_events(effects, accesses_of_declarations(inner), inner)
        _add_events(effects, accesses_of(statement, scope), scope)
        scope.known["effects", statement] = effects
    return effects


def _add_events(effects: Effects, events: Iterable[Event], scope: Scope) -> None:
    for event in events:
        if isinstance(event, Access):
            _add_access(effects, event, scope)
        elif isinstance(event, ResolvedCall):
            _add_events(effects, (*event.variables, event.side_effects), scope)
            for target in event.targets():
                _add_target(effects, target, scope)
        else:
            _add_side_effects(effects, event)


def _add_access(effects: Effects, access: Access, scope: Scope) -> None:
    ref = access.ref
    mode = access.mode
    if mode not in DEFINING and (variable := scope.variable(ref.name)):
        effects.reads[variable] = None
    if mode is not Mode.READ:
        is_possible = access.is_worst_case or mode is Mode.POINT_AT
        for part in _parts_written(access):
            _write(effects, ref, scope, "" if is_possible else scope.unit.name, part)


def _parts_written(access: Access) -> tuple[str, ...]:
    if access.mode in WRITING:
        return ("", BOUNDS) if access.is_moved else ("",)
    if access.mode in ALLOCATING:
        return ("", BOUNDS, ASSOCIATION)
    if access.mode is Mode.POINT_AT:  # it may later be written through the pointer
        return ("",)
    return (ASSOCIATION,) if access.mode is Mode.REPOINT else ()


def _add_target(effects: Effects, target: Target, scope: Scope) -> None:
    for use in target.summary.uses:
        name = use.ref.name
        outer = scope.program.variable(name, use.name) if name.startswith(GLOBAL) else None
        actual = named(name) if outer else target.actuals.get(name)
        if isinstance(actual, Ref) and use.write:
            _write(effects, Ref(actual.parts + use.ref.parts[1:]), scope, use.by, use.part)
        elif outer:
            effects.reads[outer] = None
    _add_side_effects(effects, target.summary)
    effects.unseen |= dict.fromkeys(target.overruns)


def _add_side_effects(effects: Effects, summary: Summary) -> None:
    effects.unseen |= dict.fromkeys(summary.unseen)
    effects.directives |= summary.directives
    effects.outside |= summary.outside
    effects.stops |= summary.stops
    effects.library_calls |= dict.fromkeys(summary.library_calls)


def _write(effects: Effects, ref: Ref, scope: Scope, by: str, part: str) -> None:
    variable = scope.variable(ref.name)
    if variable is None or variable.has("parameter"):
        return
    selector = variable.associate
    if isinstance(selector, Ref) and variable.scope.host:
        keeps_components = len(selector.parts) == 1
        outer = Ref(selector.parts + ref.parts[1:]) if keeps_components else selector
        _write(effects, outer, variable.scope.host, by, part)
    elif variable.symbol.type == "type" or not is_read_only(variable):  # a read-only structure may hold pointers
        effects.write(variable, ref.parts[1].name if ref.parts[1:] else part, by)
