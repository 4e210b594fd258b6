"""Expressions and calls: their values as terms, and the accesses that they make.

A small callee in the same file is inlined, so that its conditions count like the caller's own. So is one with
directives or waits. Any other is represented by its summary.
"""

from collections.abc import Sequence
from functools import lru_cache

from psybuild.fortran.expressions import BRACKETS, Expr, Keyword, Literal, Op, Ref, children, operands, value_of, within
from psybuild.fortran.parsing.units import Unit
from psybuild.program.dataflow.access import Access, Mode
from psybuild.program.dataflow.call_sites import ResolvedCall, resolve_call
from psybuild.program.dataflow.callee_summaries import summary_of
from psybuild.program.expressions.callees import Callee
from psybuild.program.expressions.operations import finalised_locals, specification_expressions
from psybuild.program.intrinsics import ELEMENTAL
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summaries.summarise import gives_a_pointer
from psybuild.program.summary import ASSOCIATION, Summary, Unseen
from psybuild.verify.model import operators
from psybuild.verify.model.calls.arguments import bind
from psybuild.verify.model.calls.described import call_described
from psybuild.verify.model.calls.kernels import is_kernel_call, kernel_accesses
from psybuild.verify.model.calls.opaque import call_opaque, pass_arguments
from psybuild.verify.model.calls.summaries import apply_summary
from psybuild.verify.model.graph import CallSite
from psybuild.verify.model.modelled import refused_declarations
from psybuild.verify.model.state.accesses import designate, read, record_access
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.joins import merge
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.terms import Term, apply

# Limits on inlining, in lines: for one callee, and for all the callees of one routine.
_MAX_INLINE_SIZE = 60
_MAX_INLINE_TOTAL = 600
_MAX_WITH_DIRECTIVES = 4000
_MAX_INLINE_DEPTH = 24  # in calls; deeper ones are left to their summaries


def evaluate(builder: Builder, expr: Expr) -> Term:
    if isinstance(expr, Literal):
        return operators.literal(expr)
    if isinstance(expr, Ref):
        if (counter := builder.counter(expr)) is not None:
            return counter
        if call := resolve_call(expr, builder.frame.scope):
            return lower_call(builder, call)
        view = designate(builder, expr)
        return read(builder, view, expr) if view else apply(f"procedure {expr.name}", integer=None)
    values = [evaluate(builder, child) for child in _joined_operands(expr)]
    if isinstance(expr, Keyword) or (isinstance(expr, Op) and expr.op == BRACKETS):
        return values[0]
    return operators.operate(expr.op, values) if isinstance(expr, Op) and expr.op != "?" else builder.unknown()


def _joined_operands(expr: Expr) -> Sequence[Expr]:
    """The children, but all the operands of a run of `.and.` or `.or.`, which may be long, so as to join them once."""
    if not (isinstance(expr, Op) and expr.op in (".and.", ".or.")):
        return children(expr)
    op = expr.op
    found = []
    while isinstance(expr, Op) and expr.op == op and len(expr.operands) == 2:
        expr, last = expr.operands
        found.append(last)
    return [expr, *reversed(found)] if found else children(expr)


def look_at(builder: Builder, expr: Expr) -> None:
    """Record the accesses of an expression whose value is not needed."""
    scope = builder.frame.scope
    for ref in operands(expr):
        variable = scope.found.get(ref.name)
        if builder.counter(ref) is not None:
            continue
        if call := resolve_call(ref, scope):
            if call.callee.library and not call.callee.bound and call.callee.name in ELEMENTAL:
                look_at(builder, Op("[]", ref.args))
            else:
                lower_call(builder, call)
        elif isinstance(variable, Variable) and builder.ignores_reads_of(variable):
            look_at(builder, Op("[]", within(ref)))
        elif view := designate(builder, ref):
            record_access(builder, view, ref, False)


