"""Lowers a call from the summary of its callee, without inlining the body."""

from dataclasses import replace

from psybuild.fortran.expressions import Expr, Range, Ref, named, references
from psybuild.program.arrays.nominal import has_nominal_size
from psybuild.program.arrays.passing import has_same_elements
from psybuild.program.linked.kept import uses_kept
from psybuild.program.scopes.names import GLOBAL, Scope
from psybuild.program.summary import ASSOCIATION, BOUNDS, Summary, Unseen, Use
from psybuild.verify.model.calls.arguments import as_seen_by, bind
from psybuild.verify.model.calls.association import associate_array
from psybuild.verify.model.graph import UNSEEN, Access
from psybuild.verify.model.state import views
from psybuild.verify.model.state.accesses import designate, record_access
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import Frame, View
from psybuild.verify.symbolic.terms import Term

_UNSURE = "which part of it the callee uses is not known"


def apply_summary(
    builder: Builder, callee: Scope, summary: Summary, actuals: dict[str, Expr], only: bool
) -> Term | None:
    """Record a call's accesses from its summary, and return a function's value if the summary has it.

    `only` is false if this callee may not be the one that is called, as with one of a generic's several specifics.
    """
    given = (builder.frame.scope.find(ref.name) for ref in references(*actuals.values()))
    exact = builder.concurrent or summary.result is not None or not builder.privatised.isdisjoint(given)
    frame = bind(builder, callee, actuals, summary) if exact else _bind_roughly(builder, callee, actuals)
    placed = [(use, view) for use in summary.uses if (view := _place(builder, frame, use, actuals, exact))]
    with builder.aside(frame):
        result = builder.evaluate(builder, summary.result) if summary.result else None
    for use, view in placed:
        is_global = use.ref.name[0] == GLOBAL
        is_sure = use.certain and only and (exact or is_global)
        doubt = "" if is_sure else _doubt(use, view, summary, only)
        expr = named(use.name) if is_global else actuals[use.ref.name]
        access = _record_use(builder, use, view, expr, doubt)
        if is_global:
            access.via = use.by or callee.unit.name
    _emit_side_effects(builder, callee, summary)
    return result


def _record_use(builder: Builder, use: Use, view: View, expr: Expr, doubt: str) -> Access:
    access = record_access(builder, view, expr, use.write, doubt)
    access.defines &= use.certain
    access.status = bool(use.part) and not use.write
    access.reshapes = bool(use.part) and use.write
    may_reallocate = view.variable.has("allocatable") and use.ref.bare and not use.certain
    if use.write and (use.part or may_reallocate):
        builder.forget(view.variable, use.part or BOUNDS)
    return access


def _emit_side_effects(builder: Builder, callee: Scope, summary: Summary) -> None:
    """Add the node of a call, with all that the callee does besides its accesses."""
    node = builder.emit()
    node.unseen = summary.unseen
    node.ordered = summary.ordered
    program = builder.graph.scope.program
    if program.doubts_unseen and not builder.regions:  # what may be an array may also be a function
        node.unseen = tuple(each._replace(maybe_data=False) for each in summary.unseen)
    if program.doubts_unseen:
        node.unseen += tuple(Unseen(name) for name in summary.doubted if not program.is_promised_pure(name))
    node.library_calls = summary.library_calls
    if summary.directives and builder.concurrent:
        node.unmodelled = f"'{callee.unit.name}', which has directives or locks and is too large to follow,"
    if uses_kept(summary.library_calls):
        builder.forget_kept()
    if any(each.changes_anything for each in node.unseen):
        builder.forget_reachable()


def _doubt(use: Use, view: View, summary: Summary, only: bool) -> str:
    """Why a callee's access is uncertain. A scalar that any path writes counts as written, enough to show a race."""
    if use.write and use.by and only and view.variable.scalar:
        return ""
    return (
        UNSEEN
        if use.write and not use.by and any(not (each.pure or each.described) for each in summary.unseen)
        else _UNSURE
    )


def _bind_roughly(builder: Builder, callee: Scope, actuals: dict[str, Expr]) -> Frame:
    """Bind dummies to whole arrays, ignoring subscripts. Outside constructs, only which variables are used matters."""
    frame = Frame(callee, builder.frame)
    for name, actual in actuals.items():
        dummy = callee.variable(name)
        if dummy and not dummy.has("value") and (view := designate(builder, actual, not dummy.has("pointer"))):
            whole = View(view.variable, view.path, indirect=view.indirect)
            frame.views[dummy] = whole if dummy.symbol.shape else as_seen_by(builder, view, actual, dummy)
        else:
            builder.evaluate(builder, actual)
    return frame


def _place(builder: Builder, frame: Frame, use: Use, actuals: dict[str, Expr], exact: bool) -> View | None:
    variable = frame.scope.variable(use.ref.name)
    if variable is None or (use.ref.name[0] != GLOBAL and (variable not in frame.views or variable in frame.absent)):
        return None
    if use.ref.name[0] != GLOBAL and use.ref.name not in actuals:
        return None
    if not exact and not (
        use.ref.name[0] == GLOBAL and (use.write or variable in builder.privatised or variable.threadprivate)
    ):
        return frame.views.get(variable)
    ref = use.ref if exact else Ref(tuple(part._replace(args=None) for part in use.ref.parts))
    use_frame = _reaching(builder, frame, use, actuals) if exact else frame
    with builder.aside(use_frame):
        view = views.designate(builder, ref, follow=use.part != ASSOCIATION)
    return view and (view if ref == use.ref else replace(view, doubt=_UNSURE))


def _reaching(builder: Builder, frame: Frame, use: Use, actuals: dict[str, Expr]) -> Frame:
    """The frame with an assumed-size dummy extended as far as this use by the callee reaches."""
    dummy = frame.scope.variable(use.ref.name)
    args = use.ref.parts[0].args
    if not (dummy and args and dummy in frame.passed):
        return frame
    if dummy.symbol.shape[-1:] != ("*",) and not has_nominal_size(dummy):
        return frame
    last = args[-1].upper if isinstance(args[-1], Range) else args[-1]
    if last is None or builder.homes.get(frame.passed[dummy].variable) is frame:
        return frame
    with builder.aside(frame):
        reach = builder.evaluate(builder, last)
    same_elements = has_same_elements(actuals[dummy.name], builder.frame.scope, dummy)
    view = associate_array(builder, frame.passed[dummy], dummy, frame, same_elements, reach)
    return replace(frame, views=frame.views | {dummy: view})
