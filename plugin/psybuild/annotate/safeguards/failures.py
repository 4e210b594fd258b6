"""Lets the first iteration that fails be the one to stop the program, on the main thread.

A thread that reaches a branch which ends in an error stop does not run it. It notes the private values that the branch
needs, unless an earlier iteration has failed, and goes on to its next iteration. The branch runs after the loop.
"""

from dataclasses import dataclass, field

from psybuild.annotate.copies import Copier
from psybuild.annotate.guards import means_intrinsic
from psybuild.annotate.ledger import Refusal
from psybuild.annotate.safeguards.extremes import declared_like
from psybuild.annotate.safeguards.lines import Lines, code, indented, spot_before
from psybuild.annotate.source import Source
from psybuild.annotate.study import Study
from psybuild.annotate.writing import CONDITIONAL, Unwritable
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.program.callees import callee_of
from psybuild.program.calls import Calls
from psybuild.program.constants import constant_condition, type_of_symbol
from psybuild.program.effects import effects_of, fails
from psybuild.program.flow import Flow
from psybuild.program.names import Scope, Variable
from psybuild.program.operations import spelt_out
from psybuild.program.survey import OUTPUT, VARYING, stop_message

_ZEROS = {"integer": "0", "real": "0", "complex": "0", "logical": ".false."}


@dataclass
class Stops:
    """The ways in which a loop may end the program."""

    branches: list[tuple[s.If, s.Body, Scope]] = field(default_factory=list)  # its own, which always fail
    elsewhere: int = 0  # the line of another way, such as a callee that may stop
    messages: set[str] = field(default_factory=set)  # of all of them

    @property
    def shows_order(self) -> bool:
        """Whether what the program says as it stops may depend on which iteration stops it."""
        return len(self.messages) > 1 or not self.messages.isdisjoint((OUTPUT, VARYING))


def stops_in(body: s.Body, scope: Scope, calls: Calls, found: Stops, in_branch: bool = False) -> Stops:
    for written in body:
        x = spelt_out(written, scope)
        messages = _messages(x, scope, calls, in_branch)
        found.messages |= messages
        if messages and not in_branch:
            found.elsewhere = found.elsewhere or x.line
        if not isinstance(written, s.If):
            stops_in(s.nested(x), scope.block(x) if isinstance(x, s.Block) else scope, calls, found, in_branch)
            continue
        known = constant_condition(written.condition, scope)
        for branch, is_taken in ((written.then, True), (written.otherwise, False)):
            if known in (None, is_taken):
                is_failing = not in_branch and fails(branch, scope) and _surely_ends(branch, scope, calls)
                found.branches += [(written, branch, scope)] if is_failing else []
                stops_in(branch, scope, calls, found, in_branch or is_failing)
    return found


def _surely_ends(branch: s.Body, scope: Scope, calls: Calls) -> bool:
    """Whether a failing branch ends the program by itself. `MPI_Abort` only makes its best attempt, and may return."""
    flow = Flow(scope.routine, whole=False)
    flow.walk(branch, scope)
    if not (flow.accesses.failing_calls or flow.accesses.library_calls):
        return True
    return bool(stops_in(branch, scope, calls, Stops(), in_branch=True).messages - {OUTPUT})


def _messages(x: s.Statement, scope: Scope, calls: Calls, in_branch: bool) -> set[str]:
    if isinstance(x, s.Jump):
        return {stop_message(x, scope.routine)} if x.kind == "stop" else set()
    if in_branch and isinstance(x, s.Action):
        return {OUTPUT}
    found: set[str] = set()
    for ref in references(*s.expressions(x)):
        is_statement = isinstance(x, s.Call) and ref == x.callee
        callee = callee_of(ref, scope, is_statement)
        if callee is None or scope.program.is_promised_pure(callee.name):
            continue
        bodies = [each for each in callee.specifics if not each.unit.interface_only]
        if is_statement and not bodies and (in_branch or effects_of((x,), scope).stops):
            found.add(OUTPUT)
        for each in bodies:
            found |= calls.stops(each.key) if in_branch or scope.program.summary(each).stops else set()
    return found


