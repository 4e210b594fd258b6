"""The call graph, and what it tells of the ways in which a routine is reached."""

from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from psybuild.program import aliasing
from psybuild.program.aliasing import Aliases, Pair
from psybuild.program.names import GLOBAL
from psybuild.program.storage import is_common
from psybuild.program.summary import Overlap
from psybuild.program.survey import Routine, Site, Store

_MOST = 3  # loop depths around a call are capped at this


class Callers(NamedTuple):
    """The calling context of a routine, over all chains of calls that reach it."""

    loops: int = 0  # the most loops around it, along any chain of calls
    repeats: int = 0  # the same, counting only loops that repeat over the same data, as a time loop does
    # The most repeating loops around a surely serial call of this routine, if it has loops, or of a callee that has.
    # For a callee, the repeating loops between this routine and that callee are subtracted.
    serial_repeats: int = 0
    overlaps: tuple[Overlap, ...] = ()


@dataclass
class Graph:
    routines: dict[str, Routine] = field(default_factory=dict)
    callers: dict[str, Callers] = field(default_factory=dict)
    stores: dict[str, dict[Store, None]] = field(default_factory=dict)
    escaping: set[str] = field(default_factory=set)
    unseen: set[str] = field(default_factory=set)  # the names of the callees that have no body in sight
    has_main: bool = False


def reached(routines: dict[str, Routine], starts: list[str], known: Container[str]) -> set[str]:
    found, waiting = set(), list(starts)
    while waiting:
        key = waiting.pop()
        if key not in found and key not in known and key in routines:
            found.add(key)
            waiting += [site.callee for site in routines[key].sites]
    return found


def callers_first(routines: dict[str, Routine]) -> tuple[list[str], set[str]]:
    """The routines with callers before callees, and the set of those in a cycle or called from one."""
    callees = {key: sorted({site.callee for site in each.sites} & routines.keys()) for key, each in routines.items()}
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(sorted(routines), ()))
    for key, called in callees.items():
        for callee in called:
            sorter.add(callee, key)
    with suppress(CycleError):  # the sorter still yields every routine that no cycle leads to
        sorter.prepare()
    order: list[str] = []
    while ready := sorter.get_ready():
        order += ready
        sorter.done(*ready)
    rest = routines.keys() - set(order)
    return order + sorted(rest), rest


def callers_of(routines: dict[str, Routine]) -> dict[str, Callers]:
    order, in_cycles = callers_first(routines)
    loops = dict.fromkeys(in_cycles, _MOST)
    repeats, serial = dict[str, int](), dict[str, int]()
    overlaps: dict[str, set[Overlap]] = {key: set() for key in routines}
    for key in (*order, *sorted(in_cycles)):
        for site in (site for site in routines[key].sites if site.callee in routines):
            callee = site.callee
            loops[callee] = max(loops.get(callee, 0), loops.get(key, 0) + site.loops)
            repeats[callee] = max(repeats.get(callee, 0), repeats.get(key, 0) + site.repeats)
            if site.loops == site.repeats and not site.parallel and (key in serial or routines[key].is_main):
                serial[callee] = max(serial.get(callee, 0), serial.get(key, 0) + site.repeats)
            overlaps[callee] |= _passed_on(site, key, overlaps[key])
    wanted = {key: serial.get(key, 0) * routines[key].has_loops for key in routines}
    for key in reversed(order):
        wanted[key] = max([wanted[key], *(wanted.get(site.callee, 0) - site.repeats for site in routines[key].sites)])
    return {
        key: Callers(min(loops.get(key, 0), _MOST), repeats.get(key, 0), wanted[key], tuple(sorted(overlaps[key])))
        for key in routines
    }


