"""Lowers branches, loops, blocks and jumps to the nodes and edges of the graph."""

from dataclasses import replace
from functools import lru_cache

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, named, references
from psybuild.fortran.units import Unit
from psybuild.program.accesses import operands_of
from psybuild.program.callees import callee_of
from psybuild.program.effects import effects_of
from psybuild.program.error_stops import fails, may_give_up
from psybuild.program.names import Scope, Variable
from psybuild.program.operations import finalised_locals, specification_expressions
from psybuild.program.summary import Unseen
from psybuild.program.updates import conditional_extreme
from psybuild.verify.model import operators
from psybuild.verify.model.calls.evaluate import evaluate
from psybuild.verify.model.graph import Loop, Node
from psybuild.verify.model.state.accesses import assign, designate, touch
from psybuild.verify.model.state.builder import Builder, link
from psybuild.verify.model.state.index_arrays import increasing, packed_list
from psybuild.verify.model.state.paths import Path, View
from psybuild.verify.symbolic.terms import FALSE, TRUE, Term, apply, at_least, multiply, negate, term


def mark_update(b: Builder, first: int, statement: s.Assign, operator: str) -> None:
    """Mark the accesses to an accumulation's target, from node `first` on, with its operator."""
    for node in b.graph.nodes[first:] if operator else ():
        for access in node.accesses:
            if access.expr == statement.target and (not access.write or node.statement is statement):
                access.update = operator


def lower_jump(b: Builder, statement: s.Jump) -> None:
    if not b.regions:  # in a construct, the safeguards deal with a `stop` whose message varies
        for operand in operands_of(statement, b.frame.scope):
            evaluate(b, operand.expr)
    node = b.emit()
    frame = b.frame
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


def lower_label(b: Builder, statement: s.Label) -> None:
    frame = b.frame
    unit = b.frame.scope.unit
    b.merge([b.path, *frame.jumps.pop(statement.label, [])])
    if b.path.ends and statement.label in _backward_targets(unit):
        b.forget_written(effects_of(unit.body, frame.scope.routine))
        frame.labels[statement.label] = b.emit()


@lru_cache(maxsize=64)
def _backward_targets(unit: Unit) -> set[str]:
    labels = set()
    targets = set()
    for statement in s.walk(unit.body):
        if isinstance(statement, s.Label):
            labels.add(statement.label)
        elif isinstance(statement, s.Jump) and statement.target in labels:
            targets.add(statement.target)
    return targets


def lower_branch(b: Builder, statement: s.If) -> None:
    first = len(b.graph.nodes)
    value = evaluate(b, statement.condition)
    if statement.where:  # both branches run, on different elements, so the mask is an opaque value
        value = apply("mask", value, *map(term, sorted(b.context.indices)))
    condition = at_least(value)
    b.emit()
    before = b.path
    paths = []
    for test, body in ((condition, statement.then), (negate(condition), statement.otherwise)):
        b.path = before.fork()
        b.statement = statement
        if test != FALSE:
            b.assume(test)
            start = len(b.graph.nodes)
            b.lower(b, body)
            if b.regions and body:
                _mark_error_path(b, body, b.graph.nodes[start:])
            paths.append(b.path)
    b.merge(paths, condition)
    if extreme := conditional_extreme(statement):
        mark_update(b, first, *extreme)


def _mark_error_path(b: Builder, branch: s.Body, nodes: list[Node]) -> None:
    if fails(branch, b.frame.scope):
        for node in nodes:
            node.unseen = ()
            node.library_calls = ()
            node.ordered = ""
            for access in node.accesses:
                access.failing = True
    elif may_give_up(branch, b.frame.scope):
        for access in (access for node in nodes for access in node.accesses if access.write):
            access.doubt = access.doubt or "this may happen only on the way to stopping the program"


