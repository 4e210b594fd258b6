"""Keeps the serial result of a real `max` or `min`, whatever the order in which threads meet its operands.

The order shows only through a NaN, or through zeros of both signs. So the threads note any such operand, and the loop
is then run again serially, from the values that it started with. See `repeating` for what that second run holds.
"""

from dataclasses import dataclass

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Op, named, references
from psybuild.fortran.printer import Unwritable, printed
from psybuild.fortran.syntax import Syntax
from psybuild.program.callees import callee_of
from psybuild.program.constants import type_of_symbol
from psybuild.program.extremes import ExtremeUpdate, extreme_updates
from psybuild.program.names import Variable, scoped
from psybuild.program.summary import Overlap
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.safeguards.lines import Lines, Spot, code, spot_before
from psybuild.threads.safeguards.repeating import lines_to_leave_out
from psybuild.transform.copies import Copier
from psybuild.transform.source import Source

_INTRINSICS = ("abs", "huge", "kind", "sign")


@dataclass(frozen=True)
class Rerun:
    analysis: LoopAnalysis
    reductions: dict[str, str]  # all the loop's, with their operators
    extremes: dict[str, str]  # those that are a real `max` or `min`
    overlaps: tuple[Overlap, ...]
    private: set[str]  # the names of which each thread has a copy, the reductions too

    def lines(self, source: Source, copier: Copier) -> Lines:
        analysis, loop = self.analysis, self.analysis.loop
        variables = {name: analysis.scope.variable(name) for name in self.reductions}
        is_declarable = all(
            x and x.scalar and not x.scope.block_line and not x.symbol.attributes & _INDIRECT
            for x in variables.values()
        )
        scopes = {analysis.scope, analysis.scope.routine, *(scope for _, scope in analysis.statements)}
        if not is_declarable or not all(means_intrinsic(name, scope) for name in _INTRINSICS for scope in scopes):
            raise Unwritable
        made = Lines()
        for name, operator in self.extremes.items():
            beyond = f"{name} >= -huge({name})" if operator == "max" else f"{name} <= huge({name})"
            made.serial_if += [f".not. ({beyond})", _is_negative_zero(name)]
        nan, minus = (source.helper_name(loop.routine, name) for name in ("nan", "minus_zero"))
        operands = {name: source.helper_name(loop.routine, f"term_{name}") for name in self.extremes}
        for update in extreme_updates(scoped(s.nested(loop.statement), analysis.scope), self.extremes):
            if watch := _watching(update, operands[update.name], nan, minus, analysis):
                made.inside.append(watch[0].placed(source, watch[1]))
        if not made.inside:
            return made
        if not source.place_to_declare(loop.routine):
            raise Unwritable
        left_out = lines_to_leave_out(analysis, set(self.reductions), self.private, self.overlaps)
        copy = copier.copy([loop], lambda line, statement: Syntax("continue") if line in left_out else statement)
        initial = {name: source.helper_name(loop.routine, f"initial_{name}") for name in self.reductions}
        made.declarations = [f"logical :: {nan}, {minus}"]
        for name, variable in variables.items():
            assert variable
            made.declarations.append(f"{declared_like(variable, name)} :: {initial[name]}")
            made.declarations += [f"real(kind({name})) :: {operands[name]}"] if name in operands else []
        saving = [f"{kept} = {name}" for name, kept in initial.items()]
        made.before_fork = code(source, loop.first, [*saving, f"{nan} = .false.", f"{minus} = .false."])
        made.clauses = [f"private({','.join(operands.values())})", f"reduction(.or.:{nan},{minus})"]
        is_zero = " .or. ".join(f"abs({name}) <= 0" for name in self.extremes)
        restoring = [f"  {name} = {kept}" for name, kept in initial.items()]
        made.after_join = code(source, loop.first, [f"if ({nan} .or. ({minus} .and. ({is_zero}))) then", *restoring])
        made.after_join += [*copy, *code(source, loop.first, ["end if"])]
        return made


_INDIRECT = {"allocatable", "pointer", "optional"}


def declared_like(variable: Variable, name: str) -> str:
    """The type of a number or a logical, for a declaration where it has this name."""
    return f"{type_of_symbol(variable.symbol, variable.scope)[0]}(kind({name}))"


def _is_negative_zero(name: str) -> str:
    return f"(abs({name}) <= 0 .and. sign(abs({name}) + 1, {name}) < 0)"


def _watching(
    update: ExtremeUpdate, term: str, nan: str, minus: str, analysis: LoopAnalysis
) -> tuple[Spot, list[str]] | None:
    """The statements that look at an update's operands, and their place. None if no operand can show the order."""
    x, scope = update.statement, update.scope
    if update.test and not update.operands()[0].sign_shows:
        return None
    callees = (callee_of(ref, scope) for ref in references(x.value, *([update.test.condition] if update.test else [])))
    if any(each and not each.library and not all(y.unit.pure for y in each.specifics) for each in callees):
        raise Unwritable  # it would be called twice
    spot = spot_before(x, analysis.loop)
    value = Syntax.of(spot.line).action.sides[1]
    if update.test:
        spot = _before_the_test(update.test, update.name, analysis)
    statements = []
    for operand in update.operands(value):
        statements.append(f"{term} = {printed(operand.value)}")
        if operand.nan_shows:
            statements.append(f"{nan} = {nan} .or. .not. (abs({term}) >= 0)")
        if operand.sign_shows:
            statements.append(f"{minus} = {minus} .or. {_is_negative_zero(term)}")
    return spot, statements


def _before_the_test(test: s.If, name: str, analysis: LoopAnalysis) -> Spot:
    """The place before `if (wet .and. x > s)`, under the conditions other than the comparison."""
    spot = spot_before(test, analysis.loop)
    if not spot.line.text.startswith("if("):
        raise Unwritable
    waiting, others = [Syntax.of(spot.line).condition], []
    while waiting:
        condition = waiting.pop()
        if named(name) not in references(condition):
            others.append(printed(condition))
        elif isinstance(condition, Op) and condition.op in (".and.", BRACKETS):
            waiting += reversed(condition.operands)
    return Spot(spot.line, " .and. ".join(others))
