"""Where the actual arguments of one call lie, and which of them may share storage.

The standard forbids that if either is written, but models do it: with time levels, pools, pointers and equivalence.
"""

from itertools import combinations
from typing import NamedTuple

from psybuild.fortran.expressions import Expr, Range, Ref
from psybuild.program.arrays.data import locate
from psybuild.program.arrays.passing import is_assumed_shape
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.expressions.values import Values
from psybuild.program.scopes.constants import constant, constant_bounds
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.scopes.storage import may_overlap
from psybuild.program.summary import Overlap


class Passed(NamedTuple):
    """An actual argument that names storage. Variables go by their identities."""

    dummy: str
    root: str  # the variable that it is, or is part of
    is_pointer: bool  # it is reached through a pointer, and so may lie in any target
    is_target: bool


def passed_storage(actuals: dict[str, Ref], scope: Scope, callee: Scope) -> dict[str, Passed]:
    """Where each actual argument lies, by its dummy's name."""
    found = {}
    for name, actual in actuals.items():
        dummy = callee.variable(name)
        root = _root(actual, scope)
        if dummy is None or root is None or root.has("parameter"):
            continue
        located = locate(actual, scope)
        declared = located.symbols if located else [symbol for symbol, _ in declarations_along(actual, root)]
        is_pointer = root.has("cray") or any("pointer" in symbol.attributes for symbol in declared)
        found[name] = Passed(dummy.identity, root.identity, is_pointer, root.has("target"))
    return found


def _root(actual: Ref, scope: Scope) -> Variable | None:
    located = locate(actual, scope)
    return located.variable if located else scope.variable(actual.name)


def possible_overlaps(
    passed: dict[str, Passed], actuals: dict[str, Ref], scope: Scope, callee: Scope
) -> list[tuple[str, str]]:
    """The pairs of dummies, by identity, whose actual arguments are not known to be apart."""
    found = []
    for first, second in combinations(passed, 2):
        ours = passed[first]
        theirs = passed[second]
        dummies = [each for name in (first, second) if (each := callee.variable(name))]
        if _may_meet(ours, theirs, actuals[first], actuals[second], scope, dummies):
            found.append((ours.dummy, theirs.dummy))
    return found


def _may_meet(ours: Passed, theirs: Passed, first: Ref, second: Ref, scope: Scope, dummies: list[Variable]) -> bool:
    if may_point_at(ours, theirs) or may_point_at(theirs, ours):
        types = {type_of(each, scope).type for each in (first, second)}
        if len(types) == 1 or not types.isdisjoint(("", "type")):
            return True
    if ours.root != theirs.root:
        roots = _root(first, scope), _root(second, scope)
        return bool(roots[0] and roots[1] and may_overlap(roots[0], roots[1]))
    if first.name != second.name:  # one is an associate name
        data = locate(first, scope), locate(second, scope)
        return not (data[0] and data[1]) or data[0].datum.meets(data[1].datum)
    # An element that is passed for an array stands for all that follows it.
    runs_on = any(
        dummy.symbol.shape and not type_of(actual, scope).rank
        for dummy, actual in zip(dummies, (first, second), strict=True)
    )
    return not _are_disjoint(first, second, scope, runs_on)


def may_point_at(pointer: Passed, other: Passed) -> bool:
    return pointer.is_pointer and (other.is_pointer or other.is_target)


def _are_disjoint(first: Ref, second: Ref, scope: Scope, runs_on: bool) -> bool:
    """Whether two designators of one variable differ in a component, or surely differ in a subscript."""
    values = Values(scope.routine, False)
    located = locate(first, scope), locate(second, scope)
    if located[0] and located[1] and not located[0].datum.meets(located[1].datum):
        return True
    if runs_on:
        return False
    for ours, theirs in zip(first.parts, second.parts, strict=False):
        if ours.name != theirs.name:
            return len(first.parts) == len(second.parts)  # or else one may go through a parent type
        if any(_is_before(x, y, values, scope) for x, y in zip(ours.args or (), theirs.args or (), strict=False)):
            return True
        if any(_is_before(y, x, values, scope) for x, y in zip(ours.args or (), theirs.args or (), strict=False)):
            return True
    return False


