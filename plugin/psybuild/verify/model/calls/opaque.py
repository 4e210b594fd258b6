"""Calls whose body cannot be seen: intrinsics, the runtime libraries, and procedures that cannot be found."""

from collections.abc import Iterable
from dataclasses import replace

from psybuild.fortran.expressions import Expr, Keyword, Ref, named, value_of
from psybuild.fortran.statements import Action
from psybuild.program import intrinsics
from psybuild.program.dataflow.access import WRITING, Mode, is_read_only
from psybuild.program.dataflow.access import Access as Operand
from psybuild.program.dataflow.accesses import may_name
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.expressions.expression_types import declarations_along
from psybuild.program.scopes.names import Variable
from psybuild.program.summary import Unseen
from psybuild.verify.model import operators
from psybuild.verify.model.graph import UNSEEN, Access, Argument, CallSite
from psybuild.verify.model.state import views
from psybuild.verify.model.state.accesses import designate, read, record_access, value_in
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.exclusion import lock_here
from psybuild.verify.model.state.paths import Axis, View
from psybuild.verify.symbolic.terms import FALSE, TRUE, Term, apply, term, truth

_PROMISED = "the callee cannot be seen, and may write what it is given"
_NUMBERED = {"omp_get_thread_num": ("parallel",), "omp_get_team_num": ("teams", "distribute")}


def pass_arguments(builder: Builder, args: Iterable[Expr], uses: Iterable[Operand]) -> tuple[Argument, ...]:
    """Record the accesses to a call's arguments, given how the call uses each."""
    return tuple(_pass(builder, arg, use) for arg, use in zip(args, uses, strict=True))


def _pass(builder: Builder, arg: Expr, use: Operand) -> Argument:
    keyword = arg.name if isinstance(arg, Keyword) else ""
    view = designate(builder, use.expr)
    value = value_in(builder, view) if view else builder.evaluate(builder, use.expr)
    if view is None:
        return Argument(keyword, value, None, value)
    if use.mode is Mode.INQUIRE:
        return Argument(keyword, value, views.access(builder, view, use.expr, False), value)
    if view.variable.has("parameter"):
        return Argument(keyword, value, None, value)
    if use.runs_on and view.subscripts and not builder.concurrent:
        view = replace(view, subscripts=(), axes=None)
    doubt = ""
    if use.is_worst_case:
        doubt = UNSEEN if use.runs_on else _PROMISED
    access = None if use.mode is Mode.WRITE else record_access(builder, view, use.expr, False, doubt)
    if use.mode not in WRITING or (use.is_worst_case and is_read_only(view.variable)):
        return Argument(keyword, value, access, value)
    access = record_access(builder, view, use.expr, True, doubt)
    access.reshapes = view.variable.has("allocatable") and not view.subscripts
    return Argument(keyword, value, access, value if use.is_worst_case else value_in(builder, view))


def call_opaque(builder: Builder, call: ResolvedCall) -> Term:
    callee = call.callee
    name = callee.name
    if callee.maybe_data and (view := views.designate(builder, call.ref)):
        return _array_or_function(builder, call, view)
    if callee.library:
        call = _by_position(call)
    ref = call.ref
    if callee.library and name in intrinsics.INQUIRY and ref.args:
        _read_status(builder, value_of(ref.args[0]))
        if answer := _inquire(builder, ref):
            return answer
    uses = call.arguments
    if call.is_promised_pure and not call.is_statement:  # a function is taken to be pure in the standard's sense too
        uses = tuple(Operand(each.expr, Mode.READ) for each in uses)
    arguments = pass_arguments(builder, ref.args, uses[: len(ref.args)])
    owner = (_pass(builder, uses[-1].expr, uses[-1]),) if callee.bound else ()
    # A mesh has one halo depth, whichever object it is reached through.
    inputs = () if name == "get_halo_depth" else (*owner, *arguments)
    pure = callee.library and not name.endswith("wtime")
    result = operators.intrinsic(name, [argument.value for argument in inputs]) if pure else builder.unknown()
    if call.is_statement or call.side_effects.ordered or not callee.library or name == "is_dirty":
        target = owner[0].access if owner else None
        _emit_call(builder, call, CallSite(callee, arguments, target, result))
    if name == "move_alloc":  # pointers to the one array now point to the other
        moved = {each.access.variable for each in arguments if each.access}
        builder.path.targets = {
            pointer: view for pointer, view in builder.path.targets.items() if view.variable not in moved
        }
    if intrinsics.is_lock(name) and arguments and (lock := arguments[0].access):
        _use_lock(builder, name, lock)
    return _thread_number(builder, name) or result


