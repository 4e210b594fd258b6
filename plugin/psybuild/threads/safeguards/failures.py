"""Lets the first iteration that fails be the one to stop the program, on the main thread.

A thread that reaches a branch which ends in an error stop does not run it. It notes the private values that the branch
needs, unless an earlier iteration has failed, and skips the rest of its share. The branch runs after the loop.
"""

from dataclasses import dataclass

from psybuild.fortran import statements as s
from psybuild.fortran.layout import CONDITIONAL, indented
from psybuild.fortran.printer import Unwritable
from psybuild.program.constants import type_of_symbol
from psybuild.program.effects import effects_of
from psybuild.program.flow import Flow
from psybuild.program.names import Scope, Variable
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.safeguards.extremes import declared_like
from psybuild.threads.safeguards.lines import Lines, code, spot_before
from psybuild.threads.safeguards.stops import Stops
from psybuild.transform.copies import Copier
from psybuild.transform.source import Source

_ZEROS = {"integer": "0", "real": "0", "complex": "0", "logical": ".false."}


@dataclass(frozen=True)
class Deferral:
    analysis: LoopAnalysis
    stops: Stops
    private: set[str]

    def lines(self, source: Source, copier: Copier) -> Lines:
        analysis, loop = self.analysis, self.analysis.loop
        last = loop.lines[-1]
        is_own_end = last.text.startswith(("enddo", "continue")) and not any(x.lines[-1:] == [last] for x in loop.inner)
        if not (
            is_own_end
            and source.tree.has_room_before(last)
            and analysis.sweep.step
            and source.place_to_declare(loop.routine)
        ):
            raise Unwritable
        if (
            self.stops.elsewhere
            or not source.tree.has_room_before(loop.lines[1])
            or not means_intrinsic("kind", analysis.scope.routine)
        ):
            raise Unwritable
        failure, label, made = source.helper_name(loop.routine, "failure"), copier.new_label(), Lines()
        stopped, kept = source.helper_name(loop.routine, "stopped"), dict[str, Variable]()
        for number, (holder, branch, scope) in enumerate(self.stops.branches, 1):
            needed = self._needed(branch, scope)
            kept |= needed
            copies = {name: source.helper_name(loop.routine, f"failed_{name}") for name in needed}
            is_earlier = f"{loop.variable} {'<' if analysis.sweep.step > 0 else '>'} {copies[loop.variable]}"
            noting = [f"{failure} = {number}", *(f"{copy} = {name}" for name, copy in copies.items())]
            statements = [f"if ({failure} == 0 .or. {is_earlier}) then", *indented(noting), "end if"]
            statements = ["!$omp critical (psy_failure)", *statements, "!$omp end critical (psy_failure)"]
            spot = spot_before(branch[0], loop)
            if spot.condition and effects_of((s.If(holder.line, holder.condition, ()),), scope).writes:
                raise Unwritable  # it would be evaluated twice
            made.inside.append(spot.placed(source, [*statements, f"{stopped} = .true.", f"go to {label}"]))
            restoring = [f"  {name} = {copy}" for name, copy in copies.items()]
            made.after_join += code(source, spot.line.number, [f"if ({failure} == {number}) then", *restoring])
            if spot.condition:
                made.after_join.append(copier.copy_action(spot.line))
            else:
                made.after_join += copier.copy_statements(branch)
            made.after_join += code(source, spot.line.number, ["end if"])
        top = loop.routine.top_of(loop.lines[1])
        made.inside.insert(0, (top, code(source, loop.lines[1].number, [f"if ({stopped}) go to {label}"])))
        made.clauses = [f"firstprivate({stopped})"]
        made.inside.append((last, [source.tree.new_node("continue", last.number, CONDITIONAL, label)]))
        made.declarations = [f"integer :: {failure}", f"logical :: {stopped}"]
        starting = [f"{failure} = 0", f"{stopped} = .false."]
        for name, variable in kept.items():
            copy = source.helper_name(loop.routine, f"failed_{name}")
            made.declarations.append(f"{declared_like(variable, name)} :: {copy}")
            starting.append(f"{copy} = {_ZEROS[type_of_symbol(variable.symbol, variable.scope)[0]]}")
        made.before_fork = code(source, loop.first, starting)
        return made

    def _needed(self, branch: s.Body, scope: Scope) -> dict[str, Variable]:
        """The loop's counter, and the other private variables whose values a failing branch reads."""
        analysis = self.analysis
        if any(
            each.variables or each.declarations.symbols or each.declarations.imports
            for each in _between(scope, analysis.scope)
        ):
            raise Unwritable  # its names mean nothing after the loop
        read = Flow(scope.routine, whole=False).walk(branch, scope).exposed
        found = {name: each for each, name in analysis.names.items() if name == analysis.loop.variable}
        found |= {name: each for each, name in analysis.names.items() if name in self.private and each in read}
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