def _is_before(first: Expr, second: Expr, values: Values, scope: Scope) -> bool:
    """Whether every value of one subscript is less than every value of another."""
    ours, theirs = (each if isinstance(each, Range) else Range(each, each) for each in (first, second))
    if ours.step or theirs.step or not (ours.upper and theirs.lower):
        return False
    gap = _gap(theirs.lower, ours.upper, values, scope)
    return gap is not None and gap > 0


def is_start(actual: Ref, scope: Scope) -> bool:
    """Whether each subscript of an actual argument is a range or a constant."""
    return all(isinstance(arg, Range) or constant(arg, scope) is not None for arg in actual.args)


def evident_overlap(first: str, second: str, actuals: dict[str, Ref], scope: Scope, callee: Scope) -> Overlap | None:
    """The evident overlap of two actual arguments, if any. The verifier allows for such a one."""
    ours = actuals[first]
    theirs = actuals[second]
    if ours == theirs:
        return Overlap(first, second, True)
    shared = min(len(ours.parts), len(theirs.parts)) - 1
    a = ours.parts[shared]
    b = theirs.parts[shared]
    if ours.parts[:shared] != theirs.parts[:shared] or a.name != b.name:
        return None
    dummies = [callee.variable(name) for name in (first, second)]
    if a.args is None or b.args is None:
        # Old codes carve several arrays out of one, and the first has no subscript.
        start = a.args or b.args or ()
        carved = all(each and each.symbol.shape and not is_assumed_shape(each) for each in dummies)
        carved = carved and not any(isinstance(arg, Range) for arg in start)
        return None if carved and any(constant(arg, scope) is None for arg in start) else Overlap(first, second, False)
    values = Values(scope.routine, False)
    runs_on = any(each and each.symbol.shape for each in dummies)
    for dimension, (x, y) in enumerate(zip(a.args, b.args, strict=False)):
        if isinstance(x, Range) or isinstance(y, Range):
            apart = _apart(x, y, values, scope)
        else:
            gap = _gap(x, y, values, scope)
            apart = gap is None or (
                gap != 0 and not (runs_on and dimension == 0 and _within(abs(gap), dummies, callee))
            )
        if apart:
            return None
    return Overlap(first, second, False)


def _gap(first: Expr | None, second: Expr | None, values: Values, scope: Scope) -> int | None:
    if first == second:
        return 0
    a, b = (values.of(each, scope) if each else None for each in (first, second))
    return a.above(b) if a and b else None


def _apart(x: Expr, y: Expr, values: Values, scope: Scope) -> bool:
    """Whether two subscript ranges count as disjoint: yes, unless one starts or ends a fixed way inside the other."""
    a, b = (each if isinstance(each, Range) else Range(each, each) for each in (x, y))
    after = (
        _gap(start, end, values, scope) if start and end else None
        for start, end in ((a.lower, b.upper), (b.lower, a.upper))
    )
    if any(gap is not None and gap > 0 for gap in after):
        return True
    open_ended = Range() in (a, b) or (not a.lower and not b.upper) or (not b.lower and not a.upper)
    near = _gap(a.lower, b.lower, values, scope) is not None or _gap(a.upper, b.upper, values, scope) is not None
    return bool(a.step and a.step == b.step and a.lower != b.lower) or not (near or open_ended)


def _within(gap: int, dummies: list[Variable | None], callee: Scope) -> bool:
    lengths = [
        bounds[0][1] - bounds[0][0] + 1 if (bounds := constant_bounds(each.symbol, callee)) else None
        for each in dummies
        if each and each.symbol.shape
    ]
    return any(length is None or length == 1 or gap < length for length in lengths)
