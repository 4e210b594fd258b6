"""Places data regions: the runs of a routine's statements over which each array is resident on the device."""

from collections.abc import Iterator
from dataclasses import replace

from psybuild.device.arrays.local_names import LocalName
from psybuild.device.dataflow.usage import Cause, Usage
from psybuild.device.planning.hazards import Hazards
from psybuild.device.planning.plan import DataRegion, NodeRange
from psybuild.device.summary.model import BRANCH, LOOP, Body, RoutineSummary, SummaryNode
from psybuild.program.arrays.data import Datum


class _NoRegion(Exception):
    """Its text says why, worded to follow the array's name."""


class RegionPlacer:
    """Finds the data regions of one routine's arrays, as far out as the hazards allow."""

    def __init__(self, hazards: Hazards, routine: RoutineSummary) -> None:
        self._hazards = hazards
        self._routine = routine
        self._usage = hazards.usage
        self.regions: list[DataRegion] = []
        self.causes: dict[Datum, Cause] = {}  # why an array's region does not cover all its uses

    def place(self, body: Body, data: set[Datum], in_loop: bool = False) -> None:
        aliases = self._usage.aliases
        regions = [region for datum in sorted(data) for region in self._regions_of(datum, body, in_loop)]
        regions = self._nested(regions, body)
        self.regions += regions
        for node in body:
            if self._usage.is_kernel(node, self._routine):
                continue
            resident = {region.datum for region in regions if region.covers(node)}
            groups = set(map(aliases.of, resident)) - {None}
            used = (data - resident) & self._usage.nodes[node].device.keys()
            if left := {datum for datum in used if aliases.of(datum) not in groups}:
                for part in node.parts:
                    self.place(part, left, in_loop or node.kind == LOOP)

    def _regions_of(self, datum: Datum, body: Body, in_loop: bool) -> Iterator[DataRegion]:
        run: list[int] = []  # the positions of the array's uses on the device, since the last hazard
        for at, node in enumerate(body):
            if self._pauses((node,), datum, is_conditional=False) is None:
                yield from self._regions_over(run, datum, body, in_loop)
                run = []
            elif datum in self._usage.nodes[node].device:
                run.append(at)
        yield from self._regions_over(run, datum, body, in_loop)

    def _regions_over(self, run: list[int], datum: Datum, body: Body, in_loop: bool) -> Iterator[DataRegion]:
        """One region over the whole run if there can be one, and otherwise one round each use."""
        if run and (whole := self._region_if_useful(body, run[0], run[-1], datum, in_loop)):
            yield whole
        elif len(run) > 1:
            yield from filter(None, (self._region_if_useful(body, at, at, datum, in_loop) for at in run))

    def _pauses(self, body: Body, datum: Datum, is_conditional: bool) -> list[NodeRange] | None:
        """The ranges during which the array must leave the device. None if it always would, or cannot pause there."""
        causes = {node: cause for node in body if (cause := self._hazards.cause(datum, self._usage.nodes[node]))}
        blocking = list(causes)
        if not blocking:
            return []
        if datum not in self.causes or any(datum in self._usage.nodes[node].device for node in blocking):
            self.causes[datum] = causes[blocking[0]]  # what comes between its kernels matters most
        if is_conditional and any(self._blocks_by_itself(node, datum) for node in blocking):
            return self._pause_over(blocking[0], blocking[-1])
        pauses: list[NodeRange] = []
        for node in blocking:
            if self._blocks_by_itself(node, datum):
                return None
            in_parts = [self._pauses(part, datum, is_conditional or node.kind == BRANCH) for part in node.parts]
            for ranges in in_parts:
                if ranges is None:
                    return None
                pauses += ranges
        return pauses if self._hazards.may_enter(datum, self._routine) else None

    def _blocks_by_itself(self, node: SummaryNode, datum: Datum) -> bool:
        return self._hazards.cause(datum, self._usage.own[node]) is not None

    def _pause_over(self, first: SummaryNode, last: SummaryNode) -> list[NodeRange] | None:
        targets = {target for _, target in self._routine.jumps if first.number <= target <= last.end}
        has_label = targets and any(node.number in targets and not node.parts for node in self._routine.root.walk())
        if has_label or not (first.stands_alone and last.stands_alone):
            return None
        return [(first.number, last.number)]

    def _region_if_useful(self, body: Body, first: int, last: int, datum: Datum, in_loop: bool) -> DataRegion | None:
        if first == last and not self._helps_alone(body[first], datum):
            return None
        return self._region(body, first, last, datum, in_loop)

    def _helps_alone(self, node: SummaryNode, datum: Datum) -> bool:
        """Whether a region round one node helps. A kernel or a call makes its own copies, but for scratch."""
        is_kernel = self._usage.is_kernel(node, self._routine)
        if node.parts and not is_kernel:
            return node.kind == LOOP
        is_local = self._routine.declares(datum) and datum.root not in self._routine.dummies
        return is_local and self._usage.nodes[node].device[datum].writes

    def _region(self, body: Body, first: int, last: int, datum: Datum, in_loop: bool) -> DataRegion | None:
        nodes = self._closed_under_jumps(body, first, last)
        try:
            return self._region_over(nodes, datum, in_loop)
        except _NoRegion as why:
            self.causes.setdefault(datum, self._usage.cause(self._routine, nodes[0], str(why)))
            return None

    def _closed_under_jumps(self, body: Body, first: int, last: int) -> Body:
        """Widens a range of the body until no jump within the body crosses its ends."""
        position = {number: at for at, node in enumerate(body) for number in node.numbers}
        within = [
            (source, target) for source, target in self._routine.jumps if source in position and target in position
        ]
        spans = [sorted((position[source], position[target])) for source, target in within]
        while crossing := [(low, high) for low, high in spans if (first <= low <= last) != (first <= high <= last)]:
            low, high = crossing[0]
            first = min(first, low)
            last = max(last, high)
        return body[first : last + 1]

    def _region_over(self, nodes: Body, datum: Datum, in_loop: bool) -> DataRegion:
        routine = self._routine
        hazards = self._hazards
        numbers = range(nodes[0].number, nodes[-1].end + 1)
        by_number = {inner.number: inner for node in nodes for inner in node.walk()}
        name = hazards.name_in(routine.key, datum)
        exits = routine.exits_from(numbers)
        pauses = self._pauses(nodes, datum, is_conditional=False)
        named_at = [nodes[0].number, *exits, *(start for start, _ in pauses or ())]
        if not (name and name.has_end) or any(name.name in by_number[number].shadowed for number in named_at):
            raise _NoRegion("cannot be named whole here")
        if pauses is None or routine.jumps_into(numbers) or not (nodes[0].stands_alone and nodes[-1].stands_alone):
            raise _NoRegion("is used where no region can begin and end")
        is_surely_used = datum in self._usage.surely_used_in(nodes, routine)
        if not is_surely_used and hazards.flow.mappability.may_be_absent(datum):
            raise _NoRegion("may not exist while it is not used")

        usage = Usage()
        for node in nodes:
            usage.include(self._usage.nodes[node])
        repointed = {pointer for pointer in usage.repointed if pointer.meets(datum)}
        is_swapped = repointed == {datum} and datum in usage.targets
        may_be_unstructured = hazards.graph.model == "acc" or hazards.may_enter(datum, routine)
        is_reshaped = may_be_unstructured and hazards.overlapping(datum, usage.reshapes)
        is_interrupted = datum in usage.evicted
        region = DataRegion(
            datum, nodes[0].number, nodes[-1].number, nodes[-1].end, is_structured=True, is_in_loop=in_loop
        )
        is_unbroken = not (exits or pauses or is_reshaped or is_interrupted)
        if is_unbroken and (is_swapped or not repointed) and _suits_a_data_construct(name, is_swapped, is_surely_used):
            return replace(region, is_swapped=is_swapped)

        if repointed:
            raise _NoRegion("is pointed elsewhere")
        can_exit = all(by_number[number].is_jump and by_number[number].stands_alone for number in exits)
        if not (can_exit and hazards.may_enter(datum, routine)):
            raise _NoRegion("cannot enter the device by its name")
        for start, stop in pauses:
            exits = [number for number in exits if not start <= number <= by_number[stop].end]
        return replace(
            region, is_structured=False, is_interrupted=is_interrupted, pauses=tuple(pauses), exits=tuple(exits)
        )

    def _nested(self, regions: list[DataRegion], body: Body) -> list[DataRegion]:
        """Makes the data constructs nest properly, by widening those that overlap to one range where possible."""
        position = {node.number: at for at, node in enumerate(body)}
        nested: list[DataRegion] = []
        for cluster in _overlapping_clusters([region for region in regions if region.is_structured]):
            first = position[cluster[0].first]
            last = position[max(region.last for region in cluster)]
            narrow = []
            for region in cluster:
                is_only = sum(other.datum == region.datum for other in regions) == 1
                trial = RegionPlacer(self._hazards, self._routine)  # whose causes are not kept
                wide = trial._region(body, first, last, region.datum, region.is_in_loop) if is_only else None
                if wide and wide.is_structured:
                    nested.append(wide)
                else:
                    narrow.append(region)
            for region in sorted(narrow, key=lambda region: region.first - region.last):
                if not any(_straddles(region, other) or _straddles(other, region) for other in nested):
                    nested.append(region)
        return nested + [region for region in regions if not region.is_structured]


def _suits_a_data_construct(name: LocalName, is_swapped: bool, is_surely_used: bool) -> bool:
    if not name.parents_exist or name.has_containers or "optional" in name.symbols[0].attributes:
        return False
    # A data construct gives these an associate name, which Fortran allows only for an array that is there.
    needs_alias = len(name.symbols) > 1 or is_swapped or "pointer" in name.symbols[-1].attributes
    return not needs_alias or (name.may_alias and (is_surely_used or not name.is_dynamic))


def _overlapping_clusters(regions: list[DataRegion]) -> list[list[DataRegion]]:
    clusters: list[list[DataRegion]] = []
    for region in sorted(regions, key=lambda region: (region.first, -region.last)):
        if clusters and region.first <= max(other.last for other in clusters[-1]):
            clusters[-1].append(region)
        else:
            clusters.append([region])
    return clusters


def _straddles(early: DataRegion, late: DataRegion) -> bool:
    return early.first < late.first <= early.last < late.last
