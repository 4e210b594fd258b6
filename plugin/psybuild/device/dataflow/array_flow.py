"""Follows arrays through arguments and pointers, to find those that cannot stay on, or go to, the device."""

from itertools import pairwise

from psybuild.device.arrays.identities import is_global, variable_name
from psybuild.device.dataflow.aliases import AliasClasses, key_of
from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.dataflow.mappability import Edges, Mappability
from psybuild.device.dataflow.points_to import PointsTo
from psybuild.device.summary.model import HostAccesses, RoutineSummary
from psybuild.program.arrays.data import Datum
from psybuild.program.scopes.storage import is_common

Reasons = dict[str, str]  # by the key of a datum


class ArrayFlow:
    def __init__(self, graph: ProgramGraph) -> None:
        self.points_to = PointsTo(graph)
        self.mappability = Mappability(graph)
        self._graph = graph
        self._groups = AliasClasses()
        self._down: Edges = {}  # from an array to the dummies and pointers that may be given it
        self._up: Edges = {}
        self._passed: set[Datum] = set()
        for _, node in graph.nodes:
            self._link_accesses(node.accesses)
        for facts in graph.facts:
            for first, second in facts.aliases:
                self._link(first, second)
                self._link(second, first)
                self._groups.join(first, second)
        self._escaping = self._spread(self._escapes())
        self._host_only = self._spread(self._kept_on_host())
        written_later = {datum: name for facts in graph.facts for datum, name in facts.written_later.items()}
        self._written_later = self._spread(written_later)
        self._exposed = self._exposures()

    def _link_accesses(self, accesses: HostAccesses) -> None:
        for call in accesses.calls:
            for binding in call.bindings:
                dummy = Datum(binding.dummy)
                self._link(binding.actual, dummy)
                self._groups.join(binding.actual, dummy if binding.is_array else binding.actual)
        for pointer, target in accesses.pointer_assignments:
            if target:
                self._link(target, pointer)

    def _link(self, outer: Datum, inner: Datum) -> None:
        self._passed.add(outer)
        for key in _keys(outer):
            self._down.setdefault(key, set()).add(key_of(inner))
        self._up.setdefault(key_of(inner), set()).add(key_of(outer))

    def _escapes(self) -> dict[Datum, str]:
        graph = self._graph
        reasons = {datum: why for facts in graph.facts for datum, why in facts.escaping.items()}
        for key in sorted(graph.entries):
            routine = graph.routines[key]
            if routine.returns_pointer:
                reasons[Datum(routine.result)] = f"'{routine.name}' returns a pointer to it"
        if any(facts.has_wild_pointers for facts in graph.facts):
            targets = (datum for facts in graph.facts for datum in facts.targets_given_away)
            reasons = dict.fromkeys(targets, "unseen code may hand back a pointer to it") | reasons
        return reasons

    def _kept_on_host(self) -> dict[Datum, str]:
        """Of several reasons for one array, the last is told."""
        graph = self._graph
        routines = graph.routines.values()
        reasons = {datum: "a hint keeps it on the host" for routine in routines for datum in routine.on_host}
        for routine in routines:
            for datum in routine.untestable:
                if datum.root in graph.noncontiguous and not datum.path:
                    reasons[datum] = f"it may have gaps, and '{routine.name}' cannot use is_contiguous to tell"
        for routine in routines:
            if routine.has_own_directives:
                why = f"'{routine.name}' uses it under its own directives for a device"
                reasons |= dict.fromkeys(_all_named_by(routine), why)
        for _, node in graph.nodes:
            if node.candidate:
                unread = filter(self._is_named_in_unread_code, node.candidate.arrays)
                reasons |= dict.fromkeys(unread, "something that cannot be read may use it")
        for facts in graph.facts:
            reasons |= dict.fromkeys(facts.equivalenced, "its storage may be reached in other ways than by its name")
        for identity in _overlaid_members(graph):
            reasons[Datum(identity)] = "its common block is laid out in more than one way"
        return reasons

    def _is_named_in_unread_code(self, datum: Datum) -> bool:
        unread = self._graph.unread
        return variable_name(datum.root) in unread or (is_common(datum.root) and "common" in unread)

    def _exposures(self) -> Reasons:
        """The arrays that unseen code may know of, besides those of modules and common blocks themselves."""
        graph = self._graph
        given = self._spread({datum: "given" for facts in graph.facts for datum in facts.given_away})
        for key in graph.entries:
            routine = graph.routines[key]
            promised = {datum.root for datum in routine.kept_by_callers}
            given |= dict.fromkeys(routine.target_dummies - promised, "given")
        given |= {datum.root: "global" for datum in self._passed if is_global(datum)}
        return _propagated(given, self._down)

    def _spread(self, marked: dict[Datum, str]) -> Reasons:
        """Spreads each reason up to the actuals that may be passed for its datum, then down to their dummies."""
        reasons = {key_of(datum): why for datum, why in sorted(marked.items())}
        return _propagated(_propagated(reasons, self._up), self._down)

    def group(self, datum: Datum) -> Datum:
        """One datum for an array and all the dummies and pointers that it is ever given to."""
        return self._groups.or_own(datum)

    def why_not_resident(self, datum: Datum) -> str:
        """Why the array cannot stay on the device, or empty. A kernel may still copy it in and out."""
        return _reason_for(datum, self._escaping) or self.why_only_on_host(datum)

    def why_only_on_host(self, datum: Datum) -> str:
        return _reason_for(datum, self._host_only) or self.mappability.why_unmappable(datum)

    def later_writer(self, datum: Datum) -> str:
        """A procedure that may write the array at any time, as a nonblocking receive does. Empty if there is none."""
        return _reason_for(datum, self._written_later)

    def is_exposed(self, datum: Datum) -> bool:
        """Whether an unseen callee may use the array: by its name, by calling back, or by an address that it kept."""
        return self._graph.calls_unseen and (is_global(datum) or bool(_reason_for(datum, self._exposed)))


def _all_named_by(routine: RoutineSummary) -> set[Datum]:
    named = set(routine.named_by_directives)
    for node in routine.root.walk():
        named.update(node.accesses.uses, node.accesses.unsafe, node.accesses.actuals)
    return named


def _overlaid_members(graph: ProgramGraph) -> set[str]:
    """The members of the common blocks whose storage has other names too. A unit may leave out the last members."""
    layouts = sorted(layout for facts in graph.facts for layout in facts.layouts)
    blocks = {block for facts in graph.facts for block in facts.overlaid}
    for (block, members), (other, longer) in pairwise(layouts):
        if block == other and members != longer[: len(members)]:
            blocks.add(block)
    return {member for block, members in layouts if block in blocks for member in members}


def _propagated(marked: Reasons, edges: Edges) -> Reasons:
    reasons = dict(marked)
    waiting = sorted(marked)
    while waiting:
        key = waiting.pop()
        new = sorted(edges.get(key, set()) - reasons.keys())
        reasons |= dict.fromkeys(new, reasons[key])
        waiting += new
    return reasons


def _keys(datum: Datum) -> list[str]:
    """The keys of a datum and of the structures that hold it."""
    return [datum.root, *(f"%{name}" for name in datum.path)]


def _reason_for(datum: Datum, reasons: Reasons) -> str:
    return next((reasons[key] for key in _keys(datum) if key in reasons), "")
