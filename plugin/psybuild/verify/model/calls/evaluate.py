"""Expressions and calls: their values as terms, and the accesses that they make.

A small callee in the same file is inlined, so that its conditions count like the caller's own. So is one with
directives or waits. Any other is represented by its summary.
"""

from functools import lru_cache

from psybuild.fortran.expressions import BRACKETS, Expr, Keyword, Literal, Op, Ref, children, operands, within
from psybuild.fortran.units import Unit
from psybuild.program.callees import Callee, callee_of, described_routine
from psybuild.program.effects import passed_procedures, summary_of
from psybuild.program.intrinsics import ELEMENTAL
from psybuild.program.names import Scope, Variable
from psybuild.program.operations import finalised_locals, specification_expressions
from psybuild.program.passing import runs_past_scalars
from psybuild.program.summarise import gives_a_pointer
from psybuild.program.summary import ASSOCIATION, Summary, Unseen
from psybuild.verify.model import operators
from psybuild.verify.model.calls.arguments import bind
from psybuild.verify.model.calls.described import call_described
from psybuild.verify.model.calls.kernels import is_kernel_call, kernel_accesses
from psybuild.verify.model.calls.opaque import call_opaque, pass_arguments
from psybuild.verify.model.calls.summaries import apply_summary
from psybuild.verify.model.graph import CallSite
from psybuild.verify.model.modelled import refused_declarations
from psybuild.verify.model.state.accesses import designate, read, touch
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.terms import Term, apply

# Limits on inlining, in lines: for one callee, and for all the callees of one routine.
_MAX_INLINE_SIZE, _MAX_INLINE_TOTAL = 60, 600
_MAX_WITH_DIRECTIVES = 4000


def evaluate(b: Builder, expr: Expr) -> Term:
    if isinstance(expr, Literal):
        return operators.literal(expr)
    if isinstance(expr, Ref):
        if (counter := b.counter(expr)) is not None:
            return counter
        if callee := callee_of(expr, b.frame.scope):
            return call(b, callee, expr, statement=False)
        view = designate(b, expr)
        return read(b, view, expr) if view else apply(f"procedure {expr.name}", integer=None)
    values = [evaluate(b, child) for child in children(expr)]
    if isinstance(expr, Keyword) or (isinstance(expr, Op) and expr.op == BRACKETS):
        return values[0]
    return operators.operate(expr.op, values) if isinstance(expr, Op) and expr.op != "?" else b.unknown()


def look_at(b: Builder, expr: Expr) -> None:
    """Record the accesses of an expression whose value is not needed."""
    scope = b.frame.scope
    for ref in operands(expr):
        variable = scope.found.get(ref.name)
        if b.counter(ref) is not None:
            continue
        if callee := callee_of(ref, scope):
            if callee.library and not callee.bound and callee.name in ELEMENTAL:
                look_at(b, Op("[]", ref.args))
            else:
                call(b, callee, ref, statement=False)
        elif isinstance(variable, Variable) and b.ignores_reads_of(variable):
            look_at(b, Op("[]", within(ref)))
        elif view := designate(b, ref):
            touch(b, view, ref, False)


def call(b: Builder, callee: Callee, ref: Ref, statement: bool) -> Term:
    if statement and not (callee.library or callee.described) and is_kernel_call(b, ref):
        return _call_kernel(b, callee, ref)
    if routine := described_routine(callee, b.frame.scope):
        result: Term | None = call_described(b, callee, routine, ref)
    else:
        result = None if callee.specifics else call_opaque(b, callee, ref, statement)
    for specific in callee.specifics:
        if b.regions and (refused := _refused(specific.unit)):
            b.emit().unmodelled, b.regions[-1].doubted = f"{refused} of '{specific.unit.name}'", True
        summary, actuals = summary_of(callee, specific), callee.actuals(specific, ref)
        if beyond := runs_past_scalars(specific, actuals, b.frame.scope):
            b.emit().unseen = beyond
            b.forget_reachable()
        if len(callee.specifics) == 1 and _is_walked(b, callee, specific, summary):
            return _inline(b, specific, actuals)
        value = apply_summary(b, specific, summary, actuals, only=len(callee.specifics) == 1)
        result = value if len(callee.specifics) == 1 else None
    for passed in () if callee.library else passed_procedures(ref, b.frame.scope):
        apply_summary(b, passed, passed.program.summary(passed), {}, only=False)
    return result or b.unknown()


@lru_cache(maxsize=256)
def _refused(unit: Unit) -> str:
    return next((why for _, why in refused_declarations(unit)), "")


def _is_walked(b: Builder, callee: Callee, specific: Scope, summary: Summary) -> bool:
    unit, program = specific.unit, specific.program
    points = any(use.part == ASSOCIATION for use in summary.uses)  # later races depend on the pointer's target
    if not ((b.concurrent or points) and b.path.ends) or callee.abstract or unit.interface_only or unit.entries:
        return False
    promised = program.is_promised_pure(callee.name) or program.is_promised_pure(unit.name)
    if (
        promised
        or summary.recursive
        or summary.fails
        or gives_a_pointer(specific)
        or "recursive" in unit.prefix
        or (Unseen(unit.name) in summary.unseen and not summary.directives)
    ):
        return False
    size = len(unit.lines)
    if summary.directives:
        return b.inlined + size <= _MAX_WITH_DIRECTIVES
    return unit in program.own and size <= _MAX_INLINE_SIZE and b.inlined + size <= _MAX_INLINE_TOTAL


def _inline(b: Builder, callee: Scope, actuals: dict[str, Expr]) -> Term:
    if callee.unit not in callee.program.own:
        callee.program.others.depend_on_text(callee.program.file_of(callee.unit))
    frame = bind(b, callee, actuals)
    result = callee.lookup(callee.unit.result) if callee.unit.result else None
    if isinstance(result, Variable):
        frame.views[result] = View(b.instance(result, b.regions))
        b.homes[frame.views[result].variable] = frame
    b.emit()
    b.inlined += len(callee.unit.lines)
    caller, statement, guards = b.frame, b.statement, b.path.guards
    b.frame = frame
    for bound in specification_expressions(callee):
        evaluate(b, bound)
    b.emit().unseen = tuple(map(Unseen, finalised_locals(callee)))
    b.lower(b, callee.unit.body)
    b.merge([b.path, *frame.jumps.get("return", [])])
    b.frame, b.statement, b.path.guards = caller, statement, guards
    return b.value(frame.views[result].variable) if isinstance(result, Variable) and result.scalar else b.unknown()


def _call_kernel(b: Builder, callee: Callee, ref: Ref) -> Term:
    """Lower a call of an LFRic kernel. Its metadata gives the effects on its arguments, and its body all others."""
    site = CallSite(callee, pass_arguments(b, ref.args, ["-"] * len(ref.args)))
    b.pending += kernel_accesses(site)
    node = b.emit()
    node.call, node.unseen = site, () if callee.specifics else (Unseen(callee.name),)
    for specific in callee.specifics if b.regions else ():
        apply_summary(b, specific, summary_of(callee, specific), {}, only=True)
    return Term()
