"""Expressions and calls: their values as terms, and the accesses that they make.

A small callee is walked in place, so that its subscripts, directives and waits count like the caller's own.
Any other callee is known by its summary.
"""

from dataclasses import replace

from psybuild.verify.dependence.terms import Term, apply, term
from psybuild.verify.model import library, operators, views
from psybuild.verify.model.builder import Builder, Frame, Path, View, is_integer
from psybuild.verify.model.designators import Callee, callee_of, expand_statement_function
from psybuild.verify.model.effects import ASSOCIATION, BOUNDS, Effects
from psybuild.verify.model.graph import UNSEEN, Access, Argument, CallSite, Lock
from psybuild.verify.model.kernels import is_kernel_call, kernel_accesses
from psybuild.verify.model.names import Scope, Variable
from psybuild.verify.syntax.expression_parser import parse_expression
from psybuild.verify.syntax.expressions import Expr, Keyword, Literal, Op, Ref, children, named, value_of
from psybuild.verify.syntax.source import reading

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


def designate(b: Builder, expr: Expr, follow: bool = True) -> View | None:
    """The storage that an expression names, or None if it is only a value."""
    if not isinstance(expr, Ref) or expand_statement_function(expr, b.frame.scope):
        return None
    callee = callee_of(expr, b.frame.scope, b.fetch)
    return None if callee else views.designate(b, expr, evaluate, follow)


def touch(b: Builder, view: View, expr: Expr, write: bool, doubt: str = "") -> Access:
    access = views.access(b, view, expr, write, evaluate)
    access.doubt = doubt or access.doubt
    access.defines = access.defines and not doubt
    if not view.variable.has("parameter"):
        b.pending.append(access)
    if write:
        b.forget(view.variable, view.path[0] if view.path else "")
    return access


def read(b: Builder, view: View, expr: Expr) -> Term:
    touch(b, view, expr, False)
    return value_in(b, view)


def value_in(b: Builder, view: View) -> Term:
    variable = view.variable
    if variable.has("parameter") and variable.scalar and variable.symbol.initial and is_integer(variable):
        # Without its value, so that a constant defined by itself ends the search.
        initial, variable.symbol.initial = variable.symbol.initial, ""
        try:
            with b.aside(Frame(variable.scope), Path()), reading(variable.symbol.line):
                value = evaluate(b, parse_expression(initial))
        finally:
            variable.symbol.initial = initial
        return value if value.integral and not value.indices else b.value(variable)
    if not (view.path or view.subscripts or view.axes):
        return b.value(variable)
    places = [value for _, value in view.subscripts] + [end for a in view.axes or () for end in (a.first, a.last)]
    versions = [b.value(variable), *([b.value(variable, view.path[0])] if view.path else [])]
    name = f"part {'%'.join(view.path)}{[slot for slot, _ in view.subscripts] if view.axes else ''}"
    return apply(name, *versions, *places, integer=None if view.path else is_integer(variable))


def assign(b: Builder, view: View, expr: Expr, value: Term) -> Access:
    access = touch(b, view, expr, True)
    variable = view.variable
    if (
        (not variable.symbol.type and variable.kind == "local")
        or (view == View(variable) and value.function.startswith("call get_last"))
        or (variable.scalar and is_integer(variable) and value.integral and len(value.parts) < 12)
    ):  # a name for an expression
        b.path.values[variable, ""] = value
    return access


def call(b: Builder, callee: Callee, ref: Ref, statement: bool) -> Term:
    scope = callee.specifics[0] if len(callee.specifics) == 1 else None
    if statement and not callee.library and is_kernel_call(b, ref):
        return _call_kernel(b, ref)
    if not callee.specifics:
        return _call_opaque(b, callee, ref, statement)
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
            frame.views[dummy] = views.associate_array(b, view, dummy, frame, evaluate)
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


