"""What a file's routines do with arrays, as plain data. The whole build's plan knows nothing else of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.device.arrays.identities import is_declared_in
from psybuild.device.arrays.local_names import LocalName
from psybuild.device.kernels.legality import DeviceCallees
from psybuild.device.summary.facts import GlobalFacts
from psybuild.program.arrays.data import Datum

LOOP = "loop"
BRANCH = "branch"
BLOCK = "block"
STATEMENT = "statement"
ALLOCATES = "allocates"
FREES = "frees"
RESHAPES = "reshapes"  # reallocates only if the shapes differ


class Use(NamedTuple):
    reads: bool = False
    writes: bool = False
    bulk: bool = False  # more than a few elements

    def __or__(self, other: "Use") -> "Use":
        return Use(self.reads or other.reads, self.writes or other.writes, self.bulk or other.bulk)


Uses = dict[Datum, Use]


def add_use(uses: Uses, datum: Datum, use: Use) -> None:
    uses[datum] = uses[datum] | use if datum in uses else use


class Binding(NamedTuple):
    """An actual argument, bound to a dummy at a call."""

    dummy: str  # its identity
    actual: Datum
    is_array: bool  # and not a structure
    has_gaps: bool  # the callee may be given a copy, or non-contiguous elements
    may_be_pointed_at: bool
    is_pointer: bool  # the actual is a pointer
    is_deferred: bool  # the actual takes its shape from elsewhere, so may not be contiguous


@dataclass(frozen=True)
class Call:
    callee: str  # its key
    bindings: tuple[Binding, ...]
    through: str = ""  # the type-bound name that it is called by, which an extension may override
    reaches: tuple[Datum, ...] = ()  # of such a call: the arrays of its structures, and those that they point at
    receiver: Datum | None = None  # the structure or the pointer that is given a function's result
    elements: tuple[Datum, ...] = ()  # the arrays of which it may set an element, through a scalar dummy


@dataclass(frozen=True)
class Candidate:
    """A loop that is proven right as a kernel."""

    arrays: Uses
    sizes: dict[Datum, float]  # in elements
    work: float  # in rough operations
    width: float  # iterations that run side by side
    depth: int  # loops that are shared out
    is_forced: bool  # by a hint
    is_asked: bool  # by a site's own rule, and not by a ready-made one
    changes: int  # as the record counts them
    bounds: Uses  # what the host reads to launch it
    callees: DeviceCallees
    private_scalars: frozenset[str]  # the identities of the module variables that it has copies of
    read_scalars: frozenset[str]  # the identities of the module variables that it reads
    switched: frozenset[Datum]  # arrays that it uses only under invariant conditions
    masked: frozenset[Datum]  # arrays that it uses only under other conditions
    switched_scalars: frozenset[Datum]  # the scalar dummies that it reads only under some `if`
    reduced: frozenset[Datum]  # scalars
    may_fall_back: bool  # to its loop on the host, which then needs updates
    may_rerun: bool  # on the host, from the arrays as it has left them


@dataclass
class HostAccesses:
    """What a statement's own expressions do with arrays, on the host."""

    uses: Uses = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    unsafe: dict[Datum, str] = field(default_factory=dict)  # arrays that must be off the device here, and why
    allocations: dict[Datum, str] = field(default_factory=dict)  # ALLOCATES, FREES or RESHAPES
    pointer_assignments: list[tuple[Datum, Datum | None]] = field(default_factory=list)  # each with its new target
    has_source: bool = False  # what it allocates may get a value
    calls_unseen: bool = False
    calls_any: bool = False  # it may call any procedure that is passed, pointed at or bound

    @property
    def actuals(self) -> list[Datum]:
        """What its calls bind to dummies."""
        return [binding.actual for call in self.calls for binding in call.bindings]


