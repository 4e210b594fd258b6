"""Calls whose body cannot be seen: intrinsics, the runtime libraries, and procedures that cannot be found."""

from dataclasses import replace

from psybuild.fortran.expressions import Expr, Keyword, Ref, named, value_of
from psybuild.fortran.statements import Action
from psybuild.program import intrinsics
from psybuild.program.callees import Callee
from psybuild.program.effects import effects_of, is_read_only
from psybuild.program.expression_types import declarations_along
from psybuild.program.names import Variable
from psybuild.program.summary import Unseen
from psybuild.verify.model import operators
from psybuild.verify.model.graph import UNSEEN, Argument, CallSite
from psybuild.verify.model.state import views
from psybuild.verify.model.state.accesses import designate, read, touch, value_in
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.exclusion import lock_here
from psybuild.verify.symbolic.terms import Term, apply, term


def pass_arguments(b: Builder, args: tuple[Expr, ...], roles: list[str]) -> tuple[Argument, ...]:
    """Record the accesses to a call's arguments, according to each one's role.

    A role is one from `intrinsics.role`, "?" for an unseen callee, or "!" for one promised to touch only its arguments.
    """
    found = []
    for arg, role in zip(args, roles, strict=True):
        expr = value_of(arg)
        view = designate(b, expr)
        value, access = value_in(b, view) if view else b.evaluate(b, expr), None
        if view and role == "?" and view.subscripts and not b.concurrent:  # an element may stand for all that follow
            view = replace(view, subscripts=(), axes=None)
        if view and role == "-":
            access = views.access(b, view, expr, False)
        elif view and not view.variable.has("parameter"):
            doubt = {"?": UNSEEN, "!": "the callee cannot be seen, and may write what it is given"}.get(role, "")
            if role != "w":
                access = touch(b, view, expr, False, doubt)
            if role in "wu" or (doubt and not is_read_only(view.variable)):
                access = touch(b, view, expr, True, doubt)
                access.reshapes = view.variable.has("allocatable") and not view.subscripts
        result = value_in(b, view) if view and role in "wu" else value
        found.append(Argument(arg.name if isinstance(arg, Keyword) else "", value, access, result))
    return tuple(found)


def call_opaque(b: Builder, callee: Callee, ref: Ref, statement: bool) -> Term:
    name = callee.name
    promised = not callee.library and b.graph.scope.program.is_promised_pure(name)
    if callee.maybe_data and (view := views.designate(b, ref)):
        value = read(b, view, ref)
        if b.regions:
            b.emit().unseen = () if promised else (Unseen(name, maybe_data=True),)
        elif b.graph.scope.program.doubts_unseen and not promised:
            _suspect_call(b, ref)
        return value
    ref = intrinsics.by_position(ref) if callee.library else ref
    if callee.library and name in intrinsics.INQUIRY and ref.args:
        _read_status(b, value_of(ref.args[0]))
        if answer := _inquire(b, ref):
            return answer
    roles = [
        intrinsics.role(name, n, getattr(arg, "name", "") * isinstance(arg, Keyword)) for n, arg in enumerate(ref.args)
    ]
    unknown = "?" if not promised else "!" if statement else "r"
    arguments = pass_arguments(b, ref.args, roles if callee.library else [unknown] * len(ref.args))
    owner = pass_arguments(b, (Ref(ref.parts[:-1]),), ["-" if callee.library else unknown]) if callee.bound else ()
    # A mesh has one halo depth, whichever object it is reached through.
    inputs = () if name == "get_halo_depth" else (*owner, *arguments)
    pure = callee.library and not name.endswith("wtime")
    result = operators.intrinsic(name, [argument.value for argument in inputs]) if pure else b.unknown()
    ordered = intrinsics.order_shows(name, statement) if callee.library else ""
    if statement or ordered or not callee.library or name == "is_dirty":
        node = b.emit()
        node.call = CallSite(callee, arguments, owner[0].access if owner else None, result)
        node.unseen = () if callee.library or promised else (Unseen(name),)
        node.ordered = ordered and f"'{b.frame.scope.unit.name}' {ordered}"
        if node.unseen:
            b.forget_reachable()
        queued = name.startswith("acc_") and name.endswith("_async") and not callee.library
        node.unmodelled = f"'{name}'" if queued else ""
    if name == "move_alloc":  # pointers to the one array now point to the other
        moved = {each.access.variable for each in arguments if each.access}
        b.path.targets = {pointer: view for pointer, view in b.path.targets.items() if view.variable not in moved}
    if intrinsics.is_lock(name) and arguments and (lock := arguments[0].access):
        owners = [term(region.thread) for region in lock.variable.regions if region.thread]
        held = {
            lock_here(b, f"{lock.variable.identity}{lock.path}", (*owners, *(value for _, value in lock.subscripts)))
        }
        b.path.locks = b.path.locks | held if name.startswith("omp_set") else b.path.locks - held
        if name.startswith("omp_test"):
            b.emit().unmodelled = f"'{name}'"
    teams = [region for region in b.regions if region.thread and region.directive.has("parallel")]
    if name == "omp_get_team_num":
        teams = [region for region in b.regions if region.directive.has("teams", "distribute") and region.thread]
    if name in ("omp_get_thread_num", "omp_get_team_num") and teams and teams[-1].thread:
        # In a combined construct one index stands for both the team and the thread, so it equals neither number.
        combined = teams[-1].directive.has("parallel") and teams[-1].directive.has("teams", "distribute")
        return b.unknown(True) if combined else term(teams[-1].thread)
    return result


