"""Runs statements in normal form, one at a time, on the memory of a sample."""

import math
from dataclasses import replace
from itertools import compress

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Part, Range, Ref, named
from psybuild.program.scopes.names import Variable
from psybuild.verify.meaning.execution.arithmetic import elementwise, truth
from psybuild.verify.meaning.execution.frames import Frame
from psybuild.verify.meaning.execution.memory import Array, Inconclusive, Index, Scalar, Section, Store
from psybuild.verify.meaning.version import declared

Write = tuple[Store, Index, Scalar]


class Leaving(Exception):
    """Raised by a jump, to unwind the run to its target."""

    def __init__(self, jump: s.Jump) -> None:
        self.kind = jump.kind
        self.target = jump.target


def enter(frame: Frame) -> None:
    """Fix the bounds of the routine's arrays, before it can change what they depend on."""
    for name, symbol in frame.scope.declarations.symbols.items():
        if symbol.shape and (variable := declared(name, frame.scope)) and variable not in frame.names:
            frame.store(variable)


def run(frame: Frame, body: s.Body, mask: Array | None = None) -> None:
    position = 0
    world = frame.world
    while position < len(body):
        statement = body[position]
        position = position + 1
        world.spend(1)
        if not frame.prefix:
            world.line = statement.line
            world.lines.add(statement.line)
        try:
            _statement(frame, statement, mask)
        except Leaving as jump:
            labels = [n for n, x in enumerate(body) if isinstance(x, s.Label) and x.label == jump.target]
            if jump.kind != "goto" or not labels:
                raise
            position = labels[0]


def _statement(frame: Frame, statement: s.Statement, mask: Array | None) -> None:
    if isinstance(statement, s.Assign) and statement.pointer:
        _point(frame, statement)
    elif isinstance(statement, s.Assign):
        _commit(frame, _writes(frame, statement, mask))
    elif isinstance(statement, s.If) and statement.where:
        _where(frame, statement, mask)
    elif isinstance(statement, s.If):
        run(frame, statement.then if _test(frame, statement.condition) else statement.otherwise)
    elif isinstance(statement, s.Do) and statement.kind == "forall":
        _forall(frame, (statement,), [{}])
    elif isinstance(statement, s.Do):
        _loop(frame, statement)
    elif isinstance(statement, s.Block):
        _block(frame, statement)
    elif isinstance(statement, s.Call) and (
        callee := frame.world.version.callee(statement.callee, frame.scope, statement=True)
    ):
        frame.world.invoke(frame, callee, statement.callee, True)
    elif isinstance(statement, s.Action):
        _action(frame, statement)
    elif isinstance(statement, s.Jump):
        raise Leaving(statement)


def _where(frame: Frame, where: s.If, outer_mask: Array | None) -> None:
    test = frame.value(where.condition)
    if not isinstance(test, Array) or None in test.items:
        raise Inconclusive
    for body, wanted in ((where.then, True), (where.otherwise, False)):
        mask = elementwise(lambda own, outer, wanted=wanted: truth(own) == wanted and outer, [test, outer_mask or True])
        run(frame, body, mask)


def _block(frame: Frame, block: s.Block) -> None:
    inner = replace(frame, scope=frame.scope.block(block))
    associated = {inner.scope.variables[name]: argument(frame, value) for name, value in block.associations}
    frame.names.update(associated)
    try:
        run(inner, block.body)
    except Leaving as jump:
        if not block.name or (jump.kind, jump.target) != ("exit", block.name):
            raise


def _test(frame: Frame, condition: Expr) -> bool:
    value = frame.value(condition)
    if not isinstance(value, int | float):
        raise Inconclusive
    return truth(value)


def _writes(frame: Frame, assignment: s.Assign, mask: Array | None) -> list[Write]:
    value = frame.value(assignment.value)
    target = frame.section(assignment.target)
    if isinstance(value, Array) and value.shape != target.shape:
        variable = declared(assignment.target.name, frame.scope)
        if not (assignment.target.bare and variable and variable.has("allocatable")):
            raise Inconclusive
        target.store.bounds = [(1, size) for size in value.shape]
        target = frame.section(assignment.target)
    if (mask and mask.shape != target.shape) or target.store.type == "type":
        raise Inconclusive
    frame.world.spend(math.prod(target.shape))
    chosen = ((n, index) for n, index in enumerate(target.indices()) if not mask or mask.items[n])
    return [(target.store, index, value.items[n] if isinstance(value, Array) else value) for n, index in chosen]


