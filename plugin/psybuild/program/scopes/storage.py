"""Storage in common blocks. Routines may lay one out differently, so a member is identified by what precedes it."""

import json
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program.scopes.constants import constant_bounds, element_count, type_of_symbol
from psybuild.program.scopes.names import GLOBAL, Scope, Variable

Run = tuple[str, int]  # a type and a number of elements
_Shaped = tuple[Run, str, str, tuple[str, ...]]  # a member's own run, type, kind and shape


class _Member(NamedTuple):
    block: str
    before: tuple[Run, ...]
    own: Run
    type: str
    kind: str
    shape: tuple[str, ...]
    threadprivate: bool


def is_common(identity: str) -> bool:
    return identity.startswith(f"{GLOBAL}[")


def identity_of(scope: Scope, symbol: Symbol) -> str:
    """The identity of a common block's member. Two are equal only for the same elements in the same shape."""
    if ("common", symbol.common) not in scope.known:
        scope.known["common", symbol.common] = _identities(scope, symbol.common)
    identity: str = scope.known["common", symbol.common][symbol.name]
    return identity


def _identities(scope: Scope, block: str) -> dict[str, str]:
    declared = scope.declarations
    names = declared.commons[block]
    layout = tuple([_laid_out(declared.symbols[name], scope) for name in names])
    return dict(zip(names, _identities_in(block, layout, block in declared.threadprivate), strict=True))


def _laid_out(symbol: Symbol, scope: Scope) -> _Shaped:
    spelt, kind = (symbol.type, symbol.kind) if symbol.type else scope.implicit_type(symbol.name)
    key = ("laid out", spelt, kind, symbol.shape)
    if key not in scope.known:
        symbol = Symbol(symbol.name, type=spelt, kind=kind, shape=symbol.shape)
        spelt, kind = type_of_symbol(symbol, scope)
        bounds = constant_bounds(symbol, scope)
        count = element_count(symbol, scope)
        shape = symbol.shape if bounds is None else tuple(f"{first}:{last}" for first, last in bounds)
        # A member of unknown size matches only an identical declaration in another routine.
        own = (f"{spelt} {kind} {shape}", 1) if count is None else (f"{spelt} {kind}", count)
        scope.known[key] = (own, spelt, kind, shape)
    found: _Shaped = scope.known[key]
    return found


@lru_cache(maxsize=5000)  # most routines lay a block out alike
def _identities_in(block: str, layout: tuple[_Shaped, ...], threadprivate: bool) -> list[str]:
    found = []
    before = tuple[Run, ...]()
    for own, spelt, kind, shape in layout:
        member = _Member(block, before, own, spelt, kind, shape, threadprivate)
        found.append(GLOBAL + json.dumps(member, separators=(",", ":")))
        before = _extended(before, own)
    return found


def _extended(runs: tuple[Run, ...], run: Run) -> tuple[Run, ...]:
    return (*runs[:-1], (run[0], runs[-1][1] + run[1])) if runs and runs[-1][0] == run[0] else (*runs, run)


@lru_cache(maxsize=20_000)
def _member(identity: str) -> _Member:
    block, before, own, spelt, kind, shape, threadprivate = json.loads(identity[1:].partition("#")[0])
    return _Member(block, tuple(map(tuple, before)), tuple(own), spelt, kind, tuple(shape), threadprivate)


def symbol_of(identity: str, name: str) -> tuple[Symbol, bool]:
    """A declaration for a member that only a summary names, and whether it is threadprivate."""
    member = _member(identity)
    symbol = Symbol(name or member.block, 0, member.type, True, member.kind, member.shape, common=member.block)
    return symbol, member.threadprivate


def place_in_common(variable: Variable) -> int | None:
    """How many elements come before a member, if they are all of its own type."""
    member = _member(variable.identity)
    alike = (
        all(spelt == member.own[0] for spelt, _ in member.before) and member.own[0] == f"{member.type} {member.kind}"
    )
    return sum(count for _, count in member.before) if alike else None


def may_overlap(first: Variable, second: Variable) -> bool:
    """Whether two variables may be the same storage, through a common block or `equivalence`."""
    if first is second or first.regions or second.regions:
        return False
    if first.has("equivalence") or second.has("equivalence"):
        return not _equivalents(first).isdisjoint(_equivalents(second))
    if not (first.symbol.common and first.symbol.common == second.symbol.common):
        return False
    return members_meet(first.identity, second.identity)


def members_meet(first: str, second: str) -> bool:
    """Whether two members of common blocks, given by their identities, may share storage, whatever their layouts."""
    ours = _member(first)
    theirs = _member(second)
    return ours.block == theirs.block and not (_ends_before(ours, theirs) or _ends_before(theirs, ours))


def is_overlaid(variable: Variable) -> bool:
    """Whether another variable in sight may share its storage by declaration."""
    if variable.has("equivalence", "cray"):
        return True
    if not variable.symbol.common or variable.regions:
        return False
    block = variable.scope.program.commons[variable.symbol.common]
    known = variable.scope.known
    if (key := ("overlaid", variable.symbol.common, len(block))) not in known:
        regular = _is_regular(tuple(each.identity for each in block))
        declared = variable.scope.declarations
        members = (declared.symbols[name] for name in declared.commons.get(variable.symbol.common, ()))
        joined = any("equivalence" in each.attributes for each in (*members, *(x.symbol for x in block)))
        known[key] = joined or not regular
    return bool(known[key])


@lru_cache(maxsize=1000)
def _is_regular(identities: tuple[str, ...]) -> bool:
    """Whether all the declarations of a common block agree on its layout, so that no two members overlap."""
    ordered = sorted(
        map(_member, identities), key=lambda each: (len(each.before), each.before[-1][1] if each.before else 0)
    )
    return all(_ends_before(first, second) for first, second in pairwise(ordered))


def _equivalents(variable: Variable) -> set[str]:
    """The names and common blocks that a variable is equivalenced with. One member counts as its whole block."""
    scope = variable.scope
    found = {variable.symbol.common}
    names = scope.equivalent(variable.name)
    found |= {scope.declarations.symbols[name].common for name in names}
    if not names and variable.has("equivalence"):
        found.add(f"{scope.key}:the results")
    found |= {f"{scope.key}:{name}" for name in names}
    return found - {""}


def _ends_before(first: _Member, second: _Member) -> bool:
    *whole, (spelt, count) = _extended(first.before, first.own)
    rest = second.before[len(whole) :]
    return second.before[: len(whole)] == tuple(whole) and bool(rest) and rest[0][0] == spelt and rest[0][1] >= count