def lower_loop(b: Builder, statement: s.Do) -> None:
    frame = b.frame
    counter = b.index(statement.variable or "while")
    lower, upper, step = (evaluate(b, bound) for bound in (statement.lower, statement.upper, statement.step))
    counted = bool(statement.variable)
    domain = operators.in_range(term(counter), lower, upper, step) if counted else at_least(term(counter))
    line = frame.line or statement.line
    loop = Loop(line, statement.variable, counter, lower, upper, step, domain, operators.extent(lower, upper, step))
    copies = frame.copies
    index = _loop_variable(b, statement)
    if index:
        touch(b, index, named(statement.variable), True)
    runs = operators.in_range(Term(0), lower, upper, step) if counted else TRUE
    if statement.condition:
        runs = _test(b, statement.condition)
    b.emit()
    outside = b.path
    waiting = {key: len(paths) for key, paths in frame.jumps.items()}
    effects = effects_of((statement,), frame.scope)
    packing = packed_list(b, statement)
    packed_before = b.value(packing[0]) if packing else Term()
    b.path = outside.fork()
    entry = b.emit()
    entry.assumes = runs
    entry.enters = loop
    b.loops += (loop,)
    frame.constructs.append(statement)
    b.forget_written(effects)
    if index:
        b.path.values[index.variable, ""] = lower + multiply(term(counter), step)
    linear = b.linear
    b.linear = {}
    for variable, (start, stride) in linear.items():
        b.path.values[variable, ""] = start + multiply(term(counter), stride)
    head = b.emit()
    if statement.condition:
        b.assume(at_least(evaluate(b, statement.condition)))
    counters = b.counters
    declared = frame.scope.variable(statement.variable) if index else None
    if index and declared:
        b.counters = {**counters, declared: (b.path.values[index.variable, ""], frame, b.regions)}
    b.lower(b, statement.body)
    b.statement = statement
    b.counters = counters
    b.merge([b.path, *frame.jumps.pop(("cycle", statement), [])])
    ends = [end for path in frame.jumps.pop(("exit", statement), []) for end in path.ends]
    escaped = any(len(paths) > waiting.get(key, 0) for key, paths in frame.jumps.items() if key != "stop")
    loop.left_early = bool(ends) or escaped
    locks = b.path.locks & outside.locks
    loop.strides = [(v, by, b.value(v) - start - multiply(term(counter), by)) for v, (start, by) in linear.items()]
    if b.path.ends and index and b.asynchronous and _makes_tasks(statement):
        touch(b, index, named(statement.variable), True)  # the increment, which a task that shares it can see
        b.emit()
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
    b.loops = b.loops[:-1]
    b.path = outside
    if runs != TRUE:
        skip = b.emit()
        skip.assumes = negate(runs)
        skip.skips = loop
        ends += b.path.ends
    b.path.ends = ends
    b.path.locks = locks
    b.forget_written(effects)
    if packing and not escaped:
        b.path.values[packing[1], ""] = increasing(b, packed_before, b.value(packing[0]))
    frame.copies = copies
    if ends:
        b.emit()
    if escaped:
        b.path.guards += (at_least(b.unknown()),)


def _makes_tasks(loop: s.Do) -> bool:
    return any(isinstance(x, s.Construct) and x.directive.has("task", "taskloop") for x in s.walk(loop.body))


def _test(b: Builder, condition: Expr) -> Term:
    """The value of a `do while` condition on the loop's entry and exit edges.

    It is unknown if the condition calls a function, as those calls are lowered at the loop's head instead.
    """
    calls = any(callee_of(ref, b.frame.scope) for ref in references(condition))
    return at_least(b.unknown() if calls else evaluate(b, condition))


def _loop_variable(b: Builder, statement: s.Do) -> View | None:
    declared = b.frame.scope.lookup(statement.variable) if statement.variable else None
    if not isinstance(declared, Variable):
        return None
    if statement.kind != "do":
        b.frame.copies = {**b.frame.copies, declared: View(b.instance(declared, b.regions))}
    return b.view(declared)


def evaluate_declarations(b: Builder, scope: Scope) -> None:
    """Record the reads in a scope's bounds and lengths, made on entry, and the finalisers that run on exit."""
    for bound in specification_expressions(scope):
        evaluate(b, bound)
    b.emit().unseen = tuple(map(Unseen, finalised_locals(scope)))


def lower_block(b: Builder, statement: s.Block) -> None:
    frame = b.frame
    outer = b.frame.scope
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
    frame.scope = inner
    evaluate_declarations(b, inner)
    frame.constructs.append(statement)
    b.lower(b, statement.body)
    frame.constructs.pop()
    frame.scope = outer
    paths: list[Path] = [b.path, *frame.jumps.pop(("exit", statement), [])]
    b.merge(paths)
