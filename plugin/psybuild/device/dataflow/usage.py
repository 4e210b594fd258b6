"""What each statement and its callees do with arrays, on the host and the device, given which loops are kernels."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.device.dataflow.aliases import Classes
from psybuild.device.dataflow.escapes import Flows
from psybuild.device.dataflow.graph import Graph, is_own
from psybuild.device.summary.model import BRANCH, RESHAPES, Call, Node, RoutineOutline, Use
from psybuild.program.data import Datum

Uses = dict[Datum, Use]
Chosen = Container[tuple[str, int]]  # kernels, each by its routine's key and its number


class Cause(NamedTuple):
    """Why an array cannot be on the device at some line."""

    why: str  # worded to follow the array's name
    file: str
    line: int


@dataclass
class Usage:
    device: Uses = field(default_factory=dict)
    host: Uses = field(default_factory=dict)
    unsafe: dict[Datum, Cause] = field(default_factory=dict)
    frees: dict[Datum, Cause] = field(default_factory=dict)  # where an added line can take the array off first
    reshapes: set[Datum] = field(default_factory=set)  # as `frees`, but reallocated only if the shape differs
    repointed: set[Datum] = field(default_factory=set)
    sources: set[Datum] = field(default_factory=set)  # what pointers are pointed at
    unseen: Cause | None = None  # a call of what cannot be seen
    indirect: Cause | None = None  # a call that may be of any routine whose callers cannot all be seen
    evicted: set[Datum] = field(default_factory=set)  # global arrays that are taken off for such calls, on branches
    stranded: set[Datum] = field(default_factory=set)  # those that could be, and at some such call are not
    bound: dict[str, Cause] = field(default_factory=dict)  # the routines that its polymorphic calls may reach
    launches: bool = False
    sure: set[Datum] = field(default_factory=set)  # arrays that its kernels use whatever the switches, so must exist

    @property
    def touched(self) -> set[Datum]:
        return {*self.device, *self.host, *self.unsafe, *self.frees, *self.evicted}

    def include(self, other: "Usage", rename: Callable[[Datum], Datum | None] = lambda datum: datum) -> None:
        for ours, theirs in ((self.device, other.device), (self.host, other.host)):
            add(ours, ((rename(datum), use) for datum, use in theirs.items()))
        for causes, more in ((self.unsafe, other.unsafe), (self.frees, other.frees)):
            causes |= {new: causes.get(new, cause) for datum, cause in more.items() if (new := rename(datum))}
        for data, added in (
            (self.reshapes, other.reshapes),
            (self.repointed, other.repointed),
            (self.sources, other.sources),
            (self.sure, other.sure),
        ):
            data.update(filter(None, map(rename, added)))
        self.unseen, self.indirect = self.unseen or other.unseen, self.indirect or other.indirect
        self.evicted |= other.evicted
        self.stranded |= other.stranded
        self.bound = other.bound | self.bound
        self.launches |= other.launches


def add(uses: Uses, more: Iterable[tuple[Datum | None, Use]]) -> None:
    for datum, use in more:
        if datum:
            uses[datum] = uses.get(datum, use) | use


class Usages:
    """The `Usage` of every node and routine. An `aware` routine writes its own updates; for others, callers do."""

    def __init__(
        self,
        graph: Graph,
        chosen: Chosen,
        aware: Container[str],
        aliases: Classes,
        flows: Flows,
        can_name: Callable[[str, Node, Datum], bool] = lambda key, node, datum: True,
        evictable: Mapping[Datum, Callable[[str], bool]] | None = None,
    ) -> None:
        """`evictable` has the global arrays that may leave for an unseen call, each with a test of a routine's key."""
        self.evictable = evictable or {}
        self.graph, self.chosen, self.aware, self.aliases, self._can_name = graph, chosen, aware, aliases, can_name
        self._flows = flows
        self.nodes: dict[Node, Usage] = {}
        self.own: dict[Node, Usage] = {}  # without its parts
        self.evictions: dict[Node, set[Datum]] = {}  # what it takes off the device itself
        self.exposed: dict[Node, Uses] = {}  # what must be current on the host for its own expressions
        self.routines: dict[str, Usage] = {}
        for key in reversed(graph.order):
            self.routines[key] = self._routine(graph.routines[key])

    def _routine(self, routine: RoutineOutline) -> Usage:
        found, whole = Usage(), self._node(routine.root, routine)
        found.include(whole)
        is_aware, cause = routine.key in self.aware, self._cause(routine, routine.root)
        if self.graph.is_foreign(routine.key) or (found.launches and not is_aware):
            why = cause(f"is used under '{routine.name}', which takes none of psybuild's directives")
            found.unsafe = dict.fromkeys(found.touched, why) | found.unsafe
        for datum in (each for each in found.touched if is_own(each, routine)):
            is_hidden = datum in found.unsafe or datum in found.frees or (datum in found.host and not is_aware)
            if is_hidden and datum.root not in routine.dummies and (group := self.aliases.of(datum)):
                found.unsafe.setdefault(group, cause(f"may be reached through a pointer in '{routine.name}'"))
        return found

    def _cause(self, routine: RoutineOutline, node: Node) -> Callable[[str], Cause]:
        return lambda why: Cause(why, self.graph.files[routine.key].name, node.line)

    def _node(self, node: Node, routine: RoutineOutline, is_conditional: bool = False) -> Usage:
        own = self.own[node] = self._own(node, routine)
        if is_conditional and own.stranded:
            self._evict(node, routine, own)
        for datum, use in list(own.device.items()):
            targets = self._flows.pointees.of(datum, routine)
            add(own.device, ((each, use) for each in targets))
            own.sure.update(targets if datum in own.sure else ())
        found = self.nodes[node] = Usage()
        found.include(own)
        for each in (x for part in node.parts for x in part if (routine.key, node.number) not in self.chosen):
            found.include(self._node(each, routine, is_conditional or node.kind == BRANCH))
        if node.parts and (routine.key, node.number) not in self.chosen:
            parts = [self.sure_in(part, routine) for part in node.parts]
            found.sure = own.sure | (set.intersection(*parts) if node.kind == BRANCH else set().union(*parts))
        return found

    def _evict(self, node: Node, routine: RoutineOutline, own: Usage) -> None:
        """Takes global arrays off the device for a rare unseen call, so that callers can keep them there otherwise."""
        if routine.key in self.aware and node.stands_alone and not node.parts:
            able = (x for x in own.stranded if self.evictable[x](routine.key))
            self.evictions[node] = {each for each in able if self._can_name(routine.key, node, each)}
            own.evicted |= self.evictions[node]
            own.stranded -= self.evictions[node]

    def sure_in(self, body: Iterable[Node], routine: RoutineOutline) -> set[Datum]:
        """The arrays that these statements surely use on the device, before any of them can jump past the rest."""
        found = set[Datum]()
        for node in body:
            found |= self.nodes[node].sure
            inside = range(node.number, node.end + 1)
            if any(source in inside and target not in inside for source, target in routine.jumps):
                break
        return found

    def _own(self, node: Node, routine: RoutineOutline) -> Usage:
        if node.candidate and (routine.key, node.number) in self.chosen:
            self.exposed[node] = dict(node.candidate.bounds)
            sure = node.candidate.arrays.keys() - node.candidate.switched
            found = Usage(dict(node.candidate.arrays), dict(node.candidate.bounds), launches=True, sure=sure)
            updated = (*node.candidate.bounds, *(node.candidate.arrays if node.candidate.may_fall_back else ()))
            for datum in (each for each in updated if not self._can_name(routine.key, node, each)):
                found.unsafe[datum] = self._cause(routine, node)("cannot be named whole here")
            return found
        touches, cause, is_aware = node.touches, self._cause(routine, node), routine.key in self.aware
        found, exposed = (
            Usage(dict(node.offloaded), dict(touches.uses), launches=bool(node.offloaded), sure=set(node.offloaded)),
            dict(touches.uses),
        )
        found.unsafe = {
            datum: cause(why) for datum, why in (touches.unsafe | (node.awkward if is_aware else {})).items()
        }
        for datum, how in touches.frees.items():
            if (
                is_aware
                and node.stands_alone
                and datum not in node.awkward
                and self._can_name(routine.key, node, datum)
            ):
                found.reshapes.add(datum) if how == RESHAPES else found.frees.update(
                    {datum: cause("is allocated anew")}
                )
            else:
                found.unsafe[datum] = cause("is allocated anew")
        found.repointed = {pointer for pointer, _ in touches.points}
        found.sources = {target for _, target in touches.points if target}
        if touches.calls_unseen:
            found.unseen = cause("may be used by what is called")
            found.stranded = set(self.evictable)
        found.indirect = cause("may be used by what is called") if touches.calls_any else None
        inner = Usage()
        for call in touches.calls:
            self._call(call, node, routine, found, inner, exposed)
        found.include(inner)
        for datum in self._given_twice(node, routine, exposed) if is_aware else ():
            found.unsafe.setdefault(datum, cause("is given in part to a routine that also uses it by another name"))
        for datum, use in exposed.items() if is_aware else ():
            theirs = inner.device.get(datum) or (inner.host.get(datum) if not node.is_call else None)
            if theirs and (use.writes or (theirs.writes and not node.is_call)):
                found.unsafe.setdefault(datum, cause("is used both by this statement and by what it calls"))
            elif self._flows.doubts.why_too_long(datum):
                found.unsafe.setdefault(datum, cause("is given for a dummy that may run past its end"))
            elif datum not in touches.uses and not (node.stands_alone and self._can_name(routine.key, node, datum)):
                found.unsafe.setdefault(datum, cause("is used by what is called, and cannot be named here"))
            elif use.writes and not node.may_write:
                found.unsafe.setdefault(datum, cause("is written where no line can follow"))
        # No update is written for any name of an unsafe array, so callers must keep off whatever they give for each.
        shared = {group: why for datum, why in found.unsafe.items() if (group := self.aliases.of(datum))}
        for datum in exposed:
            if (group := self.aliases.of(datum)) and group in shared:
                found.unsafe.setdefault(datum, shared[group])
        self.exposed[node] = exposed
        return found

    def _given_twice(self, node: Node, routine: RoutineOutline, exposed: Uses) -> Iterator[Datum]:
        """The arrays that a callee takes for host data under one name, and updates or offloads under another.

        Its update would undo what it wrote under the first name, and its kernel would leave that name stale.
        """

        def group(datum: Datum) -> Datum:
            return self.aliases.of(datum) or datum

        for call in node.touches.calls:
            if not (self.graph.is_direct(call, routine) and call.callee in self.aware):
                continue
            theirs, gapped = self.routines[call.callee], [each for each in call.bindings if each.has_gaps]
            for inner in sorted({*theirs.host, *theirs.device}):
                outer = self.graph.in_caller(inner, call)
                if outer is None or any(each.dummy == inner.root for each in gapped):
                    continue
                yield from (datum for datum, use in exposed.items() if use.writes and group(datum) == group(outer))
                if theirs.device.get(inner, Use()).writes:
                    yield from (each.actual for each in gapped if group(each.actual) == group(outer))

    def _call(self, call: Call, node: Node, routine: RoutineOutline, found: Usage, inner: Usage, exposed: Uses) -> None:
        """Adds a call's usage: to `inner` if the callee is aware, and otherwise to `found` and `exposed`."""
        if not self.graph.is_direct(call, routine):
            cause = self._cause(routine, node)("is given to a call that cannot be followed")
            found.unsafe |= dict.fromkeys((*(each.actual for each in call.bindings), *call.reaches), cause)
            if overriders := self.graph.overriders(call):  # an extension out of sight may have one more
                found.bound, found.unseen = (
                    dict.fromkeys(sorted(overriders), cause) | found.bound,
                    found.unseen or cause,
                )
                found.stranded |= self.evictable.keys()
            else:
                found.indirect = found.indirect or cause
            return
        theirs = self.routines[call.callee]

        def rename(datum: Datum) -> Datum | None:
            return self.graph.in_caller(datum, call)

        (inner if call.callee in self.aware else found).include(theirs, rename)
        if call.callee not in self.aware:
            add(exposed, ((rename(datum), use) for datum, use in theirs.host.items()))
        for datum in call.elements if theirs.launches else ():  # a reduction would find the element on the device
            found.unsafe[datum] = self._cause(routine, node)("has an element that a kernel may set as a scalar")
        for binding in (each for each in call.bindings if each.has_gaps and not each.is_array):
            found.unsafe[binding.actual] = self._cause(routine, node)("is given in parts")
