"""Lowers loops to the graph: an entry edge, a body that stands for any iteration, a back edge, and the ways out."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, named, references
from psybuild.program.callees import callee_of
from psybuild.program.effects import effects_of
from psybuild.program.names import Variable
from psybuild.verify.model import operators
from psybuild.verify.model.calls.evaluate import evaluate
from psybuild.verify.model.graph import Loop, Node
from psybuild.verify.model.state.accesses import touch
from psybuild.verify.model.state.builder import Builder, link
from psybuild.verify.model.state.index_arrays import increasing, packed_list
from psybuild.verify.model.state.joins import merge
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.terms import TRUE, Term, at_least, multiply, negate, term


def lower_loop(b: Builder, statement: s.Do) -> None:
    frame = b.frame
    loop = _new_loop(b, statement)
    copies = frame.copies
    index = _loop_variable(b, statement)
    if index:
        touch(b, index, named(statement.variable), True)
    runs = _has_iteration(b, statement, loop)
    b.emit()
    outside = b.path
    jumps_before = {key: len(paths) for key, paths in frame.jumps.items()}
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
    head = _lower_iteration(b, statement, loop, index)
    ends = [end for path in frame.jumps.pop(("exit", statement), []) for end in path.ends]
    escaped = any(len(paths) > jumps_before.get(key, 0) for key, paths in frame.jumps.items() if key != "stop")
    loop.left_early = bool(ends) or escaped
    locks = b.path.locks & outside.locks
    if b.path.ends:
        ends += _lower_latch(b, statement, loop, index, head)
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
        count, packed = packing
        b.path.values[packed, ""] = increasing(b, packed_before, b.value(count))
    frame.copies = copies
    if ends:
        b.emit()
    if escaped:
        b.path.guards += (at_least(b.unknown()),)


def _new_loop(b: Builder, statement: s.Do) -> Loop:
    counter = b.index(statement.variable or "while")
    lower = evaluate(b, statement.lower)
    upper = evaluate(b, statement.upper)
    step = evaluate(b, statement.step)
    domain = operators.in_range(term(counter), lower, upper, step) if statement.variable else at_least(term(counter))
    extent = operators.extent(lower, upper, step)
    return Loop(b.frame.line or statement.line, statement.variable, counter, lower, upper, step, domain, extent)


def _has_iteration(b: Builder, statement: s.Do, loop: Loop) -> Term:
    if statement.condition:
        return _test(b, statement.condition)
    if statement.variable:
        return operators.in_range(Term(0), loop.lower, loop.upper, loop.step)
    return TRUE


def _lower_iteration(b: Builder, statement: s.Do, loop: Loop, index: View | None) -> Node:
    """Lower the body as any one iteration, and return the loop's head."""
    frame = b.frame
    iteration = term(loop.counter)
    if index:
        b.path.values[index.variable, ""] = loop.lower + multiply(iteration, loop.step)
    linear = b.linear
    b.linear = {}
    for variable, (start, stride) in linear.items():
        b.path.values[variable, ""] = start + multiply(iteration, stride)
    head = b.emit()
    if statement.condition:
        b.assume(at_least(evaluate(b, statement.condition)))

    counters = b.counters
    if index and (declared := frame.scope.variable(statement.variable)):
        b.counters = {**counters, declared: (b.path.values[index.variable, ""], frame, b.regions)}
    b.lower(b, statement.body)
    b.statement = statement
    b.counters = counters
    merge(b, [b.path, *frame.jumps.pop(("cycle", statement), [])])

    for variable, (start, stride) in linear.items():
        actual_stride = b.value(variable) - start - multiply(iteration, stride)
        loop.strides.append((variable, stride, actual_stride))
    return head


def _lower_latch(b: Builder, statement: s.Do, loop: Loop, index: View | None, head: Node) -> list[Node]:
    """Add the back edge, and return the ends of the edge that leaves after the last iteration, if there is one."""
    if index and b.asynchronous and _makes_tasks(statement):
        touch(b, index, named(statement.variable), True)  # the increment, which a task that shares it can see
        b.emit()
    latch = b.path.ends
    b.emit().repeats = loop
    link(b.path.ends, head)
    if not (statement.variable or statement.condition):
        return []
    b.path.ends = latch
    if statement.condition:
        repeats = _test(b, statement.condition)
    else:
        repeats = operators.in_range(term(loop.counter) + 1, loop.lower, loop.upper, loop.step)
    b.emit().assumes = negate(repeats)
    return b.path.ends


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
