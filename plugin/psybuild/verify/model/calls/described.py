"""Lowers a call of a known library, from its table."""

from dataclasses import replace

from psybuild.fortran.expressions import Expr, Keyword
from psybuild.program.dataflow import library_calls
from psybuild.program.dataflow.access import Access as Operand
from psybuild.program.dataflow.access import Mode, is_read_only
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.libraries import LibraryRoutine, mpi
from psybuild.verify.model.calls.association import from_element
from psybuild.verify.model.graph import Access, Argument, CallSite
from psybuild.verify.model.state.accesses import designate, record_access, value_in
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.terms import Term

_IN_PART = "the library may use only part of it"
_ONE = Term(1)


def call_described(builder: Builder, call: ResolvedCall, routine: LibraryRoutine) -> Term:
    arguments = []
    for arg, use in zip(call.ref.args, call.arguments, strict=True):
        keyword = arg.name if isinstance(arg, Keyword) else ""
        view = designate(builder, use.expr)
        value = value_in(builder, view) if view else builder.evaluate(builder, use.expr)
        if view is None or view.variable.has("parameter"):
            arguments.append(Argument(keyword, value, None, value))
            continue
        # A wait is matched with its requests by their first one and their count.
        if use.runs_on and use.parameter and use.parameter.name != "array_of_requests":
            view = _reached(builder, view, library_calls.elements_used(routine, call.ref, use.parameter.name))
        access = _record(builder, view, use)
        arguments.append(Argument(keyword, value, access, value_in(builder, view)))
    result = builder.unknown()
    node = builder.emit()
    node.call = CallSite(call.callee, tuple(arguments), None, result)
    node.library_calls = call.side_effects.library_calls
    node.unseen = call.side_effects.unseen
    node.ordered = call.side_effects.ordered
    node.unmodelled = f"'{routine.name}'" if mpi.UNMODELLED.fullmatch(routine.name) else ""
    if routine.uses_kept:
        builder.forget_kept()
    if any(each.changes_anything for each in node.unseen):
        builder.forget_reachable()
    return result


def _record(builder: Builder, view: View, use: Operand) -> Access:
    """Record the accesses to one argument, and return the strongest."""
    if use.mode is Mode.READ or is_read_only(view.variable):
        return record_access(builder, view, use.expr, False)
    if use.mode is Mode.WRITE:
        return record_access(builder, view, use.expr, True)
    # What the call leaves unwritten keeps its value, so a later read may see either that or a new one.
    record_access(builder, view, use.expr, False, _IN_PART)
    record_access(builder, view, use.expr, True, _IN_PART)
    written = record_access(builder, view, use.expr, True, _IN_PART if use.is_worst_case else "")
    written.defines = False
    return written


def _reached(builder: Builder, view: View, count: Expr | None) -> View:
    """Widen an array that is passed as its first element to `count` elements, or to its end."""
    if view.axes != () or not view.subscripts or view.subscripts[-1][0][0] != "%".join(view.path):
        return view
    with builder.aside():
        length = builder.evaluate(builder, count) if count else None
    if length == _ONE:
        return view
    start, axes = from_element(builder, view, [(_ONE, length)])
    if len(axes) != 1:
        return replace(start, axes=None)
    if length is None:
        return replace(start, axes=axes, doubt=start.doubt or _IN_PART)
    return replace(start, axes=(replace(axes[0], last=axes[0].first + length - 1, whole=False),))
