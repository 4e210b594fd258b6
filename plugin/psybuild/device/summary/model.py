"""A file's outline: what its routines do with arrays, as plain data. The whole build's plan knows nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.device.arrays.association import Lengths
from psybuild.device.arrays.local_names import Spelling
from psybuild.device.kernels.legality import Callees
from psybuild.program.data import Datum

LOOP, BRANCH, BLOCK, STATEMENT = "loop", "branch", "block", "statement"


class Use(NamedTuple):
    reads: bool = False
    writes: bool = False
    bulk: bool = False  # more than a few elements

    def __or__(self, other: "Use") -> "Use":
        return Use(self.reads or other.reads, self.writes or other.writes, self.bulk or other.bulk)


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

    arrays: dict[Datum, Use]
    sizes: dict[Datum, float]  # in elements
    work: float  # in rough operations
    width: float  # iterations that run side by side
    depth: int  # loops that are shared out
    is_forced: bool  # by a hint
    is_asked: bool  # by a site's own rule, and not by a ready-made one
    changes: int  # as the record counts them
    bounds: dict[Datum, Use]  # what the host reads to launch it
    callees: Callees
    own: frozenset[str]  # the identities of the module variables that it has copies of
    scalars: frozenset[str]  # the identities of the module variables that it reads
    switched: frozenset[Datum]  # arrays that it uses only under invariant conditions
    masked: frozenset[Datum]  # arrays that it uses only under other conditions
    switched_scalars: frozenset[Datum]  # the scalar dummies that it reads only under some `if`
    reduced: frozenset[Datum]  # scalars
    may_fall_back: bool  # to its loop on the host, which then needs updates
    may_rerun: bool  # on the host, from the arrays as it has left them


@dataclass
class Touches:
    """What a statement's own expressions do with arrays, on the host."""

    uses: dict[Datum, Use] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    unsafe: dict[Datum, str] = field(default_factory=dict)  # arrays that must be off the device here, and why
    frees: dict[Datum, str] = field(default_factory=dict)  # ALLOCATES, FREES or RESHAPES
    points: list[tuple[Datum, Datum | None]] = field(default_factory=list)  # a pointer, and its new target
    has_source: bool = False  # what it allocates may get a value
    calls_unseen: bool = False
    calls_any: bool = False  # it may call any procedure that is passed, pointed at or bound


ALLOCATES, FREES, RESHAPES = "allocates", "frees", "reshapes"  # RESHAPES reallocates only if the shapes differ


@dataclass(eq=False)
class Node:
    """A statement, or a construct with its parts. A construct that cannot take added lines counts as one statement."""

    number: int  # nodes are numbered in the order of their lines
    end: int  # the number of the last node inside it
    kind: str
    line: int  # as the user's file has it
    touches: Touches = field(default_factory=Touches)
    parts: "tuple[tuple[Node, ...], ...]" = ()
    candidate: Candidate | None = None
    offloaded: dict[Datum, Use] = field(default_factory=dict)  # the arrays of a kernel that a PSy layer has already
    stands_alone: bool = True  # lines can go before and after it
    is_call: bool = False  # its own expressions are evaluated before what it calls
    is_jump: bool = False
    may_write: bool = True  # a line added after it is always reached once it has written
    is_rare: bool = False  # it is an original statement, kept for a case that its loops do not cover
    is_threaded: bool = False  # by the source, which it stays only if no line is added inside it
    awkward: dict[Datum, str] = field(default_factory=dict)  # arrays that it uses but cannot update here, and why
    hidden: frozenset[str] = frozenset()  # the names that enclosing constructs declare, which hide outer ones
    picks: frozenset[Datum] = frozenset()  # of a loop: the arrays of which its counter picks a slice
    trips: float = 1  # how many times a loop goes over the same arrays

    def walk(self) -> "Iterator[Node]":
        yield self
        for part in self.parts:
            for each in part:
                yield from each.walk()


@dataclass
class RoutineOutline:
    key: str
    name: str
    root: Node  # a block of all its statements, whose `touches` are those of its declarations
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
    temporaries: dict[Datum, Spelling | None] = field(default_factory=dict)  # the arrays that unfolding has added
    saved: frozenset[str] = frozenset()
    initialised: frozenset[str] = frozenset()  # by their declarations, their types or the compiler's flags
    jumps: tuple[tuple[int, int], ...] = ()  # from one node to another, or to -1 for a return
    on_host: frozenset[Datum] = frozenset()  # by hints
    on_device: frozenset[Datum] = frozenset()
    kept_by_callers: frozenset[Datum] = frozenset()


@dataclass
class Shared:
    """The facts from one file that bear on the arrays of the whole build."""

    aliases: set[tuple[Datum, Datum]] = field(default_factory=set)
    escaping: dict[Datum, str] = field(default_factory=dict)  # arrays whose addresses escape, and why
    given_away: set[Datum] = field(default_factory=set)  # to unseen code, which may keep their addresses
    targets_given_away: set[Datum] = field(default_factory=set)  # those of them that a pointer may point at
    passes_unseen: bool = False  # an unseen procedure is passed or pointed at
    has_wild_pointers: bool = False  # that unseen code may have pointed at anything
    written_later: dict[Datum, str] = field(default_factory=dict)  # after the call that is given them has returned
    parts: set[tuple[Datum, Datum, str]] = field(default_factory=set)  # a dummy or a pointer, an array, and which part
    allocations: set[tuple[Datum, Lengths]] = field(default_factory=set)  # arrays, each with one allocation's extents
    declared: set[tuple[Datum, Datum, Lengths]] = field(default_factory=set)  # a dummy, its whole argument, its extents
    fits: set[tuple[Datum, str]] = field(default_factory=set)  # dummies, each with how it fits some call's argument
    pointers: set[Datum] = field(default_factory=set)  # to arrays
    nullified: set[Datum] = field(default_factory=set)  # those of them that start disassociated
    layouts: set[tuple[str, tuple[str, ...]]] = field(default_factory=set)  # a common block, and one unit's members
    equivalenced: set[Datum] = field(default_factory=set)
    overlaid: set[str] = field(default_factory=set)  # common blocks reached by `equivalence`, or past an end
    callbacks: set[str] = field(default_factory=set)  # the keys of routines that are passed or pointed at
    bound: list[tuple[str, str]] = field(default_factory=list)  # each binding of a type, with a routine's key
    unread: set[str] = field(default_factory=set)  # the words in any code that cannot be read
    extending: set[str] = field(default_factory=set)  # the names of the members that extended types add
    has_threads: bool = False  # on the host, by its own directives or by hints
    openable: set[str] = field(default_factory=set)  # the private components that can be made public


@dataclass
class FileOutline:
    name: str  # for messages
    model: str = ""  # of its `offload` hints
    is_scripted: bool = False  # PSyclone writes it anew, so it may gain any directive
    room: int | None = None  # the most changes that may be made
    routines: list[RoutineOutline] = field(default_factory=list)
    shared: Shared = field(default_factory=Shared)