def _suspect_call(b: Builder, ref: Ref) -> None:
    """Record what a reference that may be an array would do if it were an unseen function."""
    given = tuple(arg for arg in ref.args if isinstance(arg, Ref) and b.counter(arg) is None)
    pass_arguments(b, given, ["?"] * len(given))
    b.emit().unseen = (Unseen(ref.parts[-1].name),)
    b.forget_reachable()


def touch_all_named(b: Builder, statement: Action) -> None:
    """Record a possible read and write of every variable that an unmodelled statement names."""
    scope = b.frame.scope
    text = "".join(line.text for line in scope.unit.lines if line.number == statement.line)
    effects = effects_of(scope.unit.body, scope.routine)
    for variable in dict.fromkeys([*effects.reads, *(written for written, _ in effects.writes)]):
        is_named = variable.name in text or text.startswith("include")
        ref = named(variable.name)
        if is_named and scope.variable(variable.name) is variable and (view := views.designate(b, ref)):
            for write in (False,) if is_read_only(variable) else (False, True):
                touch(b, view, ref, write, UNSEEN)


def _read_status(b: Builder, subject: Expr) -> None:
    if isinstance(subject, Ref) and subject.parts[-1].args is None and (base := b.frame.scope.variable(subject.name)):
        declared = declarations_along(subject, base)[-1][0]
        if "allocatable" in declared.attributes and (view := designate(b, subject)):
            touch(b, view, subject, False).status = True


def _inquire(b: Builder, ref: Ref) -> Term | None:
    subject = value_of(ref.args[0]) if ref.args else None
    if not isinstance(subject, Ref):
        return None
    if ref.name == "present" and isinstance(dummy := b.frame.scope.lookup(subject.name), Variable):
        passed = b.view(dummy).variable
        if dummy in b.frame.absent or not passed.has("optional") or passed.kind != "dummy":
            return Term(-(dummy in b.frame.absent))
        return apply(f"present {passed.identity}")
    view = designate(b, subject) if ref.name in ("size", "lbound", "ubound") else None
    if view is None:
        return None
    which = b.evaluate(b, ref.args[1]) if ref.args[1:] else Term(1)
    axes = views.axes_of(b, view, which.constant if ref.args[1:] else 0)
    if which.parts or not 1 <= which.constant <= len(axes) or (len(axes) > 1 and not ref.args[1:]):
        return None
    axis = axes[which.constant - 1]
    return {"size": views.length(axis), "lbound": axis.lower, "ubound": axis.lower + views.length(axis) - 1}[ref.name]