def _passed_on(site: Site, caller: str, known: set[Overlap]) -> set[Overlap]:
    """The aliasing in a callee: what this call creates, and what it inherits from the caller."""

    def identity(name: str) -> str:
        return name if name[0] == GLOBAL else f"{GLOBAL}{caller}:{name}"

    found, own = set(site.overlaps), f"{GLOBAL}{caller}:"
    given: dict[str, list[tuple[str, bool]]] = {}
    for dummy, variable, whole in site.handed:
        given.setdefault(variable, []).append((dummy, whole))
        if not variable.startswith(own) or site.callee.startswith(f"{caller}."):  # the callee may have a name for it
            found.add(Overlap(dummy, variable, whole))
    for overlap in known:
        for first, whole in given.get(identity(overlap.first), ()):
            if overlap.second[0] == GLOBAL:
                found.add(Overlap(first, overlap.second, overlap.same and whole))
            others = given.get(identity(overlap.second), ())
            found |= {
                Overlap(first, second, overlap.same and whole and all_of_it)
                for second, all_of_it in others
                if second != first
            }
    return found


def aliases_by_routine(graph: Graph) -> dict[str, Aliases]:
    """What may overlap in each routine, other than the evident overlaps in its `Callers`."""
    routines = graph.routines
    evident = {key: _as_pairs(key, graph.callers[key].overlaps) for key in routines}
    by_calls: dict[str, set[Pair]] = {key: set() for key in routines}
    for key, routine in routines.items():
        for site in (each for each in routine.sites if each.callee in routines):
            made = {*site.may_overlap, *aliasing.made_by_call(site.passed, _hidden(site, key))}
            made |= aliasing.passed_on(site.passed, evident[key], _hidden(site, key))
            known = _as_pairs(site.callee, _passed_on(site, key, set(graph.callers[key].overlaps)))
            known = {pair for pair in known if not is_common(pair[1])}  # the callee may lay the block out otherwise
            by_calls[site.callee] |= {pair for pair in made if pair not in known and pair[::-1] not in known}
        by_calls[key] |= evident.get(_host(key), set())
    by_unseen_callers: dict[str, set[Pair]] = {key: set() for key in routines}
    for key in _with_unseen_callers(graph):
        by_unseen_callers[key] = aliasing.from_unseen_callers(routines[key].arrays)
    _spread(routines, by_calls)
    _spread(routines, by_unseen_callers)
    found = {}
    for key in routines:
        # The verifier allows for an evident overlap, so a test for it would only cost the loop its threads.
        doubted = {pair for pair in by_unseen_callers[key] if evident[key].isdisjoint((pair, pair[::-1]))}
        found[key] = Aliases(frozenset(by_calls[key]), frozenset(doubted))
    return found


def _prefix(key: str) -> str:
    """What the identities of a routine's own variables start with."""
    return f"{GLOBAL}{key}:"


def _host(key: str) -> str:
    return key.rpartition(".")[0]


def _as_pairs(key: str, overlaps: Iterable[Overlap]) -> set[Pair]:
    def identity(name: str) -> str:
        return name if name[0] == GLOBAL else _prefix(key) + name

    return {(identity(each.first), identity(each.second)) for each in overlaps}


def _hidden(site: Site, caller: str) -> tuple[str, ...]:
    """What the identities start with of the caller's variables, unless the callee can name them as its host's."""
    return () if _host(site.callee) == caller else (_prefix(caller),)


def _with_unseen_callers(graph: Graph) -> list[str]:
    called = {site.callee for routine in graph.routines.values() for site in routine.sites}
    found = []
    for key, routine in graph.routines.items():
        is_open = not graph.has_main or key not in called or routine.name in graph.unseen
        if key in graph.escaping or (routine.is_public and is_open):
            found.append(key)
    return found


def _spread(routines: dict[str, Routine], pairs: dict[str, set[Pair]]) -> None:
    """Passes each routine's pairs on to its callees and its internal procedures, until nothing changes."""
    internal: dict[str, list[str]] = {}
    for key in routines:
        internal.setdefault(_host(key), []).append(key)
    waiting = dict.fromkeys(reversed(callers_first(routines)[0]))
    while waiting:
        key, _ = waiting.popitem()
        given = [(inner, pairs[key]) for inner in internal.get(key, ())]
        for site in routines[key].sites if pairs[key] else ():
            given.append((site.callee, aliasing.passed_on(site.passed, pairs[key], _hidden(site, key))))
        for callee, more in given:
            if callee in routines and not more <= pairs[callee]:
                pairs[callee] |= more
                waiting.setdefault(callee)