@dataclass(frozen=True)
class Deferral:
    study: Study
    stops: Stops
    private: set[str]

    def lines(self, source: Source, copier: Copier) -> Lines:
        study, loop = self.study, self.study.loop
        last = loop.lines[-1]
        is_own_end = last.text.startswith(("enddo", "continue")) and not any(x.lines[-1:] == [last] for x in loop.inner)
        if not (is_own_end and last.source.leads and study.sweep.step and source.place_to_declare(loop.routine)):
            raise Unwritable
        if self.stops.elsewhere or not means_intrinsic("kind", study.scope.routine):
            raise Unwritable
        failure, label, made = source.helper_name(loop.routine, "failure"), copier.new_label(), Lines()
        kept: dict[str, Variable] = {}
        for number, (holder, branch, scope) in enumerate(self.stops.branches, 1):
            needed = self._needed(branch, scope)
            kept |= needed
            copies = {name: source.helper_name(loop.routine, f"failed_{name}") for name in needed}
            is_earlier = f"{loop.variable} {'<' if study.sweep.step > 0 else '>'} {copies[loop.variable]}"
            noting = [f"{failure} = {number}", *(f"{copy} = {name}" for name, copy in copies.items())]
            statements = [f"if ({failure} == 0 .or. {is_earlier}) then", *indented(noting), "end if"]
            statements = ["!$omp critical (psy_failure)", *statements, "!$omp end critical (psy_failure)"]
            spot = spot_before(branch[0], loop)
            if spot.condition and effects_of((s.If(holder.line, holder.condition, ()),), scope).writes:
                raise Unwritable  # it would be evaluated twice
            made.inside.append(spot.rows(source, [*statements, f"go to {label}"]))
            restoring = [f"  {name} = {copy}" for name, copy in copies.items()]
            made.after_join += code(source, spot.line.number, [f"if ({failure} == {number}) then", *restoring])
            if spot.condition:
                made.after_join += copier.copy_statement(spot.line, spot.condition)
            else:
                made.after_join += copier.copy_statements(branch)
            made.after_join += code(source, spot.line.number, ["end if"])
        made.inside.append((last.number, source.written("continue", last.number, CONDITIONAL, label)))
        made.declarations, starting = [f"integer :: {failure}"], [f"{failure} = 0"]
        for name, variable in kept.items():
            copy = source.helper_name(loop.routine, f"failed_{name}")
            made.declarations.append(f"{declared_like(variable, name)} :: {copy}")
            starting.append(f"{copy} = {_ZEROS[type_of_symbol(variable.symbol, variable.scope)[0]]}")
        made.before_fork = code(source, loop.first, starting)
        return made

    def _needed(self, branch: s.Body, scope: Scope) -> dict[str, Variable]:
        """The loop's counter, and the other private variables whose values a failing branch reads."""
        study = self.study
        if any(
            each.variables or each.declarations.symbols or each.declarations.imports
            for each in _between(scope, study.scope)
        ):
            raise Unwritable  # its names mean nothing after the loop
        read = Flow(scope.routine, whole=False).walk(branch, scope).exposed
        found = {name: each for each, name in study.names.items() if name == study.loop.variable}
        found |= {name: each for each, name in study.names.items() if name in self.private and each in read}
        for variable in found.values():
            is_plain = variable.scalar and not variable.has("allocatable", "pointer") and not variable.scope.block_line
            if not is_plain or type_of_symbol(variable.symbol, variable.scope)[0] not in _ZEROS:
                raise Unwritable
        return found


def _between(inner: Scope, outer: Scope) -> list[Scope]:
    """The scopes of the constructs, other than `select`, from one scope out to another."""
    if inner is outer or inner.host is None:
        return []
    is_select = set(inner.variables) == {s.SELECTOR}
    return _between(inner.host, outer) if is_select else [inner, *_between(inner.host, outer)]


def refusal_for(stops: Stops) -> Refusal:
    line = stops.elsewhere or stops.branches[0][0].line
    return Refusal("it may stop with a message, and on threads another iteration than the first could give it", line)
