"""Statements to the graph: assignments, branches, loops and jumps."""

import re
from dataclasses import replace
from functools import lru_cache

from psybuild.verify.dependence.terms import FALSE, TRUE, Term, apply, at_least, multiply, negate, term
from psybuild.verify.model import operators, views
from psybuild.verify.model.builder import Builder, Path, View, link
from psybuild.verify.model.constructs import lower_construct, orphaned_team
from psybuild.verify.model.designators import callee_of, statement_functions
from psybuild.verify.model.effects import ASSOCIATION, BOUNDS, Summaries, is_character
from psybuild.verify.model.evaluate import assign, call, designate, evaluate, touch
from psybuild.verify.model.graph import Graph, Loop
from psybuild.verify.model.names import Scope, Variable
from psybuild.verify.model.updates import accumulation, conditional_extreme
from psybuild.verify.syntax import statements as s
from psybuild.verify.syntax.expressions import Expr, Keyword, Literal, Part, Range, Ref, children, named, references
from psybuild.verify.syntax.units import Unit


def build_graph(scope: Scope, summaries: Summaries, asynchronous: bool) -> Graph:
    b = Builder(scope, summaries, lower_body)
    b.asynchronous = asynchronous
    body = scope.unit.body
    constructs = [statement for statement in s.walk(body) if isinstance(statement, s.Construct)]
    for construct in constructs:
        b.private_names.update(construct.directive.items("private", "firstprivate"))
    b.path.guards = _sizes(b)
    b.emit()
    with orphaned_team(b, body):
        # Settle first which imported names are written, so that all routes to them give one variable.
        summaries.of_body(body, scope, True) if b.fetch else _pin(summaries, body, scope)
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


def _pin(summaries: Summaries, body: s.Body, scope: Scope) -> None:
    for statement in body:
        if isinstance(statement, s.Construct):
            summaries.of_body(statement.body, scope, True)
        else:
            _pin(summaries, s.nested(statement), scope.block(statement) if isinstance(statement, s.Block) else scope)


def lower_body(b: Builder, body: s.Body) -> None:
    for statement in body:
        b.statement = statement
        if isinstance(statement, s.Label):
            _label(b, statement)
        elif not b.path.ends and not any(isinstance(inner, s.Label) for inner in s.walk((statement,))):
            continue
        elif isinstance(statement, s.Assign):
            _point(b, statement) if statement.pointer else _assign(b, statement)
        elif isinstance(statement, s.Call):
            _call(b, statement)
        elif isinstance(statement, s.Action):
            _action(b, statement)
        elif isinstance(statement, s.Jump):
            _jump(b, statement)
        elif isinstance(statement, s.If):
            _branch(b, statement)
        elif isinstance(statement, s.Do):
            _loop(b, statement)
        elif isinstance(statement, s.Block):
            _block(b, statement)
        else:
            lower_construct(b, statement)


def _assign(b: Builder, statement: s.Assign) -> None:
    scope = b.frame.scope
    if statement in statement_functions(scope.program.scope(scope.unit)).values():
        return
    first = len(b.graph.nodes)
    value = evaluate(b, statement.value)
    if view := views.designate(b, statement.target, evaluate):
        written = assign(b, view, statement.target, value)
        written.constant = statement.value.text if isinstance(statement.value, Literal) else ""
        if statement.target.bare and view.variable.has("allocatable") and (view.variable, BOUNDS) not in b.path.values:
            b.forget(view.variable, BOUNDS)
    b.emit()
    _mark_update(b, first, statement, accumulation(statement))


def _mark_update(b: Builder, first: int, statement: s.Assign, operator: str) -> None:
    for node in b.graph.nodes[first:] if operator else ():
        for access in node.accesses:
            if access.expr == statement.target and (not access.write or node.statement is statement):
                access.update = operator