def _emit_call(builder: Builder, call: ResolvedCall, site: CallSite) -> None:
    callee = site.callee
    node = builder.emit()
    node.call = site
    node.ordered = call.side_effects.ordered
    if callee.library:
        return
    if not call.is_promised_pure:
        node.unseen = (Unseen(callee.name),)
        builder.forget_reachable()
    if callee.name.startswith("acc_") and callee.name.endswith("_async"):
        node.unmodelled = f"'{callee.name}'"


def _by_position(call: ResolvedCall) -> ResolvedCall:
    ref = intrinsics.by_position(call.ref)
    return call if ref is call.ref else replace(call, ref=ref)


def _array_or_function(builder: Builder, call: ResolvedCall, view: View) -> Term:
    value = read(builder, view, call.ref)
    if builder.regions:
        builder.emit().unseen = tuple(each._replace(maybe_data=True) for each in call.side_effects.unseen)
    elif not call.is_taken_for_array:
        suspects = [each for each in call.arguments[: len(call.ref.args)] if _may_be_written(builder, each.expr)]
        pass_arguments(builder, [each.expr for each in suspects], suspects)
        builder.emit().unseen = call.side_effects.unseen
        builder.forget_reachable()
    return value


def _may_be_written(builder: Builder, actual: Expr) -> bool:
    return isinstance(actual, Ref) and builder.counter(actual) is None


def _use_lock(builder: Builder, routine: str, lock: Access) -> None:
    owners = [term(region.thread) for region in lock.variable.regions if region.thread]
    subscripts = [value for _, value in lock.subscripts]
    held = {lock_here(builder, f"{lock.variable.identity}{lock.path}", (*owners, *subscripts))}
    builder.path.locks = builder.path.locks | held if routine.startswith("omp_set") else builder.path.locks - held
    if routine.startswith("omp_test"):
        builder.emit().unmodelled = f"'{routine}'"


def _thread_number(builder: Builder, function: str) -> Term | None:
    """The value of a call that asks for the number of the thread or of the team, inside a construct that has them."""
    constructs = _NUMBERED.get(function)
    if constructs is None:
        return None
    for region in reversed(builder.regions):
        if region.thread and region.directive.has(*constructs):
            # In a combined construct one index stands for both the team and the thread, so it equals neither number.
            is_combined = region.directive.has("parallel") and region.directive.has("teams", "distribute")
            return builder.unknown(True) if is_combined else term(region.thread)
    return None


def access_all_named(builder: Builder, statement: Action) -> None:
    """Record a possible read and write of every variable that an unmodelled statement names."""
    scope = builder.frame.scope
    effects = effects_of(scope.unit.body, scope.routine)
    for variable in dict.fromkeys([*effects.reads, *(written for written, _ in effects.writes)]):
        is_named = may_name(statement, variable, scope)
        ref = named(variable.name)
        if is_named and scope.variable(variable.name) is variable and (view := views.designate(builder, ref)):
            for write in (False,) if is_read_only(variable) else (False, True):
                record_access(builder, view, ref, write, UNSEEN)


def _read_status(builder: Builder, subject: Expr) -> None:
    if (
        isinstance(subject, Ref)
        and subject.parts[-1].args is None
        and (base := builder.frame.scope.variable(subject.name))
    ):
        declared = declarations_along(subject, base)[-1][0]
        if "allocatable" in declared.attributes and (view := designate(builder, subject)):
            record_access(builder, view, subject, False).status = True


def _inquire(builder: Builder, ref: Ref) -> Term | None:
    """The value of `present`, `size`, `lbound` or `ubound`, if the model knows it."""
    subject = value_of(ref.args[0]) if ref.args else None
    if not isinstance(subject, Ref):
        return None
    if ref.name == "present" and isinstance(dummy := builder.frame.scope.lookup(subject.name), Variable):
        return _is_present(builder, dummy)
    view = designate(builder, subject) if ref.name in intrinsics.BOUND_INQUIRIES else None
    axis = _inquired_axis(builder, view, ref) if view else None
    if axis is None:
        return None
    size = views.length(axis)
    return {"size": size, "lbound": axis.lower, "ubound": axis.lower + size - 1}[ref.name]


def _is_present(builder: Builder, dummy: Variable) -> Term:
    passed = builder.view(dummy).variable
    if dummy in builder.frame.absent:
        return truth(FALSE)
    if not passed.has("optional") or passed.kind != "dummy":
        return truth(TRUE)
    return apply(f"present {passed.identity}")


def _inquired_axis(builder: Builder, view: View, inquiry: Ref) -> Axis | None:
    """The dimension that a constant `dim` argument names, or without one the only dimension."""
    if len(inquiry.args) == 1:
        axes = views.axes_of(builder, view)
        return axes[0] if len(axes) == 1 else None
    dimension = builder.evaluate(builder, inquiry.args[1])
    axes = views.axes_of(builder, view, dimension.constant)
    if dimension.terms or not 1 <= dimension.constant <= len(axes):
        return None
    return axes[dimension.constant - 1]
