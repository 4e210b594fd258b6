"""Calls in a sample run."""

import math
from dataclasses import replace

from psybuild.fortran.expressions import Literal, Ref, named, value_of
from psybuild.program.expressions.callees import Callee
from psybuild.program.scopes.names import Scope, Variable
from psybuild.verify.meaning.execution.arithmetic import elementwise
from psybuild.verify.meaning.execution.frames import Frame
from psybuild.verify.meaning.execution.machine import Leaving, argument, constant, draw, enter, items_of, run
from psybuild.verify.meaning.execution.memory import Array, Inconclusive, Scalar, Section
from psybuild.verify.meaning.normal import normal_body
from psybuild.verify.meaning.version import declared

_MAX_DEPTH = 12


def invoke(frame: Frame, callee: Callee, ref: Ref, statement: bool) -> Scalar | Array:
    world = frame.world
    if len(callee.specifics) == 1 and not callee.specifics[0].unit.interface_only:
        (scope,) = callee.specifics
        actuals = {name: argument(frame, actual) for name, actual in callee.actuals(scope, ref).items()}
        if "elemental" not in scope.unit.prefix or not any(section.shape for section in actuals.values()):
            return _call(frame, scope, actuals)
        if statement:
            raise Inconclusive
        values = [section.load() for section in actuals.values()]
        return elementwise(
            lambda *row: _call(frame, scope, {n: constant(frame, v) for n, v in zip(actuals, row, strict=True)}),
            values,
        )
    sections = [
        argument(frame, value_of(arg)) for arg in ref.args if not isinstance(arg, Literal) or arg.type != "character"
    ]
    world.spend(sum(math.prod(section.shape) for section in sections))
    values = [item for section in sections for item in items_of(section.load())]
    if not statement:
        # An unseen function is assumed to have no side effects. It may be elemental, so array arguments give no result.
        world.skipped.add(callee.name)
        unknown = None in values or any(section.shape for section in sections)
        return (
            None
            if unknown
            else 1
            + int(world.sample.chance(callee.name, [f"{v:.6g}" if isinstance(v, float) else v for v in values]) * 3)
        )
    if callee.name == "random_number":
        draw(frame, sections[0])
    else:
        world.calls.append((callee.name, values))
        for section in sections:  # the unseen callee may define its arguments
            section.store.defined = True
    return None


def _call(caller: Frame, scope: Scope, actuals: dict[str, Section]) -> Scalar | Array:
    world = caller.world
    unit = scope.unit
    frame = Frame(world, scope, f"{unit.name}#{world.budget}:", host=caller)
    dummies = [found for name in unit.arguments if (found := declared(name, scope))]
    frame.names.update({dummy: actuals.get(dummy.name) for dummy in dummies})
    for dummy in dummies:
        if actual := frame.names[dummy]:
            frame.names[dummy] = (
                constant(frame, actual.load()) if dummy.has("value") else _seen_as(frame, actual, dummy)
            )
    world.depth += 1
    if world.depth > _MAX_DEPTH:
        raise Inconclusive
    enter(frame)
    try:
        run(frame, normal_body(world.version, scope))
    except Leaving as jump:
        if jump.kind != "return":
            raise
    world.depth -= 1
    return frame.section(named(unit.result)).load() if unit.result else None


def _seen_as(frame: Frame, actual: Section, dummy: Variable) -> Section:
    if not dummy.symbol.shape or dummy.has("allocatable", "pointer"):
        return actual
    bounds = [frame.bounds(text, dummy.scope) for text in dummy.symbol.shape]
    if len(bounds) != len(actual.shape):
        raise Inconclusive
    sizes = []
    for (lower, upper), given in zip(bounds, actual.shape, strict=True):
        sizes.append(given if upper is None else max(0, upper - lower + 1))
    if tuple(sizes[:-1]) != actual.shape[:-1] or sizes[-1] > actual.shape[-1]:
        raise Inconclusive
    fitted = replace(actual, lowers=(0,) * len(sizes)).select([range(size) for size in sizes], False)
    return replace(fitted, lowers=tuple(lower for lower, _ in bounds))
