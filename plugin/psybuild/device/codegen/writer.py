"""Writes one routine's part of the plan, as added lines and as entries in the record."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from psybuild.device.codegen import data_regions, launches, queues
from psybuild.device.codegen.data_regions import Held
from psybuild.device.codegen.emitter import Emitter, Item
from psybuild.device.codegen.sections import footprint_of
from psybuild.device.codegen.transfers import Transfers
from psybuild.device.codegen.updates import Updater
from psybuild.device.dialect import BOTH, IN
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.planning.plan import RoutinePlan
from psybuild.device.summary.model import LOOP, RESHAPES, Node, RoutineOutline
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.fortran.tree import Node as Code
from psybuild.policy.hinted import HintedSource
from psybuild.program.data import Datum
from psybuild.transform.copies import Copier
from psybuild.transform.edit import Edit

Body = Sequence[Node]


class Writer:
    def __init__(
        self,
        emitter: Emitter,
        outline: RoutineOutline,
        plan: RoutinePlan,
        kernels: Mapping[int, Kernel],
        hinted: HintedSource,
        transfers: Transfers,
    ) -> None:
        self._emitter, self._outline, self._plan, self._kernels, self._hinted = emitter, outline, plan, kernels, hinted
        self._transfers = transfers
        self._updater = Updater(emitter, outline, plan, transfers.updated)
        self._copier = Copier(emitter.source, emitter.routine, "")
        self._nodes = {each.number: each for each in outline.root.walk()}
        self._held: list[Held] = []
        self._queues: dict[Node, list[str]] = {}
        self.loops = Edit(emitter.source)

    def write(self) -> None:
        self._body(self._outline.root.parts[0])

    def _body(self, body: Body, done: frozenset[tuple[int, int]] = frozenset()) -> None:
        """Writes a list of nodes, opening its data regions. Those in `done` are open already."""
        at, numbers = 0, [each.number for each in body]
        spans = {(x.first, x.last) for x in self._plan.stays if x.first in numbers and x.is_structured} - done
        while at < len(body):
            ends = [numbers.index(last) for first, last in spans if first == numbers[at]]
            stop = (
                max(ends) + 1
                if ends
                else next((n for n in range(at, len(body)) if any(x == numbers[n] for x, _ in spans)), len(body))
            )
            self._region(body[at:stop], done) if ends else self._run(body[at:stop])
            at = stop

    def _region(self, nodes: Body, done: frozenset[tuple[int, int]]) -> None:
        span = nodes[0].number, nodes[-1].number
        held = data_regions.directed(
            [x for x in self._plan.stays if (x.first, x.last) == span and x.is_structured], nodes, self._emitter
        )
        self._transfers.held(held, nodes)
        opening, closing = data_regions.region(held, nodes[0], self._emitter)
        if span[0] == span[1] and span[0] in self._kernels and all(each.enters for each in held):
            opening, closing = [], []  # the kernel's own clauses do the same
        self._updater.current.clear()
        self._emitter.before(nodes[0], opening)
        self._body(nodes, done | {span})
        self._emitter.after(nodes[-1], closing)
        self._updater.current.clear()

    def _run(self, body: Body) -> None:
        """Writes nodes in pieces, split where enter or exit directives go."""
        loose = [each for each in self._plan.stays if not each.is_structured]
        starts = {number for x in loose for number in (x.first, *x.exits, *(first for first, _ in x.pauses))}
        ends = {number for x in loose for number in (x.last, *(last for _, last in x.pauses))}
        piece: list[Node] = []
        for node, following in zip(body, (*body[1:], None), strict=True):
            piece.append(node)
            if following is None or node.number in ends or following.number in starts:
                self._enter(piece[0])
                self._pieces(piece)
                self._exit(piece[-1])
                piece = []

    def _enter(self, node: Node) -> None:
        emitter, starting = (
            self._emitter,
            [x for x in self._plan.stays if x.first == node.number and not x.is_structured],
        )
        for last in sorted({each.last for each in starting}):
            nodes = self._siblings(node.number, last)
            held = data_regions.directed([each for each in starting if each.last == last], nodes, emitter)
            self._transfers.held(held, nodes)
            self._held += held
            emitter.before(node, data_regions.entering(held, node, emitter))
        paused = [
            Held(x.stay, True, True) for x in self._held if any(first == node.number for first, _ in x.stay.pauses)
        ]
        leaving = [*paused, *(each for each in self._held if node.number in each.stay.exits)]
        self._transfers.paused(paused, node)
        emitter.before(node, data_regions.leaving(leaving, node, emitter) if leaving else ())
        if starting or leaving:
            self._updater.current.clear()

    def _exit(self, node: Node) -> None:
        resumed = [
            Held(x.stay, True, True) for x in self._held if any(last == node.number for _, last in x.stay.pauses)
        ]
        ending = [each for each in self._held if each.stay.last == node.number]
        if resumed or ending:
            self._emitter.after(
                node,
                [
                    *data_regions.entering(resumed, node, self._emitter),
                    *data_regions.leaving(ending, node, self._emitter),
                ],
            )
            self._updater.current.clear()

    def _siblings(self, first: int, last: int) -> list[Node]:
        found = [self._nodes[first]]
        while found[-1].number != last:
            found.append(self._nodes[found[-1].end + 1])
        return found

    def _pieces(self, body: Body) -> None:
        def kind(node: Node) -> str:
            return "queued" if self._queue_size(node) else "joined" if self._updater.joins(node) else ""

        for how, group in ((how, list(group)) for how, group in groupby(body, kind)):
            if how == "joined":
                self._updater.around(group)
            elif (
                how == "queued" and group[0] not in self._queues and (group[1:] or group[0].number not in self._kernels)
            ):
                self._queued(group)
            else:
                for node in group:
                    self._updater.around([node]) if self._updater.is_one_piece(node) else self._node(node)

    def _queue_size(self, node: Node) -> int:
        """The number of queues for a plain kernel that may be queued, or a loop of only such kernels. Otherwise 0."""
        plan, site = self._plan, self._emitter.sites[node.number]
        if node.number in plan.updates or node.number in plan.entries or node in self._queues:
            return 0
        if kernel := self._kernels.get(node.number):
            given = self._hinted.around(kernel.loop, "asynchronous")
            is_plain = launches.is_in_place(kernel, self._emitter) and not (
                kernel.reductions or kernel.needs.structures or kernel.needs.maps_frame
            )
            launch = plan.launches[node.number]
            maps_alone = launch.scalars or launch.has_shared_parts or launches.switches_of(kernel, self._emitter)
            return given.value if given and is_plain and not maps_alone else 0
        x = site.statements[0]
        is_plain = isinstance(x, s.Do) and bool(x.variable) and all(ref.bare for ref in references(*s.expressions(x)))
        has_stays = any(node.number < each.first <= node.end for each in plan.stays)
        if not (node.kind == LOOP and is_plain and node.stands_alone) or has_stays:
            return 0
        return min(map(self._queue_size, node.parts[0]), default=0)

    def _queued(self, nodes: Body) -> None:
        """Writes queued kernels. Their arrays are mapped before the first starts, or copies could overtake others."""
        emitter, size, beside = self._emitter, min(map(self._queue_size, nodes)), self._emitter.first(nodes[0])
        inside = [x for node in nodes for x in node.walk() if x.number in self._kernels]
        if not self._transfers.queued([self._kernels[each.number] for each in inside], size):
            for node in nodes:
                self._node(node)
            return
        ways: dict[str, str] = {}
        held = {x.datum for x in self._plan.stays if x.covers(nodes[0]) and x.covers(nodes[-1]) and x.is_structured}
        for node in inside:
            kernel = self._kernels[node.number]
            for text, way in launches.ways_of(kernel, self._plan.launches[node.number]).items():
                is_shared = kernel.needs.arrays[text].located.datum in self._plan.launches[node.number].shared
                is_own = (
                    kernel.needs.arrays[text].located.datum in held
                    and not self._plan.evictions
                    and not self._plan.barriers
                )
                ways |= {} if is_own else {text: BOTH if is_shared or BOTH in (way, ways.get(text)) else IN}
        emitter.before(
            nodes[0], emitter.directive(beside, emitter.syntax.data, *emitter.syntax.maps(ways)) if ways else ()
        )
        self._queues |= queues.queue(nodes, self._plan.launches, size, emitter)
        emitter.after(nodes[-1], emitter.directive(beside, f"end {emitter.syntax.data}") if ways else ())
        for node in inside:
            self._kernel(node)

    def _node(self, node: Node) -> None:
        emitter, plan, updater = self._emitter, self._plan, self._updater
        if not node.stands_alone:
            before, after = list[Code](), list[Code]()
            assert node.number not in plan.updates, "the plan needs a line where none can go"
        else:
            before, after = updater.own(node)
            evicted = dict.fromkeys(plan.evictions.get(node.number, ()), "delete")
            before += data_regions.moves("exit", evicted, node, emitter, by_alias=not emitter.syntax.maps_components)
            before += data_regions.moves("enter", dict.fromkeys(plan.entries.get(node.number, ()), IN), node, emitter)
            before += data_regions.withdrawing(plan.withdrawals.get(node.number, ()), node, emitter)
            returning = (*self._returning(node), *plan.returns.get(node.number, ()))
            after += data_regions.moves("enter", dict.fromkeys(returning, IN), node, emitter)
            self._transfers.withdrawn(plan.withdrawals.get(node.number, ()), node)
            self._transfers.entered(plan.entries.get(node.number, ()), node)
            emitter.before(node, before)
        if not updater.is_quiet(node) or not node.parts:
            updater.current.clear()
        if node.number in self._kernels:
            self._kernel(node)
        else:
            self._parts(node)
        if after:
            emitter.after(node, after)

    def _returning(self, node: Node) -> list[Datum]:
        """The arrays that an assignment allocates anew during their stays, and that an exit directive will take off."""
        stays = (each for each in self._plan.stays if each.covers(node) and not each.is_structured)
        held = (each.datum for each in stays if not each.is_paused(node, self._outline))
        evicted = self._plan.evictions.get(node.number, ())
        return [x for x in held if x in evicted and node.touches.frees.get(x) == RESHAPES]

    def _parts(self, node: Node) -> None:
        updater, site = self._updater, self._emitter.sites[node.number]
        current = set(updater.current)
        for part in node.parts:
            updater.current = set(current)
            self._body(part)
        updater.current = set()
        is_tested = (
            any(isinstance(x, s.Do) and x.condition for x in s.walk(site.statements) if x.line == site.lines[0].number)
            if site.lines
            else False
        )
        if node.kind == LOOP and is_tested and node.number in self._plan.updates:
            self._emitter.edit.before(site.lines[-1], *updater.own(node)[0])
        updater.current = current

    def _kernel(self, node: Node) -> None:
        emitter, kernel, launch = self._emitter, self._kernels[node.number], self._plan.launches[node.number]
        self._updater.current.clear()
        self._transfers.launched(kernel, launch, node)
        if launch.scalars:
            names = (emitter.root(emitter.spelling(Datum(each), kernel.loop.scope)) for each in launch.scalars)
            emitter.before(
                node, emitter.standalone(kernel.loop.first, "update", dict.fromkeys(map(Item, names), IN), False)
            )

        def on_host() -> tuple[list[Code], list[Code]]:
            assert node.candidate
            uses = {datum: use for datum, use in node.candidate.arrays.items() if datum in launch.resident}
            footprint = footprint_of((kernel.loop.statement,), kernel.loop.scope, bool(kernel.callees.routines))
            switches = self._updater.switches((kernel.loop.statement,), kernel.loop.scope, has_calls=False)
            return self._updater.rows(node, {node: uses}, footprint, switches, False, is_rare=True)

        writer = launches.KernelWriter(kernel, launch, emitter, self._copier, on_host)
        self.loops.include(writer.edits(self._queues.get(node, ())))
