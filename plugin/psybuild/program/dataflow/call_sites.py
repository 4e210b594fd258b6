"""What one call does with its arguments, and what else it does.

The answer comes from the first of these that applies: the standard, for an intrinsic; the callee's summary; its
interface; a known library's table; and the worst case, for a procedure that cannot be seen.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from psybuild.costs import UNSEEN_CALL_WORK
from psybuild.fortran.expressions import Expr, Keyword, Ref, value_of
from psybuild.program import intrinsics
from psybuild.program.arrays.passing import runs_past_scalars
from psybuild.program.dataflow import library_calls
from psybuild.program.dataflow.access import Access, Mode
from psybuild.program.dataflow.callee_summaries import passed_procedures, summary_of
from psybuild.program.expressions.callees import Callee, callee_of, described_routine, may_be_hidden
from psybuild.program.libraries import LibraryRoutine, Parameter
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summary import NO_EFFECTS, Summary, Unseen

_UNSEEN_WORK = (((), UNSEEN_CALL_WORK),)
_ROLES = {"r": Mode.READ, "w": Mode.WRITE, "u": Mode.UPDATE, "-": Mode.INQUIRE}


class Target(NamedTuple):
    """A procedure that a call may run."""

    procedure: Scope
    actuals: dict[str, Expr]  # by the dummy's name; empty for a procedure that is only passed to the callee
    summary: Summary
    overruns: tuple[Unseen, ...]  # what it reaches by taking a scalar for the start of an array
    is_certain: bool  # it runs, and no other does


@dataclass(frozen=True, eq=False)
class ResolvedCall:
    """A `call` statement or a function reference. Its effects are `arguments`, `side_effects` and `targets`."""

    ref: Ref
    callee: Callee
    scope: Scope
    is_statement: bool

    @cached_property
    def library_routine(self) -> LibraryRoutine | None:
        return described_routine(self.callee, self.scope)

    @cached_property
    def is_promised_pure(self) -> bool:
        return not self.callee.library and self.scope.program.is_promised_pure(self.callee.name)

    @property
    def is_taken_for_array(self) -> bool:
        """Whether a name that may be an array or a function counts as an array, whose subscripts are only read."""
        return self.callee.maybe_data and (self.is_promised_pure or not self.scope.program.doubts_unseen)

    @cached_property
    def arguments(self) -> tuple[Access, ...]:
        """One for each actual argument, in order, and last one for the object of a type-bound call."""
        given = [*self.ref.args, Ref(self.ref.parts[:-1])] if self.callee.bound else self.ref.args
        if self.callee.library:
            return tuple(self._to_intrinsic(position, actual) for position, actual in enumerate(given))
        if routine := self.library_routine:
            return tuple(_to_library(*each) for each in library_calls.arguments(routine, self.ref))
        if self.callee.specifics:
            copied = self._passed_by_value()
            return tuple(_to_procedure(actual, actual in copied) for actual in map(value_of, given))
        runs_on = not self.is_promised_pure
        return tuple(Access(value_of(each), Mode.UPDATE, False, runs_on, is_worst_case=True) for each in given)

    @cached_property
    def variables(self) -> tuple[Access, ...]:
        """The accesses to those arguments that are variables, or may be. The others are values."""
        if self.is_taken_for_array:
            return ()
        return tuple(each for each in self.arguments if may_be_variable(each.expr, self.scope))

    @cached_property
    def side_effects(self) -> Summary:
        """What the call does that neither its arguments nor its targets show. It lists no uses."""
        name = self.callee.name
        if self.callee.library:
            return self._effects_of_intrinsic()
        if routine := self.library_routine:
            return self._effects_of_library(routine)
        if self.callee.specifics:
            return NO_EFFECTS
        unseen = () if self.is_promised_pure else (Unseen(name, maybe_data=self.is_taken_for_array),)
        return Summary(unseen=unseen, work=() if self.callee.maybe_data else _UNSEEN_WORK)

    def targets(self) -> list[Target]:
        """The callee's specifics, and then the procedures that it is passed and may call in turn.

        These are not cached, as asking for a summary is what records that a result depends on it.
        """
        if self.callee.library:
            return []
        passed = list(passed_procedures(self.ref, self.scope))
        is_certain = len(self.callee.specifics) == 1 and not passed
        found = []
        for specific in self.callee.specifics:
            actuals = self.callee.actuals(specific, self.ref)
            overruns = runs_past_scalars(specific, actuals, self.scope)
            found.append(Target(specific, actuals, summary_of(self.callee, specific), overruns, is_certain))
        return found + [Target(each, {}, self.scope.program.summary(each), (), False) for each in passed]

    def may_write(self, specific: Scope, dummy: Variable) -> bool:
        """Whether one of the callee's specifics may change the argument that a dummy stands for."""
        if dummy.has("intent(in)", "value") and not dummy.has("pointer"):
            return False
        return any(use.write and use.ref.name == dummy.name for use in summary_of(self.callee, specific).uses)

    def _passed_by_value(self) -> list[Expr]:
        found = []
        for specific in self.callee.specifics:
            for name, actual in self.callee.actuals(specific, self.ref).items():
                dummy = specific.variable(name)
                if dummy and dummy.has("value"):
                    found.append(actual)
        return found

    def _to_intrinsic(self, position: int, actual: Expr) -> Access:
        name = self.callee.name
        if position == len(self.ref.args):  # the object of one of LFRic's methods, whose data its own rules protect
            return Access(actual, Mode.INQUIRE)
        keyword = actual.name if isinstance(actual, Keyword) else ""
        mode = _ROLES[intrinsics.role(name, position, keyword)]
        return Access(value_of(actual), mode, certain=mode is not Mode.UPDATE, is_moved=name == "move_alloc")

    def _effects_of_intrinsic(self) -> Summary:
        name = self.callee.name
        return Summary(
            ordered=done_by(self.scope, intrinsics.order_shows(name, self.is_statement)),
            outside=self.is_statement,
            stops=name.endswith(("abort", "exit")),
            directives=intrinsics.synchronises(name),
            doubted=(name,) if may_be_hidden(name, self.scope) else (),
        )

    def _effects_of_library(self, routine: LibraryRoutine) -> Summary:
        return Summary(
            unseen=library_calls.unseen_in(routine, self.ref, self.scope),
            ordered=done_by(self.scope, f"calls {routine.name}") if routine.ordered else "",
            outside=routine.ordered,
            stops=routine.name == "mpi_abort",
            directives=routine.synchronises,
            work=_UNSEEN_WORK,
            library_calls=(routine.name,),
        )


