"""What the call graph tells of the ways in which each routine is reached: under which loops, and with which aliases."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from psybuild.program.call_graph import CallGraph
from psybuild.program.linked.survey import Routine, Site, Store
from psybuild.program.scopes.names import GLOBAL
from psybuild.program.summary import Overlap

_MAX_LOOP_DEPTH = 3  # loop depths around a call are capped at this


class Callers(NamedTuple):
    """The calling context of a routine, over all chains of calls that reach it."""

    loops: int = 0  # the most loops around it, along any chain of calls
    repeats: int = 0  # the same, counting only loops that repeat over the same data, as a time loop does
    # The most repeating loops around a surely serial call of this routine, if it has loops, or of a callee that has.
    # For a callee, the repeating loops between this routine and that callee are subtracted.
    serial_repeats: int = 0
    overlaps: tuple[Overlap, ...] = ()


@dataclass
class LinkedSurvey:
    """The surveys of all the build's files, joined."""

    routines: dict[str, Routine]
    calls: CallGraph
    callers: dict[str, Callers]
    stores: dict[str, dict[Store, None]]
    escaping: set[str]
    unseen: set[str]  # the names of the callees that have no body in sight
    has_main: bool


def call_graph_of(routines: dict[str, Routine]) -> CallGraph:
    return CallGraph({key: [site.callee for site in routine.sites] for key, routine in routines.items()})


def callers_of(routines: dict[str, Routine], calls: CallGraph) -> dict[str, Callers]:
    cyclic = sorted(calls.under_recursion)
    order = [key for key in calls.callers_first if key not in calls.under_recursion] + cyclic
    loops = defaultdict(int, dict.fromkeys(cyclic, _MAX_LOOP_DEPTH))
    repeats: dict[str, int] = defaultdict(int)
    serial: dict[str, int] = {}
    overlaps: dict[str, set[Overlap]] = defaultdict(set)
    for key in order + cyclic:  # a second pass carries the contexts round the cycles
        for site in routines[key].sites:
            callee = site.callee
            loops[callee] = max(loops[callee], loops[key] + site.loops)
            repeats[callee] = max(repeats[callee], repeats[key] + site.repeats)
            is_serial = site.loops == site.repeats and not site.parallel
            if is_serial and (key in serial or routines[key].is_main):
                serial[callee] = max(serial.get(callee, 0), serial.get(key, 0) + site.repeats)
            overlaps[callee] |= overlaps_in_callee(site, key, overlaps[key])
    serial_repeats = _serial_repeats(routines, order, serial)
    return {
        key: Callers(min(loops[key], _MAX_LOOP_DEPTH), repeats[key], serial_repeats[key], tuple(sorted(overlaps[key])))
        for key in routines
    }


def _serial_repeats(routines: dict[str, Routine], order: list[str], serial: dict[str, int]) -> dict[str, int]:
    found = {key: serial.get(key, 0) if routine.has_loops else 0 for key, routine in routines.items()}
    for key in reversed(order):
        for site in routines[key].sites:
            found[key] = max(found[key], found.get(site.callee, 0) - site.repeats)
    return found


def identity_in(key: str, name: str) -> str:
    """The build-wide identity for a name in one of a routine's overlaps."""
    return name if name.startswith(GLOBAL) else f"{GLOBAL}{key}:{name}"


def overlaps_in_callee(site: Site, caller: str, inherited: set[Overlap]) -> set[Overlap]:
    """The aliasing in a callee: what this call creates, and what it inherits from the caller."""
    found = set(site.overlaps)
    own_prefix = identity_in(caller, "")
    is_internal = site.callee.startswith(f"{caller}.")
    dummies: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for dummy, variable, whole in site.handed:
        dummies[variable].append((dummy, whole))
        if is_internal or not variable.startswith(own_prefix):  # the callee may have a name for it
            found.add(Overlap(dummy, variable, whole))
    for overlap in inherited:
        for first, first_is_whole in dummies[identity_in(caller, overlap.first)]:
            same = overlap.same and first_is_whole
            if overlap.second.startswith(GLOBAL):
                found.add(Overlap(first, overlap.second, same))
            for second, second_is_whole in dummies[identity_in(caller, overlap.second)]:
                if second != first:
                    found.add(Overlap(first, second, same and second_is_whole))
    return found
