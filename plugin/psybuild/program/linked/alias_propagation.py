"""Which variables may overlap in each routine of the build, found by passing pairs down the call graph."""

from collections import defaultdict
from collections.abc import Iterable

from psybuild.program.arrays import aliasing
from psybuild.program.arrays.aliasing import Aliases, Pair
from psybuild.program.linked.calling_contexts import LinkedSurvey, identity_in, overlaps_in_callee
from psybuild.program.linked.survey import Site
from psybuild.program.scopes.storage import is_common
from psybuild.program.summary import Overlap

Pairs = dict[str, set[Pair]]  # by the routine's key


def aliases_by_routine(linked: LinkedSurvey) -> dict[str, Aliases]:
    """What may overlap in each routine, other than the evident overlaps in its `Callers`."""
    evident = {key: _as_pairs(key, callers.overlaps) for key, callers in linked.callers.items()}
    by_calls = _made_by_calls(linked, evident)
    by_unseen_callers: Pairs = {key: set() for key in linked.routines}
    for key in _with_unseen_callers(linked):
        by_unseen_callers[key] = aliasing.from_unseen_callers(linked.routines[key].arrays)
    _propagate(linked, by_calls)
    _propagate(linked, by_unseen_callers)
    # The verifier allows for an evident overlap, so a test for it would only cost the loop its threads.
    return {
        key: Aliases(frozenset(by_calls[key]), frozenset(_without(by_unseen_callers[key], evident[key])))
        for key in linked.routines
    }


def _made_by_calls(linked: LinkedSurvey, evident: Pairs) -> Pairs:
    found: Pairs = {key: set() for key in linked.routines}
    for key, routine in linked.routines.items():
        for site in routine.sites:
            if site.callee not in linked.routines:
                continue
            hidden = _hidden_prefixes(site, key)
            made = {*site.may_overlap, *aliasing.made_by_call(site.passed, hidden)}
            made |= aliasing.passed_on(site.passed, evident[key], hidden)
            known = _as_pairs(site.callee, overlaps_in_callee(site, key, set(linked.callers[key].overlaps)))
            known = {pair for pair in known if not is_common(pair[1])}  # the callee may lay the block out otherwise
            found[site.callee] |= _without(made, known)
        found[key] |= evident.get(_host(key), set())
    return found


def _without(pairs: set[Pair], known: set[Pair]) -> set[Pair]:
    return {pair for pair in pairs if pair not in known and pair[::-1] not in known}


def _host(key: str) -> str:
    return key.rpartition(".")[0]


def _as_pairs(key: str, overlaps: Iterable[Overlap]) -> set[Pair]:
    return {(identity_in(key, each.first), identity_in(key, each.second)) for each in overlaps}


def _hidden_prefixes(site: Site, caller: str) -> tuple[str, ...]:
    """What the identities start with of the caller's variables, unless the callee can name them as its host's."""
    return () if _host(site.callee) == caller else (identity_in(caller, ""),)


def _with_unseen_callers(linked: LinkedSurvey) -> list[str]:
    found = []
    for key, routine in linked.routines.items():
        is_open = not linked.has_main or key not in linked.calls.called or routine.name in linked.unseen
        if key in linked.escaping or (routine.is_public and is_open):
            found.append(key)
    return found


def _propagate(linked: LinkedSurvey, pairs: Pairs) -> None:
    """Pass each routine's pairs on to its callees and its internal procedures, until nothing changes."""
    internal = defaultdict(list)
    for key in linked.routines:
        internal[_host(key)].append(key)
    waiting = dict.fromkeys(reversed(linked.calls.callers_first))
    while waiting:
        key, _ = waiting.popitem()
        if not pairs[key]:
            continue
        given = [(inner, pairs[key]) for inner in internal[key]]
        for site in linked.routines[key].sites:
            given.append((site.callee, aliasing.passed_on(site.passed, pairs[key], _hidden_prefixes(site, key))))
        for receiver, more in given:
            if receiver in pairs and not more <= pairs[receiver]:
                pairs[receiver] |= more
                waiting.setdefault(receiver)
