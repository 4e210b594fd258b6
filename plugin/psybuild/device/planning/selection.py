"""The device's cost model: which of the proven loops are worth offloading. It affects speed, never results."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

from psybuild.costs import LAUNCH_TRIPS, TRANSFER_WORK
from psybuild.device.dataflow.aliases import Classes, aliases_in
from psybuild.device.dataflow.escapes import Flows
from psybuild.device.dataflow.graph import Graph, is_own, name_of
from psybuild.device.dataflow.usage import Usages
from psybuild.device.summary.model import BRANCH, LOOP, Candidate, Node, RoutineOutline, Use
from psybuild.program.data import Datum

Id = tuple[str, int]  # a routine's key, and a node's number
Copies = dict[Id, dict[Datum, float]]  # how often each array crosses at a node, since it cannot stay on the device


@dataclass
class _Account:
    """The offloaded work and the transfers of one execution of some statements."""

    work: float = 0  # that the device takes over
    sizes: dict[Datum, float] = field(default_factory=dict)  # of the arrays that it uses
    crossings: dict[Datum, float] = field(default_factory=dict)  # transfers that host statements always force

    def add(self, other: "_Account", times: float = 1) -> None:
        self.work += other.work * times
        self.sizes |= {datum: max(size, self.sizes.get(datum, 0)) for datum, size in other.sizes.items()}
        self.crossings |= {x: self.crossings.get(x, 0) + count * times for x, count in other.crossings.items()}


class Choice:
    """Splits the candidate loops into those `chosen` as kernels and those `refused`, with the reasons."""

    def __init__(self, graph: Graph, flows: Flows) -> None:
        self._graph, self._flows = graph, flows
        self.refused: dict[Id, str] = {}
        routines = (each for key, each in graph.routines.items() if graph.is_able(key))
        self._open = {
            (x.key, node.number): node.candidate for x in routines for node in x.root.walk() if node.candidate
        }
        self._refuse_unfit()
        self.usages = Usages(graph, set(self._open), (), Classes(), flows)  # as if all were chosen
        self.aliases = aliases_in(graph, lambda key: self.usages.routines[key].touched)
        self._refuse_overlapping()
        self._accounts: dict[str, _Account] = {}
        self._copies: Copies = {}
        self._pinned = {
            flows.group(x) for each in graph.routines.values() for x in each.on_device | each.kept_by_callers
        }
        self._refuse_slices()
        self.chosen = self._choose()

    def reconsider(self, copies: Copies) -> bool:
        """Weighs the kernels again, against the copies that their plan makes again and again. Returns if any is out."""
        before, self._copies = self.chosen, copies
        self._accounts.clear()
        self.chosen = self._choose() if copies else before
        return self.chosen != before

    def _refuse(self, ids: Iterable[Id], why: str, even_if_forced: bool = True) -> None:
        for each in [x for x in ids if x in self._open and (even_if_forced or not self._open[x].is_forced)]:
            del self._open[each]
            self.refused[each] = why

    def _refuse_unfit(self) -> None:
        is_mixed = any(map(self._graph.is_foreign, self._graph.routines))
        copied = {identity for each in self._open.values() for identity in each.own}
        for id_, each in list(self._open.items()):
            for datum in sorted((*each.arrays, *each.reduced)):
                if why := self._flows.why_only_on_host(datum):
                    self._refuse([id_], f"'{name_of(datum)}' stays on the host: {why}")
            for datum in sorted(x for x, use in each.arrays.items() if use.writes):
                if writer := self._flows.later_writer(datum):
                    self._refuse([id_], f"copying '{name_of(datum)}' back could undo what '{writer}' receives into it")
            for datum in sorted(filter(self._flows.doubts.may_not_exist, each.switched_scalars)):
                self._refuse([id_], f"a kernel would always read '{name_of(datum)}', which a caller may not have")
            for datum in sorted(filter(self._flows.doubts.may_dangle, each.masked)):
                self._refuse([id_], f"a kernel would always copy '{name_of(datum)}', whose target may be gone")
            for identity in (x for x in each.callees.scalars if x in copied or is_mixed):
                self._refuse([id_], f"what it calls uses '{name_of(Datum(identity))}', which other kernels may use too")
        called = {key for each in self._open.values() for key in each.callees.routines}
        self._refuse(
            [each for each in self._open if each[0] in called], "its routine is called from a loop on the device"
        )

    def _refuse_overlapping(self) -> None:
        for id_, each in list(self._open.items()):
            for first, second in combinations(sorted(filter(self.aliases.of, each.arrays)), 2):
                if self.aliases.of(first) != self.aliases.of(second):
                    continue
                both = f"'{name_of(first)}' and '{name_of(second)}'"
                if self._flows.doubts.may_straddle(first, second):
                    self._refuse([id_], f"{both} may overlap in part, which a device cannot map")
                elif each.may_rerun and (each.arrays[first].writes or each.arrays[second].writes):
                    self._refuse([id_], f"it may have to run again for a NaN or a zero, and {both} may be one array")

    def _under(self, node: Node, routine: RoutineOutline) -> Iterator[Id]:
        yield from ((routine.key, each.number) for each in node.walk() if each.candidate)
        for key in sorted(self._graph.reached(call.callee for _, call in self._graph.calls(node, routine))):
            yield from ((key, each.number) for each in self._graph.routines[key].root.walk() if each.candidate)

    def _refuse_slices(self) -> None:
        """Refuses kernels in a serial loop over columns, which would need a launch or a transfer for each column."""
        for routine in map(self._graph.routines.__getitem__, self._graph.order):
            for loop in (x for x in routine.root.walk() if x.picks and x in self.usages.nodes):
                if (routine.key, loop.number) not in self._open:
                    self._refuse_within(loop, routine)
        self._accounts.clear()

    def _refuse_within(self, loop: Node, routine: RoutineOutline) -> None:
        usage, name = self.usages.nodes[loop], routine.name
        sliced = {x for x in loop.picks & usage.device.keys() if (usage.device[x] | usage.host.get(x, Use())).writes}
        under = {x: self._open[x] for x in self._under(loop, routine) if x in self._open} if sliced else {}
        if under and (mixed := sorted(sliced & self._body(loop.parts[0], routine, bulk=False).crossings.keys())):
            why = f"the host also works on '{name_of(mixed[0])}' in each pass of a loop of '{name}'"
            self._refuse(under, why, even_if_forced=False)
        called = (
            x for x, each in under.items() if x[0] != routine.key and (each.depth == 1 or each.width < LAUNCH_TRIPS)
        )
        own = (x for x, each in under.items() if each.width < LAUNCH_TRIPS and not sliced.isdisjoint(each.arrays))
        self._refuse([*called, *own], f"it is one row or column of a loop of '{name}'", even_if_forced=False)

    def _choose(self) -> set[Id]:
        graph, paying = self._graph, set[Id]()
        for routine in (
            each for key, each in graph.routines.items() if key not in graph.repeated or key in graph.entries
        ):
            is_entry = routine.key in graph.entries and not routine.is_main
            for node in (*_outermost(routine.root), *[routine.root] * is_entry):
                under = [each for each in self._under(node, routine) if each in self._open]
                paying.update(under if under and self._pays(node, routine) else ())
        chosen = {x for x, each in self._open.items() if each.is_forced or self._is_pinned(each)}
        # Transfer costs depend on the callers, so in a library a site's own rule is obeyed without weighing them.
        chosen |= {x for x, each in self._open.items() if each.is_asked and not graph.has_main}
        chosen |= {x for x in paying if self._open[x].width >= LAUNCH_TRIPS}
        sizes = (each for x in chosen for each in self._open[x].sizes.items())
        large = {self._flows.group(datum) for datum, size in sizes if size >= LAUNCH_TRIPS}
        chosen |= {x for x in paying if not large.isdisjoint(map(self._flows.group, self._open[x].arrays))}
        narrow = [x for x, each in self._open.items() if x not in chosen and each.width < LAUNCH_TRIPS]
        self._refuse(narrow, "it has too few iterations for a device, and saves no transfer there")
        self._refuse(self._open.keys() - chosen, "moving its arrays would cost more than running it")
        return self._within_room(chosen)

    def _is_pinned(self, candidate: Candidate) -> bool:
        return not self._pinned.isdisjoint(map(self._flows.group, candidate.arrays))

    def _within_room(self, chosen: set[Id]) -> set[Id]:
        kept, spent = set(), dict[str, int]()
        for key, routine in self._graph.routines.items():
            file = self._graph.files[key]
            for node in (each for each in routine.root.walk() if (key, each.number) in chosen and each.candidate):
                spent[file.name] = spent.get(file.name, 0) + self._open[key, node.number].changes
                kept |= {(key, node.number)} if file.room is None or spent[file.name] <= file.room else set()
        return kept

    def _pays(self, node: Node, routine: RoutineOutline) -> bool:
        account, used = self._node(node, routine), self.usages.nodes.get(node)
        cost = 0.0
        for datum, size in account.sizes.items():
            is_scratch = node is routine.root and is_own(datum, routine) and datum.root not in routine.dummies
            ends = 0 if is_scratch else 1 + bool(used and datum in used.device and used.device[datum].writes)
            cost += size * (ends + account.crossings.get(datum, 0)) * (self._flows.group(datum) not in self._pinned)
        return account.work > TRANSFER_WORK * cost

    def _node(self, node: Node, routine: RoutineOutline, bulk: bool = True) -> _Account:
        copies = dict(self._copies.get((routine.key, node.number), {}))
        if candidate := self._open.get((routine.key, node.number)):
            return (
                _Account(candidate.work, dict(candidate.sizes), copies)
                if candidate.width >= LAUNCH_TRIPS
                else _Account()
            )
        uses = node.touches.uses.items() if not (node.is_rare or self._copies) else ()
        found = _Account(crossings=copies | {x: use.reads + use.writes for x, use in uses if use.bulk or not bulk})
        for call in (each for each in node.touches.calls if self._graph.is_direct(each, routine)):
            theirs = self._graph.bottom_up(call.callee, self._accounts, lambda x: self._node(x.root, x, bulk))
            sizes, crossings = (
                {outer: value for datum, value in each.items() if (outer := self._graph.in_caller(datum, call))}
                for each in (theirs.sizes, theirs.crossings)
            )
            found.add(_Account(theirs.work, sizes, crossings))
        parts = [self._body(part, routine, bulk) for part in node.parts]
        if node.kind == BRANCH and parts:
            always = {x: min(each.crossings.get(x, 0) for each in parts) for x in parts[0].crossings}
            found.add(
                _Account(max(each.work for each in parts), {}, {x: count for x, count in always.items() if count})
            )
            parts = [_Account(0, each.sizes) for each in parts]
        for part in parts:
            found.add(part, node.trips if node.kind == LOOP and part.work else 1)
        if not found.work:  # with no kernel here, one update before and one after are enough
            found.crossings = {datum: min(count, 2) for datum, count in found.crossings.items()}
        return found

    def _body(self, body: tuple[Node, ...], routine: RoutineOutline, bulk: bool) -> _Account:
        found, is_reached = _Account(), True
        for node in body:
            account = self._node(node, routine, bulk)
            found.add(account if is_reached else _Account(account.work, account.sizes))
            inside = range(node.number, node.end + 1)
            is_reached &= not any(source in inside and target not in inside for source, target in routine.jumps)
        return found


def _outermost(node: Node) -> Iterator[Node]:
    """The outermost loops and candidates at or under a node."""
    if node.kind == LOOP or node.candidate:
        yield node
    else:
        yield from (loop for part in node.parts for each in part for loop in _outermost(each))


def aware_routines(graph: Graph, chosen: set[Id]) -> set[str]:
    """The routines that write their own updates: those that launch kernels, and those called seldom enough."""
    launching: set[str] = set()
    for routine in map(graph.routines.__getitem__, reversed(graph.order)):
        calls = (call.callee in launching for _, call in graph.calls(routine.root, routine))
        if any(calls) or any((routine.key, node.number) in chosen or node.offloaded for node in routine.root.walk()):
            launching.add(routine.key)
    plain = []
    for key, routine in graph.routines.items():
        is_awkward = routine.result or any(node.awkward for node in routine.root.walk())
        plain += [key] if key not in launching and (is_awkward or not graph.is_able(key)) else []
        for node in routine.root.walk():
            called = {call.callee for _, call in graph.calls(node, routine)} if node.picks or node.candidate else set()
            holds_kernel = (
                any((key, each.number) in chosen for each in node.walk() if each is not node) if called else False
            )
            plain += called if called.isdisjoint(launching) and not holds_kernel else ()
    left = graph.routines.keys() - graph.reached(plain)
    return {key for key in left if graph.is_able(key) or graph.routines[key].is_generated}
