"""Which dummy arguments may share storage, with each other or with other variables, over all chains of calls."""

from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from psybuild.program.arrays.actuals import Passed
from psybuild.program.scopes.constants import type_of_symbol
from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.storage import is_common, members_meet

Pair = tuple[str, str]  # the identities of a dummy and of another variable
# In a pair, these stand for every variable that a pointer may reach, and every one that other files can name.
ANY_TARGET = "*target"
ANY_PUBLIC = "*public"


class Cause(Enum):
    """Why two variables may overlap."""

    CALL = "a call in the build"
    UNSEEN_CALLER = "a caller that cannot be seen"


class Aliases(NamedTuple):
    """The pairs that may overlap in one routine, other than those that do so evidently."""

    by_calls: frozenset[Pair] = frozenset()
    by_unseen_callers: frozenset[Pair] = frozenset()

    def cause(self, first: Variable, second: Variable) -> Cause | None:
        """Why the two may overlap, or None if they cannot."""
        if _dummies(self).isdisjoint((first.identity, second.identity)):
            return None
        pairs = {*_pairs(first, second), *_pairs(second, first)}
        if not pairs.isdisjoint(self.by_calls):
            return Cause.CALL
        return None if pairs.isdisjoint(self.by_unseen_callers) else Cause.UNSEEN_CALLER


@lru_cache(maxsize=64)
def _dummies(aliases: Aliases) -> frozenset[str]:
    return frozenset(dummy for pairs in aliases for dummy, _ in pairs)


def _pairs(dummy: Variable, other: Variable) -> Iterator[Pair]:
    yield dummy.identity, other.identity
    is_reachable = other.has("target", "pointer") and (other.static or other.scope.unit is not dummy.scope.unit)
    if is_reachable:
        yield dummy.identity, ANY_TARGET
    is_public = other.kind == "module" and (other.symbol.common or other.scope.exported(other.name))
    if (is_public or is_reachable) and not other.scalar and element_type(other) == element_type(dummy):
        yield dummy.identity, ANY_PUBLIC


def among(pairs: Iterable[Pair], used: set[str]) -> frozenset[Pair]:
    """The pairs of the variables that a routine uses. It may lay a common block out otherwise than its caller does."""
    in_common = list(filter(is_common, used))
    found = set()
    for dummy, other in pairs:
        if dummy in used and is_common(other):
            found |= {(dummy, member) for member in in_common if member == other or members_meet(member, other)}
        elif dummy in used and other in used:
            found.add((dummy, other))
    return frozenset(found)


def element_type(variable: Variable) -> str:
    """A variable's type. Kinds are left out, since two spellings may mean one kind."""
    spelt, kind = type_of_symbol(variable.symbol, variable.scope)
    return f"type {kind}" if spelt == "type" else spelt


def from_unseen_callers(arrays: dict[str, str]) -> set[Pair]:
    """The pairs that any caller could make, given the type of each dummy array and structure."""
    found = {(dummy, ANY_PUBLIC) for dummy in arrays}
    return found | {(a, b) for a in arrays for b in arrays if a < b and arrays[a] == arrays[b]}


def made_by_call(passed: Iterable[Passed], hidden: tuple[str, ...]) -> set[Pair]:
    """The pairs of a dummy and its own actual argument. The callee cannot name what starts as in `hidden`."""
    found = {(each.dummy, each.root) for each in passed if not each.root.startswith(hidden)}
    return found | {(each.dummy, ANY_TARGET) for each in passed if each.is_pointer or each.is_target}


def passed_on(passed: Iterable[Passed], known: Iterable[Pair], hidden: tuple[str, ...]) -> set[Pair]:
    """The pairs that a callee inherits from those known in its caller."""
    dummies: dict[str, list[str]] = {}
    for each in passed:
        dummies.setdefault(each.root, []).append(each.dummy)
        if each.is_pointer or each.is_target:
            dummies.setdefault(ANY_TARGET, []).append(each.dummy)
    found = set()
    for first, second in known:
        for dummy in dummies.get(first, ()):
            found |= {(dummy, other) for other in dummies.get(second, ()) if other != dummy}
            if not second.startswith(hidden):
                found.add((dummy, second))
    return found
