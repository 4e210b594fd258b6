"""The call graph, and what it tells of the ways in which a routine is reached."""

import re
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from psybuild.errors import UsageError
from psybuild.program.build import Answer, Build
from psybuild.program.effects import Effects, effects_of
from psybuild.program.names import GLOBAL, Scope
from psybuild.program.program import Program
from psybuild.program.summary import Overlap
from psybuild.program.survey import FEW, SHORT, Routine, Site, Store, Survey, survey, words_in

_MOST = 3  # loop depths around a call are capped at this


class Callers(NamedTuple):
    """The calling context of a routine, over all chains of calls that reach it."""

    loops: int = 0  # the most loops around it, along any chain of calls
    repeats: int = 0  # the same, counting only loops that repeat over the same data, as a time loop does
    # The most repeating loops around a surely serial call of this routine, if it has loops, or of a callee that has.
    # For a callee, the repeating loops between this routine and that callee are subtracted.
    serial_repeats: int = 0
    overlaps: tuple[Overlap, ...] = ()


class Threads(NamedTuple):
    """Which threads may run a routine."""

    inside: str = ""  # a routine whose parallel loop or region calls it
    alone: bool = False  # only the main program's thread can run it, and never recursively
    arithmetic: str = ""  # this routine or a caller, if one sets a floating-point mode or reads the IEEE flags


class Size(NamedTuple):
    """What the constants that the build stores in an integer variable say of its value."""

    most: int | None = None  # its upper bound, if one is known and is at most SHORT
    may_be_few: bool = False


@dataclass
class Graph:
    routines: dict[str, Routine] = field(default_factory=dict)
    callers: dict[str, Callers] = field(default_factory=dict)
    stores: dict[str, dict[Store, None]] = field(default_factory=dict)
    escaping: set[str] = field(default_factory=set)
    has_main: bool = False


