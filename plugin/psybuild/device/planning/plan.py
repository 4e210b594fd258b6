"""The plan for a device, as plain data: for each routine its kernels, its arrays' stays and its updates."""

from dataclasses import dataclass, field

from psybuild.device.dataflow.usage import Cause, Uses
from psybuild.device.planning.regions import Stay
from psybuild.program.data import Datum


@dataclass
class Launch:
    """The plan for one kernel's data."""

    resident: frozenset[Datum]  # what may be on the device already
    copied: dict[Datum, Cause | None]  # arrays not planned to be there, each with any known reason
    shared: frozenset[Datum]  # arrays that may be aliased
    scalars: tuple[str, ...]  # module variables with a copy on the device, which it or its callees read
    has_shared_parts: bool  # it maps only a part of an array that has other names


@dataclass
class Pass:
    """One pass of an outermost loop that launches kernels."""

    launches: int  # the most, if each loop inside it runs once
    routines: tuple[tuple[str, str], ...]  # that it reaches, each with its file
    unplanned: tuple[str, ...]


@dataclass
class RoutinePlan:
    launches: dict[int, Launch] = field(default_factory=dict)  # these are all by the numbers of nodes
    refused: dict[int, str] = field(default_factory=dict)
    updates: dict[int, Uses] = field(default_factory=dict)
    evictions: dict[int, list[Datum]] = field(default_factory=dict)  # arrays to take off before they are freed
    withdrawals: dict[int, list[Datum]] = field(default_factory=dict)  # to bring to the host for an unseen call
    returns: dict[int, list[Datum]] = field(default_factory=dict)  # whose stays go on, if they were withdrawn here
    entries: dict[int, list[Datum]] = field(default_factory=dict)  # arrays that go to the device here and stay
    barriers: set[int] = field(default_factory=set)  # calls of routines with directives of their own
    passes: dict[int, Pass] = field(default_factory=dict)
    stays: list[Stay] = field(default_factory=list)
    causes: dict[Datum, Cause] = field(default_factory=dict)
    gapped: set[str] = field(default_factory=set)  # dummies that may not be contiguous
    doubtful: set[Datum] = field(default_factory=set)  # possible placeholders and undefined pointers
    why_no_queues: str = ""
    is_repeated: bool = False
    is_occasional: bool = False  # loops reach it only by branches
    broken: list[tuple[Datum, Cause]] = field(default_factory=list)  # `assume_on_device` arrays it cannot honour

    @property
    def named(self) -> set[Datum]:
        """The arrays that its data directives name."""
        lists = (*self.updates.values(), *self.evictions.values(), *self.entries.values(), *self.withdrawals.values())
        return {*(each.datum for each in self.stays), *(datum for each in lists for datum in each)}


@dataclass
class Plan:
    routines: dict[str, RoutinePlan] = field(default_factory=dict)
    resident: dict[str, set[Datum]] = field(default_factory=dict)  # each aware routine's possible residents on entry
    on_device: set[str] = field(default_factory=set)  # the keys of routines, and the identities of module variables
    opened: set[str] = field(default_factory=set)  # the private components that added lines name
