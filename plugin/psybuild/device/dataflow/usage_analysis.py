"""Finds the `Usage` of every node and routine, from the callees up, given which loops are kernels."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import partial

from psybuild.device.dataflow.aliases import AliasClasses
from psybuild.device.dataflow.array_flow import ArrayFlow
from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.dataflow.usage import Cause, Usage, include_uses
from psybuild.device.summary.model import (
    BRANCH,
    RESHAPES,
    Call,
    Candidate,
    RoutineSummary,
    SummaryNode,
    Use,
    Uses,
    add_use,
)
from psybuild.program.arrays.data import Datum

NodeId = tuple[str, int]  # a routine's key, and a node's number


class UsageAnalysis:
    """An `aware` routine writes its own updates. For any other, its callers do."""

    def __init__(
        self,
        graph: ProgramGraph,
        kernels: Container[NodeId],
        aware: Container[str],
        aliases: AliasClasses,
        flow: ArrayFlow,
        can_name: Callable[[str, SummaryNode, Datum], bool] = lambda key, node, datum: True,
        evictable: Mapping[Datum, Callable[[str], bool]] | None = None,
    ) -> None:
        """`evictable` has the global arrays that may leave for an unseen call, each with a test of a routine's key."""
        self.graph = graph
        self.aware = aware
        self.aliases = aliases
        self.evictable = evictable or {}
        self._kernels = kernels
        self._flow = flow
        self._can_name = can_name
        self.nodes: dict[SummaryNode, Usage] = {}
        self.own: dict[SummaryNode, Usage] = {}  # without its parts
        self.evictions: dict[SummaryNode, set[Datum]] = {}  # what it takes off the device itself
        self.on_host: dict[SummaryNode, Uses] = {}  # what must be current on the host for its own expressions
        self.routines: dict[str, Usage] = {}
        for routine in reversed(graph.callers_first):
            self.routines[routine.key] = self._routine(routine)

    def is_kernel(self, node: SummaryNode, routine: RoutineSummary) -> bool:
        return (routine.key, node.number) in self._kernels

    def cause(self, routine: RoutineSummary, node: SummaryNode, why: str) -> Cause:
        return Cause(why, self.graph.files[routine.key].name, node.line)

    def surely_used_in(self, body: Iterable[SummaryNode], routine: RoutineSummary) -> set[Datum]:
        """The arrays that these statements surely use on the device, before any of them can jump past the rest."""
        used = set[Datum]()
        for node in body:
            used |= self.nodes[node].surely_used
            if routine.exits_from(node.numbers):
                break
        return used

    def _routine(self, routine: RoutineSummary) -> Usage:
        usage = Usage()
        usage.include(self._node(routine.root, routine))
        is_aware = routine.key in self.aware
        cause = partial(self.cause, routine, routine.root)
        if self.graph.is_foreign(routine.key) or (usage.launches and not is_aware):
            unplanned = cause(f"is used under '{routine.name}', which takes none of psybuild's directives")
            usage.unsafe = dict.fromkeys(usage.accessed, unplanned) | usage.unsafe
        for datum in filter(routine.is_scratch, usage.accessed):
            is_hidden = datum in usage.unsafe or datum in usage.frees or (datum in usage.host and not is_aware)
            if is_hidden and (group := self.aliases.of(datum)):
                usage.unsafe.setdefault(group, cause(f"may be reached through a pointer in '{routine.name}'"))
        return usage

    def _node(self, node: SummaryNode, routine: RoutineSummary, is_conditional: bool = False) -> Usage:
        kernel = node.candidate if self.is_kernel(node, routine) else None
        own = self._kernel(kernel, node, routine) if kernel else self._host_statement(node, routine)
        self.own[node] = own
        if is_conditional and own.not_evicted:
            self._evict(node, routine, own)
        self._add_pointer_targets(own, routine)
        usage = self.nodes[node] = Usage()
        usage.include(own)
        if kernel or not node.parts:
            return usage
        for child in node.children:
            usage.include(self._node(child, routine, is_conditional or node.kind == BRANCH))
        in_parts = [self.surely_used_in(part, routine) for part in node.parts]
        always = set.intersection(*in_parts) if node.kind == BRANCH else set.union(*in_parts)
        usage.surely_used = own.surely_used | always
        return usage

    def _add_pointer_targets(self, usage: Usage, routine: RoutineSummary) -> None:
        for datum, use in list(usage.device.items()):
            targets = self._flow.points_to.targets(datum, routine)
            for target in targets:
                add_use(usage.device, target, use)
            if datum in usage.surely_used:
                usage.surely_used.update(targets)

    def _evict(self, node: SummaryNode, routine: RoutineSummary, own: Usage) -> None:
        """Takes global arrays off the device for a rare unseen call, so that callers can keep them there otherwise."""
        key = routine.key
        if key in self.aware and node.stands_alone and not node.parts:
            able = {
                datum for datum in own.not_evicted if self.evictable[datum](key) and self._can_name(key, node, datum)
            }
            self.evictions[node] = able
            own.evicted |= able
            own.not_evicted -= able

    def _kernel(self, kernel: Candidate, node: SummaryNode, routine: RoutineSummary) -> Usage:
        self.on_host[node] = dict(kernel.bounds)
        usage = Usage(device=dict(kernel.arrays), host=dict(kernel.bounds), launches=True)
        usage.surely_used = kernel.arrays.keys() - kernel.switched
        updated = kernel.bounds | kernel.arrays if kernel.may_fall_back else kernel.bounds
        for datum in updated:
            if not self._can_name(routine.key, node, datum):
                usage.unsafe[datum] = self.cause(routine, node, "cannot be named whole here")
        self._spread_to_aliases(usage, updated)
        return usage

    def _host_statement(self, node: SummaryNode, routine: RoutineSummary) -> Usage:
        usage = self._without_callees(node, routine)
        on_host = self.on_host[node] = dict(node.accesses.uses)
        below = Usage()  # that of its aware callees
        for call in node.accesses.calls:
            if self.graph.is_direct(call, routine):
                self._direct_call(call, node, routine, usage, below)
            else:
                self._unfollowed_call(call, node, routine, usage)
        usage.include(below)
        if routine.key in self.aware:
            for datum in self._given_twice(node, routine):
                why = "is given in part to a routine that also uses it by another name"
                usage.unsafe.setdefault(datum, self.cause(routine, node, why))
            for datum in on_host:
                if why := self._why_no_update(datum, node, routine, below):
                    usage.unsafe.setdefault(datum, self.cause(routine, node, why))
        self._spread_to_aliases(usage, on_host)
        return usage

    def _spread_to_aliases(self, usage: Usage, updated: Iterable[Datum]) -> None:
        """No update is written for any name of an unsafe array, so callers must keep off what they give for each."""
        unsafe_groups = {group: cause for datum, cause in usage.unsafe.items() if (group := self.aliases.of(datum))}
        for datum in updated:
            if (group := self.aliases.of(datum)) and group in unsafe_groups:
                usage.unsafe.setdefault(datum, unsafe_groups[group])

    def _without_callees(self, node: SummaryNode, routine: RoutineSummary) -> Usage:
        accesses = node.accesses
        is_aware = routine.key in self.aware
        cause = partial(self.cause, routine, node)
        usage = Usage(device=dict(node.offloaded), host=dict(accesses.uses), launches=bool(node.offloaded))
        usage.surely_used = set(node.offloaded)
        unsafe = accesses.unsafe | node.cannot_update if is_aware else accesses.unsafe
        usage.unsafe = {datum: cause(why) for datum, why in unsafe.items()}
        for datum, how in accesses.allocations.items():
            takes_a_line = is_aware and node.stands_alone and datum not in node.cannot_update
            if not (takes_a_line and self._can_name(routine.key, node, datum)):
                usage.unsafe[datum] = cause("is allocated anew")
            elif how == RESHAPES:
                usage.reshapes.add(datum)
            else:
                usage.frees[datum] = cause("is allocated anew")
        usage.repointed = {pointer for pointer, _ in accesses.pointer_assignments}
        usage.targets = {target for _, target in accesses.pointer_assignments if target}
        if accesses.calls_unseen:
            usage.unseen = cause("may be used by what is called")
            usage.not_evicted = set(self.evictable)
        if accesses.calls_any:
            usage.indirect = cause("may be used by what is called")
        return usage

    def _given_twice(self, node: SummaryNode, routine: RoutineSummary) -> Iterator[Datum]:
        """The arrays that a callee takes for host data under one name, and updates or offloads under another.

        Its update would undo what it wrote under the first name, and its kernel would leave that name stale.
        """

        def group(datum: Datum) -> Datum:
            return self.aliases.of(datum) or datum

        written_on_host = [datum for datum, use in self.on_host[node].items() if use.writes]
        for call in self.graph.direct_calls(node, routine):
            if call.callee not in self.aware:
                continue
            theirs = self.routines[call.callee]
            with_gaps = {binding.dummy: binding.actual for binding in call.bindings if binding.has_gaps}
            for inner in sorted({*theirs.host, *theirs.device}):
                outer = self.graph.in_caller(inner, call)
                if outer is None or inner.root in with_gaps:
                    continue
                yield from (datum for datum in written_on_host if group(datum) == group(outer))
                if theirs.device.get(inner, Use()).writes:
                    yield from (datum for datum in with_gaps.values() if group(datum) == group(outer))

    def _why_no_update(self, datum: Datum, node: SummaryNode, routine: RoutineSummary, below: Usage) -> str:
        """Why updates round a statement cannot serve its use of an array on the host, or empty."""
        writes = self.on_host[node][datum].writes
        theirs = below.device.get(datum) or (None if node.is_call else below.host.get(datum))
        if theirs and (writes or (theirs.writes and not node.is_call)):
            return "is used both by this statement and by what it calls"
        if self._flow.mappability.may_overrun(datum):
            return "is given for a dummy that may run past its end"
        if datum not in node.accesses.uses and not (node.stands_alone and self._can_name(routine.key, node, datum)):
            return "is used by what is called, and cannot be named here"
        if writes and not node.can_update_after:
            return "is written where no line can follow"
        return ""

    def _direct_call(self, call: Call, node: SummaryNode, routine: RoutineSummary, usage: Usage, below: Usage) -> None:
        """Adds an aware callee's usage to `below`. What any other does counts as the statement's own."""
        theirs = self.routines[call.callee]
        rename = partial(self.graph.in_caller, call=call)
        if call.callee in self.aware:
            below.include(theirs, rename)
        else:
            usage.include(theirs, rename)
            include_uses(self.on_host[node], theirs.host, rename)
        if theirs.launches:
            for datum in call.elements:  # a reduction would find the element on the device
                usage.unsafe[datum] = self.cause(routine, node, "has an element that a kernel may set as a scalar")
        for binding in call.bindings:
            if binding.has_gaps and not binding.is_array:
                usage.unsafe[binding.actual] = self.cause(routine, node, "is given in parts")

    def _unfollowed_call(self, call: Call, node: SummaryNode, routine: RoutineSummary, usage: Usage) -> None:
        cause = self.cause(routine, node, "is given to a call that cannot be followed")
        given = [binding.actual for binding in call.bindings]
        usage.unsafe |= dict.fromkeys((*given, *call.reaches), cause)
        if overriders := self.graph.overriders(call):  # an extension out of sight may have one more
            usage.bound = dict.fromkeys(sorted(overriders), cause) | usage.bound
            usage.unseen = usage.unseen or cause
            usage.not_evicted |= self.evictable.keys()
        else:
            usage.indirect = usage.indirect or cause
