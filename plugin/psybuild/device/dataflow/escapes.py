"""Follows arrays through arguments and pointers, to find those that cannot stay on, or go to, the device."""

from itertools import pairwise

from psybuild.device.dataflow.aliases import CLASS, Classes, key_of
from psybuild.device.dataflow.graph import Graph, name_of
from psybuild.device.dataflow.mappability import Doubts
from psybuild.device.dataflow.points_to import Pointees
from psybuild.program.data import Datum
from psybuild.program.storage import is_common

Reasons = dict[str, str]  # by the key of a datum
Edges = dict[str, set[str]]


class Flows:
    def __init__(self, graph: Graph) -> None:
        self.classes, self.pointees, self.doubts = Classes(), Pointees(graph), Doubts(graph)
        self._graph = graph
        self._down: Edges = {}
        self._up: Edges = {}
        self._nodes = [node for each in graph.routines.values() for node in each.root.walk()]
        self._sources: set[Datum] = set()
        for touches in (node.touches for node in self._nodes):
            for binding in (each for call in touches.calls for each in call.bindings):
                self._link(binding.actual, Datum(binding.dummy))
                self.classes.join(binding.actual, Datum(binding.dummy) if binding.is_array else binding.actual)
            for pointer, target in touches.points:
                if target:
                    self._link(target, pointer)
        for first, second in (pair for shared in graph.shared for pair in shared.aliases):
            self._link(first, second)
            self._link(second, first)
            self.classes.join(first, second)
        self._escaping = self._spread(self._escapes())
        self._pinned = self._spread(self._pins())
        self._written_later = self._spread({x: name for each in graph.shared for x, name in each.written_later.items()})
        self._exposed = self._exposures()

    def _link(self, outer: Datum, inner: Datum) -> None:
        self._sources.add(outer)
        for key in _keys(outer):
            self._down.setdefault(key, set()).add(key_of(inner))
        self._up.setdefault(key_of(inner), set()).add(key_of(outer))

    def _escapes(self) -> dict[Datum, str]:
        graph = self._graph
        found = {datum: why for each in graph.shared for datum, why in each.escaping.items()}
        for routine in (graph.routines[key] for key in sorted(graph.entries)):
            if routine.returns_pointer:
                found[Datum(routine.result)] = f"'{routine.name}' returns a pointer to it"
        if any(each.has_wild_pointers for each in graph.shared):
            targets = (datum for each in graph.shared for datum in each.targets_given_away)
            found = dict.fromkeys(targets, "unseen code may hand back a pointer to it") | found
        return found

    def _pins(self) -> dict[Datum, str]:
        graph = self._graph
        found = {datum: "a hint keeps it on the host" for each in graph.routines.values() for datum in each.on_host}
        for routine in graph.routines.values():
            for datum in routine.untestable:
                if datum.root in graph.gapped and not datum.path:
                    found[datum] = f"it may have gaps, and '{routine.name}' cannot use is_contiguous to tell"
        for routine in (each for each in graph.routines.values() if each.has_own_directives):
            touches = [node.touches for node in routine.root.walk()]
            named = [*(x for each in touches for x in (*each.uses, *each.unsafe)), *routine.named_by_directives]
            named += [x.actual for each in touches for call in each.calls for x in call.bindings]
            found |= dict.fromkeys(named, f"'{routine.name}' uses it under its own directives for a device")
        for datum in (each for node in self._nodes if node.candidate for each in node.candidate.arrays):
            if name_of(datum).partition("%")[0] in graph.unread or (is_common(datum.root) and "common" in graph.unread):
                found[datum] = "something that cannot be read may use it"
        for datum in (each for shared in graph.shared for each in shared.equivalenced):
            found[datum] = "its storage may be reached in other ways than by its name"
        for identity in _overlaid_members(graph):
            found[Datum(identity)] = "its common block is laid out in more than one way"
        return found

    def _exposures(self) -> Reasons:
        """The arrays that unseen code may know of, besides those of modules and common blocks themselves."""
        graph = self._graph
        given = {datum for each in graph.shared for datum in each.given_away}
        found = self._spread(dict.fromkeys(given, "given"))
        for routine in map(graph.routines.__getitem__, graph.entries):
            found |= dict.fromkeys(routine.target_dummies - {each.root for each in routine.kept_by_callers}, "given")
        found |= {each.root: "global" for each in self._sources if is_global(each)}
        return _closed(found, self._down)

    def _spread(self, marked: dict[Datum, str]) -> Reasons:
        """Spreads each reason up to the actuals that may be passed for its datum, then down to their dummies."""
        found = {key_of(datum): why for datum, why in sorted(marked.items())}
        return _closed(_closed(found, self._up), self._down)

    def group(self, datum: Datum) -> Datum:
        return self.classes.of(datum) or Datum(CLASS + key_of(datum))

    def why_not_resident(self, datum: Datum) -> str:
        """Why the array cannot stay on the device, or empty. A kernel may still copy it in and out."""
        return _marked(self._escaping, datum) or self.why_only_on_host(datum)

    def why_only_on_host(self, datum: Datum) -> str:
        return _marked(self._pinned, datum) or self.doubts.why_too_long(datum) or self.doubts.why_unwritable(datum)

    def later_writer(self, datum: Datum) -> str:
        """A procedure that may write the array at any time, as a nonblocking receive does. Empty if there is none."""
        return _marked(self._written_later, datum)

    def is_exposed(self, datum: Datum) -> bool:
        """Whether an unseen callee may use the array: by its name, by calling back, or by an address that it kept."""
        return self._graph.calls_unseen and (is_global(datum) or bool(_marked(self._exposed, datum)))


def is_global(datum: Datum) -> bool:
    return is_common(datum.root) or "#" not in datum.root


def _overlaid_members(graph: Graph) -> set[str]:
    """The members of the common blocks whose storage has other names too. A unit may leave out the last members."""
    layouts = sorted(each for shared in graph.shared for each in shared.layouts)
    blocks = {block for shared in graph.shared for block in shared.overlaid}
    for (block, members), (other, longer) in pairwise(layouts):
        if block == other and members != longer[: len(members)]:
            blocks.add(block)
    return {member for block, members in layouts if block in blocks for member in members}


def _closed(marked: Reasons, edges: Edges) -> Reasons:
    found, waiting = dict(marked), sorted(marked)
    while waiting:
        key = waiting.pop()
        new = sorted(edges.get(key, set()) - found.keys())
        found |= dict.fromkeys(new, found[key])
        waiting += new
    return found


def _keys(datum: Datum) -> list[str]:
    """The keys of a datum and of the structures that hold it."""
    return [datum.root, *(f"%{name}" for name in datum.path)]


def _marked(reasons: Reasons, datum: Datum) -> str:
    return next((reasons[key] for key in _keys(datum) if key in reasons), "")
