"""Lets the first iteration that fails be the one to stop the program, on the main thread.

A thread that reaches a branch which ends in an error stop does not run it. It notes the private values that the branch
needs, unless an earlier iteration has failed, and skips the rest of its share. The branch runs after the loop.
"""

from dataclasses import dataclass

from psybuild.fortran import statements as s
from psybuild.fortran.layout import CONDITIONAL, indented
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.tree import Node
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.scopes.constants import type_of_symbol
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.safeguards.code import InsertionPoint, SafeguardCode, openmp_only, point_before
from psybuild.threads.safeguards.extremes import declared_like
from psybuild.threads.safeguards.stops import FailingBranch, Stops
from psybuild.transform.copies import Copier
from psybuild.transform.source import Source

_ZEROS = {"integer": "0", "real": "0", "complex": "0", "logical": ".false."}


@dataclass(frozen=True)
class DeferredStop:
    analysis: LoopAnalysis
    stops: Stops
    private: set[str]

    def code(self, source: Source, copier: Copier) -> SafeguardCode:
        self._check_can_skip(source)
        loop = self.analysis.loop
        failure = self._name(source, "failure")  # the number of the branch that failed first
        stopped = self._name(source, "stopped")
        label = copier.new_label()
        made = SafeguardCode(clauses=[f"firstprivate({stopped})"])
        second = loop.lines[1]
        skip = openmp_only(source, second.number, [f"if ({stopped}) go to {label}"])
        made.inside.append((loop.routine.top_of(second), skip))

        kept: dict[str, Variable] = {}
        for number, branch in enumerate(self.stops.branches, 1):
            needed = self._needed(branch)
            kept |= needed
            copies = {name: self._name(source, f"failed_{name}") for name in needed}
            point = point_before(branch.body[0], loop)
            if point.condition and _has_side_effects(branch):
                raise Unwritable  # it would be evaluated twice
            noting = self._note_if_earliest(failure, number, copies)
            made.inside.append(point.placed(source, [*noting, f"{stopped} = .true.", f"go to {label}"]))
            made.after_join += _replay(source, copier, branch, point, f"{failure} == {number}", copies)
        made.inside.append((loop.end, [source.tree.new_node("continue", loop.end.number, CONDITIONAL, label)]))

        made.declarations = [f"integer :: {failure}", f"logical :: {stopped}"]
        starting = [f"{failure} = 0", f"{stopped} = .false."]
        for name, variable in kept.items():
            copy = self._name(source, f"failed_{name}")
            made.declarations.append(f"{declared_like(variable, name)} :: {copy}")
            starting.append(f"{copy} = {_ZEROS[_type_name(variable)]}")
        made.before_fork = openmp_only(source, loop.first, starting)
        return made

    def _name(self, source: Source, purpose: str) -> str:
        return source.names.helper(self.analysis.loop.routine, purpose)

    def _check_can_skip(self, source: Source) -> None:
        """Raises Unwritable unless an iteration can jump to its end, and every way to fail is in the loop itself."""
        loop = self.analysis.loop
        end = loop.end
        shares_its_end = any(inner.lines[-1:] == [end] for inner in loop.inner)
        if shares_its_end or not end.text.startswith(("enddo", "continue")):
            raise Unwritable
        if not (source.tree.has_room_before(end) and source.tree.has_room_before(loop.lines[1])):
            raise Unwritable
        if self.stops.elsewhere or not self.analysis.sweep.step:
            raise Unwritable
        if not (source.place_to_declare(loop.routine) and means_intrinsic("kind", self.analysis.scope.routine)):
            raise Unwritable

    def _note_if_earliest(self, failure: str, number: int, copies: dict[str, str]) -> list[str]:
        counter = self.analysis.loop.variable
        precedes = "<" if self.analysis.sweep.step > 0 else ">"
        saving = [f"{copy} = {name}" for name, copy in copies.items()]
        return [
            "!$omp critical (psy_failure)",
            f"if ({failure} == 0 .or. {counter} {precedes} {copies[counter]}) then",
            *indented([f"{failure} = {number}", *saving]),
            "end if",
            "!$omp end critical (psy_failure)",
        ]

    def _needed(self, branch: FailingBranch) -> dict[str, Variable]:
        """The loop's counter, and the other private variables whose values a failing branch reads."""
        analysis = self.analysis
        for scope in _between(branch.scope, analysis.scope):
            if scope.variables or scope.declarations.symbols or scope.declarations.imports:
                raise Unwritable  # its names mean nothing after the loop
        read = branch.exposed_reads()
        counter = analysis.loop.variable
        needed = {counter: analysis.variables[counter]}
        for variable, name in analysis.names.items():
            if name in self.private and variable in read:
                needed[name] = variable
        for variable in needed.values():
            is_plain = variable.scalar and not variable.has("allocatable", "pointer") and not variable.scope.block_line
            if not is_plain or _type_name(variable) not in _ZEROS:
                raise Unwritable
        return needed


def _replay(
    source: Source, copier: Copier, branch: FailingBranch, point: InsertionPoint, test: str, copies: dict[str, str]
) -> list[Node]:
    """The branch again, for after the loop, with the values that the failing iteration had."""
    row = point.line.number
    restoring = [f"{name} = {copy}" for name, copy in copies.items()]
    nodes = openmp_only(source, row, [f"if ({test}) then", *indented(restoring)])
    if point.condition:
        nodes.append(copier.copy_action(point.line))
    else:
        nodes += copier.copy_statements(branch.body)
    return nodes + openmp_only(source, row, ["end if"])


def _has_side_effects(branch: FailingBranch) -> bool:
    condition_alone = s.If(branch.test.line, branch.test.condition, ())
    return bool(effects_of((condition_alone,), branch.scope).writes)


def _type_name(variable: Variable) -> str:
    return type_of_symbol(variable.symbol, variable.scope)[0]


def _between(inner: Scope, outer: Scope) -> list[Scope]:
    """The scopes of the constructs, other than `select`, from one scope out to another."""
    if inner is outer or inner.host is None:
        return []
    is_select = set(inner.variables) == {s.SELECTOR}
    return _between(inner.host, outer) if is_select else [inner, *_between(inner.host, outer)]