def _point(b: Builder, statement: s.Assign) -> None:
    target = designate(b, statement.value)
    value = evaluate(b, statement.value) if target is None else None
    *outer, last = statement.target.parts
    if pointer := views.designate(b, Ref((*outer, Part(last.name))), evaluate, follow=False):
        touch(b, pointer, statement.target, True)
        if not pointer.path:
            b.forget(pointer.variable, ASSOCIATION)
            if target and last.args and all(isinstance(arg, Range) and not arg.upper for arg in last.args):
                lowers = (evaluate(b, bound) for arg in last.args for bound in children(arg))
                axes = zip(views.axes_of(b, target, evaluate, len(last.args)), lowers, strict=False)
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
        elif view := views.designate(b, ref, evaluate):
            touch(b, view, ref, True)
    b.emit().unmodelled = "this statement" if statement.keyword == s.UNMODELLED else ""


def _allocate(b: Builder, statement: s.Action, ref: Ref) -> None:
    *outer, last = ref.parts
    view = views.designate(b, Ref((*outer, Part(last.name))), evaluate, follow=False)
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


def _jump(b: Builder, statement: s.Jump) -> None:
    node, frame = b.emit(), b.frame
    key: object = statement.kind
    if statement.kind in ("exit", "cycle"):
        named_so = (c for c in reversed(frame.constructs) if getattr(c, "name", "") == statement.target)
        innermost = (c for c in reversed(frame.constructs) if isinstance(c, s.Do))
        key = (statement.kind, next(named_so if statement.target else innermost, None))
    elif statement.kind == "goto":
        key = statement.target
        if key in frame.labels:
            node.unmodelled = "a jump backwards"
            link([node], frame.labels[statement.target])
    frame.jumps.setdefault(key, []).append(b.path)
    b.path = replace(b.path.fork(), ends=[])


def _label(b: Builder, statement: s.Label) -> None:
    frame, unit = b.frame, b.frame.scope.unit
    b.merge([b.path, *frame.jumps.pop(statement.label, [])])
    if b.path.ends and statement.label in _backward_targets(unit):
        b.forget_written(b.summaries.of_body(unit.body, frame.scope.program.scope(unit), False))
        frame.labels[statement.label] = b.emit()


@lru_cache(maxsize=64)
def _backward_targets(unit: Unit) -> set[str]:
    labels, targets = set(), set()
    for statement in s.walk(unit.body):
        if isinstance(statement, s.Label):
            labels.add(statement.label)
        elif isinstance(statement, s.Jump) and statement.target in labels:
            targets.add(statement.target)
    return targets


def _branch(b: Builder, statement: s.If) -> None:
    first = len(b.graph.nodes)
    value = evaluate(b, statement.condition)
    if statement.where:  # some elements take each branch, so only their own mask relates two masked statements
        value = apply("mask", value, *map(term, sorted(b.context.indices)))
    condition = at_least(value)
    b.emit()
    before, paths = b.path, []
    for test, body in ((condition, statement.then), (negate(condition), statement.otherwise)):
        b.path, b.statement = before.fork(), statement
        if test != FALSE:
            b.assume(test)
            start = len(b.graph.nodes)
            lower_body(b, body)
            if b.regions and b.summaries.gives_up(body, b.frame.scope):
                for access in (access for node in b.graph.nodes[start:] for access in node.accesses if access.write):
                    access.doubt = access.doubt or "this may happen only on the way to stopping the program"
            paths.append(b.path)
    b.merge(paths, condition)
    if extreme := conditional_extreme(statement):
        _mark_update(b, first, *extreme)


