"""What single statements, expressions and calls read, write and otherwise do."""

from collections.abc import Container, Iterator
from contextlib import contextmanager

from psybuild.costs import UNSEEN_CALL_WORK
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Keyword, Part, Ref, children, operands, value_of, within
from psybuild.program import intrinsics, library_calls, work
from psybuild.program.automatic import raise_to
from psybuild.program.callees import Callee, callee_of, described_routine
from psybuild.program.derived import members
from psybuild.program.designation import Designation
from psybuild.program.effects import ALLOCATIONS, internal_file, is_read_only, passed_procedures, summary_of
from psybuild.program.expression_types import type_of
from psybuild.program.footprint import Footprint
from psybuild.program.libraries import LibraryRoutine
from psybuild.program.linear import Linear
from psybuild.program.names import GLOBAL, Scope, Variable
from psybuild.program.operations import finalised, finalised_locals, specification_expressions
from psybuild.program.passing import Passing, is_miscast, may_be_copied, runs_past_scalars
from psybuild.program.sections import Section
from psybuild.program.stack_use import result_bytes
from psybuild.program.summary import ASSOCIATION, BOUNDS, Summary, Unseen, Use, Work
from psybuild.program.values import Values


class Accesses:
    """Accumulates the reads, writes and side effects of the statements that a `Flow` walks over."""

    def __init__(self, values: Values) -> None:
        self.values, self.tracks, self.names = values, values.arrives, Designation(values)
        self.routine = values.routine
        self.here, self.line = Footprint(), 0
        # The routine that surely writes each variable unprotected, or "" if none does.
        self.writers: dict[Variable, str] = {}
        self.parts: dict[tuple[Section, str], None] = {}  # sections whose allocation or association changes
        self.asked: dict[Section, None] = {}  # sections whose allocation status or size is queried
        self.spellings: dict[Variable, str] = {}  # what callees call the variables that have no name here
        self.unseen: dict[Unseen, int] = {}  # each with the line of its first call
        self.ordered: tuple[str, int] | None = None
        self.library_calls: dict[str, int] = {}  # routines of known libraries, each with the line of its first call
        # What happens on paths that end in an error stop, which the three above leave out.
        self.failing_calls: dict[str, int] = {}  # unseen and library routines
        self.failing_order: tuple[str, int] | None = None
        self.outside = self.stops = self.directives = self.recursive = False
        self.stack = 0
        self.automatic: Work = {}  # the bytes of stack that callees need at sizes that only the run knows
        self.counters: set[Variable] = set()  # counters of the enclosing loops, which are known to be set
        # If given, a read of any variable outside this set is recorded with no subscripts.
        self.changing: Container[Variable] | None = None
        self._sure, self._failing = True, False

    @contextmanager
    def unsure(self, unsure: bool = True) -> Iterator[None]:
        """Do not count the writes made inside as sure: they are protected, or may never happen in a healthy run."""
        before, self._sure = self._sure, self._sure and not unsure
        yield
        self._sure = before

    @contextmanager
    def failing(self) -> Iterator[None]:
        """Enter a path that ends in an error stop. Its calls and its order-dependent effects are recorded apart."""
        before = self._failing, self.unseen, self.library_calls, self.ordered
        others = self.directives, self.recursive, self.stack
        self._failing, self.unseen, self.library_calls, self.ordered = True, {}, {}, None
        yield
        called = {each.name: line for each, line in self.unseen.items() if not each.pure} | self.library_calls
        self.failing_calls = called | self.failing_calls
        self.failing_order = self.failing_order or self.ordered
        self._failing, self.unseen, self.library_calls, self.ordered = before
        self.directives, self.recursive, self.stack = others
        self.stops = True

    def statement(self, x: s.Statement, scope: Scope) -> None:
        for name in finalised(x, scope):
            self.unseen.setdefault(Unseen(name), self.line)
        if isinstance(x, s.Assign):
            self._assignment(x, scope)
        elif isinstance(x, s.Call):
            self._reference(x.callee, scope, statement=True)
        elif isinstance(x, s.Action):
            self._action(x, scope)

    def declarations(self, scope: Scope) -> None:
        """Record what a scope's declarations do: evaluate bounds on entry, and run finalisers on exit."""
        for bound in specification_expressions(scope):
            self.read(bound, scope)
        self._note_own_order(_static_storage(scope))
        for name in finalised_locals(scope):
            self.unseen.setdefault(Unseen(name), self.line)

    def _assignment(self, x: s.Assign, scope: Scope) -> None:
        if x.pointer:
            if self.designated(x.value, scope) is None:
                self.read(x.value, scope)
            # The pointer component may later be used to read or write its target.
            elif x.target.parts[1:] and isinstance(x.value, Ref):
                self._use(x.value, scope, False, False)
                self._use(x.value, scope, True, False)
            return self.write(_without_last_subscripts(x.target), scope, ASSOCIATION)
        self.read(x.value, scope)
        variable = scope.variable(x.target.name) if x.target.bare else None
        value = self.values.of(x.value, scope) if variable and variable.symbol.type == "integer" else None
        cost: Work = {(): work.operations(x.value) + 1.0}
        work.add(self.here.work, cost if variable and variable.scalar else work.repeated(cost, self.extents(x, scope)))
        self.write(x.target, scope)
        if variable and variable.scalar and not variable.has("pointer", "target", "equivalence", "volatile"):
            self.values.held[variable] = value
        return None

    def extents(self, x: s.Assign, scope: Scope) -> list[Linear | None]:
        """The extents of an array assignment: those of the target or, in `s = sum(a)`, of the first argument."""
        arrays = [x.target]
        if isinstance(x.value, Ref) and x.value.name in intrinsics.TRANSFORMATIONAL:
            arrays += [arg for arg in x.value.args[:1] if isinstance(arg, Ref)]
        for array in arrays:
            if rank := type_of(array, scope).rank:
                return [self.values.size(array, dimension, scope) for dimension in range(rank)]
        return []

    def _action(self, x: s.Action, scope: Scope) -> None:
        file = internal_file(x, scope)
        for expr in (*x.reads, *filter(None, (x.format, None if file and x.keyword == "write" else x.unit))):
            self.read(expr, scope)
        if x.keyword in (s.UNMODELLED, s.ENTRY):
            self.unseen.setdefault(Unseen(f"a statement in '{self.routine.unit.name}'"), self.line)
        elif x.keyword not in ALLOCATIONS:
            self.outside = True
            self._note_own_order("" if file else "does input" if x.keyword == "read" else "does output")
        for ref in x.writes:
            variable = scope.variable(ref.name)
            if x.keyword not in ALLOCATIONS or (
                variable and variable.scalar and not variable.has("allocatable", "pointer")
            ):
                self.write(ref, scope, exact=x.keyword in ALLOCATIONS or ref.name in x.counters)
                continue
            for bound in ref.args:
                self.read(bound, scope)
            for part in (BOUNDS, ASSOCIATION):
                self.write(_without_last_subscripts(ref), scope, part)
        if file and x.keyword == "write":
            self.write(file, scope)

    def _note_own_order(self, what: str) -> None:
        self._note_order(what and f"'{self.routine.unit.name}' {what}")

    def _note_order(self, what: str) -> None:
        """Record the first order-dependent effect. Input or random numbers displace an effect of any other kind."""
        if what and (not self.ordered or intrinsics.takes_in(what) > intrinsics.takes_in(self.ordered[0])):
            self.ordered = what, self.line

    def designated(self, expr: Expr, scope: Scope) -> Section | None:
        """The section that an expression names, or None for a value. Only its subscripts are recorded as read."""
        if not isinstance(expr, Ref) or callee_of(expr, scope):
            return None
        for subscript in children(expr):
            self.read(subscript, scope)
        return self.names.section(expr, scope)

    def read(self, expr: Expr, scope: Scope) -> None:
        for ref in operands(expr):
            self._reference(ref, scope)

    def write(self, ref: Ref, scope: Scope, part: str = "", exact: bool = True) -> None:
        for subscript in within(ref):
            self._reference(subscript, scope)
        self._use(ref, scope, True, exact, self.routine.unit.name, part)

    def _reference(self, ref: Ref, scope: Scope, statement: bool = False) -> None:
        variable = scope.found.get(ref.name)
        is_data = type(variable) is Variable and not statement and len(ref.parts) == 1
        if is_data and ref.bare and variable in self.counters:
            return None
        if not (is_data and ref.bare) and (callee := callee_of(ref, scope, statement)):
            return self._call(callee, ref, scope, statement)
        for subscript in within(ref):
            self._reference(subscript, scope)
        is_steady = is_data and self.changing is not None and variable not in self.changing
        if (
            is_steady
            and isinstance(variable, Variable)
            and not (variable.associate or variable.has("parameter", "pointer", "cray", "equivalence"))
        ):
            self.here.exposed.setdefault(variable, (Section(variable, exact=False),))
            return None
        return self._use(ref, scope, False, True)

    def _use(self, ref: Ref, scope: Scope, write: bool, exact: bool, by: str = "", part: str = "") -> None:
        variable = scope.variable(ref.name)
        if variable is None or (not write and variable.symbol.type not in ("type", "") and not self._matters(variable)):
            return
        section = self.names.section(ref, scope)
        if section is None:
            return
        for each in (section, *(() if part else self._pointed_at(section, write))):
            self._touch(each if exact else each._replace(exact=False), write, by, part)

    def _matters(self, variable: Variable) -> bool:
        return self.tracks(variable) or variable.has("pointer", "cray")

    def _pointed_at(self, section: Section, write: bool) -> list[Section]:
        """The sections that an access may reach through a pointer. An unknown target is recorded as unseen."""
        variable = section.variable
        found = self.names.behind(variable) if variable.has("pointer") and self.values.whole else []
        hidden = variable.has("cray") or (variable.has("equivalence") and variable.static)
        if not self.tracks(variable):
            components = members(variable, section.path)[1:]
            hidden |= any("pointer" in symbol.attributes for symbol, _ in components)
        if hidden or found is None:
            self.unseen.setdefault(Unseen(f"what '{variable.name}' points at", pure=not write), self.line)
        return found or []

    def _touch(self, section: Section, write: bool, by: str, part: str) -> None:
        variable = section.variable
        if write:
            if is_read_only(variable) and variable.symbol.type != "type":
                return
            self.values.held[variable] = None
            if part or (variable.has("allocatable") and section.spans == ((),)):
                self.values.reshaped.add(variable)
            if part and not self._failing:
                self.parts[section._replace(exact=True), part] = None
            if not self._failing:
                self.writers[variable] = self.writers.get(variable) or (by if self._sure else "")
        if self.tracks(variable):
            self.here.write(section._replace(exact=section.exact and not part)) if write else self.here.read(section)

    def _call(self, callee: Callee, ref: Ref, scope: Scope, statement: bool) -> None:
        if callee.library:
            return self._library_call(callee, ref, scope, statement)
        given = (*map(value_of, ref.args), *([Ref(ref.parts[:-1])] if callee.bound else []))
        for actual in given:
            if self.designated(actual, scope) is None:
                self.read(actual, scope)
        if routine := described_routine(callee, scope):
            self._described_call(routine, ref, scope)
        elif not callee.specifics:
            self._unseen_call(callee, ref, given, scope)
        if any(map(_has_deferred_length, callee.specifics)):
            self._note_own_order(f"calls '{callee.name}', and gfortran keeps the length of its result in saved state")
        applied = [(each, callee.actuals(each, ref), summary_of(callee, each)) for each in callee.specifics]
        applied += [(each, {}, scope.program.summary(each)) for each in passed_procedures(ref, scope)]
        for specific, actuals, summary in applied:
            self._apply(
                summary, Passing(specific, actuals, scope, self.values), only=len(applied) == len(callee.specifics) == 1
            )
        return None

    def _unseen_call(self, callee: Callee, ref: Ref, given: tuple[Expr, ...], scope: Scope) -> None:
        promised = scope.program.is_promised_pure(callee.name)
        if not promised:
            self.unseen.setdefault(Unseen(callee.name, maybe_data=callee.maybe_data), self.line)
        if callee.maybe_data:
            return self._use(ref, scope, False, False)
        work.add(self.here.work, {(): UNSEEN_CALL_WORK})
        for actual in given:
            if isinstance(actual, Ref) and not callee_of(actual, scope):
                reach = actual if promised else _without_last_subscripts(actual)
                self._use(reach, scope, False, False)
                self._use(reach, scope, True, False)
        self.values.statics_changed |= not promised
        return None

    def _described_call(self, routine: LibraryRoutine, ref: Ref, scope: Scope) -> None:
        self.outside |= routine.ordered
        self.stops |= routine.name == "mpi_abort"
        self.directives |= routine.synchronises
        self.library_calls.setdefault(routine.name, self.line)
        self._note_own_order(f"calls {routine.name}" if routine.ordered else "")
        for unseen in library_calls.unseen_in(routine, ref, scope):
            self.unseen.setdefault(unseen, self.line)
            self.values.statics_changed |= unseen.changes_anything
        work.add(self.here.work, {(): UNSEEN_CALL_WORK})
        for actual, parameter in sorted(library_calls.arguments(routine, ref), key=lambda each: each[1].writes):
            if not isinstance(actual, Ref) or callee_of(actual, scope):
                continue
            runs_on = parameter.array and not library_calls.stays_within(
                routine, ref, parameter.name, actual, scope, self.values
            )
            reach = _without_last_subscripts(actual) if runs_on else actual
            if parameter.reads:
                self._use(reach, scope, False, not parameter.array)
            if parameter.writes:
                self._use(reach, scope, True, parameter.defines, self.routine.unit.name if parameter.name else "")

    def _library_call(self, callee: Callee, ref: Ref, scope: Scope, statement: bool) -> None:
        name = callee.name
        self.outside |= statement
        self.stops |= name.endswith(("abort", "exit"))
        self.directives |= intrinsics.synchronises(name)
        self._note_own_order(intrinsics.order_shows(name, statement))
        for position, arg in enumerate(ref.args):
            actual, role = value_of(arg), intrinsics.role(name, position, arg.name if isinstance(arg, Keyword) else "")
            if self.designated(actual, scope) is None or not isinstance(actual, Ref):
                self.read(actual, scope)
                continue
            if role == "-":
                self._ask(self.names.section(actual, scope))
            elif role != "w":
                self._use(actual, scope, False, role == "r")
            for part in (("", BOUNDS) if name == "move_alloc" else ("",)) if role in "wu" else ():
                self._use(actual, scope, True, role == "w" and not part, self.routine.unit.name, part)

    def _ask(self, section: Section | None) -> None:
        if section and self.tracks(section.variable):
            declared = members(section.variable, section.path)[-1][0]
            if not declared.attributes.isdisjoint(("allocatable", "pointer")):
                self.asked[section._replace(exact=True)] = None

    def _apply(self, summary: Summary, passing: Passing, only: bool) -> None:
        """Apply a callee's summary at a call, evaluating all its bounds and reads before any of its writes."""
        scope, planned = passing.scope, []
        for use in summary.uses:
            if placed := self._placed(use, passing):
                section = self.names.section(placed[0], scope)
                exact = placed[1] and use.certain and only
                planned += [(section if exact else section._replace(exact=False), use)] if section else []
        for name, actual in passing.actuals.items():
            dummy = passing.callee.variable(name)
            if dummy and isinstance(actual, Ref) and dummy.has("value") and not callee_of(actual, scope):
                self._use(actual, scope, False, False)
        automatic: Work = {}
        for factors, size in summary.automatic:
            work.add(automatic, work.repeated({(): size}, map(passing.value, factors)))
        raise_to(self.automatic, automatic.items())
        for factors, count in summary.work:
            work.add(self.here.work, work.repeated({(): count}, map(passing.value, factors)))
        for section, use in sorted(planned, key=lambda each: each[1].write):
            if use.ref.name[0] == GLOBAL:
                self.spellings.setdefault(section.variable, use.name)
            if use.part and not use.write:
                self._ask(section)
                continue
            for each in (section, *(() if use.part else self._pointed_at(section, use.write))):
                self._touch(each, use.write, use.by if only else "", use.part)
        beyond = runs_past_scalars(passing.callee, passing.actuals, scope)
        self.values.statics_changed |= bool(beyond)
        for unseen in (*summary.unseen, *beyond):
            self.unseen.setdefault(unseen, self.line)
        self._note_order(summary.ordered)
        for name in summary.library_calls:
            self.library_calls.setdefault(name, self.line)
        for name in summary.failing_calls:
            self.failing_calls.setdefault(name, self.line)
        if summary.failing_order and not self.failing_order:
            self.failing_order = summary.failing_order, self.line
        self.values.statics_changed |= any(each.changes_anything for each in summary.unseen)
        self.outside, self.stops = self.outside or summary.outside, self.stops or summary.stops
        self.directives, self.recursive = self.directives or summary.directives, self.recursive or summary.recursive
        self.stack = max(self.stack, summary.stack)
        self.here.ended |= summary.fails and only

    def _placed(self, use: Use, passing: Passing) -> tuple[Ref, bool] | None:
        """Translate a callee's use into the caller's reference, with whether that reference is exact."""
        if use.ref.name[0] == GLOBAL:
            return passing.global_part(use.ref), True
        actual, dummy = passing.actuals.get(use.ref.name), passing.callee.variable(use.ref.name)
        if not isinstance(actual, Ref) or not dummy or callee_of(actual, passing.scope):
            return None
        if is_miscast(actual, passing.scope, dummy):
            return _without_last_subscripts(actual), False
        placed = passing.place(use.ref)
        # A copy that is made for the call is copied back, with the elements that the callee did not set.
        if not dummy.has("intent(in)") and may_be_copied(actual, passing.scope, dummy):
            return actual, False
        if placed:
            return placed, True
        by_element = dummy.symbol.shape and not type_of(actual, passing.scope).rank
        return (passing.columns(dummy) or _without_last_subscripts(actual) if by_element else actual), False


def _static_storage(scope: Scope) -> str:
    """A phrase for what a routine or construct has, other than variables, that the compiler's flags make static."""
    if "recursive" in scope.unit.prefix:
        return ""
    compilation = scope.program.others.compilation(scope.program.file_of(scope.unit))
    if scope.block_line:
        has_names = any(each.associate is not None for name, each in scope.variables.items() if name != s.SELECTOR)
        return "has an associate name that the compiler's flags save" if has_names and compilation.saves_locals else ""
    limit = 0 if compilation.saves_locals else compilation.static_above
    return "has a result that the compiler saves" if limit is not None and result_bytes(scope) > limit else ""


def _has_deferred_length(function: Scope) -> bool:
    result = function.variable(function.unit.result) if function.unit.result else None
    return bool(result and result.symbol.type == "character" and ":" in result.symbol.kind)


def _without_last_subscripts(ref: Ref) -> Ref:
    return Ref((*ref.parts[:-1], Part(ref.parts[-1].name)))
