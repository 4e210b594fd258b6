"""The control-flow graph of one routine. Nodes hold accesses whose subscripts are symbolic terms."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from psybuild.fortran.expressions import Expr
from psybuild.fortran.lexing.directives import Clause, Directive
from psybuild.fortran.printer import show
from psybuild.fortran.statements import Do, Statement
from psybuild.program.expressions.callees import Callee
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summary import Unseen
from psybuild.records.stated import StatedFact
from psybuild.verify.symbolic.lookups import Lookups
from psybuild.verify.symbolic.terms import Atom, Term

Slot = tuple[str, int]  # which part of a designator, and which dimension of it
Subscripts = tuple[tuple[Slot, Term], ...]
UNSEEN = "it is passed to a procedure that cannot be seen"


@dataclass(eq=False)
class Loop:
    """A loop with a normalised counter 0, 1, 2..., whatever its bounds; its variable is `lower + step * counter`."""

    line: int
    variable: str
    counter: Atom
    lower: Term
    upper: Term
    step: Term
    domain: Term  # the condition that the counter is in range
    extent: Term  # the distance from the first value to the last
    left_early: bool = False
    strides: list[tuple[Variable, Term, Term]] = field(default_factory=list)  # `linear`: declared and actual steps


@dataclass(frozen=True)
class Lock:
    """Mutual exclusion that protects an access: a critical or ordered block, an atomic, or a runtime lock."""

    name: str
    subscripts: tuple[Term, ...] = ()
    groups: tuple[Term, ...] = ()  # identify the contention group; the lock does not exclude other groups
    league: "Region | None" = None  # the `teams` construct, whose private data belongs to one contention group
    around: "Region | None" = None  # a parallel construct that was started while the lock was held

    def excludes(self, other: "Lock", same: frozenset[Atom]) -> bool:
        """Whether accesses under these two locks exclude each other.

        They do not if both are in one parallel construct that a single thread started while holding the lock.
        """
        one_holder = self.around and self.around is other.around and self.around.outer.indices <= same
        return self.name == other.name and not one_holder

    def guarding(self, variable: Variable) -> "Lock":
        """The lock as it protects a variable: one lock for each contention group, if the groups share it."""
        if not self.groups or self.league in variable.regions:
            return self
        return replace(self, subscripts=(*self.groups, *self.subscripts))


@dataclass(frozen=True)
class Context:
    """The loops, constructs, conditions and locks that enclose a node."""

    loops: tuple[Loop, ...] = ()
    regions: "tuple[Region, ...]" = ()
    guards: tuple[Term, ...] = ()  # the conditions under which the node runs
    locks: frozenset[Lock] = frozenset()

    @cached_property
    def indices(self) -> frozenset[Atom]:
        threads = [region.thread for region in self.regions if region.thread]
        return frozenset([*(loop.counter for loop in self.loops), *threads])

    @cached_property
    def conditions(self) -> tuple[Term, ...]:
        return (*(loop.domain for loop in self.loops), *self.guards)


@dataclass(frozen=True)
class KernelUse:
    """What an LFRic kernel's metadata says that it does to one field or operator."""

    mode: str  # "gh_read", "gh_write", "gh_readwrite", "gh_inc" or "gh_readinc"; empty if there is no metadata
    continuous: bool = False  # neighbouring columns may share degrees of freedom
    field: bool = True
    stencil: Term | None = None  # how many cells it reaches
    cell: Term | None = None


@dataclass(frozen=True)
class Dofmap:
    """An argument of an LFRic kernel that gives where each column of a discontinuous field starts."""

    value: Term
    height: Term | None  # the length of a column, if the function space determines it
    other_sizes: frozenset[str]  # the arguments that size the fields of other spaces


