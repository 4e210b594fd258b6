"""Writes one routine's part of the plan, from the outside in: data regions, then updates or queues, then kernels."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby

from psybuild.device.codegen import data_regions
from psybuild.device.codegen.data_regions import MappedRegion, enter_data, enter_regions, exit_regions, with_map_types
from psybuild.device.codegen.emitter import Around, Emitter
from psybuild.device.codegen.kernel_writer import KernelWriter
from psybuild.device.codegen.list_items import ListItem
from psybuild.device.codegen.queues import QueueWriter
from psybuild.device.codegen.transfers import TransferRecorder
from psybuild.device.codegen.update_placement import UpdatePlacement
from psybuild.device.codegen.updates import UpdateWriter
from psybuild.device.dialect import TO
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.planning.plan import NodeRange
from psybuild.device.summary.model import LOOP, RESHAPES, SummaryNode
from psybuild.fortran import statements as s
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.program.arrays.data import Datum
from psybuild.transform.copies import Copier
from psybuild.transform.edit import Edit

Nodes = Sequence[SummaryNode]
_QUEUED = "queued"
_SHARING_UPDATES = "sharing updates"
_APART = "apart"


class RoutineWriter:
    def __init__(self, emitter: Emitter, kernels: Mapping[int, Kernel], hinted: HintedSource, ledger: Ledger) -> None:
        self._emitter = emitter
        self._plan = emitter.plan
        self._kernels = kernels
        self._recorder = TransferRecorder(emitter, ledger)
        self._placement = UpdatePlacement(emitter)
        self._updates = UpdateWriter(emitter, self._placement, self._recorder)
        self._queues = QueueWriter(emitter, kernels, hinted, ledger)
        self._copier = Copier(emitter.source, emitter.routine)
        self._nodes = {node.number: node for node in emitter.summary.root.walk()}
        self._structured = [region for region in self._plan.regions if region.is_structured]
        self._unstructured = [region for region in self._plan.regions if not region.is_structured]
        self._entered: list[MappedRegion] = []  # the unstructured regions that have begun
        self._kernel_edit = Edit(emitter.source)

    def write(self) -> Edit:
        """Adds the data directives to the emitter's edit. Returns the edit for the kernels, which go inside those."""
        self._recorder.loop_passes()
        self._body(self._emitter.summary.root.parts[0])
        self._emitter.add_declarations()
        return self._kernel_edit

    def _body(self, body: Nodes, opened: frozenset[NodeRange] = frozenset()) -> None:
        """Writes a list of nodes, with the data constructs that are not `opened` already."""
        position = {node.number: at for at, node in enumerate(body)}
        ranges = {(region.first, region.last) for region in self._structured if region.first in position} - opened
        done = 0
        for first, last in sorted(ranges, key=lambda span: (span[0], -span[1])):
            if position[first] >= done:  # the others are nested in it
                self._outside_constructs(body[done : position[first]])
                done = position[last] + 1
                self._data_construct(body[position[first] : done], opened)
        self._outside_constructs(body[done:])

    def _data_construct(self, nodes: Nodes, opened: frozenset[NodeRange]) -> None:
        span = (nodes[0].number, nodes[-1].number)
        regions = [region for region in self._structured if (region.first, region.last) == span]
        mapped = with_map_types(regions, nodes, self._emitter)
        self._recorder.regions(mapped, nodes)
        directives = data_regions.data_constructs(mapped, nodes[0], self._emitter)
        is_one_kernel = len(nodes) == 1 and nodes[0].number in self._kernels
        if is_one_kernel and all(each.copies_in for each in mapped):
            directives = Around([], [])  # the kernel's own clauses do the same
        self._updates.current.clear()
        self._emitter.before(nodes[0], directives.before)
        self._body(nodes, opened | {span})
        self._emitter.after(nodes[-1], directives.after)
        self._updates.current.clear()

    def _outside_constructs(self, body: Nodes) -> None:
        """Writes nodes in runs, split where enter or exit directives go."""
        starts = set[int]()
        ends = set[int]()
        for region in self._unstructured:
            starts.update([region.first], region.exits, region.pause_starts)
            ends.update([region.last], region.pause_ends)
        runs: list[list[SummaryNode]] = []
        for node in body:
            if not runs or node.number in starts or runs[-1][-1].number in ends:
                runs.append([])
            runs[-1].append(node)
        for run in runs:
            self._begin_regions(run[0])
            self._leave_regions_early(run[0])
            self._run(run)
            self._end_regions(run[-1])

    def _begin_regions(self, node: SummaryNode) -> None:
        starting = [region for region in self._unstructured if region.first == node.number]
        for last in sorted({region.last for region in starting}):
            nodes = self._siblings(node, last)
            mapped = with_map_types([region for region in starting if region.last == last], nodes, self._emitter)
            self._recorder.regions(mapped, nodes)
            self._entered += mapped
            self._emitter.before(node, enter_regions(mapped, node, self._emitter))
            self._updates.current.clear()

    def _leave_regions_early(self, node: SummaryNode) -> None:
        """Takes arrays off the device before a pause, or a jump out of their regions."""
        paused = [_copied_both_ways(each) for each in self._entered if node.number in each.region.pause_starts]
        leaving = paused + [each for each in self._entered if node.number in each.region.exits]
        if leaving:
            self._recorder.paused(paused, node)
            self._emitter.before(node, exit_regions(leaving, node, self._emitter))
            self._updates.current.clear()

    def _end_regions(self, node: SummaryNode) -> None:
        resumed = [_copied_both_ways(each) for each in self._entered if node.number in each.region.pause_ends]
        ending = [each for each in self._entered if each.region.last == node.number]
        if resumed or ending:
            code = enter_regions(resumed, node, self._emitter) + exit_regions(ending, node, self._emitter)
            self._emitter.after(node, code)
            self._updates.current.clear()

    def _siblings(self, first: SummaryNode, last: int) -> list[SummaryNode]:
        nodes = [first]
        while nodes[-1].number != last:
            nodes.append(self._nodes[nodes[-1].end + 1])
        return nodes

    def _run(self, run: Nodes) -> None:
        """Writes nodes between which no array enters or leaves the device."""
        for treatment, group in groupby(run, self._treatment):
            nodes = list(group)
            if treatment == _SHARING_UPDATES:
                self._updates.write_around(nodes)
            elif treatment == _QUEUED and (len(nodes) > 1 or nodes[0].number not in self._kernels):
                self._queued(nodes)
            else:
                for node in nodes:
                    if self._placement.can_hoist(node):
                        self._updates.write_around([node])
                    else:
                        self._node(node)

    def _treatment(self, node: SummaryNode) -> str:
        if self._queues.ring_size(node):
            return _QUEUED
        return _SHARING_UPDATES if self._placement.can_share(node) else _APART

    def _queued(self, nodes: Nodes) -> None:
        if kernels := self._queues.queue(nodes):
            for kernel in kernels:
                self._kernel(kernel)
        else:
            for node in nodes:
                self._node(node)

    def _node(self, node: SummaryNode) -> None:
        directives = Around([], [])
        if node.stands_alone:
            directives = self._data_directives(node)
            self._emitter.before(node, directives.before)
        else:
            assert node.number not in self._plan.updates, "the plan needs a line where none can go"
        if not (node.parts and self._placement.is_quiet(node)):
            self._updates.current.clear()
        if node.number in self._kernels:
            self._kernel(node)
        else:
            self._parts(node)
        if directives.after:
            self._emitter.after(node, directives.after)

    def _data_directives(self, node: SummaryNode) -> Around:
        """Those that one node needs for its own expressions."""
        emitter = self._emitter
        plan = self._plan
        deleted = plan.deletions.get(node.number, [])
        entering = plan.entries.get(node.number, [])
        evicted = plan.evictions.get(node.number, [])
        returning = self._reshaped_in_a_region(node, deleted) + plan.reentries.get(node.number, [])
        before, after = self._updates.for_own_expressions(node)
        before += data_regions.delete(deleted, node, emitter)
        before += enter_data(entering, node, emitter)
        before += data_regions.evict(evicted, node, emitter)
        after += enter_data(returning, node, emitter)
        self._recorder.evicted(evicted, node)
        self._recorder.entered(entering, node)
        return Around(before, after)

    def _reshaped_in_a_region(self, node: SummaryNode, deleted: list[Datum]) -> list[Datum]:
        """The arrays that an assignment allocates anew, and that an exit directive will take off later."""
        around = (region for region in self._unstructured if region.covers(node))
        resident = [region.datum for region in around if not region.is_paused(node, self._emitter.summary)]
        return [datum for datum in resident if datum in deleted and node.accesses.allocations[datum] == RESHAPES]

    def _parts(self, node: SummaryNode) -> None:
        updates = self._updates
        current = updates.current
        for part in node.parts:
            updates.current = set(current)
            self._body(part)
        if node.kind == LOOP and node.number in self._plan.updates and self._is_do_while(node):
            updates.current = set()  # its condition is tested again, after the body
            end_do = self._emitter.location(node).lines[-1]
            self._emitter.edit.before(end_do, *updates.for_own_expressions(node).before)
        updates.current = current

    def _is_do_while(self, node: SummaryNode) -> bool:
        location = self._emitter.location(node)
        if not location.lines:
            return False
        on_first_row = (x for x in s.walk(location.statements) if x.line == location.lines[0].number)
        return any(isinstance(statement, s.Do) and statement.condition for statement in on_first_row)

    def _kernel(self, node: SummaryNode) -> None:
        emitter = self._emitter
        kernel = self._kernels[node.number]
        launch = self._plan.launches[node.number]
        self._updates.current.clear()
        self._recorder.launched(kernel, node)
        if launch.scalars:
            names = [emitter.imported(emitter.local_name(Datum(each), kernel.loop.scope)) for each in launch.scalars]
            items = {ListItem(name, name): TO for name in names}
            emitter.before(node, emitter.standalone(kernel.loop.first, "update", items, by_alias=False))
        writer = KernelWriter(kernel, launch, emitter, self._copier, partial(self._updates.for_fallback, node, kernel))
        self._kernel_edit.include(writer.edit(self._queues.clauses.get(node, ())))


def _copied_both_ways(mapped: MappedRegion) -> MappedRegion:
    return mapped._replace(copies_in=True, copies_out=True)
