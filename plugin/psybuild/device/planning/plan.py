"""The plan for a device, as plain data: for each routine its kernels, its data regions and its updates."""

from dataclasses import dataclass, field

from psybuild.device.arrays.private_components import Component
from psybuild.device.dataflow.usage import Cause
from psybuild.device.summary.model import RoutineSummary, SummaryNode, Uses
from psybuild.program.arrays.data import Datum

NodeRange = tuple[int, int]  # the numbers of a first and a last node, in one body


@dataclass(frozen=True)
class DataRegion:
    """A run of statements over which one array is resident on the device."""

    datum: Datum
    first: int  # numbers of nodes
    last: int
    end: int  # the number of the last node inside `last`
    is_structured: bool  # it is a data construct, and not a pair of enter and exit directives
    is_in_loop: bool
    pauses: tuple[NodeRange, ...] = ()  # statements during which the array leaves the device
    exits: tuple[int, ...] = ()  # jumps that leave early
    is_swapped: bool = False  # the array's name is pointed at other arrays meanwhile
    is_interrupted: bool = False  # something in it may take the array off, so it enters again after that
    is_covered: bool = False  # the callers in this build already keep the array on the device
    # What decides whether it is copied at either end:
    is_written: bool = True
    is_live_out: bool = True  # something outside the region may read it
    is_fresh: bool = False  # it can hold no value at the start
    is_private: bool = False  # only its own routine can name it
    is_reentered: bool = True  # the region is entered again, with the values that it left

    @property
    def pause_starts(self) -> list[int]:
        return [first for first, _ in self.pauses]

    @property
    def pause_ends(self) -> list[int]:
        return [last for _, last in self.pauses]

    def covers(self, node: SummaryNode) -> bool:
        return self.first <= node.number <= self.end

    def is_paused(self, node: SummaryNode, routine: RoutineSummary) -> bool:
        if not self.pauses:
            return False
        ends = {each.number: each.end for each in routine.root.walk()}
        return any(first <= node.number <= ends[last] for first, last in self.pauses)


@dataclass
class Launch:
    """The plan for one kernel's data."""

    resident: frozenset[Datum]  # what may be on the device already
    copied: dict[Datum, Cause | None]  # arrays not planned to be there, each with any known reason
    aliased: frozenset[Datum]  # arrays that may have other names
    scalars: tuple[str, ...]  # module variables with a copy on the device, which it or its callees read
    has_aliased_parts: bool  # it maps only a part of an array that has other names


@dataclass
class LoopPass:
    """One pass of an outermost loop that launches kernels."""

    launches: int  # the most, if each loop inside it runs once
    routines: tuple[tuple[str, str], ...]  # that it reaches: each one's file and name
    unplanned: tuple[str, ...]


@dataclass
class RoutinePlan:
    launches: dict[int, Launch] = field(default_factory=dict)  # these are all by the numbers of nodes
    refused: dict[int, str] = field(default_factory=dict)
    updates: dict[int, Uses] = field(default_factory=dict)
    deletions: dict[int, list[Datum]] = field(default_factory=dict)  # arrays to take off before they are freed
    evictions: dict[int, list[Datum]] = field(default_factory=dict)  # to bring to the host for an unseen call
    reentries: dict[int, list[Datum]] = field(default_factory=dict)  # whose regions go on, if they were evicted here
    entries: dict[int, list[Datum]] = field(default_factory=dict)  # arrays that go to the device here and stay
    barriers: set[int] = field(default_factory=set)  # calls of routines with directives of their own
    passes: dict[int, LoopPass] = field(default_factory=dict)
    regions: list[DataRegion] = field(default_factory=list)
    causes: dict[Datum, Cause] = field(default_factory=dict)  # why an array's region does not cover all its uses
    noncontiguous: set[str] = field(default_factory=set)  # dummies that may not be contiguous
    maybe_absent: set[Datum] = field(default_factory=set)  # possible placeholders and undefined pointers
    why_no_queues: str = ""
    is_repeated: bool = False
    is_occasional: bool = False  # loops reach it only by branches
    broken: list[tuple[Datum, Cause]] = field(default_factory=list)  # `assume_on_device` arrays it cannot honour

    @property
    def named(self) -> set[Datum]:
        """The arrays that its data directives name."""
        named = {region.datum for region in self.regions}
        for by_node in (self.updates, self.deletions, self.entries, self.evictions):
            named.update(*by_node.values())
        return named


@dataclass
class Plan:
    routines: dict[str, RoutinePlan] = field(default_factory=dict)
    resident: dict[str, set[Datum]] = field(default_factory=dict)  # each aware routine's possible residents on entry
    on_device: set[str] = field(default_factory=set)  # the keys of routines, and the identities of module variables
    published: set[Component] = field(default_factory=set)  # the private components that added lines name
