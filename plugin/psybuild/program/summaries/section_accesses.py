"""The accesses of single statements as array sections, and the work that they do."""

from collections.abc import Container, Iterable

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref
from psybuild.program import intrinsics, work
from psybuild.program.arrays.automatic import raise_to
from psybuild.program.arrays.passing import Passing, is_miscast, may_be_copied
from psybuild.program.arrays.sections import Section
from psybuild.program.dataflow import library_calls
from psybuild.program.dataflow.access import ALLOCATING, WRITING, Access, Mode, without_last_subscripts
from psybuild.program.dataflow.accesses import Event, accesses_of, accesses_of_declarations
from psybuild.program.dataflow.call_sites import ResolvedCall, Target
from psybuild.program.dataflow.side_effects import SideEffects
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.expressions.values import Values
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.names import GLOBAL, Scope, Variable
from psybuild.program.summaries.section_recorder import SectionRecorder
from psybuild.program.summary import ASSOCIATION, BOUNDS, Summary, Unseen, Use, Work


class SectionAccesses(SectionRecorder):
    """Accumulates what the statements do that a `Flow` walks over."""

    def __init__(self, values: Values, side_effects: SideEffects) -> None:
        super().__init__(values, side_effects)
        self.spellings: dict[Variable, str] = {}  # what callees call the variables that have no name here
        self.counters: set[Variable] = set()  # counters of the enclosing loops, which are known to be set
        # If given, a read of any variable outside this set is recorded with no subscripts.
        self.changing: Container[Variable] | None = None

    def statement(self, written: s.Statement, scope: Scope) -> None:
        """Record what a statement does, without the statements inside it."""
        statement = with_explicit_calls(written, scope)
        events = accesses_of(written, scope)
        if not isinstance(statement, s.Assign):
            self._events(events, scope)
        elif statement.pointer:
            self._pointer_assignment(statement, events, scope)
        else:
            self._assignment(statement, events, scope)

    def declarations(self, scope: Scope) -> None:
        self._events(accesses_of_declarations(scope), scope)
        self.side_effects.add_static_storage(scope)

    def extents(self, x: s.Assign, scope: Scope) -> list[Linear | None]:
        """The extents of an array assignment: those of the target or, in `s = sum(a)`, of the first argument."""
        arrays = [x.target]
        if isinstance(x.value, Ref) and x.value.name in intrinsics.TRANSFORMATIONAL:
            arrays += [arg for arg in x.value.args[:1] if isinstance(arg, Ref)]
        for array in arrays:
            if rank := type_of(array, scope).rank:
                return [self.values.size(array, dimension, scope) for dimension in range(rank)]
        return []

    def _assignment(self, x: s.Assign, events: tuple[Event, ...], scope: Scope) -> None:
        """The value and the work are found before the last event, which writes the target."""
        self._events(events[:-1], scope)
        variable = scope.variable(x.target.name) if x.target.bare else None
        value = self.values.of(x.value, scope) if variable and variable.symbol.type == "integer" else None
        cost: Work = {(): work.operations(x.value) + 1.0}
        if not (variable and variable.scalar):
            cost = work.repeated(cost, self.extents(x, scope))
        work.add(self.here.work, cost)
        self._events(events[-1:], scope)
        if variable and variable.scalar and not variable.has("pointer", "target", "equivalence", "volatile"):
            self.values.held[variable] = value

    def _pointer_assignment(self, x: s.Assign, events: tuple[Event, ...], scope: Scope) -> None:
        """`Designation` follows a pointer variable, but a component may later read or write its target unnoticed."""
        is_component = len(x.target.parts) > 1
        for event in events:
            if is_component and isinstance(event, Access) and event.mode is Mode.POINT_AT:
                self._access(Access(event.expr, Mode.UPDATE, certain=False, is_worst_case=True), scope)
            else:
                self._events((event,), scope)

    def _events(self, events: Iterable[Event], scope: Scope) -> None:
        for event in events:
            if isinstance(event, Access):
                if not (event.mode is Mode.READ and self._is_plain_read(event.ref, scope)):
                    self._access(event, scope)
            elif isinstance(event, ResolvedCall):
                self._call(event)
            else:
                self._include(event)

    def _is_plain_read(self, ref: Ref, scope: Scope) -> bool:
        """Deal with the most common reads, which need no section: of a counter, or of what does not change."""
        variable = scope.found.get(ref.name)
        if type(variable) is not Variable or len(ref.parts) > 1:
            return False
        if ref.bare and variable in self.counters:
            return True
        if self.changing is None or variable in self.changing:
            return False
        if variable.associate or variable.has("parameter", "pointer", "cray", "equivalence"):
            return False
        self.here.exposed.setdefault(variable, (Section(variable, exact=False),))
        return True

    def _access(self, access: Access, scope: Scope) -> None:
        mode = access.mode
        ref = without_last_subscripts(access.ref) if access.runs_on else access.ref
        by = "" if access.is_worst_case else scope.unit.name
        if mode in (Mode.READ, Mode.READ_TYPE, Mode.UPDATE):
            self._read(ref, scope, access.certain)
        if mode in WRITING:
            self._write(ref, scope, access.certain, by)
            if access.is_moved:
                self._write(ref, scope, False, by, BOUNDS)
        elif mode is Mode.INQUIRE:
            self._inquire(self.names.section(ref, scope))
        elif mode is Mode.REPOINT or mode in ALLOCATING:
            for part in (ASSOCIATION,) if mode is Mode.REPOINT else (BOUNDS, ASSOCIATION):
                self._write(without_last_subscripts(ref), scope, False, by, part)

    def _call(self, call: ResolvedCall) -> None:
        for access in sorted(call.variables, key=lambda each: each.mode in WRITING):
            self._access(self._narrowed(access, call), call.scope)
        self._include(call.side_effects)
        for specific in call.callee.specifics:
            self.side_effects.add_static_length(call.callee.name, specific, call.scope)
        for target in call.targets():
            self._apply(target, call.scope)

    def _narrowed(self, access: Access, call: ResolvedCall) -> Access:
        """The access to a library's buffer, kept to the section that is passed if the call's count shows that."""
        routine = call.library_routine
        buffer = access.parameter
        if not (routine and buffer and access.runs_on):
            return access
        fits = library_calls.stays_within(routine, call.ref, buffer.name, access.ref, call.scope, self.values)
        return access._replace(runs_on=not fits)

    def _include(self, summary: Summary, passing: Passing | None = None) -> None:
        """Record all of a summary but its uses. `passing` gives the values of a callee's trip counts."""
        self.side_effects.include(summary)
        self._forget_statics(summary.unseen)
        for factors, count in summary.work:
            trips = map(passing.value, factors) if passing else ()
            work.add(self.here.work, work.repeated({(): count}, trips))

    def _forget_statics(self, unseen: Iterable[Unseen]) -> None:
        self.values.statics_changed |= any(each.changes_anything for each in unseen)

    def _apply(self, target: Target, scope: Scope) -> None:
        """Apply a callee's summary, evaluating all its bounds and reads before any of its writes."""
        summary = target.summary
        passing = Passing(target.procedure, target.actuals, scope, self.values)
        placed = []
        for use in summary.uses:
            found = _in_caller(use, passing)
            if found and (section := self.names.section(found[0], scope)):
                placed.append((use, section, found[1] and use.certain and target.is_certain))
        automatic: Work = {}
        for factors, size in summary.automatic:
            work.add(automatic, work.repeated({(): size}, map(passing.value, factors)))
        raise_to(self.side_effects.automatic, automatic.items())
        self._include(summary, passing)
        for use, section, exact in sorted(placed, key=lambda each: each[0].write):
            if use.ref.name.startswith(GLOBAL):
                self.spellings.setdefault(section.variable, use.name)
            if use.write:
                self._write_section(section, exact, use.by if target.is_certain else "", use.part)
            elif use.part:
                self._inquire(section)
            else:
                self._read_section(section, exact)
        self.side_effects.add_unseen(target.overruns)
        self._forget_statics(target.overruns)
        self.here.ended |= summary.fails and target.is_certain


def _in_caller(use: Use, passing: Passing) -> tuple[Ref, bool] | None:
    """Translate a callee's use into the caller's reference, with whether that reference is exact."""
    if use.ref.name.startswith(GLOBAL):
        return passing.global_part(use.ref), True
    actual = passing.actuals.get(use.ref.name)
    dummy = passing.callee.variable(use.ref.name)
    if not isinstance(actual, Ref) or not dummy or callee_of(actual, passing.scope):
        return None
    if is_miscast(actual, passing.scope, dummy):
        return without_last_subscripts(actual), False
    placed = passing.place(use.ref)
    # A copy that is made for the call is copied back, with the elements that the callee did not set.
    if not dummy.has("intent(in)") and may_be_copied(actual, passing.scope, dummy):
        return actual, False
    if placed:
        return placed, True
    if dummy.symbol.shape and not type_of(actual, passing.scope).rank:  # an element, which stands for those after it
        return passing.columns(dummy) or without_last_subscripts(actual), False
    return actual, False
