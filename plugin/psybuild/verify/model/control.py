"""Lowers branches, blocks and jumps to the nodes and edges of the graph."""

from dataclasses import replace
from functools import lru_cache

from psybuild.fortran import statements as s
from psybuild.fortran.units import Unit
from psybuild.program.accesses import operands_of
from psybuild.program.effects import effects_of
from psybuild.program.error_stops import fails, may_give_up
from psybuild.program.names import Scope, Variable
from psybuild.program.operations import finalised_locals, specification_expressions
from psybuild.program.summary import Unseen
from psybuild.program.updates import conditional_extreme
from psybuild.verify.model.calls.evaluate import evaluate
from psybuild.verify.model.graph import Node
from psybuild.verify.model.state.accesses import assign, designate
from psybuild.verify.model.state.builder import Builder, link
from psybuild.verify.model.state.joins import merge
from psybuild.verify.model.state.paths import Path, View
from psybuild.verify.symbolic.terms import FALSE, apply, at_least, negate, term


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
    merge(b, [b.path, *frame.jumps.pop(statement.label, [])])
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
    merge(b, paths, condition)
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
    merge(b, paths)
