"""Makes a kernel's real `max` and `min` reductions give the serial result.

The kernel is launched only from an ordinary initial value. It notes any NaN or negative zero among its operands, and
is run again on the host if one of them may have decided the result.
"""

from dataclasses import dataclass, field

from psybuild.device.dialect import has_associate
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Literal, Op, Ref, references
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.printer import Unwritable, operand, printed, with_brackets
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.expressions.extremes import ExtremeUpdate, extreme_updates
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop

_INTRINSICS = ("abs", "huge", "sign", "real")


@dataclass
class ExtremeTests:
    """The tests that go with one kernel's real extremes. Those in the kernel stand before the line that is given."""

    initial: list[str] = field(default_factory=list)  # that must hold to launch it
    nans: list[tuple[Line, str]] = field(default_factory=list)
    negative_zeros: list[tuple[Line, str]] = field(default_factory=list)
    signed: dict[str, None] = field(default_factory=dict)  # the results that a negative zero may decide

    @property
    def may_rerun(self) -> bool:
        return bool(self.nans or self.negative_zeros)


def extreme_tests(analysis: LoopAnalysis, reductions: dict[str, str], shared: list[str]) -> ExtremeTests:
    """The tests for a kernel with these reductions. Raises Refusal if they cannot be written, or it cannot rerun."""
    tests = ExtremeTests()
    extremes = [name for name, operator in reductions.items() if operator in ("max", "min")]
    names = [name for name in extremes if _is_real(name, analysis.scope)]
    try:
        for name in names:
            if not _starts_ordinary(name, analysis.loop):
                tests.initial.append(f"abs({name}) <= huge({name}) .and. .not. ({_is_negative_zero(name)})")
            for update in extreme_updates(analysis.statements, {name}):
                _watch(update, analysis.loop, tests)
        if tests.initial or tests.may_rerun:
            _check_intrinsics(analysis.scope)
        if tests.may_rerun:
            _check_can_rerun(analysis, shared)
    except Unwritable:
        raise _refusal(names[0], "the tests for those cannot be written here") from None
    except Refusal as refusal:
        raise _refusal(names[0], refusal.reason) from None
    return tests


def _refusal(name: str, why: str) -> Refusal:
    return Refusal(f"a NaN or a negative zero would make '{name}' depend on the order, and {why}")


def _is_real(name: str, scope: Scope) -> bool:
    variable = scope.variable(name)
    return bool(variable and variable.symbol.type == "real")


def _watch(update: ExtremeUpdate, loop: Loop, tests: ExtremeTests) -> None:
    """Adds the tests of an update's operands."""
    statement = update.test or update.statement
    for value, nan_shows, sign_shows in update.operands():
        if isinstance(value, Literal):
            continue
        if not _is_repeatable(value, update.scope):
            raise Unwritable
        text = printed(operand(with_brackets(value)))
        if sign_shows:
            tests.negative_zeros.append((_line_of(statement, loop), _is_negative_zero(text)))
            tests.signed[update.name] = None
        if nan_shows:
            tests.nans.append((_line_of(statement, loop), f"{text} /= {text}"))


def _is_repeatable(value: Expr, scope: Scope) -> bool:
    """Whether the value is a scalar that a test may evaluate again."""
    for ref in references(value):
        callee = callee_of(ref, scope)
        if callee and not callee.library and not all(map(_only_reads, callee.specifics)):
            return False
    return not type_of(value, scope).rank


def _only_reads(routine: Scope) -> bool:
    return not any(use.write for use in routine.program.summary(routine).uses)


def _is_negative_zero(value: str) -> str:
    return f"{value} == 0 .and. sign(1., real({value})) < 0"


def _line_of(statement: s.Statement, loop: Loop) -> Line:
    """The first line of a statement, which other lines can go before."""
    alike = (x for x in s.walk((loop.statement,)) if x.line == statement.line and type(x) is type(statement))
    lines = loop.routine.lines_of(next(alike, statement))
    if not lines or lines[0].label or not lines[0].source.leads:
        raise Unwritable
    return lines[0]


def _starts_ordinary(name: str, loop: Loop) -> bool:
    """Whether the statement before the loop sets the variable to a finite constant other than a negative zero."""
    at = loop.siblings.index(loop.statement)
    before = loop.siblings[at - 1] if at else None
    if not (isinstance(before, s.Assign) and before.target.bare and before.target.name == name):
        return False
    value = before.value
    if isinstance(value, Literal):
        return True
    if isinstance(value, Op) and value.op == "-" and len(value.operands) == 1:
        value = value.operands[0]
    return isinstance(value, Ref) and value.name == "huge"


def _check_intrinsics(scope: Scope) -> None:
    if not all(means_intrinsic(name, scope) for name in _INTRINSICS):
        raise Unwritable


def _check_can_rerun(analysis: LoopAnalysis, shared: list[str]) -> None:
    if not has_associate(analysis.scope):
        raise Unwritable
    for variable, name in analysis.names.items():
        read = {section.path for section in analysis.body.exposed.get(variable, ())}
        written = {section.path for section in analysis.body.written.get(variable, ())}
        if name in shared and read & written:
            raise Refusal(f"it could not then run again, as it changes '{name}'")