def _commit(frame: Frame, writes: list[Write]) -> None:
    for store, index, value in writes:
        store.set(index, value)


def _point(frame: Frame, assignment: s.Assign) -> None:
    pointer = declared(assignment.target.name, frame.scope)
    if not (pointer and assignment.target.bare):
        raise Inconclusive
    frame.home(pointer).names[pointer] = argument(frame, assignment.value)


def constant(frame: Frame, value: Scalar | Array) -> Section:
    shape = value.shape if isinstance(value, Array) else ()
    section = Section(Store("", "", frame.world.sample, False), tuple(map(range, shape)), (1,) * len(shape))
    section.store.cells = dict(zip(section.indices(), value.items if shape else [value], strict=True))
    return section


def argument(frame: Frame, actual: Expr) -> Section:
    if isinstance(actual, Ref) and not frame.world.version.callee(actual, frame.scope):
        return frame.section(actual)
    return constant(frame, frame.value(actual))


def _loop(frame: Frame, loop: s.Do) -> None:
    values = frame.span(*map(frame.integer, (loop.lower, loop.upper, loop.step))) if loop.variable else range(10**9)
    counter = frame.section(named(loop.variable)) if loop.variable else constant(frame, 0)
    index = next(counter.indices())
    before = counter.load() if loop.kind != "do" else None
    for value in values:
        frame.world.spend(1)
        counter.store.set(index, value)
        if loop.condition and not _test(frame, loop.condition):
            return
        try:
            run(frame, loop.body)
        except Leaving as jump:
            if jump.kind not in ("exit", "cycle") or jump.target not in ("", loop.name):
                raise
            if jump.kind == "exit":
                return
    counter.store.set(index, values.start + len(values) * values.step if loop.kind == "do" else before)


def _forall(frame: Frame, body: s.Body, points: list[dict[Variable, Section | None]]) -> None:
    for statement in body:
        frames = [replace(frame, names=frame.names | point) for point in points]
        if isinstance(statement, s.Assign):
            _commit(frame, [write for each in frames for write in _writes(each, statement, None)])
        elif isinstance(statement, s.If) and not statement.where:
            selected = [_test(each, statement.condition) for each in frames]
            _forall(frame, statement.then, list(compress(points, selected)))
        elif isinstance(statement, s.Do) and (counter := declared(statement.variable, frame.scope)):
            spans = [
                each.span(*map(each.integer, (statement.lower, statement.upper, statement.step))) for each in frames
            ]
            frame.world.spend(sum(map(len, spans)))
            pairs = zip(points, spans, strict=True)
            inner_points = [point | {counter: constant(frame, value)} for point, span in pairs for value in span]
            _forall(frame, statement.body, inner_points)
        else:
            raise Inconclusive


def items_of(value: Scalar | Array) -> list[Scalar]:
    return value.items if isinstance(value, Array) else [value]


def draw(frame: Frame, section: Section) -> None:
    """Fill a section with reproducible pseudo-random values, for `read` and `random_number`."""
    world = frame.world
    world.spend(math.prod(section.shape))
    for index in section.indices():
        world.draws += 1
        section.store.set(index, world.sample.chance(world.draws))


def _action(frame: Frame, action: s.Action) -> None:
    if action.keyword in ("write", "print"):
        frame.world.output.append(
            (frame.world.line, [item for each in action.reads for item in items_of(frame.value(each))])
        )
    elif action.keyword == "allocate":
        for ref in (ref for ref in action.writes if ref.args):
            store = frame.section(Ref((*ref.parts[:-1], Part(ref.parts[-1].name))), len(ref.args)).store
            ends = [(a.lower, a.upper) if isinstance(a, Range) else (None, a) for a in ref.args]
            store.bounds = [(frame.integer(a) if a else 1, frame.integer(b) if b else 0) for a, b in ends]
            store.defined = bool(action.sources)
            store.cells = {}
            store.inputs = {}
    elif action.keyword == "read":
        for ref in action.writes:
            draw(frame, frame.section(ref))
    elif action.keyword == s.UNMODELLED:
        raise Inconclusive