def lower_call(builder: Builder, call: ResolvedCall) -> Term:
    callee = call.callee
    if call.is_statement and not (callee.library or callee.described) and is_kernel_call(builder, call.ref):
        return _call_kernel(builder, callee, call.ref)
    result = None
    if routine := call.library_routine:
        result = call_described(builder, call, routine)
    elif not callee.specifics:
        result = call_opaque(builder, call)
    for position, target in enumerate(call.targets()):
        procedure = target.procedure
        is_called = position < len(callee.specifics)  # and not just passed
        is_only = is_called and len(callee.specifics) == 1
        if is_called and builder.regions and (refused := _refused(procedure.unit)):
            builder.emit().unmodelled = f"{refused} of '{procedure.unit.name}'"
            builder.regions[-1].doubted = True
        if target.overruns:
            builder.emit().unseen = target.overruns
            builder.forget_reachable()
        if is_only and _is_walked(builder, callee, procedure, target.summary):
            return _inline(builder, procedure, target.actuals)
        value = apply_summary(builder, procedure, target.summary, target.actuals, only=target.is_certain)
        if is_only:
            result = value
    return result or builder.unknown()


@lru_cache(maxsize=256)
def _refused(unit: Unit) -> str:
    return next((why for _, why in refused_declarations(unit)), "")


def _is_walked(builder: Builder, callee: Callee, specific: Scope, summary: Summary) -> bool:
    unit = specific.unit
    program = specific.program
    points = any(use.part == ASSOCIATION for use in summary.uses)  # later races depend on the pointer's target
    if (
        not ((builder.concurrent or points) and builder.path.ends)
        or callee.abstract
        or unit.interface_only
        or unit.entries
    ):
        return False
    promised = program.is_promised_pure(callee.name) or program.is_promised_pure(unit.name)
    if (
        promised
        or builder.frame.depth >= _MAX_INLINE_DEPTH
        or summary.recursive
        or summary.fails
        or gives_a_pointer(specific)
        or "recursive" in unit.prefix
        or (Unseen(unit.name) in summary.unseen and not summary.directives)
    ):
        return False
    size = len(unit.lines)
    if summary.directives:
        return builder.inlined + size <= _MAX_WITH_DIRECTIVES
    return unit in program.own and size <= _MAX_INLINE_SIZE and builder.inlined + size <= _MAX_INLINE_TOTAL


def _inline(builder: Builder, callee: Scope, actuals: dict[str, Expr]) -> Term:
    if callee.unit not in callee.program.own:
        callee.program.others.depend_on_text(callee.program.file_of(callee.unit))
    frame = bind(builder, callee, actuals)
    result = callee.lookup(callee.unit.result) if callee.unit.result else None
    if isinstance(result, Variable):
        frame.views[result] = View(builder.instance(result, builder.regions))
        builder.homes[frame.views[result].variable] = frame
    builder.emit()
    builder.inlined += len(callee.unit.lines)
    caller = builder.frame
    statement = builder.statement
    guards = builder.path.guards
    builder.frame = frame
    for bound in specification_expressions(callee):
        evaluate(builder, bound)
    builder.emit().unseen = tuple(map(Unseen, finalised_locals(callee)))
    builder.lower(builder, callee.unit.body)
    merge(builder, [builder.path, *frame.jumps.get("return", [])])
    builder.frame = caller
    builder.statement = statement
    builder.path.guards = guards
    return (
        builder.value(frame.views[result].variable)
        if isinstance(result, Variable) and result.scalar
        else builder.unknown()
    )


def _call_kernel(builder: Builder, callee: Callee, ref: Ref) -> Term:
    """Lower a call of an LFRic kernel. Its metadata gives the effects on its arguments, and its body all others."""
    uses = [Access(value_of(arg), Mode.INQUIRE) for arg in ref.args]
    site = CallSite(callee, pass_arguments(builder, ref.args, uses))
    builder.pending += kernel_accesses(site)
    node = builder.emit()
    node.call = site
    node.unseen = () if callee.specifics else (Unseen(callee.name),)
    for specific in callee.specifics if builder.regions else ():
        apply_summary(builder, specific, summary_of(callee, specific), {}, only=True)
    return Term()
