"""Whether conditions can hold together: never, perhaps, or whatever the unknown values are.

The three answers are the verifier's three verdicts. `a(i) = a(i-1)` collides for any long enough loop, so it is
certain. `a(i) = a(i+m)` and `a(map(i))` collide only for some values of `m` and `map`, so they are perhaps.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import combinations, islice

from psybuild.verify.dependence import omega
from psybuild.verify.dependence.terms import (
    FALSE,
    INTERPRETED,
    TRUE,
    Atom,
    Term,
    all_of,
    any_of,
    at_least,
    atoms_in,
    equal,
    negate,
    term,
)

_MAX_STEPS = 600
_MAX_WITNESSES = 12
_LONG = 10**6
Tagged = tuple[Term, bool]  # a condition, and whether it is needed rather than given


class Answer(IntEnum):
    NEVER = 0
    PERHAPS = 1
    CERTAIN = 2


def possible(*conditions: Term) -> bool:
    return decide(conditions) != Answer.NEVER


@lru_cache(maxsize=20_000)
def decide(
    given: tuple[Term, ...],
    needed: tuple[Term, ...] = (),
    extents: tuple[Term, ...] = (),
    chosen: frozenset[Atom] = frozenset(),
) -> Answer:
    """Can some indices satisfy everything?

    It is certain if they can for all unknown values that allow the `given` conditions and make the loops'
    `extents` long. The `chosen` unknowns count as free to take whichever value shows the fault.
    """
    pending = [(condition, False) for condition in (*given, *_definitions([*given, *needed]))]
    pending += [(condition, True) for condition in needed]
    answer = Answer.NEVER
    try:
        for case in islice(_cases(pending, [], [_MAX_STEPS]), _MAX_WITNESSES):
            if _inevitable(case, extents, chosen):
                return Answer.CERTAIN
            answer = Answer.PERHAPS
    except omega.TooHard:
        return Answer.PERHAPS
    return answer


def _definitions(conditions: Sequence[Term]) -> Iterator[Term]:
    strided: dict[Term, list[tuple[Term, Term]]] = {}
    for atom in atoms_in(conditions):
        value, args = term(atom), atom.args
        if atom.function in ("min", "max"):
            sign = 1 if atom.function == "max" else -1
            yield all_of(at_least((value - arg).scaled(sign)) for arg in args)
            yield any_of(at_least((arg - value).scaled(sign)) for arg in args)
        elif atom.function == "if":
            yield any_of([all_of([args[0], equal(value, args[1])]), all_of([negate(args[0]), equal(value, args[2])])])
        elif atom.function in ("div", "floor"):
            rest, most = args[0] - value.scaled(args[1].constant), args[1] - 1
            down = all_of([at_least(rest), at_least(most, rest)])
            up = all_of([at_least(-rest), at_least(rest, -most), at_least(-args[0], 1)])
            yield down if atom.function == "floor" else any_of([all_of([down, at_least(args[0])]), up])
        elif atom.function == "mul" and args[0].indices:
            strided.setdefault(args[1], [(Term(), Term())]).append((args[0], value))
    for stride, products in strided.items():
        pairs = [(a - b, pa - pb) for (a, pa), (b, pb) in combinations(products, 2)]
        yield any_of(
            all_of(
                [at_least(stride.scaled(sign)), *(_apart(n, gap.scaled(sign), stride.scaled(sign)) for n, gap in pairs)]
            )
            for sign in (1, -1)
        )


def _apart(count: Term, gap: Term, stride: Term) -> Term:
    """What linear reasoning can keep of `gap == count * stride`, for a stride that is not negative."""
    near = [all_of([equal(count, Term(n)), equal(gap, stride.scaled(n))]) for n in (1, -1, 0)]
    far = [all_of([at_least(count.scaled(n), 2), at_least(gap.scaled(n), stride.scaled(2))]) for n in (1, -1)]
    return any_of(near + far)


def _row(literal: Term) -> omega.Row:
    return literal.args[0].parts, literal.args[0].constant


def _cases(pending: list[Tagged], literals: list[Tagged], steps: list[int]) -> Iterator[list[Tagged]]:
    """Each way of settling the disjunctions that leaves solvable inequalities."""
    steps[0] -= 1
    if steps[0] < 0:
        raise omega.TooHard
    literals = list(literals)
    known: omega.System = {}
    for literal, _ in literals:
        known[_row(literal)[0]] = _row(literal)[1]
    settled = False
    while not settled:
        settled, stack, pending = True, pending[::-1], []
        while stack:
            condition, needed = stack.pop()
            if condition.function != "and":
                condition = _simplify(condition, known)
            if condition == FALSE:
                return
            if condition.function == "and":
                stack += [(part, needed) for part in reversed(condition.args)]
            elif condition.function == "or":
                pending.append((condition, needed))
            else:
                literals.append((condition, needed))
                known[_row(condition)[0]] = _row(condition)[1]
                settled = False
    if not omega.feasible(known.items()):
        return
    if not pending:
        yield literals
        return
    # What is needed is the likeliest to fail, and failing early saves trying every branch of the guards.
    split = min(pending, key=lambda item: (not item[1], len(item[0].args)))
    pending.remove(split)
    for alternative in split[0].args:
        yield from _cases([(alternative, split[1]), *pending], literals, steps)


def _simplify(condition: Term, known: omega.System) -> Term:
    if condition.function == "ge":
        row = _row(condition)
        for (coefficients, constant), outcome in ((row, TRUE), (omega.opposite(row), FALSE)):
            if known.get(coefficients, constant + 1) <= constant:
                return outcome
        return condition
    parts = tuple(_simplify(part, known) for part in condition.args)
    return condition if parts == condition.args else (all_of if condition.function == "and" else any_of)(parts)


def _inevitable(case: list[Tagged], extents: Sequence[Term], chosen: frozenset[Atom]) -> bool:
    given = [_row(literal) for literal, needed in case if not needed]
    if len(given) == len(case):
        return True

    def ours(atom: str) -> bool:
        assert isinstance(atom, Atom)
        if atom.function in INTERPRETED and atom.function != "mul":
            return bool(atom.indices) or not chosen.isdisjoint(atoms_in(atom.args))
        return atom.function == "index" or atom in chosen

    demands = omega.project((_row(literal) for literal, _ in case), ours)
    for extent in extents if demands else ():
        long = (extent.parts, extent.constant - _LONG)
        if extent.parts and omega.feasible([*given, long]):
            given.append(long)
    return not any(omega.feasible([*given, omega.opposite(demand)]) for demand in demands)
