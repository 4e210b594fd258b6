"""Makes a kernel's real `max` and `min` reductions give the serial result.

The order of a reduction shows only with NaNs, and in the sign of a zero. So the kernel is launched only from an
ordinary initial value, notes such operands, and is run again on the host if one of them may have decided the result.
"""

from dataclasses import dataclass, field

from psybuild.device.dialect import has_associate
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Literal, Op, Ref, references, value_of
from psybuild.fortran.printer import Unwritable, operand, printed, with_brackets
from psybuild.fortran.source import Line
from psybuild.program import intrinsics
from psybuild.program.callees import callee_of
from psybuild.program.expression_types import type_of
from psybuild.program.names import Scope
from psybuild.program.updates import conditional_extreme
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop

_USED = ("abs", "huge", "sign", "real")


@dataclass
class Extremes:
    """The tests that go with one kernel's real extremes. Those in the kernel stand before the line that is given."""

    initial: list[str] = field(default_factory=list)  # that must hold to launch it
    nans: list[tuple[Line, str]] = field(default_factory=list)
    negative_zeros: list[tuple[Line, str]] = field(default_factory=list)
    signed: dict[str, None] = field(default_factory=dict)  # the results that a negative zero may decide

    @property
    def may_rerun(self) -> bool:
        return bool(self.nans or self.negative_zeros)


def extremes_of(analysis: LoopAnalysis, reductions: dict[str, str], shared: list[str]) -> Extremes:
    """The tests for a kernel with these reductions. Raises Refusal if they cannot be written, or it cannot rerun."""
    found = Extremes()
    names = [name for name, way in reductions.items() if way in ("max", "min") and _is_real(name, analysis.scope)]
    try:
        for name in names:
            _add(found, name, analysis)
        if found.initial or found.may_rerun:
            _check(found, analysis, shared)
    except Unwritable:
        raise _refusal(names[0], "the tests for those cannot be written here") from None
    except Refusal as refusal:
        raise _refusal(names[0], refusal.reason) from None
    return found


def _refusal(name: str, why: str) -> Refusal:
    return Refusal(f"a NaN or a negative zero would make '{name}' depend on the order, and {why}")


def _is_real(name: str, scope: Scope) -> bool:
    variable = scope.variable(name)
    return bool(variable and variable.symbol.type == "real")


def _add(found: Extremes, name: str, analysis: LoopAnalysis) -> None:
    if not _starts_ordinary(name, analysis.loop):
        found.initial.append(f"abs({name}) <= huge({name}) .and. .not. ({_is_negative_zero(name)})")
    compared = set[s.Statement]()
    for x, scope in analysis.statements:
        if isinstance(x, s.If) and (extreme := conditional_extreme(x)) and extreme[0].target.name == name:
            compared.add(extreme[0])
            _watch(found, name, extreme[0].value, x, scope, analysis.loop)  # a comparison passes over NaNs
        elif isinstance(x, s.Assign) and x.target.name == name and x not in compared:
            for each in _operands(x.value, name):
                text = _watch(found, name, each, x, scope, analysis.loop)
                found.nans.append((_line_of(x, analysis.loop), f"{text} /= {text}"))


def _operands(expr: Expr, name: str) -> list[Expr]:
    """The other operands of `max(name, ...)`, which may be nested."""
    if not any(ref.name == name for ref in references(expr)):
        return [] if isinstance(expr, Literal) else [expr]
    args = expr.args if isinstance(expr, Ref) else ()
    return [each for arg in args for each in _operands(value_of(arg), name)]


def _watch(found: Extremes, name: str, value: Expr, x: s.Statement, scope: Scope, loop: Loop) -> str:
    """Adds any test of an operand for a negative zero, and returns the operand's text."""
    callees = [callee for ref in references(value) if (callee := callee_of(ref, scope))]
    is_repeatable = all(each.library or all(_only_reads(y) for y in each.specifics) for each in callees)
    if not is_repeatable or type_of(value, scope).rank:
        raise Unwritable
    text = printed(operand(with_brackets(value)))
    if not (isinstance(value, Ref) and value.name in intrinsics.NEVER_NEGATIVE and callees and callees[0].library):
        found.negative_zeros.append((_line_of(x, loop), _is_negative_zero(text)))
        found.signed[name] = None
    return text


def _only_reads(routine: Scope) -> bool:
    return not any(use.write for use in routine.program.summary(routine).uses)


def _is_negative_zero(value: str) -> str:
    return f"{value} == 0 .and. sign(1., real({value})) < 0"


def _line_of(x: s.Statement, loop: Loop) -> Line:
    """The first line of a statement, which other lines can go before."""
    unit = loop.routine.unit
    own = next((y for y in s.walk((loop.statement,)) if y.line == x.line and type(y) is type(x)), x)
    line = unit.lines[unit.spans[own].start] if own in unit.spans else None
    if line is None or line.label or not line.source.leads:
        raise Unwritable
    return line


def _starts_ordinary(name: str, loop: Loop) -> bool:
    """Whether the statement before the loop sets the variable to a finite constant other than a negative zero."""
    at = loop.siblings.index(loop.statement)
    before = loop.siblings[at - 1] if at else None
    if not (isinstance(before, s.Assign) and before.target.bare and before.target.name == name):
        return False
    value = before.value
    negated = value.operands[0] if isinstance(value, Op) and value.op == "-" and not value.operands[1:] else value
    return isinstance(value, Literal) or (isinstance(negated, Ref) and negated.name == "huge")


def _check(found: Extremes, analysis: LoopAnalysis, shared: list[str]) -> None:
    if not all(means_intrinsic(each, analysis.scope) for each in _USED):
        raise Unwritable
    if not found.may_rerun:
        return
    if not has_associate(analysis.scope):
        raise Unwritable
    for variable, name in analysis.names.items():
        read = {each.path for each in analysis.body.exposed.get(variable, ())}
        written = {each.path for each in analysis.body.written.get(variable, ())}
        if name in shared and read & written:
            raise Refusal(f"it could not then run again, as it changes '{name}'")
