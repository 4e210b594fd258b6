"""Runs statements in normal form, one at a time, on the memory of a trial."""

import math
from dataclasses import replace

from psybuild.verify.meaning.arithmetic import elementwise, truth
from psybuild.verify.meaning.frames import Frame
from psybuild.verify.meaning.memory import Array, Inconclusive, Index, Scalar, Section, Store
from psybuild.verify.meaning.normal import normal_body
from psybuild.verify.meaning.side import declared
from psybuild.verify.model.designators import Callee
from psybuild.verify.model.names import Scope, Variable
from psybuild.verify.syntax import statements as s
from psybuild.verify.syntax.expressions import Expr, Literal, Part, Range, Ref, named, value_of

_MAX_DEPTH = 12
Write = tuple[Store, Index, Scalar]


class Leaving(Exception):
    def __init__(self, jump: s.Jump) -> None:
        self.kind, self.target = jump.kind, jump.target


def enter(frame: Frame) -> None:
    """Fix the bounds of the routine's arrays, before it can change what they depend on."""
    for name, symbol in frame.scope.declarations.symbols.items():
        if symbol.shape and (variable := declared(name, frame.scope)) and variable not in frame.names:
            frame.store(variable)


def run(frame: Frame, body: s.Body, mask: Array | None = None) -> None:
    position, world = 0, frame.world
    while position < len(body):
        statement, position = body[position], position + 1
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


def _statement(frame: Frame, x: s.Statement, mask: Array | None) -> None:
    if isinstance(x, s.Assign):
        _point(frame, x) if x.pointer else _commit(frame, _writes(frame, x, mask))
    elif isinstance(x, s.If) and x.where:
        test = frame.value(x.condition)
        if not isinstance(test, Array) or None in test.items:
            raise Inconclusive
        for body, wanted in ((x.then, True), (x.otherwise, False)):
            run(frame, body, elementwise(lambda a, b, wanted=wanted: truth(a) == wanted and b, [test, mask or True]))
    elif isinstance(x, s.If):
        run(frame, x.then if _test(frame, x.condition) else x.otherwise)
    elif isinstance(x, s.Do):
        _forall(frame, (x,), [{}]) if x.kind == "forall" else _loop(frame, x)
    elif isinstance(x, s.Block):
        inner = replace(frame, scope=frame.scope.block(x))
        frame.names.update({inner.scope.variables[name]: _argument(frame, value) for name, value in x.associations})
        try:
            run(inner, x.body)
        except Leaving as jump:
            if not x.name or (jump.kind, jump.target) != ("exit", x.name):
                raise
    elif isinstance(x, s.Call) and (callee := frame.world.side.callee(x.callee, frame.scope, statement=True)):
        invoke(frame, callee, x.callee, statement=True)
    elif isinstance(x, s.Action):
        _action(frame, x)
    elif isinstance(x, s.Jump):
        raise Leaving(x)


def _test(frame: Frame, condition: Expr) -> bool:
    value = frame.value(condition)
    if not isinstance(value, int | float):
        raise Inconclusive
    return truth(value)


def _writes(frame: Frame, x: s.Assign, mask: Array | None) -> list[Write]:
    value, target = frame.value(x.value), frame.section(x.target)
    if isinstance(value, Array) and value.shape != target.shape:
        variable = declared(x.target.name, frame.scope)
        if not (x.target.bare and variable and variable.has("allocatable")):
            raise Inconclusive
        target.store.bounds = [(1, size) for size in value.shape]
        target = frame.section(x.target)
    if (mask and mask.shape != target.shape) or target.store.type == "type":
        raise Inconclusive
    frame.world.spend(math.prod(target.shape))
    chosen = ((n, index) for n, index in enumerate(target.indices()) if not mask or mask.items[n])
    return [(target.store, index, value.items[n] if isinstance(value, Array) else value) for n, index in chosen]


def _commit(frame: Frame, writes: list[Write]) -> None:
    for store, index, value in writes:
        store.set(index, value, frame.world.line)


def _point(frame: Frame, x: s.Assign) -> None:
    pointer = declared(x.target.name, frame.scope)
    if not (pointer and x.target.bare):
        raise Inconclusive
    frame.home(pointer).names[pointer] = _argument(frame, x.value)


def _constant(frame: Frame, value: Scalar | Array) -> Section:
    shape = value.shape if isinstance(value, Array) else ()
    section = Section(Store("", "", frame.world.trial, False), tuple(map(range, shape)), (1,) * len(shape))
    section.store.cells = dict(zip(section.indices(), value.items if shape else [value], strict=True))
    return section


def _argument(frame: Frame, actual: Expr) -> Section:
    if isinstance(actual, Ref) and not frame.world.side.callee(actual, frame.scope):
        return frame.section(actual)
    return _constant(frame, frame.value(actual))


def _loop(frame: Frame, x: s.Do) -> None:
    values = frame.span(*map(frame.integer, (x.lower, x.upper, x.step))) if x.variable else range(10**9)
    counter = frame.section(named(x.variable)) if x.variable else _constant(frame, 0)
    index, before = next(counter.indices()), counter.load() if x.kind != "do" else None
    for value in values:
        frame.world.spend(1)
        counter.store.set(index, value, x.line)
        if x.condition and not _test(frame, x.condition):
            return
        try:
            run(frame, x.body)
        except Leaving as jump:
            if jump.kind not in ("exit", "cycle") or jump.target not in ("", x.name):
                raise
            if jump.kind == "exit":
                return
    counter.store.set(index, values.start + len(values) * values.step if x.kind == "do" else before, x.line)


