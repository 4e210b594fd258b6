"""Decides whether conditions can hold together: never, for some values of the unknowns, or for all of them.

The three answers are the verifier's three verdicts. `a(i) = a(i-1)` collides in any long enough loop, so the answer is
CERTAIN. `a(i) = a(i+m)` and `a(map(i))` collide only for some values of `m` and `map`, so it is PERHAPS.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import islice
from typing import TypeVar

from psybuild.verify.symbolic import omega
from psybuild.verify.symbolic.definitions import definitions
from psybuild.verify.symbolic.terms import FALSE, INTERPRETED, TRUE, Atom, Term, all_of, any_of, atoms_in

_MAX_STEPS = 600
_MAX_SOLUTIONS = 12
_LONG = 10**6
_SHORT = 4
Item = TypeVar("Item")
Tagged = tuple[Term, bool]  # a condition, and whether it is needed rather than given


class Answer(IntEnum):
    NEVER = 0
    PERHAPS = 1
    CERTAIN = 2


def strongest(candidates: Iterable[tuple[Answer, Item]], patience: int) -> tuple[Answer, Item] | None:
    """The first CERTAIN candidate, or else the first PERHAPS. The search stops after `patience` PERHAPS answers."""
    found = None
    for answer, item in candidates:
        if answer == Answer.CERTAIN:
            return answer, item
        if answer:
            found = found or (answer, item)
            patience = patience - 1
            if not patience:
                break
    return found


def possible(*conditions: Term) -> bool:
    return decide(conditions) != Answer.NEVER


@lru_cache(maxsize=20_000)
def decide(
    given: tuple[Term, ...],
    needed: tuple[Term, ...] = (),
    extents: tuple[Term, ...] = (),
    chosen: frozenset[Atom] = frozenset(),
) -> Answer:
    """Whether some values of the indices satisfy both the `given` and the `needed` conditions.

    The answer is CERTAIN if they do for all values of the unknowns that allow the `given` conditions and make the
    loops' `extents` long. The `chosen` unknowns may, like indices, take whichever value shows the fault.
    """
    tagged = [(part, False) for condition in (*given, *definitions([*given, *needed])) for part in _parts(condition)]
    tagged += [(part, True) for condition in needed for part in _parts(condition)]
    answer = Answer.CERTAIN
    for group in _independent(tagged):
        if any(need for _, need in group):
            atoms = frozenset().union(*[_variables(condition) for condition, _ in group])
            lengths = tuple(x for x in dict.fromkeys(extents) if not atoms.isdisjoint(dict(x.terms)))
            answer = min(answer, _decide(group, lengths, chosen & atoms))
        else:
            answer = min(answer, _decide(group, (), frozenset()))
        if not answer:
            break
    return answer


def _parts(condition: Term) -> tuple[Term, ...]:
    return condition.args if condition.function == "and" else (condition,)


@lru_cache(maxsize=50_000)
def _variables(condition: Term) -> frozenset[Atom]:
    if condition.function == "ge":
        return frozenset(atom for atom, _ in condition.args[0].terms)
    return frozenset().union(*map(_variables, condition.args))


def _independent(conditions: list[Tagged]) -> list[tuple[Tagged, ...]]:
    """Split conditions into groups that share no atom. Most tests on data stand alone, and would multiply the cases."""
    leaders: dict[str, str] = {}

    def leader(atom: str) -> str:
        while (other := leaders.setdefault(atom, atom)) != atom:
            atom = other
        return atom

    for condition, _ in conditions:
        first, *others = _variables(condition) or ("",)
        for atom in others:
            leaders[leader(atom)] = leader(first)
    groups: dict[str, dict[Tagged, None]] = {}
    for tagged in conditions:
        groups.setdefault(leader(next(iter(_variables(tagged[0])), "")), {})[tagged] = None
    return [tuple(group) for group in groups.values()]


@lru_cache(maxsize=20_000)
def _decide(conditions: tuple[Tagged, ...], extents: tuple[Term, ...], chosen: frozenset[Atom]) -> Answer:
    answer = Answer.NEVER
    try:
        for case in islice(_cases(list(conditions), [], {}, [_MAX_STEPS]), _MAX_SOLUTIONS):
            if _inevitable(case, extents, chosen):
                return Answer.CERTAIN
            answer = Answer.PERHAPS
    except omega.TooHard:
        return Answer.PERHAPS
    return answer


def _row(literal: Term) -> omega.Row:
    return literal.args[0].terms, literal.args[0].constant


def _cases(
    pending: list[Tagged], literals: list[Tagged], known: omega.System, steps: list[int]
) -> Iterator[list[Tagged]]:
    """Yield the inequalities of each choice among the disjunctions' alternatives that has a solution."""
    steps[0] -= 1
    if steps[0] < 0:
        raise omega.TooHard
    before = known
    old = len(literals)
    literals = list(literals)
    known = dict(known)
    settled = False
    while not settled:
        settled = True
        stack = pending[::-1]
        pending = []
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
    if not omega.allows(before.items(), [_row(literal) for literal, _ in literals[old:]]):
        return
    if not pending:
        yield literals
        return
    # Split on a needed condition first: it is the likeliest to fail, which saves trying every branch of the guards.
    split = min(pending, key=lambda item: (not item[1], len(item[0].args)))
    pending.remove(split)
    for alternative in split[0].args:
        yield from _cases([(alternative, split[1]), *pending], literals, known, steps)


def _simplify(condition: Term, known: omega.System) -> Term:
    if condition.function == "ge":
        coefficients, constant = row = _row(condition)
        if known.get(coefficients, constant + 1) <= constant:
            return TRUE
        coefficients, constant = omega.opposite(row)
        return FALSE if known.get(coefficients, constant + 1) <= constant else condition
    parts = tuple([_simplify(part, known) for part in condition.args])
    return condition if parts == condition.args else (all_of if condition.function == "and" else any_of)(parts)


def _inevitable(case: list[Tagged], extents: Sequence[Term], chosen: frozenset[Atom]) -> bool:
    given = [_row(literal) for literal, needed in case if not needed]
    if len(given) == len(case):
        return True

    def ours(atom: str) -> bool:
        assert isinstance(atom, Atom)
        if atom.function in INTERPRETED and atom.function not in ("mul", "div/"):
            return bool(atom.indices) or not chosen.isdisjoint(atoms_in(atom.args))
        return atom.function == "index" or atom in chosen

    rows = (_row(literal) for literal, _ in case)
    demands = [row for row in omega.project(rows, ours) if row not in given]
    if not demands:
        return True
    for extent in extents:
        # A name from a module that cannot be seen may be a small constant.
        small = any(atom.function.startswith(("imported ", "unknown ")) for atom, _ in extent.terms)
        long = (extent.terms, extent.constant - (_SHORT if small else _LONG))
        if extent.terms and omega.allows(given, [long]):
            given.append(long)
    return not any(omega.allows(given, [omega.opposite(demand)]) for demand in demands)
