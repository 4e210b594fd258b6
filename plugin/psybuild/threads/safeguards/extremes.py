"""Keeps the serial result of a real `max` or `min`, whatever the order in which threads meet its operands.

The order shows only through a NaN, or through zeros of both signs. So the threads note any such operand, and the loop
is then run again serially, from the values that it started with. See `repeating` for what that second run holds.
"""

from dataclasses import dataclass

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Op, Ref, named, references
from psybuild.fortran.layout import indented
from psybuild.fortran.printer import Unwritable, printed
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.extremes import ExtremeUpdate, extreme_updates
from psybuild.program.scopes.constants import type_of_symbol
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.program.summary import Overlap
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.safeguards.code import InsertionPoint, SafeguardCode, openmp_only, point_before
from psybuild.threads.safeguards.repeating import lines_to_leave_out
from psybuild.transform.copies import Copier
from psybuild.transform.source import Source

_INTRINSICS = ("abs", "huge", "kind", "sign")
_INDIRECT = {"allocatable", "pointer", "optional"}


@dataclass(frozen=True)
class SerialRerun:
    analysis: LoopAnalysis
    reductions: dict[str, str]  # all the loop's, with their operators
    extremes: dict[str, str]  # those that are a real `max` or `min`
    overlaps: tuple[Overlap, ...]
    private: set[str]  # the names of which each thread has a copy, the reductions too

    def code(self, source: Source, copier: Copier) -> SafeguardCode:
        self._check_is_declarable()
        loop = self.analysis.loop
        made = SafeguardCode(serial_if=self._tests_of_initial_values())
        nan = source.names.helper(loop.routine, "nan")
        minus = source.names.helper(loop.routine, "minus_zero")
        terms = {name: source.names.helper(loop.routine, f"term_{name}") for name in self.extremes}
        body = scoped(s.nested(loop.statement), self.analysis.scope)
        for update in extreme_updates(body, self.extremes):
            if watch := _watching(update, terms[update.name], nan, minus, self.analysis):
                point, statements = watch
                made.inside.append(point.placed(source, statements))
        if not made.inside:
            return made
        if not source.place_to_declare(loop.routine):
            raise Unwritable

        second_run = self._second_run(copier)
        initial = {name: source.names.helper(loop.routine, f"initial_{name}") for name in self.reductions}
        made.declarations = [f"logical :: {nan}, {minus}", *self._declarations(initial, terms)]
        saving = [f"{kept} = {name}" for name, kept in initial.items()]
        made.before_fork = openmp_only(source, loop.first, [*saving, f"{nan} = .false.", f"{minus} = .false."])
        made.clauses = [f"private({','.join(terms.values())})", f"reduction(.or.:{nan},{minus})"]

        is_zero = " .or. ".join(f"abs({name}) <= 0" for name in self.extremes)
        restoring = [f"{name} = {kept}" for name, kept in initial.items()]
        opening = [f"if ({nan} .or. ({minus} .and. ({is_zero}))) then", *indented(restoring)]
        made.after_join = openmp_only(source, loop.first, opening)
        made.after_join += second_run
        made.after_join += openmp_only(source, loop.first, ["end if"])
        return made

    def _check_is_declarable(self) -> None:
        analysis = self.analysis
        for name in self.reductions:
            variable = analysis.scope.variable(name)
            if (
                not (variable and variable.scalar)
                or variable.scope.block_line
                or variable.symbol.attributes & _INDIRECT
            ):
                raise Unwritable
        scopes = {analysis.scope, analysis.scope.routine, *(scope for _, scope in analysis.statements)}
        if not all(means_intrinsic(name, scope) for name in _INTRINSICS for scope in scopes):
            raise Unwritable

    def _tests_of_initial_values(self) -> list[str]:
        """Fortran that is true if an extreme starts from a value that would show the order."""
        tests = []
        for name, operator in self.extremes.items():
            is_in_range = f"{name} >= -huge({name})" if operator == "max" else f"{name} <= huge({name})"
            tests += [f".not. ({is_in_range})", _is_negative_zero(name)]
        return tests

    def _second_run(self, copier: Copier) -> list[Node]:
        left_out = lines_to_leave_out(self.analysis, set(self.reductions), self.private, self.overlaps)
        loop = self.analysis.loop
        return copier.copy([loop], lambda line, statement: Syntax("continue") if line in left_out else statement)

    def _declarations(self, initial: dict[str, str], terms: dict[str, str]) -> list[str]:
        declarations = []
        for name in self.reductions:
            variable = self.analysis.scope.variable(name)
            assert variable
            declarations.append(f"{declared_like(variable, name)} :: {initial[name]}")
            if name in terms:
                declarations.append(f"real(kind({name})) :: {terms[name]}")
        return declarations


def declared_like(variable: Variable, name: str) -> str:
    """The type of a number or a logical, for a declaration where it has this name."""
    return f"{type_of_symbol(variable.symbol, variable.scope)[0]}(kind({name}))"


def _is_negative_zero(name: str) -> str:
    return f"(abs({name}) <= 0 .and. sign(abs({name}) + 1, {name}) < 0)"


def _watching(
    update: ExtremeUpdate, term: str, nan: str, minus: str, analysis: LoopAnalysis
) -> tuple[InsertionPoint, list[str]] | None:
    """The statements that look at an update's operands, and their place. None if no operand can show the order."""
    statement = update.statement
    scope = update.scope
    if update.test and not update.operands()[0].sign_shows:
        return None
    evaluated = [statement.value, update.test.condition] if update.test else [statement.value]
    if any(_is_impure_call(ref, scope) for ref in references(*evaluated)):
        raise Unwritable  # it would be called twice
    point = point_before(statement, analysis.loop)
    value = Syntax.of(point.line).action.sides[1]
    if update.test:
        point = _before_the_test(update.test, update.name, analysis)
    statements = []
    for operand in update.operands(value):
        statements.append(f"{term} = {printed(operand.value)}")
        if operand.nan_shows:
            statements.append(f"{nan} = {nan} .or. .not. (abs({term}) >= 0)")
        if operand.sign_shows:
            statements.append(f"{minus} = {minus} .or. {_is_negative_zero(term)}")
    return point, statements


def _is_impure_call(ref: Ref, scope: Scope) -> bool:
    callee = callee_of(ref, scope)
    if not callee or callee.library:
        return False
    return not all(specific.unit.pure for specific in callee.specifics)


def _before_the_test(test: s.If, name: str, analysis: LoopAnalysis) -> InsertionPoint:
    """The place before `if (wet .and. x > s)`, under the conditions other than the comparison."""
    point = point_before(test, analysis.loop)
    if not point.line.text.startswith("if("):
        raise Unwritable
    waiting = [Syntax.of(point.line).condition]
    others = []
    while waiting:
        condition = waiting.pop()
        if named(name) not in references(condition):
            others.append(printed(condition))
        elif isinstance(condition, Op) and condition.op in (".and.", BRACKETS):
            waiting += reversed(condition.operands)
    return InsertionPoint(point.line, " .and. ".join(others))