def _forall(frame: Frame, body: s.Body, points: list[dict[Variable, Section | None]]) -> None:
    for x in body:
        frames = [replace(frame, names=frame.names | point) for point in points]
        if isinstance(x, s.Assign):
            _commit(frame, [write for each in frames for write in _writes(each, x, None)])
        elif isinstance(x, s.If) and not x.where:
            _forall(frame, x.then, [p for p, each in zip(points, frames, strict=True) if _test(each, x.condition)])
        elif isinstance(x, s.Do) and (counter := declared(x.variable, frame.scope)):
            spans = [each.span(*map(each.integer, (x.lower, x.upper, x.step))) for each in frames]
            frame.world.spend(sum(map(len, spans)))
            pairs = zip(points, spans, strict=True)
            _forall(frame, x.body, [point | {counter: _constant(frame, n)} for point, span in pairs for n in span])
        else:
            raise Inconclusive


def _items(value: Scalar | Array) -> list[Scalar]:
    return value.items if isinstance(value, Array) else [value]


def _draw(frame: Frame, section: Section) -> None:
    world = frame.world
    world.spend(math.prod(section.shape))
    for index in section.indices():
        world.draws += 1
        section.store.set(index, world.trial.chance(world.draws), world.line)


def _action(frame: Frame, x: s.Action) -> None:
    if x.keyword in ("write", "print"):
        frame.world.output.append((frame.world.line, [item for each in x.reads for item in _items(frame.value(each))]))
    elif x.keyword == "allocate":
        for ref in (ref for ref in x.writes if ref.args):
            store = frame.section(Ref((*ref.parts[:-1], Part(ref.parts[-1].name))), len(ref.args)).store
            ends = [(a.lower, a.upper) if isinstance(a, Range) else (None, a) for a in ref.args]
            store.bounds = [(frame.integer(a) if a else 1, frame.integer(b) if b else 0) for a, b in ends]
            store.defined, store.cells, store.inputs = bool(x.reads), {}, {}
    elif x.keyword == "read":
        for ref in x.writes:
            _draw(frame, frame.section(ref))
    elif x.keyword == s.UNMODELLED:
        raise Inconclusive


def invoke(frame: Frame, callee: Callee, ref: Ref, statement: bool = False) -> Scalar | Array:
    world = frame.world
    if len(callee.specifics) == 1 and not callee.specifics[0].unit.interface_only:
        (scope,) = callee.specifics
        actuals = {name: _argument(frame, actual) for name, actual in callee.actuals(scope, ref).items()}
        if "elemental" not in scope.unit.prefix or not any(section.shape for section in actuals.values()):
            return _call(frame, scope, actuals)
        if statement:
            raise Inconclusive
        values = [section.load() for section in actuals.values()]
        return elementwise(
            lambda *row: _call(frame, scope, {n: _constant(frame, v) for n, v in zip(actuals, row, strict=True)}),
            values,
        )
    sections = [
        _argument(frame, value_of(arg)) for arg in ref.args if not isinstance(arg, Literal) or arg.type != "character"
    ]
    world.spend(sum(math.prod(section.shape) for section in sections))
    values = [item for section in sections for item in _items(section.load())]
    if not statement:
        # For all that is known, it has no side effects, and an elemental one would give an array.
        world.skipped.add(callee.name)
        unknown = None in values or any(section.shape for section in sections)
        return (
            None
            if unknown
            else 1
            + int(world.trial.chance(callee.name, [f"{v:.6g}" if isinstance(v, float) else v for v in values]) * 3)
        )
    if callee.name == "random_number":
        _draw(frame, sections[0])
    else:
        world.calls.append((callee.name, values))
        for section in sections:  # it may be what defines them
            section.store.defined = True
    return None


def _call(caller: Frame, scope: Scope, actuals: dict[str, Section]) -> Scalar | Array:
    world, unit = caller.world, scope.unit
    frame = Frame(world, scope, f"{unit.name}#{world.budget}:", host=caller)
    dummies = [found for name in unit.arguments if (found := declared(name, scope))]
    frame.names.update({dummy: actuals.get(dummy.name) for dummy in dummies})
    for dummy in dummies:
        if actual := frame.names[dummy]:
            frame.names[dummy] = (
                _constant(frame, actual.load()) if dummy.has("value") else _seen_as(frame, actual, dummy)
            )
    world.depth += 1
    if world.depth > _MAX_DEPTH:
        raise Inconclusive
    enter(frame)
    try:
        run(frame, normal_body(world.side, scope))
    except Leaving as jump:
        if jump.kind != "return":
            raise
    world.depth -= 1
    return frame.section(named(unit.result)).load() if unit.result else None


def _seen_as(frame: Frame, actual: Section, dummy: Variable) -> Section:
    if not dummy.symbol.shape or dummy.has("allocatable", "pointer"):
        return actual
    bounds = [frame.bounds(text, dummy.scope) for text in dummy.symbol.shape]
    sizes = [size if b is None else max(0, b - a + 1) for (a, b), size in zip(bounds, actual.shape, strict=False)]
    if len(bounds) != len(actual.shape) or tuple(sizes[:-1]) != actual.shape[:-1] or sizes[-1] > actual.shape[-1]:
        raise Inconclusive
    fitted = replace(actual, lowers=(0,) * len(sizes)).select([range(size) for size in sizes], False)
    return replace(fitted, lowers=tuple(lower for lower, _ in bounds))