class Calls:
    """Answers questions about the call graph. The memo must answer `files`: the compiled files, one on each line."""

    def __init__(self, build: Build, threaded_callees: Callable[[str], Iterable[tuple[str, str]]]) -> None:
        """`threaded_callees` gives, for a file, each routine that will thread a loop round a call, and its callee."""
        self._build, self._memo, self._threaded_callees = build, build.memo, threaded_callees
        build.kinds |= {"survey": self._survey, "graph": self._graph, "callers": self._callers, "size": self._size}
        build.kinds |= {"threaded": self._threaded, "teams": self._teams, "threads": self._threads}
        build.kinds["overlaps"] = self._overlaps

    def prepare(self) -> None:
        """Work out the call graph before forking, so that each child does not do it again."""
        self._memo.value("teams ")

    def callers(self, key: str) -> Callers:
        found: Callers = self._memo.value(f"callers {key}")
        return found

    def overlaps(self, key: str) -> tuple[Overlap, ...]:
        found: tuple[Overlap, ...] = self._memo.value(f"overlaps {key}")
        return found

    def threads(self, key: str) -> Threads:
        found: Threads = self._memo.value(f"threads {key}")
        return found

    def size(self, identity: str) -> Size:
        found: Size = self._memo.value(f"size {identity}")
        return found

    def called_in_loops(self, file: str) -> list[tuple[str, str]]:
        """The (caller, callee) pairs of a file whose call is inside a loop over data."""
        found: Survey = self._memo.value(f"survey {file}")
        return [(each.name, site.callee) for each in found.routines for site in each.sites if site.loops > site.repeats]

    def _files(self) -> list[str]:
        return self._memo.depend_on("files ").splitlines()

    def _survey(self, file: str) -> Answer:
        def work(program: Program) -> Survey:
            if isinstance(self._build.units(file), UsageError):
                return Survey(unread=words_in((self._build.files.read(file) or ("",))[0]))
            return survey(
                [program.scope(unit) for unit in sorted(program.own, key=lambda unit: (unit.line, unit.path))]
            )

        found = self._build.in_file(file, work)
        return found, found

    def _graph(self, _: str) -> Answer:
        graph, unread = Graph(), set[str]()
        for file in self._files():
            found: Survey = self._memo.value(f"survey {file}")
            graph.routines |= {routine.key: routine for routine in found.routines}
            graph.escaping |= found.escaping.keys()
            unread |= found.unread.keys()
            for identity, stores in found.stores.items():
                graph.stores.setdefault(identity, {}).update(stores)
        graph.escaping |= {key for key, routine in graph.routines.items() if routine.name in unread}
        graph.has_main = any(routine.is_main for routine in graph.routines.values())
        graph.callers = _callers(graph.routines)
        return graph, [self._memo.digest(f"survey {file}") for file in self._files()]

    def _callers(self, key: str) -> Answer:
        found = self._memo.value("graph ").callers.get(key, Callers())
        return found._replace(overlaps=()), found[:-1]

    def _overlaps(self, key: str) -> Answer:
        """A routine's aliased arguments, omitting globals it does not use, which most edits of callers would change."""

        def used(program: Program) -> set[str]:
            routine = program.routine(key)
            effects = effects_of(routine.unit.body, routine) if routine else Effects()
            return {each.identity for each in (*effects.reads, *(variable for variable, _ in effects.writes))}

        found = self._memo.value("graph ").callers.get(key, Callers()).overlaps
        if any(each.second[0] == GLOBAL for each in found):
            globals_used = self._build.in_file(key.rpartition("#")[0], used)
            found = tuple(each for each in found if each.second[0] != GLOBAL or each.second in globals_used)
        return found, found

    def _size(self, identity: str) -> Answer:
        graph: Graph = self._memo.value("graph ")
        seen, waiting, values = {identity}, [identity], set[Store]()
        while waiting:
            for store in graph.stores.get(waiting.pop(), [None]):
                if isinstance(store, str) and store not in seen:
                    seen.add(store)
                    waiting.append(store)
                values.add(store)
        constants = [value for value in values if isinstance(value, int)]
        closed = graph.has_main and None not in values and constants and max(constants) <= SHORT
        found = Size(max(constants) if closed else None, any(0 < value <= FEW for value in constants))
        return found, found

    def _threaded(self, file: str) -> Answer:
        found = sorted(set(self._threaded_callees(file)))
        return found, found

    def _teams(self, _: str) -> Answer:
        graph: Graph = self._memo.value("graph ")
        routines, roots = graph.routines, list[tuple[str, str]]()
        for file in self._files():
            if any(site.loops for each in self._memo.value(f"survey {file}").routines for site in each.sites):
                roots += self._memo.value(f"threaded {file}")
        for routine in routines.values():
            roots += [(routine.name, site.callee) for site in routine.sites if site.parallel or routine.shares_work]
        inside: dict[str, str] = {}
        for name, callee in sorted(roots):
            inside |= dict.fromkeys(_reached(routines, [callee], inside), name)
        mains = [key for key, routine in routines.items() if routine.is_main]
        shared = _reached(
            routines, [key for key, each in routines.items() if key in graph.escaping or each.shares_work], ()
        )
        alone = _reached(routines, mains, ()) - shared - inside.keys() - _callers_first(routines)[1]
        arithmetic: dict[str, str] = {}
        for key in sorted(key for key, each in routines.items() if each.owns_arithmetic):
            arithmetic |= dict.fromkeys(_reached(routines, [key], arithmetic), routines[key].name)
        found = {key: Threads(inside.get(key, ""), key in alone, arithmetic.get(key, "")) for key in routines}
        return found, found

    def _threads(self, key: str) -> Answer:
        found = self._memo.value("teams ").get(key, Threads())
        return found, found


def overlaps_within(program: Program, routine: Scope) -> tuple[Overlap, ...]:
    """The arguments of a routine that are aliased by calls in its own file."""
    called = re.compile(rf"{re.escape(routine.unit.name)}\(")
    if not any(called.search(line.text) for unit in program.own for line in unit.lines):
        return ()
    known = program.scope(min(program.own, key=lambda unit: (unit.line, unit.path))).known
    if "callers" not in known:
        found = survey([program.scope(unit) for unit in sorted(program.own, key=lambda unit: (unit.line, unit.path))])
        known["callers"] = _callers({each.key: each for each in found.routines})
    overlaps: tuple[Overlap, ...] = known["callers"].get(routine.key, Callers()).overlaps
    return overlaps


def _reached(routines: dict[str, Routine], starts: list[str], known: Container[str]) -> set[str]:
    found, waiting = set(), list(starts)
    while waiting:
        key = waiting.pop()
        if key not in found and key not in known and key in routines:
            found.add(key)
            waiting += [site.callee for site in routines[key].sites]
    return found


def _callers_first(routines: dict[str, Routine]) -> tuple[list[str], set[str]]:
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


def _callers(routines: dict[str, Routine]) -> dict[str, Callers]:
    order, in_cycles = _callers_first(routines)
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