def resolve_call(ref: Ref, scope: Scope, is_statement: bool = False) -> ResolvedCall | None:
    """The call that a reference makes, or None if it is data."""
    callee = callee_of(ref, scope, is_statement)
    if callee is None:
        return None
    key = ("call", ref, is_statement)
    call: ResolvedCall | None = scope.known.get(key)
    if call is None:
        call = scope.known[key] = ResolvedCall(ref, callee, scope, is_statement)
    return call


def may_be_variable(expr: Expr, scope: Scope) -> bool:
    """Whether an expression is a designator, or would be one if a name with no visible declaration were an array."""
    if not isinstance(expr, Ref):
        return False
    callee = callee_of(expr, scope)
    return callee is None or callee.maybe_data


def done_by(scope: Scope, effect: str) -> str:
    """An order-dependent effect, such as "does output", as `Summary.ordered` words it. Empty if there is none."""
    return f"'{scope.unit.name}' {effect}" if effect else ""


def _to_procedure(actual: Expr, by_value: bool) -> Access:
    return Access(actual, Mode.READ, certain=False) if by_value else Access(actual, Mode.BIND)


def _to_library(actual: Expr, parameter: Parameter) -> Access:
    if not parameter.writes:
        return Access(actual, Mode.READ, not parameter.array, parameter.array, parameter=parameter)
    mode = Mode.WRITE if parameter.defines else Mode.UPDATE
    is_unlisted = not parameter.name
    return Access(actual, mode, parameter.defines, parameter.array, is_unlisted, parameter=parameter)