def _arguments(b: Builder, args: tuple[Expr, ...], roles: list[str]) -> tuple[Argument, ...]:
    """Pass each argument: as `library.role` says, or "?" if anything may happen to it."""
    found = []
    for arg, role in zip(args, roles, strict=True):
        expr = value_of(arg)
        view = designate(b, expr)
        value, access = value_in(b, view) if view else evaluate(b, expr), None
        if view and role in "RW" and len(args) > 1:
            view = _buffer(b, view, args[args.index(arg) + 1 :])
        if view and role == "-":
            access = views.access(b, view, expr, False, evaluate)
        elif view:
            if role not in "wW":
                access = touch(b, view, expr, False, UNSEEN if role == "?" else "")
            if role in "wWu" or (role == "?" and not view.variable.has("intent(in)", "parameter")):
                access = touch(b, view, expr, True, UNSEEN if role == "?" else "")
        result = value_in(b, view) if view and role in "wu" else value
        found.append(Argument(arg.name if isinstance(arg, Keyword) else "", value, access, result))
    return tuple(found)


def _buffer(b: Builder, view: View, following: tuple[Expr, ...]) -> View:
    """An MPI buffer that is given as its first element runs on for the count that follows it."""
    if view.axes != () or not view.subscripts or not following:
        return view
    with b.aside():
        count = evaluate(b, following[0])
    if count == Term(1):
        return view
    start, axes = views.from_element(b, view, [(Term(1), count)], evaluate)
    last = axes[0].first + count - 1
    return replace(start, axes=(replace(axes[0], last=last, whole=False),) if len(axes) == 1 else None)


def _call_opaque(b: Builder, callee: Callee, ref: Ref, statement: bool) -> Term:
    name = callee.name
    if callee.maybe_data and (view := views.designate(b, ref, evaluate)):
        value = read(b, view, ref)
        if b.regions:
            b.emit().unseen = (callee,)
        return value
    if callee.library and name in library.INQUIRY and (answer := _inquire(b, ref)):
        return answer
    roles = [
        library.role(name, n, getattr(arg, "name", "") * isinstance(arg, Keyword)) for n, arg in enumerate(ref.args)
    ]
    unknown = "?" if statement else "r"
    arguments = _arguments(b, ref.args, roles if callee.library else [unknown] * len(ref.args))
    owner = _arguments(b, (Ref(ref.parts[:-1]),), ["-" if callee.library else unknown]) if callee.bound else ()
    # A mesh's halo has one depth, whichever route leads to it.
    inputs = () if name == "get_halo_depth" else (*owner, *arguments)
    pure = callee.library and not name.endswith("wtime")
    result = operators.intrinsic(name, [argument.value for argument in inputs]) if pure else b.unknown()
    if statement or not callee.library or name == "is_dirty":
        node = b.emit()
        node.call = CallSite(callee, arguments, owner[0].access if owner else None, result)
        node.unseen = () if callee.library else (callee,)
        node.unmodelled = f"'{name}'" if library.UNMODELLED_MPI.fullmatch(name) else ""
    if library.is_lock(name) and arguments and (lock := arguments[0].access):
        owners = [term(region.thread) for region in lock.variable.regions if region.thread]
        held = {Lock(f"{lock.variable.identity}{lock.path}", (*owners, *(value for _, value in lock.subscripts)))}
        b.path.locks = b.path.locks | held if name.startswith("omp_set") else b.path.locks - held
        if name.startswith("omp_test"):
            b.emit().unmodelled = f"'{name}'"
    teams = [region for region in b.regions if region.thread and region.directive.has("parallel")]
    if name == "omp_get_thread_num" and teams and teams[-1].thread:
        return term(teams[-1].thread)
    return result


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
    which = evaluate(b, ref.args[1]) if ref.args[1:] else Term(1)
    axes = views.axes_of(b, view, evaluate, which.constant if ref.args[1:] else 0)
    if which.parts or not 1 <= which.constant <= len(axes) or (len(axes) > 1 and not ref.args[1:]):
        return None
    axis = axes[which.constant - 1]
    return {"size": views.length(axis), "lbound": axis.lower, "ubound": axis.lower + views.length(axis) - 1}[ref.name]


def _call_kernel(b: Builder, ref: Ref) -> Term:
    """An LFRic kernel. Its metadata says what it does to its arguments; its body, what it does to anything else."""
    callee = callee_of(ref, b.frame.scope, True, statement=True) or Callee(ref.name)
    site = CallSite(callee, _arguments(b, ref.args, ["-"] * len(ref.args)))
    b.pending += kernel_accesses(site)
    node = b.emit()
    node.call, node.unseen = site, () if callee.specifics else (callee,)
    for specific in callee.specifics if b.regions else ():
        _outer_effects(b, specific, b.summaries.of_routine(specific, True))
    return Term()
