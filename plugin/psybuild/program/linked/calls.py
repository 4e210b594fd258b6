"""Questions about the call graph, whose answers are kept between builds."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from psybuild.costs import FEW_TRIPS, SHORT_TRIPS
from psybuild.errors import UsageError
from psybuild.program.arrays.aliasing import ANY_PUBLIC, ANY_TARGET, Aliases, among
from psybuild.program.call_graph import reachable
from psybuild.program.dataflow.effects import Effects, effects_of
from psybuild.program.linked.alias_propagation import aliases_by_routine
from psybuild.program.linked.build import Answer, Build
from psybuild.program.linked.calling_contexts import Callers, LinkedSurvey, call_graph_of, callers_of
from psybuild.program.linked.survey import Routine, Store, Survey, words_in
from psybuild.program.linked.surveyor import survey
from psybuild.program.scopes.names import GLOBAL, Scope
from psybuild.program.scopes.program import Program
from psybuild.program.summary import Overlap


class Threads(NamedTuple):
    """Which threads may run a routine."""

    inside: str = ""  # a routine whose parallel loop or region calls it
    alone: bool = False  # only the main program's thread can run it, and never recursively
    arithmetic: str = ""  # this routine or a caller, if one sets a floating-point mode or reads the IEEE flags
    reads_flags: str = ""  # the same, for the flags alone


class Below(NamedTuple):
    """What a routine and its callees may do, at any depth."""

    stops: frozenset[str] = frozenset()  # as in `Routine.stops`
    recursive: str = ""  # one of them that calls itself
    may_not_end: bool = False  # one has a loop with no count


class Size(NamedTuple):
    """What the constants that the build stores in an integer variable say of its value."""

    most: int | None = None  # its upper bound, if one is known and is at most SHORT_TRIPS
    may_be_few: bool = False


class Calls:
    """Answers questions about the call graph. The memo must answer `files`: the compiled files, one on each line."""

    def __init__(
        self, build: Build, threaded_callees: Callable[[str], Iterable[tuple[str, str]]], inlines: Callable[[str], bool]
    ) -> None:
        """`threaded_callees` gives, for a file, each routine that will thread a loop round a call, and its callee.

        `inlines` says whether a file may gain such loops from its callees.
        """
        self._inlines = inlines
        self._build = build
        self._memo = build.memo
        self._threaded_callees = threaded_callees
        build.kinds |= {"survey": self._survey, "graph": self._graph, "callers": self._callers, "size": self._size}
        build.kinds |= {"threaded": self._threaded, "teams": self._teams, "threads": self._threads}
        build.kinds |= {"overlaps": self._overlaps, "aliasing": self._aliasing, "aliases": self._aliases}
        build.kinds |= {"modes": self._modes, "below": self._below}

    def prepare(self) -> None:
        """Work out the call graph before forking, so that each child does not do it again."""
        self._memo.value("teams ")
        self._memo.value("aliasing ")
        self._memo.value("kept ")
        self._memo.value("all-size-facts ")

    def callers(self, key: str) -> Callers:
        found: Callers = self._memo.value(f"callers {key}")
        return found

    def overlaps(self, key: str) -> tuple[Overlap, ...]:
        found: tuple[Overlap, ...] = self._memo.value(f"overlaps {key}")
        return found

    def aliases(self, key: str) -> Aliases:
        """What may overlap in a routine, besides its evident `overlaps`."""
        found: Aliases = self._memo.value(f"aliases {key}")
        return found

    def modes_may_change(self) -> bool:
        """Whether the program may set a floating-point mode after its threads have started."""
        return bool(self._memo.value("modes "))

    def stops(self, key: str) -> frozenset[str]:
        """What a routine and its callees may say as they stop."""
        return self.below(key).stops

    def below(self, key: str) -> Below:
        found: Below = self._memo.value(f"below {key}")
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

    def _linked(self) -> LinkedSurvey:
        found: LinkedSurvey = self._memo.value("graph ")
        return found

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
        routines: dict[str, Routine] = {}
        stores: dict[str, dict[Store, None]] = {}
        escaping: set[str] = set()
        unseen: set[str] = set()
        unread: set[str] = set()
        for file in self._files():
            found: Survey = self._memo.value(f"survey {file}")
            routines |= {routine.key: routine for routine in found.routines}
            escaping.update(found.escaping)
            unseen.update(found.unseen)
            unread.update(found.unread)
            for identity, values in found.stores.items():
                stores.setdefault(identity, {}).update(values)
        escaping |= {key for key, routine in routines.items() if routine.name in unread}
        has_main = any(routine.is_main for routine in routines.values())
        calls = call_graph_of(routines)
        linked = LinkedSurvey(routines, calls, callers_of(routines, calls), stores, escaping, unseen | unread, has_main)
        return linked, [self._memo.digest(f"survey {file}") for file in self._files()]

    def _callers(self, key: str) -> Answer:
        found = self._linked().callers.get(key, Callers())
        return found._replace(overlaps=()), found[:-1]

    def _overlaps(self, key: str) -> Answer:
        """A routine's aliased arguments, omitting globals it does not use, which most edits of callers would change."""
        found = self._linked().callers.get(key, Callers()).overlaps
        if any(each.second[0] == GLOBAL for each in found):
            used = self._variables_used(key)
            found = tuple(each for each in found if each.second[0] != GLOBAL or each.second in used)
        return found, found

    def _variables_used(self, key: str) -> set[str]:
        def used(program: Program) -> set[str]:
            routine = program.routine(key)
            effects = effects_of(routine.unit.body, routine) if routine else Effects()
            return {each.identity for each in (*effects.reads, *(variable for variable, _ in effects.writes))}

        # The effects may be cached already, and would then not ask for the summaries that they rest on.
        for callee in self._linked().calls.callees.get(key, ()):
            self._build.summary(callee)
        found: set[str] = self._build.in_file(key.rpartition("#")[0], used)
        return found

    def _aliasing(self, _: str) -> Answer:
        found = aliases_by_routine(self._linked())
        return found, self._memo.digest("graph ")

    def _aliases(self, key: str) -> Answer:
        """As with `_overlaps`, the variables that the routine does not use are left out."""
        found: Aliases = self._memo.value("aliasing ").get(key, Aliases())
        if any(found):
            used = self._variables_used(key) | {ANY_PUBLIC, ANY_TARGET}
            found = Aliases(*(among(pairs, used) for pairs in found))
        return found, [sorted(pairs) for pairs in found]

    def _modes(self, _: str) -> Answer:
        linked = self._linked()
        found = not linked.has_main or bool(linked.unseen) or any(each.sets_modes for each in linked.routines.values())
        return found, found

    def _below(self, key: str) -> Answer:
        linked = self._linked()
        below = [linked.routines[each] for each in sorted(linked.calls.reached([key]))]
        stops = frozenset(stop for each in below for stop in each.stops)
        recursive = next((each.name for each in below if each.key in linked.calls.callees[each.key]), "")
        found = Below(stops, recursive, any(each.may_not_end for each in below))
        return found, (sorted(stops), *found[1:])

    def _size(self, identity: str) -> Answer:
        linked = self._linked()

        def stored_in(source: Store) -> Iterable[Store]:
            return linked.stores.get(source, [None]) if isinstance(source, str) else ()

        values = reachable(stored_in(identity), stored_in)
        constants = [value for value in values if isinstance(value, int)]
        closed = linked.has_main and None not in values and constants and max(constants) <= SHORT_TRIPS
        found = Size(max(constants) if closed else None, any(0 < value <= FEW_TRIPS for value in constants))
        return found, found

    def _threaded(self, file: str) -> Answer:
        found = sorted(set(self._threaded_callees(file)))
        return found, found

    def _teams(self, _: str) -> Answer:
        linked = self._linked()
        routines = linked.routines
        calls = linked.calls
        inside: dict[str, str] = {}
        for name, callee in sorted(self._parallel_calls(routines)):
            inside |= dict.fromkeys(calls.reached([callee], inside), name)
        from_main = calls.reached(key for key, each in routines.items() if each.is_main)
        shared = calls.reached(key for key, each in routines.items() if key in linked.escaping or each.shares_work)
        alone = from_main - shared - inside.keys() - calls.under_recursion
        arithmetic = _under(linked, [key for key, each in routines.items() if each.reads_flags or each.sets_modes])
        readers = _under(linked, [key for key, each in routines.items() if each.reads_flags])
        if name := next((each.name for each in routines.values() if each.reads_callers_flags), ""):
            readers = arithmetic = dict.fromkeys(routines, name)
        found = {
            key: Threads(inside.get(key, ""), key in alone, arithmetic.get(key, ""), readers.get(key, ""))
            for key in routines
        }
        return found, found

    def _parallel_calls(self, routines: dict[str, Routine]) -> list[tuple[str, str]]:
        """The caller's name and the callee's key, for each call that several threads may make at once."""
        found: list[tuple[str, str]] = []
        for file in self._files():
            sites = [site for each in self._memo.value(f"survey {file}").routines for site in each.sites]
            if any(site.loops for site in sites) or (sites and self._inlines(file)):
                found += self._memo.value(f"threaded {file}")
        for routine in routines.values():
            found += [(routine.name, site.callee) for site in routine.sites if site.parallel or routine.shares_work]
        return found

    def _threads(self, key: str) -> Answer:
        found = self._memo.value("teams ").get(key, Threads())
        return found, found


def _under(linked: LinkedSurvey, keys: list[str]) -> dict[str, str]:
    """For these routines and all that they call, the name of one of these that leads there."""
    found: dict[str, str] = {}
    for key in sorted(keys):
        found |= dict.fromkeys(linked.calls.reached([key], found), linked.routines[key].name)
    return found


def overlaps_within(program: Program, routine: Scope) -> tuple[Overlap, ...]:
    """The arguments of a routine that are aliased by calls in its own file."""
    called = re.compile(rf"{re.escape(routine.unit.name)}\(")
    if not any(called.search(line.text) for unit in program.own for line in unit.lines):
        return ()
    known = program.scope(min(program.own, key=lambda unit: (unit.line, unit.path))).known
    if "callers" not in known:
        found = survey([program.scope(unit) for unit in sorted(program.own, key=lambda unit: (unit.line, unit.path))])
        routines = {each.key: each for each in found.routines}
        known["callers"] = callers_of(routines, call_graph_of(routines))
    overlaps: tuple[Overlap, ...] = known["callers"].get(routine.key, Callers()).overlaps
    return overlaps
