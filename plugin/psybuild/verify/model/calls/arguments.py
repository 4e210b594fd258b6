"""Argument association: binds a callee's dummy arguments to the storage of the actual arguments."""

from dataclasses import replace

from psybuild.fortran.expressions import Expr
from psybuild.program.arrays.passing import has_same_elements, is_miscast, may_be_copied
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summary import BOUNDS, Summary
from psybuild.verify.model.calls.association import associate_array
from psybuild.verify.model.state.accesses import assign, designate, record_access
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import Frame, View

_COPIED = "the compiler may copy all of it in for the call, and back afterwards"


def bind(builder: Builder, callee: Scope, actuals: dict[str, Expr], summary: Summary | None = None) -> Frame:
    """Make the frame for a call, in which each dummy argument has a view of its actual argument."""
    line = builder.frame.line or (builder.statement.line if builder.statement else 0)
    frame = Frame(callee, builder.frame, line, builder.regions)
    dummies = [found for name in callee.unit.arguments if name != "*" and (found := callee.variable(name))]
    for dummy in dummies:
        view = _associated(builder, frame, dummy, actuals.get(dummy.name), summary)
        frame.views[dummy] = frame.passed[dummy] = view
    frame.entry = builder.path.fork()
    for dummy in dummies:
        view = frame.views[dummy]
        has_own_bounds = dummy.symbol.shape and not dummy.has("pointer", "allocatable")
        is_temporary = builder.homes.get(view.variable) is frame
        if has_own_bounds and not is_temporary:
            same_elements = has_same_elements(actuals[dummy.name], builder.frame.scope, dummy)
            frame.views[dummy] = associate_array(builder, view, dummy, frame, same_elements)
    return frame


def _associated(builder: Builder, frame: Frame, dummy: Variable, actual: Expr | None, summary: Summary | None) -> View:
    """The storage of a dummy: its actual argument, or a temporary if that is a value or is absent."""
    if actual and not dummy.has("value"):
        view = designate(builder, actual, not dummy.has("pointer"))
        if view and not (view.variable.has("parameter") and view.variable.scalar):
            callee = frame.scope
            _hidden_accesses(builder, view, actual, dummy, summary or callee.program.summary(callee))
            return as_seen_by(builder, view, actual, dummy)
    temporary = View(builder.instance(dummy, builder.regions))
    builder.homes[temporary.variable] = frame
    if actual:
        assign(builder, temporary, actual, builder.evaluate(builder, actual))
    else:
        frame.absent.add(dummy)
    return temporary


def as_seen_by(builder: Builder, view: View, actual: Expr, dummy: Variable) -> View:
    """The storage behind a dummy. If it is a scalar of another type or rank, that may be any part of the actual."""
    if not is_miscast(actual, builder.frame.scope, dummy):
        return view
    return replace(view, subscripts=(), axes=None, doubt="the callee sees it as another type or rank")


def _hidden_accesses(builder: Builder, view: View, actual: Expr, dummy: Variable, summary: Summary) -> None:
    if dummy.has("intent(out)") and dummy.has("allocatable"):  # it is deallocated on entry
        freed = record_access(builder, view, actual, True)
        freed.defines = False
        freed.reshapes = True
        builder.forget(view.variable, BOUNDS)
    elif dummy.has("intent(out)") and dummy.symbol.type == "type":  # default initialisation may write it
        record_access(builder, view, actual, True, "its type may have default values")
    elif builder.concurrent and not dummy.has("intent(in)") and may_be_copied(actual, builder.frame.scope, dummy):
        written = any(use.write and use.ref.name == dummy.name for use in summary.uses)
        if written or not view.variable.regions:
            record_access(builder, view, actual, written, _COPIED)