@dataclass(eq=False)
class Access:
    """One read or write of a variable, or of some of its elements or components."""

    variable: Variable
    write: bool
    expr: Expr  # as it is written in the source
    path: tuple[str, ...] = ()  # components
    subscripts: Subscripts = ()  # a dimension that is left out is accessed whole
    elements: tuple[Term, ...] = ()  # the conditions on the indices that range over its sections
    whole: tuple[tuple[Slot, Term, Term], ...] = ()  # the bounds of the dimensions left out, where known
    doubt: str = ""  # why it may not happen, or may touch less
    defines: bool = True  # a write after which all of the elements hold a value
    indirect: bool = False  # through a pointer whose target is not known
    owners: int = 0  # how many subscripts precede a pointer component, and so only select the pointer
    status: bool = False  # a read of whether an array is allocated, or how large it is, and not of its values
    reshapes: bool = False  # a write that may change its allocation status or size
    failing: bool = False  # it is on the way to an error stop, so it cannot spoil any result
    update: str = ""  # the operator, if it belongs to an accumulation such as `s = s + x`
    constant: str = ""  # the literal that it stores
    uniform: bool = False  # every thread of its team stores this same value
    lock: Lock | None = None  # its own protection, beyond the locks that its node holds
    side: str = ""  # "host" or "device", for one end of a transfer
    via: str = ""  # the callee that makes it
    copy: "Copy | None" = None  # the private copy that it initialises or writes back
    kernel: "KernelUse | None" = None
    graph: "Graph | None" = None  # for what is known of the index arrays in its subscripts
    state: Mapping[tuple[Variable, str], Term] | None = None  # what variables held as its outermost construct began
    node: "Node" = field(init=False)

    @property
    def text(self) -> str:
        return show(self.expr)

    @property
    def subscript_values(self) -> list[Term]:
        return [value for _, value in self.subscripts]

    @property
    def constant_subscripts(self) -> dict[Slot, int]:
        return {slot: value.constant for slot, value in self.subscripts if not value.terms}

    @property
    def locks(self) -> frozenset[Lock]:
        held = self.node.context.locks
        held = held and frozenset(lock.guarding(self.variable) for lock in held)
        return held | {self.lock} if self.lock else held


@dataclass(frozen=True)
class Argument:
    keyword: str
    value: Term
    access: Access | None  # the storage that it names, if any
    result: Term  # its value after the call


@dataclass(frozen=True)
class CallSite:
    callee: Callee
    arguments: tuple[Argument, ...]
    target: Access | None = None  # the object of a type-bound call
    result: Term = field(default_factory=Term)


@dataclass(eq=False)
class Node:
    """A node of the control-flow graph, with the accesses made there."""

    order: int
    line: int  # in the verified routine; for the body of a callee, the line of the call
    context: Context
    accesses: list[Access]
    statement: Statement | None = None
    inner_line: int = 0  # the line in the callee, if that is in the verified file
    via: str = ""
    successors: "list[Node]" = field(default_factory=list)
    predecessors: "list[Node]" = field(default_factory=list)
    assumes: Term | None = None  # what is known on this edge of a branch
    enters: Loop | None = None  # the edge into a loop's first iteration
    repeats: Loop | None = None  # the back edge of a loop
    skips: Loop | None = None  # the edge round a loop that does not run
    call: CallSite | None = None
    unseen: tuple[Unseen, ...] = ()
    library_calls: tuple[str, ...] = ()  # the routines of known libraries that it calls, at any depth
    ordered: str = ""  # describes any effect whose order is observable, such as output
    unmodelled: str = ""
    facts: tuple[StatedFact, ...] = ()  # the site's facts that a proof about one of its accesses relies on


@dataclass(eq=False)
class Copy:
    """A private copy that a construct makes of a variable."""

    original: Variable
    variable: Variable
    clauses: set[str]  # "private", "firstprivate", "lastprivate", "reduction" or "linear"
    operator: str = ""
    implicit: bool = False


