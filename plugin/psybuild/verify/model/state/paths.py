"""The data of a walk over a routine: views of storage, what is known on one path, and call frames."""

from dataclasses import dataclass, field
from itertools import compress, count, islice
from operator import is_not

from psybuild.fortran.statements import Statement
from psybuild.program.scopes.names import Scope, Variable
from psybuild.verify.model.graph import Lock, Node, Region, Slot, Subscripts
from psybuild.verify.symbolic.terms import Term


@dataclass(frozen=True)
class Axis:
    """One dimension of an array as some name sees it: subscript `lower` is element `first` of the storage."""

    slot: Slot
    first: Term
    last: Term
    step: Term
    lower: Term
    whole: bool = False


@dataclass(frozen=True)
class View:
    """The storage that a name or a designator stands for."""

    variable: Variable
    path: tuple[str, ...] = ()
    subscripts: Subscripts = ()
    axes: tuple[Axis, ...] | None = None  # None: all of it, as it is declared
    elements: tuple[Term, ...] = ()
    doubt: str = ""
    indirect: bool = False
    owners: int = 0


@dataclass
class Path:
    """What is known on one path through the routine."""

    ends: list[Node] = field(default_factory=list)  # empty once the path has jumped away
    values: dict[tuple[Variable, str], Term] = field(default_factory=dict)
    targets: dict[Variable, View] = field(default_factory=dict)
    guards: tuple[Term, ...] = ()
    locks: frozenset[Lock] = frozenset()

    def fork(self) -> "Path":
        return Path(list(self.ends), dict(self.values), dict(self.targets), self.guards, self.locks)

    def differences(self, other: "Path") -> list[tuple[Variable, str]]:
        """The keys whose values differ between two paths. Those from before the fork share an order, for speed."""
        ours = self.values
        theirs = other.values
        shared = next(compress(count(), map(is_not, ours, theirs)), min(len(ours), len(theirs)))
        early = compress(islice(ours, shared), map(is_not, ours.values(), theirs.values()))
        late = (key for key in islice(ours, shared, None) if theirs.get(key) is not ours[key])
        return [*early, *late, *(key for key in islice(theirs, shared, None) if key not in ours)]


@dataclass
class Frame:
    """One call of a routine."""

    scope: Scope
    caller: "Frame | None" = None
    line: int = 0  # of the outermost call
    regions: tuple[Region, ...] = ()  # the regions in which its locals are created
    views: dict[Variable, View] = field(default_factory=dict)
    passed: dict[Variable, View] = field(default_factory=dict)  # the actual arguments, in their own shapes
    copies: dict[Variable, View] = field(default_factory=dict)  # private copies, which apply only lexically
    absent: set[Variable] = field(default_factory=set)
    entry: Path = field(default_factory=Path)  # the state on entry, in which declared bounds are evaluated
    jumps: dict[object, list[Path]] = field(default_factory=dict)  # paths on their way to a label or a construct's end
    constructs: list[Statement] = field(default_factory=list)
    labels: dict[str, Node] = field(default_factory=dict)  # the labels that a later statement jumps back to

    @property
    def depth(self) -> int:
        """How many inlined calls lead here."""
        return self.caller.depth + 1 if self.caller else 0


@dataclass(frozen=True)
class Size:
    """Where an unknown integer was read from: a scalar, or a bound of an array."""

    view: View
    which: str = ""  # for a bound, the LOWER or EXTENT of `size_facts`
    dimension: int = 0
    lower: Term = field(default_factory=Term)  # for an upper bound, which is this plus the extent, less 1
