"""Pugh's Omega test: whether linear inequalities have an integer solution. It is exact."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from math import gcd

Coefficients = tuple[tuple[str, int], ...]
Row = tuple[Coefficients, int]  # sum(factor * variable) + constant >= 0, sorted by variable
System = dict[Coefficients, int]
_MAX_ROWS = 400
_MAX_SPLINTERS = 200


class TooHard(Exception):
    """The answer would cost too much. Callers report "not proven"."""


def allows(rows: Iterable[Row], extra: Sequence[Row]) -> bool:
    """Whether solvable `rows` stay solvable with `extra`. Only rows linked to it by shared variables are tested."""
    reached = {variable for row in extra for variable, _ in row[0]}
    chosen = list(extra)
    rest = list(rows)
    while rest:
        others = []
        for row in rest:
            for variable, _ in row[0]:
                if variable in reached:
                    chosen.append(row)
                    reached.update([name for name, _ in row[0]])
                    break
            else:
                others.append(row)
        rest = others if len(others) < len(rest) else []
    return _remembered(tuple(sorted(chosen)))


@lru_cache(maxsize=50_000)
def _remembered(rows: tuple[Row, ...]) -> bool:
    return feasible(rows)


def _bounded(system: System) -> System:
    """Drop the rows that have a variable bounded on one side only, as such a variable can always satisfy them."""
    while True:
        signs = {(variable, factor > 0) for coefficients in system for variable, factor in coefficients}
        free = {variable for variable, rising in signs if (variable, not rising) not in signs}
        if not free:
            return system
        # A row's coefficients are pairs of a variable and its factor, so as a dictionary they give its variables.
        system = {row: constant for row, constant in system.items() if free.isdisjoint(dict(row))}


def feasible(rows: Iterable[Row]) -> bool:
    system = _normalise(rows)
    while system and (system := _bounded(system)):
        equality = next((row for row in system.items() if system.get(_negated(row[0])) == -row[1]), None)
        if equality:
            system = _normalise(_eliminate_equality(system, equality))
            continue
        variable, exact = _cheapest(system, lambda _: True) or ("", True)
        if not exact:
            return _feasible_inexact(system, variable)
        system = _normalise(_shadow(system, variable))
    return system is not None


def project(rows: Iterable[Row], eliminate: Callable[[str], bool]) -> list[Row]:
    """Eliminate the chosen variables, over the rationals, and return the constraints left on the others."""
    system = _normalise(rows)
    while system and (choice := _cheapest(system, eliminate)):
        system = _normalise(_shadow(system, choice[0]))
    return [((), -1)] if system is None else list(system.items())


def opposite(row: Row) -> Row:
    """The integer negation of an inequality."""
    return _negated(row[0]), -row[1] - 1


@lru_cache(maxsize=50_000)
def _negated(coefficients: Coefficients) -> Coefficients:
    return tuple([(variable, -factor) for variable, factor in coefficients])


def _normalise(rows: Iterable[Row]) -> System | None:
    """Divide each row by its GCD, and keep the strictest with the same coefficients; None if two rows contradict."""
    system: System = {}
    for coefficients, constant in rows:
        if not coefficients:
            if constant < 0:
                return None
            continue
        divisor = gcd(*[factor for _, factor in coefficients])
        if divisor > 1:
            coefficients = tuple([(variable, factor // divisor) for variable, factor in coefficients])
            constant //= divisor
        if constant < system.get(coefficients, constant + 1):
            system[coefficients] = constant
            if system.get(_negated(coefficients), -constant) < -constant:
                return None
    if len(system) > _MAX_ROWS:
        raise TooHard
    return system


def _combine(left: Row, by_left: int, right: Row, by_right: int) -> Row:
    total = {variable: factor * by_left for variable, factor in left[0]}
    for variable, factor in right[0]:
        total[variable] = total.get(variable, 0) + factor * by_right
    return tuple(sorted([part for part in total.items() if part[1]])), left[1] * by_left + right[1] * by_right


def _factor(row: Row, variable: str) -> int:
    for name, factor in row[0]:
        if name == variable:
            return factor
    return 0


def _eliminate_equality(system: System, equality: Row) -> list[Row]:
    rows = list(system.items())
    while True:
        variable, pivot = min(equality[0], key=lambda part: abs(part[1]))
        if abs(pivot) == 1:
            return [_combine(row, 1, equality, -by * pivot) if (by := _factor(row, variable)) else row for row in rows]
        # A unimodular change of variable that shrinks the other coefficients, as in Euclid's algorithm.
        shift = (tuple((name, factor // pivot) for name, factor in equality[0] if name != variable), 0)
        rows = [_combine(row, 1, shift, -_factor(row, variable)) for row in rows]
        equality = _combine(equality, 1, shift, -pivot)


def _cheapest(system: System, eligible: Callable[[str], bool]) -> tuple[str, bool] | None:
    """The variable to eliminate next, and whether that loses no integer precision."""
    bounds: dict[str, tuple[list[int], list[int]]] = {}
    for coefficients in system:
        for variable, factor in coefficients:
            bounds.setdefault(variable, ([], []))[factor < 0].append(abs(factor))
    costs = [
        (min(max(lower, default=1), max(upper, default=1)), len(lower) * len(upper), variable)
        for variable, (lower, upper) in bounds.items()
        if eligible(variable)
    ]
    return (min(costs)[2], min(costs)[0] == 1) if costs else None


def _shadow(system: System, variable: str, dark: bool = False) -> list[Row]:
    rows = []
    lower = []
    upper = []
    for row in system.items():
        factor = _factor(row, variable)
        if factor > 0:
            lower.append((row, factor))
        elif factor < 0:
            upper.append((row, -factor))
        else:
            rows.append(row)
    for below, a in lower:
        for above, b in upper:
            coefficients, constant = _combine(below, b, above, a)
            rows.append((coefficients, constant - (a - 1) * (b - 1) * dark))
    return rows


def _feasible_inexact(system: System, variable: str) -> bool:
    if not feasible(_shadow(system, variable)):
        return False
    if feasible(_shadow(system, variable, dark=True)):
        return True
    # Any solution now lies close above one of the lower bounds.
    rows = list(system.items())
    largest = max(-_factor(row, variable) for row in rows)
    for row in rows:
        factor = _factor(row, variable)
        splinters = (largest * factor - largest - factor) // largest + 1 if factor > 0 else 0
        if splinters > _MAX_SPLINTERS:
            raise TooHard
        for offset in range(splinters):
            if feasible([*rows, (row[0], row[1] - offset), (_negated(row[0]), offset - row[1])]):
                return True
    return False