@dataclass(eq=False)
class Region:
    """A directive, and the nodes from `entry` to `exit` that it governs."""

    directive: Directive
    line: int
    end_line: int
    outer: Context
    thread: Atom | None = None  # set if it starts a team of threads or gangs
    team: "Region | None" = None  # the team among which it divides work
    loops: tuple[Loop, ...] = ()  # those that it shares out
    copies: list[Copy] = field(default_factory=list)
    values: dict[Clause, list[Term]] = field(default_factory=dict)  # of clauses such as `async` and `schedule`
    depends: list[tuple[str, Access]] = field(default_factory=list)
    orphaned: bool = False  # stands for the caller's team, in a routine with work-sharing but no `parallel`
    new: bool = False  # the original has no such directive
    runs: bool = False  # it is reached only if its loop has an iteration
    via: str = ""
    implied: bool = False  # an outer region that holds only the copies made by a combined construct's `target`
    doubted: bool = False  # something in it is not modelled and might make it correct
    in_main_program: bool = False  # the verified routine is a main program, though this may be in an inlined callee
    nest: tuple[Do, ...] = ()  # the statements of its loops
    thread_guards: tuple[Term, ...] = ()  # the conditions that say which threads run it
    inner: "list[Region]" = field(default_factory=list)  # at any depth
    scratch: set[Variable] = field(default_factory=set)  # a `do concurrent`'s scratch with no locality specifier
    joined: Node | None = None  # the node by which the tasks made in it have ended, if it may make any
    entry: Node = field(init=False)
    exit: Node = field(init=False)

    @property
    def anchor(self) -> int:
        """The line under which verdicts are recorded: that of its first shared-out loop, or else its own."""
        return self.loops[0].line if self.loops else self.line

    @property
    def depth(self) -> int:
        """How many loops are around its body, with those that it shares out."""
        return len(self.outer.loops) + len(self.loops)

    def arguments(self, *names: str) -> list[Term]:
        return [value for clause, values in self.values.items() if clause.name in names for value in values]

    def has_one(self, size: str) -> bool:
        """Whether a size clause such as `num_threads` certainly has the value 1."""
        sizes = self.arguments(size)
        return bool(sizes) and set(sizes) == {Term(1)} and not self.directive.all("device_type", "dtype")

    def is_off(self, leaf: str) -> bool:
        """Whether an `if` clause that applies to this leaf is surely false."""
        switches = (each for each in self.values if each.name == "if" and each.modifier in ("", leaf))
        return any(not value.terms and value.constant < 0 for each in switches for value in self.values[each])

    @property
    def deferred(self) -> bool:
        """Whether it makes OpenMP tasks that may still be running after it."""
        directive = self.directive
        offload = directive.leaves[0].startswith("target") and directive.all("nowait")
        return bool((directive.has("task") and not self.is_off("task")) or directive.all("nogroup") or offload)

    def shares(self, access: Access) -> bool:
        """Whether the threads or iterations that run this construct all reach the same storage with this access."""
        variable = access.variable
        if access.failing or (variable in self.scratch and not access.indirect):
            return False
        if access.side and (self.directive.api == "acc" or access.node.context.regions[-1] is self):
            return False  # its own data clauses are carried out once, before or after the work
        if variable.threadprivate and self.directive.api == "omp" and (self.team or self.directive.has("taskloop")):
            return False
        return access.indirect or (self not in variable.regions and self.team not in variable.regions)


@dataclass(eq=False)
class Graph:
    scope: Scope
    nodes: list[Node] = field(default_factory=list)  # in source order, from the entry to the exit
    regions: list[Region] = field(default_factory=list)
    lookups: Lookups = field(default_factory=dict)
    behind: dict[frozenset[Node], set[Node]] = field(default_factory=dict)  # those known to follow one of some nodes
    dofmaps: dict[Variable, Dofmap] = field(default_factory=dict)
    layouts: dict[Slot, Term] = field(default_factory=dict)  # leading extents of dummies that reshape their actuals
    bounds: Callable[[Access, Slot], list[list[tuple[Term, Term]]]] = field(init=False)  # see `Extents.bounds`
    restatements: Callable[[Access, Slot, list[Term]], Iterator[dict[Atom, Term]]] = field(init=False)  # see `sizes`

    @property
    def routine(self) -> str:
        return self.scope.unit.name

    def inside(self, region: Region) -> list[Node]:
        return self.nodes[region.entry.order + 1 : region.exit.order + 1]

    def accesses(self, region: Region) -> Iterator[Access]:
        return (access for node in self.inside(region) for access in node.accesses)
