"""Lowers a call of a known library, from its table."""

from dataclasses import replace

from psybuild.fortran.expressions import Expr, Keyword, Ref
from psybuild.program import library_calls
from psybuild.program.callees import Callee
from psybuild.program.effects import is_read_only
from psybuild.program.libraries import LibraryRoutine, Parameter, mpi
from psybuild.verify.model.graph import Access, Argument, CallSite
from psybuild.verify.model.state import views
from psybuild.verify.model.state.accesses import designate, touch, value_in
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.terms import Term

_IN_PART = "the library may use only part of it"
_ONE = Term(1)


def call_described(b: Builder, callee: Callee, routine: LibraryRoutine, ref: Ref) -> Term:
    arguments = []
    for arg, (actual, parameter) in zip(ref.args, library_calls.arguments(routine, ref), strict=True):
        keyword, view = arg.name if isinstance(arg, Keyword) else "", designate(b, actual)
        value = value_in(b, view) if view else b.evaluate(b, actual)
        if view is None or view.variable.has("parameter"):
            arguments.append(Argument(keyword, value, None, value))
            continue
        # A wait is matched with its requests by their first one and their count.
        if parameter.array and parameter.name != "array_of_requests":
            view = _reached(b, view, library_calls.elements_used(routine, ref, parameter.name))
        access = _use(b, view, actual, parameter)
        arguments.append(Argument(keyword, value, access, value_in(b, view)))
    result, node = b.unknown(), b.emit()
    node.call, node.library_calls = CallSite(callee, tuple(arguments), None, result), (routine.name,)
    node.unseen = library_calls.unseen_in(routine, ref, b.frame.scope)
    node.ordered = f"'{b.frame.scope.unit.name}' calls {routine.name}" if routine.ordered else ""
    node.unmodelled = f"'{routine.name}'" if mpi.UNMODELLED.fullmatch(routine.name) else ""
    if routine.uses_kept:
        b.forget_kept()
    if any(each.changes_anything for each in node.unseen):
        b.forget_reachable()
    return result


def _use(b: Builder, view: View, actual: Expr, parameter: Parameter) -> Access:
    """Record the accesses to one argument, and return the strongest."""
    if not parameter.writes or is_read_only(view.variable):
        return touch(b, view, actual, False)
    if parameter.defines:
        return touch(b, view, actual, True)
    # What the call leaves unwritten keeps its value, so a later read may see either that or a new one.
    touch(b, view, actual, False, _IN_PART)
    touch(b, view, actual, True, _IN_PART)
    written = touch(b, view, actual, True, "" if parameter.name else _IN_PART)
    written.defines = False
    return written


def _reached(b: Builder, view: View, count: Expr | None) -> View:
    """Widen an array that is passed as its first element to `count` elements, or to its end."""
    if view.axes != () or not view.subscripts or view.subscripts[-1][0][0] != "%".join(view.path):
        return view
    with b.aside():
        length = b.evaluate(b, count) if count else None
    if length == _ONE:
        return view
    start, axes = views.from_element(b, view, [(_ONE, length)])
    if len(axes) != 1:
        return replace(start, axes=None)
    if length is None:
        return replace(start, axes=axes, doubt=start.doubt or _IN_PART)
    return replace(start, axes=(replace(axes[0], last=axes[0].first + length - 1, whole=False),))
