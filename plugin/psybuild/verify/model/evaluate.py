"""Expressions and calls: their values as terms, and the accesses that they make.

A small callee is walked in place, so that its subscripts, directives and waits count like the caller's own.
Any other callee is known by its summary.
"""

from psybuild.fortran.expressions import Expr, Keyword, Literal, Op, Ref, children, named
from psybuild.verify.dependence.terms import Term, apply
from psybuild.verify.model import operators, views
from psybuild.verify.model.accesses import assign, designate, read, touch
from psybuild.verify.model.builder import Builder
from psybuild.verify.model.designators import Callee, callee_of
from psybuild.verify.model.effects import ASSOCIATION, BOUNDS, Effects
from psybuild.verify.model.formulas import expand_statement_function
from psybuild.verify.model.graph import UNSEEN, CallSite
from psybuild.verify.model.kernels import is_kernel_call, kernel_accesses
from psybuild.verify.model.names import Scope, Variable
from psybuild.verify.model.opaque import call_opaque, pass_arguments
from psybuild.verify.model.paths import Frame, View

_MAX_INLINE_SIZE = 250
_MAX_INLINE_TOTAL = 4000


def evaluate(b: Builder, expr: Expr) -> Term:
    if isinstance(expr, Literal):
        return operators.literal(expr)
    if isinstance(expr, Ref):
        if expanded := expand_statement_function(expr, b.frame.scope):
            return evaluate(b, expanded)
        if callee := callee_of(expr, b.frame.scope, b.fetch):
            return call(b, callee, expr, statement=False)
        view = designate(b, expr)
        return read(b, view, expr) if view else apply(f"procedure {expr.name}", integer=None)
    operands = [evaluate(b, child) for child in children(expr)]
    if isinstance(expr, Keyword):
        return operands[0]
    if isinstance(expr, Op) and b.regions and operators.is_defined(expr.op):
        b.emit().unseen = (Callee(expr.op),)
    return operators.operate(expr.op, operands) if isinstance(expr, Op) and expr.op != "?" else b.unknown()


def call(b: Builder, callee: Callee, ref: Ref, statement: bool) -> Term:
    scope = callee.specifics[0] if len(callee.specifics) == 1 else None
    if statement and not callee.library and is_kernel_call(b, ref):
        return _call_kernel(b, ref)
    if not callee.specifics:
        return call_opaque(b, callee, ref, statement)
    summaries = [b.summaries.of_routine(specific, b.fetch) for specific in callee.specifics]
    size = summaries[0].size
    small = size <= _MAX_INLINE_SIZE or (summaries[0].directives and size <= _MAX_INLINE_TOTAL)
    if scope and b.fetch and small and b.inlined + size <= _MAX_INLINE_TOTAL and b.path.ends:
        return _inline(b, scope, callee.actuals(scope, ref))
    for specific, effects in zip(callee.specifics, summaries, strict=True):
        actuals = callee.actuals(specific, ref)
        frame = _bind(b, specific, actuals)
        for name, actual in actuals.items():
            if isinstance(dummy := specific.lookup(name), Variable) and dummy in frame.views:
                _pass(b, frame.views[dummy], actual, dummy, effects, sure=scope is not None)
        _outer_effects(b, specific, effects, only=scope is not None)
    return b.unknown()


def _pass(b: Builder, view: View, actual: Expr, dummy: Variable, effects: Effects, sure: bool) -> None:
    doubt = "" if dummy.scalar and sure else "which part of it the callee uses is not known"
    writers = {part: by for (variable, part), by in effects.writes.items() if variable is dummy}
    if dummy in effects.reads and not dummy.has("intent(out)"):
        touch(b, view, actual, False, doubt or ("the callee may set it first" if writers else ""))
    if writers:
        written = touch(
            b, view, actual, True, doubt or ("" if any(writers.values()) else "the callee may only read it")
        )
        written.defines |= dummy.has("intent(out)") and not view.doubt
        for part in {ASSOCIATION, BOUNDS} & writers.keys():
            b.forget(view.variable, part)


def _outer_effects(b: Builder, callee: Scope, effects: Effects, only: bool = True) -> None:
    """What a callee does to module, saved and host variables."""
    used = [(variable, False, "") for variable in effects.reads] if b.fetch else []
    for variable, write, by in used + [(variable, True, by) for (variable, _), by in effects.writes.items()]:
        if variable.static or (variable.scope.unit is not callee.unit and variable.kind in ("local", "dummy")):
            copies, b.frame.copies = b.frame.copies, {}
            view = b.view(variable)
            b.frame.copies = copies
            sure = only and view.variable.scalar and (by if write else (variable, "") not in effects.writes)
            doubt = (
                "" if sure else UNSEEN if write and not by and effects.unseen else "how the callee uses it is not known"
            )
            touch(b, view, named(variable.name), write, doubt).via = by or callee.unit.name
    node = b.emit()
    node.unseen = tuple(effects.unseen.values())
    if effects.directives and b.fetch:
        node.unmodelled = f"'{callee.unit.name}', which has directives or locks and is too large to follow,"


def _bind(b: Builder, callee: Scope, actuals: dict[str, Expr]) -> Frame:
    line = b.frame.line or (b.statement.line if b.statement else 0)
    frame = Frame(callee, b.frame, line, b.regions)
    dummies = [found for name in callee.unit.arguments if isinstance(found := callee.lookup(name), Variable)]
    for dummy in dummies:
        actual = actuals.get(dummy.name)
        view = designate(b, actual, not dummy.has("pointer")) if actual and not dummy.has("value") else None
        if view is None or (view.variable.has("parameter") and view.variable.scalar):
            view = View(b.instance(dummy, b.regions))
            b.homes[view.variable] = frame
            if actual:
                assign(b, view, actual, evaluate(b, actual))
            else:
                frame.absent.add(dummy)
        frame.views[dummy] = view
    frame.entry = b.path.fork()
    for dummy in dummies:
        view = frame.views[dummy]
        if dummy.symbol.shape and not dummy.has("pointer", "allocatable") and b.homes.get(view.variable) is not frame:
            frame.views[dummy] = views.associate_array(b, view, dummy, frame)
    return frame


def _inline(b: Builder, callee: Scope, actuals: dict[str, Expr]) -> Term:
    frame = _bind(b, callee, actuals)
    result = callee.lookup(callee.unit.result) if callee.unit.result else None
    if isinstance(result, Variable):
        frame.views[result] = View(b.instance(result, b.regions))
        b.homes[frame.views[result].variable] = frame
    b.emit()
    b.inlined += len(callee.unit.lines)
    caller, statement, guards = b.frame, b.statement, b.path.guards
    b.frame = frame
    b.lower(b, callee.unit.body)
    b.merge([b.path, *frame.jumps.get("return", [])])
    b.frame, b.statement, b.path.guards = caller, statement, guards
    return b.value(frame.views[result].variable) if isinstance(result, Variable) and result.scalar else b.unknown()


def _call_kernel(b: Builder, ref: Ref) -> Term:
    """An LFRic kernel. Its metadata says what it does to its arguments; its body, what it does to anything else."""
    callee = callee_of(ref, b.frame.scope, True, statement=True) or Callee(ref.name)
    site = CallSite(callee, pass_arguments(b, ref.args, ["-"] * len(ref.args)))
    b.pending += kernel_accesses(site)
    node = b.emit()
    node.call, node.unseen = site, () if callee.specifics else (callee,)
    for specific in callee.specifics if b.regions else ():
        _outer_effects(b, specific, b.summaries.of_routine(specific, True))
    return Term()
