"""Lowers loops to the graph: an entry edge, a body that stands for any iteration, a back edge, and the ways out."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, named, references
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.names import Variable
from psybuild.verify.model import operators
from psybuild.verify.model.calls.evaluate import evaluate
from psybuild.verify.model.graph import Loop, Node
from psybuild.verify.model.state.accesses import record_access
from psybuild.verify.model.state.builder import Builder, link
from psybuild.verify.model.state.index_arrays import increasing, packed_list
from psybuild.verify.model.state.joins import merge
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.terms import TRUE, Term, at_least, multiply, negate, term


def lower_loop(builder: Builder, statement: s.Do) -> None:
    frame = builder.frame
    loop = _new_loop(builder, statement)
    copies = frame.copies
    index = _loop_variable(builder, statement)
    if index:
        record_access(builder, index, named(statement.variable), True)
    runs = _has_iteration(builder, statement, loop)
    builder.emit()
    outside = builder.path
    jumps_before = {key: len(paths) for key, paths in frame.jumps.items()}
    effects = effects_of((statement,), frame.scope)
    packing = packed_list(builder, statement)
    packed_before = builder.value(packing[0]) if packing else Term()

    builder.path = outside.fork()
    entry = builder.emit()
    entry.assumes = runs
    entry.enters = loop
    builder.loops += (loop,)
    frame.constructs.append(statement)
    builder.forget_written(effects)
    head = _lower_iteration(builder, statement, loop, index)
    ends = [end for path in frame.jumps.pop(("exit", statement), []) for end in path.ends]
    escaped = any(len(paths) > jumps_before.get(key, 0) for key, paths in frame.jumps.items() if key != "stop")
    loop.left_early = bool(ends) or escaped
    locks = builder.path.locks & outside.locks
    if builder.path.ends:
        ends += _lower_latch(builder, statement, loop, index, head)
    frame.constructs.pop()
    builder.loops = builder.loops[:-1]

    builder.path = outside
    if runs != TRUE:
        skip = builder.emit()
        skip.assumes = negate(runs)
        skip.skips = loop
        ends += builder.path.ends
    builder.path.ends = ends
    builder.path.locks = locks
    builder.forget_written(effects)
    if packing and not escaped:
        count, packed = packing
        builder.path.values[packed, ""] = increasing(builder, packed_before, builder.value(count))
    frame.copies = copies
    if ends:
        builder.emit()
    if escaped:
        builder.path.guards += (at_least(builder.unknown()),)


def _new_loop(builder: Builder, statement: s.Do) -> Loop:
    counter = builder.index(statement.variable or "while")
    lower = evaluate(builder, statement.lower)
    upper = evaluate(builder, statement.upper)
    step = evaluate(builder, statement.step)
    domain = operators.in_range(term(counter), lower, upper, step) if statement.variable else at_least(term(counter))
    extent = operators.extent(lower, upper, step)
    return Loop(builder.frame.line or statement.line, statement.variable, counter, lower, upper, step, domain, extent)


def _has_iteration(builder: Builder, statement: s.Do, loop: Loop) -> Term:
    if statement.condition:
        return _test(builder, statement.condition)
    if statement.variable:
        return operators.in_range(Term(0), loop.lower, loop.upper, loop.step)
    return TRUE


def _lower_iteration(builder: Builder, statement: s.Do, loop: Loop, index: View | None) -> Node:
    """Lower the body as any one iteration, and return the loop's head."""
    frame = builder.frame
    iteration = term(loop.counter)
    if index:
        builder.path.values[index.variable, ""] = loop.lower + multiply(iteration, loop.step)
    linear = builder.linear
    builder.linear = {}
    for variable, (start, stride) in linear.items():
        builder.path.values[variable, ""] = start + multiply(iteration, stride)
    head = builder.emit()
    if statement.condition:
        builder.assume(at_least(evaluate(builder, statement.condition)))

    counters = builder.counters
    if index and (declared := frame.scope.variable(statement.variable)):
        builder.counters = {**counters, declared: (builder.path.values[index.variable, ""], frame, builder.regions)}
    builder.lower(builder, statement.body)
    builder.statement = statement
    builder.counters = counters
    merge(builder, [builder.path, *frame.jumps.pop(("cycle", statement), [])])

    for variable, (start, stride) in linear.items():
        actual_stride = builder.value(variable) - start - multiply(iteration, stride)
        loop.strides.append((variable, stride, actual_stride))
    return head


def _lower_latch(builder: Builder, statement: s.Do, loop: Loop, index: View | None, head: Node) -> list[Node]:
    """Add the back edge, and return the ends of the edge that leaves after the last iteration, if there is one."""
    if index and builder.asynchronous and _makes_tasks(statement):
        record_access(
            builder, index, named(statement.variable), True
        )  # the increment, which a task that shares it can see
        builder.emit()
    latch = builder.path.ends
    builder.emit().repeats = loop
    link(builder.path.ends, head)
    if not (statement.variable or statement.condition):
        return []
    builder.path.ends = latch
    if statement.condition:
        repeats = _test(builder, statement.condition)
    else:
        repeats = operators.in_range(term(loop.counter) + 1, loop.lower, loop.upper, loop.step)
    builder.emit().assumes = negate(repeats)
    return builder.path.ends


def _makes_tasks(loop: s.Do) -> bool:
    return any(isinstance(x, s.Construct) and x.directive.has("task", "taskloop") for x in s.walk(loop.body))


def _test(builder: Builder, condition: Expr) -> Term:
    """The value of a `do while` condition on the loop's entry and exit edges.

    It is unknown if the condition calls a function, as those calls are lowered at the loop's head instead.
    """
    calls = any(callee_of(ref, builder.frame.scope) for ref in references(condition))
    return at_least(builder.unknown() if calls else evaluate(builder, condition))


def _loop_variable(builder: Builder, statement: s.Do) -> View | None:
    declared = builder.frame.scope.lookup(statement.variable) if statement.variable else None
    if not isinstance(declared, Variable):
        return None
    if statement.kind != "do":
        builder.frame.copies = {**builder.frame.copies, declared: View(builder.instance(declared, builder.regions))}
    return builder.view(declared)
