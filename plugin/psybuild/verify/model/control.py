"""Lowers branches, blocks and jumps to the nodes and edges of the graph."""

from dataclasses import replace
from functools import lru_cache

from psybuild.fortran import statements as s
from psybuild.fortran.parsing.units import Unit
from psybuild.program.dataflow.accesses import operands_of
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.error_stops import fails, may_give_up
from psybuild.program.expressions.operations import finalised_locals, specification_expressions
from psybuild.program.expressions.updates import conditional_extreme
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summary import Unseen
from psybuild.verify.model.calls.evaluate import evaluate
from psybuild.verify.model.graph import Node
from psybuild.verify.model.state.accesses import assign, designate
from psybuild.verify.model.state.builder import Builder, link
from psybuild.verify.model.state.joins import merge
from psybuild.verify.model.state.paths import Path, View
from psybuild.verify.symbolic.terms import FALSE, apply, at_least, negate, term


def mark_update(builder: Builder, first: int, statement: s.Assign, operator: str) -> None:
    """Mark the accesses to an accumulation's target, from node `first` on, with its operator."""
    for node in builder.graph.nodes[first:] if operator else ():
        for access in node.accesses:
            if access.expr == statement.target and (not access.write or node.statement is statement):
                access.update = operator


def lower_jump(builder: Builder, statement: s.Jump) -> None:
    if not builder.regions:  # in a construct, the safeguards deal with a `stop` whose message varies
        for operand in operands_of(statement, builder.frame.scope):
            evaluate(builder, operand.expr)
    node = builder.emit()
    frame = builder.frame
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
    frame.jumps.setdefault(key, []).append(builder.path)
    builder.path = replace(builder.path.fork(), ends=[])


def lower_label(builder: Builder, statement: s.Label) -> None:
    frame = builder.frame
    unit = builder.frame.scope.unit
    merge(builder, [builder.path, *frame.jumps.pop(statement.label, [])])
    if builder.path.ends and statement.label in _backward_targets(unit):
        builder.forget_written(effects_of(unit.body, frame.scope.routine))
        frame.labels[statement.label] = builder.emit()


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


def lower_branch(builder: Builder, statement: s.If) -> None:
    first = len(builder.graph.nodes)
    value = evaluate(builder, statement.condition)
    if statement.where:  # both branches run, on different elements, so the mask is an opaque value
        value = apply("mask", value, *map(term, sorted(builder.context.indices)))
    condition = at_least(value)
    builder.emit()
    before = builder.path
    paths = []
    for test, body in ((condition, statement.then), (negate(condition), statement.otherwise)):
        builder.path = before.fork()
        builder.statement = statement
        if test != FALSE:
            builder.assume(test)
            start = len(builder.graph.nodes)
            builder.lower(builder, body)
            if builder.regions and body:
                _mark_error_path(builder, body, builder.graph.nodes[start:])
            paths.append(builder.path)
    merge(builder, paths, condition)
    if extreme := conditional_extreme(statement):
        mark_update(builder, first, *extreme)


def _mark_error_path(builder: Builder, branch: s.Body, nodes: list[Node]) -> None:
    if fails(branch, builder.frame.scope):
        for node in nodes:
            node.unseen = ()
            node.library_calls = ()
            node.ordered = ""
            for access in node.accesses:
                access.failing = True
    elif may_give_up(branch, builder.frame.scope):
        for access in (access for node in nodes for access in node.accesses if access.write):
            access.doubt = access.doubt or "this may happen only on the way to stopping the program"


def evaluate_declarations(builder: Builder, scope: Scope) -> None:
    """Record the reads in a scope's bounds and lengths, made on entry, and the finalisers that run on exit."""
    for bound in specification_expressions(scope):
        evaluate(builder, bound)
    builder.emit().unseen = tuple(map(Unseen, finalised_locals(scope)))


def lower_block(builder: Builder, statement: s.Block) -> None:
    frame = builder.frame
    outer = builder.frame.scope
    inner = outer.block(statement)
    for name, expr in statement.associations:
        variable = inner.variables[name]
        view = designate(builder, expr) if name != s.SELECTOR else None
        if view is None:
            view = View(builder.instance(variable, builder.regions))
            assign(builder, view, expr, evaluate(builder, expr))
        frame.views[variable] = view
    for name in inner.declarations.symbols:
        if isinstance(local := inner.lookup(name), Variable) and not local.static:
            frame.views[local] = View(builder.instance(local, builder.regions))
    frame.scope = inner
    evaluate_declarations(builder, inner)
    frame.constructs.append(statement)
    builder.lower(builder, statement.body)
    frame.constructs.pop()
    frame.scope = outer
    paths: list[Path] = [builder.path, *frame.jumps.pop(("exit", statement), [])]
    merge(builder, paths)