def _loop(b: Builder, statement: s.Do) -> None:
    frame, counter = b.frame, b.index(statement.variable or "while")
    lower, upper, step = (evaluate(b, bound) for bound in (statement.lower, statement.upper, statement.step))
    counted = bool(statement.variable)
    domain = operators.in_range(term(counter), lower, upper, step) if counted else at_least(term(counter))
    line = frame.line or statement.line
    loop = Loop(line, statement.variable, counter, lower, upper, step, domain, operators.extent(lower, upper, step))
    copies, index = frame.copies, _loop_variable(b, statement)
    if index:
        touch(b, index, named(statement.variable), True)
    runs = operators.in_range(Term(0), lower, upper, step) if counted else TRUE
    if statement.condition:
        runs = _test(b, statement.condition)
    b.emit()
    outside, waiting = b.path, {key: len(paths) for key, paths in frame.jumps.items()}
    effects = b.summaries.of_body((statement,), frame.scope, b.fetch or _holds_directives(statement))
    b.path = outside.fork()
    entry = b.emit()
    entry.assumes, entry.enters = runs, loop
    b.loops += (loop,)
    frame.constructs.append(statement)
    b.forget_written(effects)
    if index:
        b.path.values[index.variable, ""] = lower + multiply(term(counter), step)
    while b.linear:
        variable, (start, stride) = b.linear.popitem()
        b.path.values[variable, ""] = start + multiply(term(counter), stride)
    head = b.emit()
    if statement.condition:
        b.assume(at_least(evaluate(b, statement.condition)))
    lower_body(b, statement.body)
    b.statement = statement
    b.merge([b.path, *frame.jumps.pop(("cycle", statement), [])])
    ends = [end for path in frame.jumps.pop(("exit", statement), []) for end in path.ends]
    escaped = any(len(paths) > waiting.get(key, 0) for key, paths in frame.jumps.items() if key != "stop")
    loop.left_early = bool(ends) or escaped
    locks = b.path.locks & outside.locks
    if b.path.ends:
        latch = b.path.ends
        b.emit().repeats = loop
        link(b.path.ends, head)
        if counted or statement.condition:
            b.path.ends = latch
            again = _test(b, statement.condition) if statement.condition else None
            b.emit().assumes = negate(again or operators.in_range(term(counter) + 1, lower, upper, step))
            ends += b.path.ends
    frame.constructs.pop()
    b.loops, b.path = b.loops[:-1], outside
    if runs != TRUE:
        skip = b.emit()
        skip.assumes, skip.skips = negate(runs), loop
        ends += b.path.ends
    b.path.ends, b.path.locks = ends, locks
    b.forget_written(effects)
    frame.copies = copies
    if ends:
        b.emit()
    if escaped:
        b.path.guards += (at_least(b.unknown()),)


def _test(b: Builder, condition: Expr) -> Term:
    """The condition of a `do while`, on the edges before and after the loop. Its calls are made at the loop's head."""
    calls = any(callee_of(ref, b.frame.scope, False) for ref in references(condition))
    return at_least(b.unknown() if calls else evaluate(b, condition))


def _holds_directives(statement: s.Do) -> bool:
    return any(isinstance(inner, s.Construct) for inner in s.walk(statement.body))


def _loop_variable(b: Builder, statement: s.Do) -> View | None:
    declared = b.frame.scope.lookup(statement.variable) if statement.variable else None
    if not isinstance(declared, Variable):
        return None
    if statement.kind != "do":
        b.frame.copies = {**b.frame.copies, declared: View(b.instance(declared, b.regions))}
    return b.view(declared)


def _block(b: Builder, statement: s.Block) -> None:
    frame, outer = b.frame, b.frame.scope
    inner = outer.block(statement)
    for name, expr in statement.associations:
        variable = inner.variables[name]
        view = designate(b, expr) if name != s.SELECTOR else None
        if view is None:
            view = View(b.instance(variable, b.regions))
            assign(b, view, expr, evaluate(b, expr))
        frame.views[variable] = view
    for name in inner.declarations.symbols:
        if isinstance(local := inner.lookup(name), Variable) and not local.static:
            frame.views[local] = View(b.instance(local, b.regions))
    b.emit()
    frame.scope = inner
    frame.constructs.append(statement)
    lower_body(b, statement.body)
    frame.constructs.pop()
    frame.scope = outer
    paths: list[Path] = [b.path, *frame.jumps.pop(("exit", statement), [])]
    b.merge(paths)
