"""Checks that operations that can fault stay under the original's guards.

A proof compares only values, and so would accept `t = k / m` hoisted above `if (m /= 0)`. Each division, subscript,
call and use of something that may be absent is therefore recorded with its guards, and needs a match in the original.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from psybuild.verify.meaning.changes import Doubt
from psybuild.verify.meaning.proof.model import IndexRange
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Atom, Term, all_of, index, negate, substitute, term

_MAX_QUERIES = 400


@dataclass(frozen=True)
class Risk:
    """One operation that some inputs make invalid."""

    what: str  # such as "an element of 'a'"
    value: Term
    name: str = ""
    arithmetic: bool = False  # it is on reals, and so faults only if floating-point traps are on


@dataclass(frozen=True)
class Hazard:
    """A risky operation, with the conditions and loops under which it is evaluated."""

    risk: Risk
    line: int
    guards: tuple[Term, ...]
    masks: int  # how many of the guards are those of a `where`
    spans: tuple[IndexRange, ...]
    passed: frozenset[str]  # the statements before it that may jump, stop or allocate


def unguarded(old: Sequence[Hazard], new: Iterable[Hazard]) -> Doubt | None:
    """A doubt if the generated code evaluates a risky operation that the original's guards prevented.

    `new` omits the hazards of whole steps, which the pairing shows to run exactly when the original's did.
    """
    alike: dict[str, list[tuple[Term, Hazard]]] = {}
    for hazard in old:
        alike.setdefault(hazard.risk.what, []).append((_plain(hazard.risk.value), hazard))
    queries = 0
    for hazard in new:
        candidates = alike.get(hazard.risk.what, [])
        value = _plain(hazard.risk.value)
        same = [each for plain, each in candidates if plain == value]
        queries += len(same)
        if queries < _MAX_QUERIES and any(_is_covered(hazard, each) for each in same):
            continue
        # An array statement, or a loop with another variable, spells its elements in another way.
        if any(_is_like(hazard, each) for _, each in candidates if each not in same):
            continue
        message = f"{hazard.risk.what} is now evaluated where the original's conditions or loops kept it from being"
        return Doubt("changed-iterations", hazard.risk.name, message, hazard.line, same[0].line if same else 0)
    return None


def _name(at: Atom) -> str:
    return at.partition("#")[0]


def _plain(value: Term) -> Term:
    """The term without the serial numbers that distinguish one text's loops and reads from the other's."""
    return substitute(value, {at: term(index(_name(at))) for at in value.indices})


def _guards(hazard: Hazard) -> tuple[Term, ...]:
    """The guards that protect an operation. A `where` mask protects no subscript, as its arrays must conform."""
    return hazard.guards if hazard.risk.arithmetic else hazard.guards[: len(hazard.guards) - hazard.masks]


def _is_covered(new: Hazard, old: Hazard) -> bool:
    given = [*map(_plain, new.guards), *(_plain(span.domain) for span in new.spans)]
    entered = (substitute(span.domain, dict.fromkeys(span.index.indices, span.lower)) for span in old.spans)
    needed = [*map(_plain, _guards(old)), *([] if new.risk.arithmetic else map(_plain, entered))]
    return old.passed <= new.passed and not any(possible(all_of(given), negate(x)) for x in needed if x not in given)


def _is_like(new: Hazard, old: Hazard) -> bool:
    ours = _index_names(old)
    theirs = _index_names(new)
    if not (ours and theirs) or ours == theirs:
        return False
    return len(_guards(old)) <= len(new.guards) and old.passed <= new.passed


def _index_names(hazard: Hazard) -> set[str]:
    return set(map(_name, hazard.risk.value.indices)) - {"read"}
