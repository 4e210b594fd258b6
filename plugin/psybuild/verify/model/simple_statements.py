"""Lowers assignments, pointer assignments, allocations and input and output to the graph."""

from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Keyword, Literal, Op, Range, Ref, children
from psybuild.program.dataflow.access import ALLOCATING, Mode, without_last_subscripts
from psybuild.program.dataflow.accesses import operands_of, side_effects_of
from psybuild.program.expressions.updates import accumulation
from psybuild.program.scopes.names import Variable
from psybuild.program.summary import ASSOCIATION, BOUNDS
from psybuild.verify.model.calls.evaluate import evaluate, look_at
from psybuild.verify.model.calls.opaque import access_all_named
from psybuild.verify.model.control import mark_update
from psybuild.verify.model.state import views
from psybuild.verify.model.state.accesses import assign, designate, record_access
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.terms import Term, apply

_UNUSED = apply("unused", integer=False)


def lower_assignment(builder: Builder, statement: s.Assign) -> None:
    scope = builder.frame.scope
    first = len(builder.graph.nodes)
    target = scope.variable(statement.target.name)
    holds_value = target is None or target.associate is not None or target.symbol.type in ("", "integer", "logical")
    holds_value |= bool(target and not target.symbol.shape and statement.target.bare and target.symbol.type == "type")
    value = evaluate(builder, statement.value) if holds_value else _UNUSED
    if not holds_value:
        look_at(builder, statement.value)
    if view := views.designate(builder, statement.target):
        written = assign(builder, view, statement.target, value)
        written.constant = statement.value.text if isinstance(statement.value, Literal) else ""
        if operands_of(statement, scope)[-1].may_reallocate:
            written.reshapes = True
            builder.forget(view.variable, BOUNDS if not view.path else view.path[0])
    builder.emit().unseen = side_effects_of(statement, scope).unseen
    mark_update(builder, first, statement, accumulation(statement))


def lower_pointer_assignment(builder: Builder, statement: s.Assign) -> None:
    target = designate(builder, statement.value)
    result = evaluate(builder, statement.value) if target is None else None
    ranges = statement.target.parts[-1].args or ()
    bounds = [evaluate(builder, bound) for arg in ranges for bound in children(arg)]
    pointer = views.designate(builder, without_last_subscripts(statement.target), follow=False)
    if pointer:
        record_access(builder, pointer, statement.target, True)
    if pointer and not pointer.path:
        builder.forget(pointer.variable, ASSOCIATION)
        if result:
            builder.path.targets[pointer.variable] = _returned_target(builder, pointer.variable, result)
        elif target and not ranges:
            builder.path.targets[pointer.variable] = target
        elif target and all(isinstance(arg, Range) and not arg.upper for arg in ranges):
            axes = zip(views.axes_of(builder, target, len(ranges)), bounds, strict=False)
            rebased = tuple(replace(axis, lower=lower) for axis, lower in axes)
            builder.path.targets[pointer.variable] = replace(target, axes=rebased)
    builder.emit()


def _returned_target(builder: Builder, pointer: Variable, result: Term) -> View:
    """A function's pointer result: the storage is unknown, but its value records the call that returned it."""
    storage = views.pointee(builder, pointer, shared=True)
    builder.path.values[storage, ""] = result
    doubt = "the pointer's target is not known" if builder.regions else ""
    return View(storage, doubt=doubt, indirect=True)


def lower_action(builder: Builder, statement: s.Action) -> None:
    scope = builder.frame.scope
    for operand in operands_of(statement, scope):
        if operand.mode is Mode.READ:
            evaluate(builder, operand.expr)
        elif operand.mode in ALLOCATING:
            _allocate(builder, statement, operand.ref)
        elif view := views.designate(builder, operand.ref):
            # Inside a construct, what is left unset only if the statement fails counts as set.
            is_set = operand.certain or bool(builder.regions)
            has_implied_do = Op("?", ()) in operand.ref.args
            record_access(builder, view, operand.ref, True).defines &= is_set and not has_implied_do
    if statement.keyword == s.UNMODELLED:
        access_all_named(builder, statement)
        builder.emit().unmodelled = "this statement"
        builder.forget_reachable()
        return
    side_effects = side_effects_of(statement, scope)
    node = builder.emit()
    node.unseen = side_effects.unseen
    node.ordered = side_effects.ordered


def _allocate(builder: Builder, statement: s.Action, ref: Ref) -> None:
    view = views.designate(builder, without_last_subscripts(ref), follow=False)
    if view is None:
        return
    variable = view.variable
    bounds = []
    for extent in ref.args:
        lower, upper = (extent.lower, extent.upper) if isinstance(extent, Range) else (None, extent)
        bounds += [evaluate(builder, lower) if lower else Term(1), evaluate(builder, upper) if upper else Term()]
    filled = any(isinstance(item, Keyword) and item.name == "source" for item in statement.reads)
    known = builder.value(variable, BOUNDS).function == "bounds"
    if not variable.has("pointer") and not (known and statement.keyword == "deallocate" and not variable.regions):
        record_access(builder, view, ref, False).status = True
    made_so = record_access(builder, view, ref, True)
    made_so.defines = filled or variable.has("pointer")
    made_so.reshapes = True
    if view.path:
        return
    if variable.has("pointer"):
        builder.forget(variable, ASSOCIATION)
        if statement.keyword == "allocate":
            builder.path.targets[variable] = View(made := views.pointee(builder, variable, shared=False))
            variable = made
    builder.path.values[variable, BOUNDS] = apply("bounds", *bounds) if bounds else builder.unknown()