@dataclass(eq=False)
class SummaryNode:
    """A statement, or a construct with its parts. A construct that cannot take added lines counts as one statement."""

    number: int  # nodes are numbered in the order of their lines
    end: int  # the number of the last node inside it
    kind: str
    line: int  # as the user's file has it
    accesses: HostAccesses = field(default_factory=HostAccesses)
    parts: "tuple[Body, ...]" = ()
    candidate: Candidate | None = None
    offloaded: Uses = field(default_factory=dict)  # the arrays of a kernel that a PSy layer has already
    stands_alone: bool = True  # lines can go before and after it
    is_call: bool = False  # its own expressions are evaluated before what it calls
    is_jump: bool = False
    can_update_after: bool = True  # a line added after it is always reached once it has written
    is_rare: bool = False  # it is an original statement, kept for a case that its loops do not cover
    is_threaded: bool = False  # by the source, which it stays only if no line is added inside it
    cannot_update: dict[Datum, str] = field(default_factory=dict)  # arrays that it uses but cannot update, and why
    shadowed: frozenset[str] = frozenset()  # the names that enclosing constructs declare, which hide outer ones
    sliced: frozenset[Datum] = frozenset()  # of a loop: the arrays of which its counter picks a slice
    trips: float = 1  # how many times a loop goes over the same arrays

    @property
    def numbers(self) -> range:
        """Its own number, and those of the nodes inside it."""
        return range(self.number, self.end + 1)

    @property
    def children(self) -> "list[SummaryNode]":
        return [child for part in self.parts for child in part]

    def encloses(self, number: int) -> bool:
        return self.number < number <= self.end

    def walk(self) -> "Iterator[SummaryNode]":
        yield self
        yield from self.descendants()

    def descendants(self) -> "Iterator[SummaryNode]":
        for part in self.parts:
            for child in part:
                yield child
                if child.parts:
                    yield from child.descendants()


Body = tuple[SummaryNode, ...]


@dataclass
class RoutineSummary:
    key: str
    name: str
    root: SummaryNode  # a block of all its statements, whose `accesses` are those of its declarations
    is_main: bool = False
    result: str = ""  # of a function: its identity
    returns_pointer: bool = False  # to an array
    is_external: bool = False
    is_public: bool = False  # code outside the build could call it
    obstacle: str = ""  # why it can take no directive
    has_own_directives: bool = False
    untestable: frozenset[Datum] = frozenset()  # arrays that may have gaps, where `is_contiguous` cannot be used
    is_generated: bool = False  # it takes no line, but can pass resident arrays on to its kernels and callees
    named_by_directives: frozenset[Datum] = frozenset()
    dummies: frozenset[str] = frozenset()  # identities
    explicit_dummies: frozenset[str] = frozenset()  # the arrays of explicit shape among them
    target_dummies: frozenset[str] = frozenset()  # the arrays among them that may have other names
    temporaries: dict[Datum, LocalName | None] = field(default_factory=dict)  # the arrays that lowering has added
    saved: frozenset[str] = frozenset()
    initialised: frozenset[str] = frozenset()  # by their declarations, their types or the compiler's flags
    jumps: tuple[tuple[int, int], ...] = ()  # from one node to another, or to -1 for a return
    on_host: frozenset[Datum] = frozenset()  # by hints
    on_device: frozenset[Datum] = frozenset()
    kept_by_callers: frozenset[Datum] = frozenset()

    def exits_from(self, numbers: range) -> list[int]:
        """The jumps among these nodes that leave them."""
        return [source for source, target in self.jumps if source in numbers and target not in numbers]

    def jumps_into(self, numbers: range) -> bool:
        return any(target in numbers and source not in numbers for source, target in self.jumps)

    def owns(self, datum: Datum) -> bool:
        """Whether the datum is a dummy or an unsaved local."""
        return self.declares(datum) and datum.root not in self.saved

    def declares(self, datum: Datum) -> bool:
        return is_declared_in(datum.root, self.key)

    def is_scratch(self, datum: Datum) -> bool:
        """Whether the datum is an unsaved local, which holds nothing between calls."""
        return self.owns(datum) and datum.root not in self.dummies


@dataclass
class FileSummary:
    name: str  # for messages
    model: str = ""  # of its `offload` hints
    is_scripted: bool = False  # PSyclone writes it anew, so it may gain any directive
    max_changes: int | None = None
    routines: list[RoutineSummary] = field(default_factory=list)
    facts: GlobalFacts = field(default_factory=GlobalFacts)
