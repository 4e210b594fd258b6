"""Builds a routine's graph: the walk over its body, and the lowering of simple statements."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Keyword, Literal, Op, Range, Ref, children
from psybuild.program.access import ALLOCATING, Mode, without_last_subscripts
from psybuild.program.accesses import operands_of, side_effects_of
from psybuild.program.call_sites import resolve_call
from psybuild.program.effects import effects_of
from psybuild.program.error_stops import is_error_stop
from psybuild.program.intrinsics import ACC_TRANSFERS
from psybuild.program.names import Scope, Variable
from psybuild.program.operations import with_explicit_calls
from psybuild.program.summary import ASSOCIATION, BOUNDS, Overlap
from psybuild.program.updates import accumulation
from psybuild.verify.model.calls.evaluate import evaluate, look_at, lower_call
from psybuild.verify.model.calls.opaque import touch_all_named
from psybuild.verify.model.control import lower_block, lower_branch, lower_jump, lower_label, lower_loop, mark_update
from psybuild.verify.model.directives.constructs import is_unchecked_concurrent, lower_construct, orphaned_team
from psybuild.verify.model.directives.equivalents import of_concurrent, of_runtime_call
from psybuild.verify.model.directives.sharing import variables_in
from psybuild.verify.model.graph import Graph
from psybuild.verify.model.state import views
from psybuild.verify.model.state.accesses import assign, designate, touch
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.extents import Extents
from psybuild.verify.model.state.index_arrays import dofmaps
from psybuild.verify.model.state.paths import Path, View
from psybuild.verify.model.state.sizes import restatements
from psybuild.verify.symbolic.terms import Term, apply, at_least

_UNUSED = apply("unused", integer=False)


def build_graph(
    scope: Scope, asynchronous: bool, new_directives: Mapping[int, bool], overlaps: Sequence[Overlap]
) -> Graph:
    b = Builder(scope, lower_body, evaluate)
    b.asynchronous = asynchronous
    b.new_directives = new_directives
    body = scope.unit.body
    effects_of(body, scope)  # so that every member of a common block that is used is known from the start
    for construct in (statement for statement in s.walk(body) if isinstance(statement, s.Construct)):
        names = construct.directive.items("private", "firstprivate", "lastprivate")
        names += [inner.variable for inner in s.walk(construct.body) if isinstance(inner, s.Do)]
        b.privatised.update(variables_in(b, names))
    constructs = [statement for statement in s.walk(body) if isinstance(statement, s.Construct)]
    if not asynchronous and constructs and all(each.line in new_directives for each in constructs) and not overlaps:
        reduced = [name for each in constructs for name in each.directive.items("reduction")]
        b.named = b.privatised | set(variables_in(b, reduced)) if _is_threads_only(scope, constructs) else None
    for overlap in overlaps:
        _share_storage(b, overlap)
    b.path.guards = () if new_directives else _sizes(b)
    b.graph.dofmaps, b.graph.bounds = dofmaps(b), Extents(b).bounds
    b.graph.restatements = partial(restatements, b)
    b.emit()
    with orphaned_team(b, body):
        lower_body(b, body)
        b.statement = None
        b.merge([b.path, *b.frame.jumps.get("return", [])])
    b.emit(scope.unit.end_line)
    return b.graph


def _is_threads_only(scope: Scope, constructs: list[s.Construct]) -> bool:
    """Whether the constructs are only OpenMP `parallel` and `do` with `default(shared)`, and there are no halos.

    Every variable is then shared unless a clause or a loop makes it private, and nothing else needs checking.
    """
    directives = [each.directive for each in constructs]
    plain = all(each.name in ("omp parallel", "omp do", "omp parallel do") for each in directives)
    shared = all(each.argument("default") == "shared" for each in directives if each.has("parallel"))
    has_team = any(each.has("parallel") for each in directives)
    return (
        plain and shared and has_team and not any("%" in line.text and "halo" in line.text for line in scope.unit.lines)
    )


def _share_storage(b: Builder, overlap: Overlap) -> None:
    """Model two names that some caller gives the same storage, as one variable if they match element for element."""
    first, second = (b.frame.scope.variable(name) for name in overlap[:2])
    if not (first and second):
        return
    first, second = sorted((b.view(first).variable, b.view(second).variable), key=lambda each: each.has("intent(in)"))
    alike = (first.symbol.type, first.symbol.kind, first.symbol.shape) == (
        second.symbol.type,
        second.symbol.kind,
        second.symbol.shape,
    )
    if first is second:
        return
    if overlap.same and alike and second.kind == "dummy" and first.symbol.shape and not second.overlaps:
        b.frame.views.update({name: View(first) for name, view in b.frame.views.items() if view.variable is second})
    else:
        first.overlaps, second.overlaps = first.overlaps | {second}, second.overlaps | {first}


def _sizes(b: Builder) -> tuple[Term, ...]:
    """The assumptions that each `n` in a bound such as `a(0:n+1)` is not negative, so that the two ends differ."""
    scope = b.frame.scope
    shapes = (text for symbol in scope.declarations.symbols.values() for text in symbol.shape)
    names = {found[1] for text in shapes if (found := re.fullmatch(r"-?\d+:(\w+)\+\d+", text))}
    sizes = (scope.lookup(name) for name in sorted(names) if name in scope.unit.arguments)
    return tuple(at_least(b.value(size)) for size in sizes if isinstance(size, Variable))


def lower_body(b: Builder, body: s.Body) -> None:
    for written in body:
        b.statement = statement = with_explicit_calls(written, b.frame.scope)
        if isinstance(statement, s.Label):
            lower_label(b, statement)
        elif isinstance(statement, s.Action) and statement.keyword == s.ENTRY:
            b.merge([b.path, Path([b.graph.nodes[0]])])
        elif not b.path.ends and not any(isinstance(inner, s.Label) for inner in s.walk((statement,))):
            continue
        elif isinstance(statement, s.Assign):
            _point(b, statement) if statement.pointer else _assign(b, statement)
        elif isinstance(statement, s.Call):
            _call(b, statement)
        elif isinstance(statement, s.Action):
            _action(b, statement)
        elif isinstance(statement, s.Jump):
            lower_jump(b, statement)
        elif isinstance(statement, s.If):
            lower_branch(b, statement)
        elif isinstance(statement, s.Do) and not is_unchecked_concurrent(b, statement):
            lower_loop(b, statement)
        elif isinstance(statement, s.Block):
            lower_block(b, statement)
        else:
            if all(region.orphaned for region in b.regions):
                b.state_outside = dict(b.path.values)
            if b.named is not None and not b.regions:
                b.changing = {variable for variable, _ in effects_of((statement,), b.frame.scope).writes}
            lower_construct(b, of_concurrent(statement) if isinstance(statement, s.Do) else statement)


def _assign(b: Builder, statement: s.Assign) -> None:
    scope = b.frame.scope
    first = len(b.graph.nodes)
    target = scope.variable(statement.target.name)
    holds_value = target is None or target.associate is not None or target.symbol.type in ("", "integer", "logical")
    holds_value |= bool(target and not target.symbol.shape and statement.target.bare and target.symbol.type == "type")
    value = evaluate(b, statement.value) if holds_value else _UNUSED
    if not holds_value:
        look_at(b, statement.value)
    if view := views.designate(b, statement.target):
        written = assign(b, view, statement.target, value)
        written.constant = statement.value.text if isinstance(statement.value, Literal) else ""
        if operands_of(statement, scope)[-1].may_reallocate:
            written.reshapes = True
            b.forget(view.variable, BOUNDS if not view.path else view.path[0])
    b.emit().unseen = side_effects_of(statement, scope).unseen
    mark_update(b, first, statement, accumulation(statement))


def _point(b: Builder, statement: s.Assign) -> None:
    target = designate(b, statement.value)
    value = evaluate(b, statement.value) if target is None else None
    last = statement.target.parts[-1]
    bounds = [evaluate(b, bound) for arg in last.args or () for bound in children(arg)]
    if pointer := views.designate(b, without_last_subscripts(statement.target), follow=False):
        touch(b, pointer, statement.target, True)
        if not pointer.path:
            b.forget(pointer.variable, ASSOCIATION)
            if target and last.args and all(isinstance(arg, Range) and not arg.upper for arg in last.args):
                axes = zip(views.axes_of(b, target, len(last.args)), bounds, strict=False)
                b.path.targets[pointer.variable] = replace(target, axes=tuple(replace(a, lower=n) for a, n in axes))
            elif target and not last.args:
                b.path.targets[pointer.variable] = target
            elif value:
                # A function's result: the storage is unknown, but its value records the call that returned it.
                made = views.pointee(b, pointer.variable, shared=True)
                b.path.values[made, ""] = value
                doubt = "the pointer's target is not known" if b.regions else ""
                b.path.targets[pointer.variable] = View(made, doubt=doubt, indirect=True)
    b.emit()


def _call(b: Builder, statement: s.Call) -> None:
    call = resolve_call(statement.callee, b.frame.scope, is_statement=True)
    if call and call.callee.library and call.callee.name in ACC_TRANSFERS:
        unread = s.Action(statement.line, s.UNMODELLED)
        lower_body(b, (of_runtime_call(statement) or unread,))
    elif call:
        lower_call(b, call)
    if is_error_stop(statement, b.frame.scope):
        lower_jump(b, s.Jump(statement.line, "stop"))


def _action(b: Builder, statement: s.Action) -> None:
    scope = b.frame.scope
    for operand in operands_of(statement, scope):
        if operand.mode is Mode.READ:
            evaluate(b, operand.expr)
        elif operand.mode in ALLOCATING:
            _allocate(b, statement, operand.ref)
        elif view := views.designate(b, operand.ref):
            # Inside a construct, what is left unset only if the statement fails counts as set.
            is_set = operand.certain or bool(b.regions)
            has_implied_do = Op("?", ()) in operand.ref.args
            touch(b, view, operand.ref, True).defines &= is_set and not has_implied_do
    if statement.keyword == s.UNMODELLED:
        touch_all_named(b, statement)
        b.emit().unmodelled = "this statement"
        b.forget_reachable()
        return
    side_effects = side_effects_of(statement, scope)
    node = b.emit()
    node.unseen = side_effects.unseen
    node.ordered = side_effects.ordered


def _allocate(b: Builder, statement: s.Action, ref: Ref) -> None:
    view = views.designate(b, without_last_subscripts(ref), follow=False)
    if view is None:
        return
    variable = view.variable
    bounds = []
    for extent in ref.args:
        lower, upper = (extent.lower, extent.upper) if isinstance(extent, Range) else (None, extent)
        bounds += [evaluate(b, lower) if lower else Term(1), evaluate(b, upper) if upper else Term()]
    filled = any(isinstance(item, Keyword) and item.name == "source" for item in statement.reads)
    known = b.value(variable, BOUNDS).function == "bounds"
    if not variable.has("pointer") and not (known and statement.keyword == "deallocate" and not variable.regions):
        touch(b, view, ref, False).status = True
    made_so = touch(b, view, ref, True)
    made_so.defines = filled or variable.has("pointer")
    made_so.reshapes = True
    if view.path:
        return
    if variable.has("pointer"):
        b.forget(variable, ASSOCIATION)
        if statement.keyword == "allocate":
            b.path.targets[variable] = View(made := views.pointee(b, variable, shared=False))
            variable = made
    b.path.values[variable, BOUNDS] = apply("bounds", *bounds) if bounds else b.unknown()
