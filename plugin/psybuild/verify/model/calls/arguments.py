"""Argument association: binds a callee's dummy arguments to the storage of the actual arguments."""

from dataclasses import replace

from psybuild.fortran.expressions import Expr
from psybuild.program.names import Scope, Variable
from psybuild.program.passing import has_same_elements, is_miscast, may_be_copied
from psybuild.program.summary import BOUNDS, Summary
from psybuild.verify.model.calls.association import associate_array
from psybuild.verify.model.state.accesses import assign, designate, touch
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import Frame, View

_COPIED = "the compiler may copy all of it in for the call, and back afterwards"


def bind(b: Builder, callee: Scope, actuals: dict[str, Expr], summary: Summary | None = None) -> Frame:
    """Make the frame for a call, in which each dummy argument has a view of its actual argument."""
    line = b.frame.line or (b.statement.line if b.statement else 0)
    frame = Frame(callee, b.frame, line, b.regions)
    dummies = [found for name in callee.unit.arguments if name != "*" and (found := callee.variable(name))]
    for dummy in dummies:
        view = _associated(b, frame, dummy, actuals.get(dummy.name), summary)
        frame.views[dummy] = frame.passed[dummy] = view
    frame.entry = b.path.fork()
    for dummy in dummies:
        view = frame.views[dummy]
        has_own_bounds = dummy.symbol.shape and not dummy.has("pointer", "allocatable")
        is_temporary = b.homes.get(view.variable) is frame
        if has_own_bounds and not is_temporary:
            same_elements = has_same_elements(actuals[dummy.name], b.frame.scope, dummy)
            frame.views[dummy] = associate_array(b, view, dummy, frame, same_elements)
    return frame


def _associated(b: Builder, frame: Frame, dummy: Variable, actual: Expr | None, summary: Summary | None) -> View:
    """The storage of a dummy: its actual argument, or a temporary if that is a value or is absent."""
    if actual and not dummy.has("value"):
        view = designate(b, actual, not dummy.has("pointer"))
        if view and not (view.variable.has("parameter") and view.variable.scalar):
            callee = frame.scope
            _hidden_accesses(b, view, actual, dummy, summary or callee.program.summary(callee))
            return as_seen_by(b, view, actual, dummy)
    temporary = View(b.instance(dummy, b.regions))
    b.homes[temporary.variable] = frame
    if actual:
        assign(b, temporary, actual, b.evaluate(b, actual))
    else:
        frame.absent.add(dummy)
    return temporary


def as_seen_by(b: Builder, view: View, actual: Expr, dummy: Variable) -> View:
    """The storage behind a dummy. If it is a scalar of another type or rank, that may be any part of the actual."""
    if not is_miscast(actual, b.frame.scope, dummy):
        return view
    return replace(view, subscripts=(), axes=None, doubt="the callee sees it as another type or rank")


def _hidden_accesses(b: Builder, view: View, actual: Expr, dummy: Variable, summary: Summary) -> None:
    if dummy.has("intent(out)") and dummy.has("allocatable"):  # it is deallocated on entry
        freed = touch(b, view, actual, True)
        freed.defines = False
        freed.reshapes = True
        b.forget(view.variable, BOUNDS)
    elif dummy.has("intent(out)") and dummy.symbol.type == "type":  # default initialisation may write it
        touch(b, view, actual, True, "its type may have default values")
    elif b.concurrent and not dummy.has("intent(in)") and may_be_copied(actual, b.frame.scope, dummy):
        written = any(use.write and use.ref.name == dummy.name for use in summary.uses)
        if written or not view.variable.regions:
            touch(b, view, actual, written, _COPIED)
