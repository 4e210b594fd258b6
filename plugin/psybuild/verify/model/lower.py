"""Statements to the graph: the walk over a body, and the statements that hold no others."""

import re
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Keyword, Literal, Part, Range, Ref, children
from psybuild.verify.dependence.terms import Term, apply, at_least
from psybuild.verify.model import views
from psybuild.verify.model.accesses import assign, designate, touch
from psybuild.verify.model.builder import Builder
from psybuild.verify.model.constructs import lower_construct, orphaned_team
from psybuild.verify.model.control import lower_block, lower_branch, lower_jump, lower_label, lower_loop, mark_update
from psybuild.verify.model.designators import callee_of
from psybuild.verify.model.effects import ASSOCIATION, BOUNDS, Summaries, is_character
from psybuild.verify.model.evaluate import call, evaluate
from psybuild.verify.model.formulas import statement_functions
from psybuild.verify.model.graph import Graph
from psybuild.verify.model.names import Scope, Variable
from psybuild.verify.model.paths import View
from psybuild.verify.model.updates import accumulation


def build_graph(scope: Scope, summaries: Summaries, asynchronous: bool) -> Graph:
    b = Builder(scope, summaries, lower_body, evaluate)
    b.asynchronous = asynchronous
    body = scope.unit.body
    constructs = [statement for statement in s.walk(body) if isinstance(statement, s.Construct)]
    for construct in constructs:
        b.private_names.update(construct.directive.items("private", "firstprivate"))
    b.path.guards = _sizes(b)
    b.emit()
    with orphaned_team(b, body):
        # Settle first which imported names are written, so that all routes to them give one variable.
        _pin(summaries, body, scope, b.fetch)
        lower_body(b, body)
        b.statement = None
        b.merge([b.path, *b.frame.jumps.get("return", [])])
    b.emit(scope.unit.end_line)
    return b.graph


def _sizes(b: Builder) -> tuple[Term, ...]:
    """An `n` that sizes an argument such as `a(0:n+1)` is taken not to be negative, so that its two ends differ."""
    scope = b.frame.scope
    shapes = (text for symbol in scope.declarations.symbols.values() for text in symbol.shape)
    names = {found[1] for text in shapes if (found := re.fullmatch(r"-?\d+:(\w+)\+\d+", text))}
    sizes = (scope.lookup(name) for name in sorted(names) if name in scope.unit.arguments)
    return tuple(at_least(b.value(size)) for size in sizes if isinstance(size, Variable))


def _pin(summaries: Summaries, body: s.Body, scope: Scope, concurrent: bool) -> None:
    if not concurrent:
        for statement in body:
            inner = scope.block(statement) if isinstance(statement, s.Block) else scope
            _pin(summaries, s.nested(statement), inner, isinstance(statement, s.Construct))
        return
    effects, program = summaries.of_body(body, scope, True), scope.program
    # What is only read may be a pointer to what is written, or the other way round.
    if any(program.canonical(variable).has("pointer", "target") for variable, _ in effects.writes):
        program.pinned.update(v.name for v in effects.reads if v.kind in ("imported", "unknown"))


def lower_body(b: Builder, body: s.Body) -> None:
    for statement in body:
        b.statement = statement
        if isinstance(statement, s.Label):
            lower_label(b, statement)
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
        elif isinstance(statement, s.Do):
            lower_loop(b, statement)
        elif isinstance(statement, s.Block):
            lower_block(b, statement)
        else:
            lower_construct(b, statement)


def _assign(b: Builder, statement: s.Assign) -> None:
    scope = b.frame.scope
    if statement in statement_functions(scope.program.scope(scope.unit)).values():
        return
    first = len(b.graph.nodes)
    value = evaluate(b, statement.value)
    if view := views.designate(b, statement.target):
        written = assign(b, view, statement.target, value)
        written.constant = statement.value.text if isinstance(statement.value, Literal) else ""
        if statement.target.bare and view.variable.has("allocatable") and (view.variable, BOUNDS) not in b.path.values:
            b.forget(view.variable, BOUNDS)
    b.emit()
    mark_update(b, first, statement, accumulation(statement))


def _point(b: Builder, statement: s.Assign) -> None:
    target = designate(b, statement.value)
    value = evaluate(b, statement.value) if target is None else None
    *outer, last = statement.target.parts
    if pointer := views.designate(b, Ref((*outer, Part(last.name))), follow=False):
        touch(b, pointer, statement.target, True)
        if not pointer.path:
            b.forget(pointer.variable, ASSOCIATION)
            if target and last.args and all(isinstance(arg, Range) and not arg.upper for arg in last.args):
                lowers = (evaluate(b, bound) for arg in last.args for bound in children(arg))
                axes = zip(views.axes_of(b, target, len(last.args)), lowers, strict=False)
                b.path.targets[pointer.variable] = replace(target, axes=tuple(replace(a, lower=n) for a, n in axes))
            elif target and not last.args:
                b.path.targets[pointer.variable] = target
            elif value:
                # A function's result: unknown storage, but its contents remember where they came from.
                made = views.pointee(b, pointer.variable, shared=True)
                b.path.values[made, ""] = value
                doubt = "the pointer's target is not known" if b.regions else ""
                b.path.targets[pointer.variable] = View(made, doubt=doubt, indirect=True)
    b.emit()


def _call(b: Builder, statement: s.Call) -> None:
    ref, before = statement.callee, b.asynchronous
    # A private variable's last value matters only if the callee reads it.
    b.asynchronous |= any(arg.name in b.private_names for arg in ref.args if isinstance(arg, Ref))
    if callee := callee_of(ref, b.frame.scope, b.fetch, statement=True):
        call(b, callee, ref, statement=True)
    b.asynchronous = before


def _action(b: Builder, statement: s.Action) -> None:
    for expr in statement.reads:
        evaluate(b, expr)
    unit = statement.unit
    internal = isinstance(unit, Ref) and is_character(unit, b.frame.scope, b.fetch)
    if unit and not internal:
        evaluate(b, unit)
    for ref in (*statement.writes, *([unit] if internal and isinstance(unit, Ref) else [])):
        if statement.keyword in ("allocate", "deallocate", "nullify"):
            _allocate(b, statement, ref)
        elif view := views.designate(b, ref):
            touch(b, view, ref, True)
    b.emit().unmodelled = "this statement" if statement.keyword == s.UNMODELLED else ""


def _allocate(b: Builder, statement: s.Action, ref: Ref) -> None:
    *outer, last = ref.parts
    view = views.designate(b, Ref((*outer, Part(last.name))), follow=False)
    if view is None:
        return
    variable = view.variable
    if not view.path and variable.symbol.type and not variable.has("allocatable", "pointer"):  # `stat=` or `errmsg=`
        touch(b, view, ref, True)
        return
    bounds = []
    for extent in last.args or ():
        lower, upper = (extent.lower, extent.upper) if isinstance(extent, Range) else (None, extent)
        bounds += [evaluate(b, lower) if lower else Term(1), evaluate(b, upper) if upper else Term()]
    filled = any(isinstance(item, Keyword) and item.name == "source" for item in statement.reads)
    touch(b, view, ref, True).defines = filled or variable.has("pointer")
    if view.path:
        return
    if variable.has("pointer"):
        b.forget(variable, ASSOCIATION)
        if statement.keyword == "allocate":
            b.path.targets[variable] = View(made := views.pointee(b, variable, shared=False))
            variable = made
    b.path.values[variable, BOUNDS] = apply("bounds", *bounds) if bounds else b.unknown()
