"""The data of a proof: steps, each standing for all executions of one statement, and the memory that they use."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from psybuild.program.scopes.names import Variable
from psybuild.verify.model.operators import trip_count
from psybuild.verify.symbolic.terms import (
    Atom,
    Term,
    all_of,
    any_of,
    apply,
    at_least,
    choose,
    divide,
    equal,
    multiply,
    substitute,
)


class Unsupported(Exception):
    """The statement cannot be analysed in detail, and must be treated as opaque."""


@dataclass(frozen=True)
class Storage:
    """A variable or component, with the attributes that decide what it may alias."""

    path: tuple[str, ...]
    pointer: bool = False
    target: bool = False
    static: bool = False
    anything: bool = False  # it conflicts with all storage, as an associate name or a jump does
    block: str = ""  # the common block that it is in, or is equivalenced into
    layout: tuple[str, ...] = ()  # the members of that block, as its own routine lists them

    def is_part_of(self, other: "Storage") -> bool:
        shared = min(len(self.path), len(other.path))
        return self.path[:shared] == other.path[:shared]

    def may_be(self, other: "Storage") -> bool:
        if self.is_part_of(other) or self.anything or other.anything:
            return True
        if self.block and self.block == other.block and self.layout != other.layout:
            return True
        pairs = ((self, other), (other, self))
        return any((a.pointer and (b.pointer or b.target)) or (a == WORLD and b.static) for a, b in pairs)


WORLD = Storage(("what is outside the routine",), pointer=True)
CONTROL = Storage(("the flow of control",), anything=True)


@dataclass(frozen=True)
class Axis:
    """A dimension that no subscript has fixed: subscript `lower` is element `first`."""

    first: Term
    last: Term
    step: Term
    lower: Term

    def at(self, subscript: Term) -> Term:
        return self.first + multiply(subscript - self.lower, self.step)

    @property
    def length(self) -> Term:
        return trip_count(self.first, self.last, self.step)


@dataclass(frozen=True)
class Place:
    """An element, a section or the whole of some storage."""

    storage: Storage
    variable: Variable | None = None
    type: str = ""
    dimensions: tuple[Term | Axis, ...] = ()


@dataclass(frozen=True)
class TimedAccess:
    """One read or write of storage, at a symbolic time."""

    storage: Storage
    subscripts: tuple[Term | None, ...]
    time: tuple[Term, ...]  # ordered lexicographically
    write: bool
    tag: Term | None  # names the value that a read sees, if the change may write it
    line: int
    text: str

    def seen(self, values: Mapping[Atom, Term]) -> "TimedAccess":
        subscripts = tuple(each and substitute(each, values) for each in self.subscripts)
        return replace(self, subscripts=subscripts, time=tuple(substitute(each, values) for each in self.time))


@dataclass(frozen=True)
class IndexRange:
    """The values of a loop's variable, or the positions in one dimension of an array statement."""

    index: Term
    name: str
    lower: Term
    upper: Term
    step: Term

    @property
    def domain(self) -> Term:
        value = self.index
        step = self.step
        rising = all_of([at_least(step, 1), at_least(value, self.lower), at_least(self.upper, value)])
        falling = all_of([at_least(-step, 1), at_least(self.lower, value), at_least(value, self.upper)])
        hit = at_least(apply("divides", step, value - self.lower)) if step.terms else equal(value, self.start_of(value))
        return all_of([any_of([rising, falling]), hit])

    def start_of(self, value: Term) -> Term:
        """The last value of the span that is not beyond `value`."""
        return self.lower + multiply(divide(value - self.lower, self.step, "floor"), self.step)

    @property
    def time(self) -> Term:
        return choose(at_least(self.step), self.index, -self.index)


@dataclass(frozen=True)
class Step:
    """All the executions of one statement, over its spans and under its guards."""

    line: int
    name: str  # what it assigns or calls
    effect: Term  # the location and the value, for one run
    accesses: tuple[TimedAccess, ...]
    spans: tuple[IndexRange, ...]
    guards: tuple[Term, ...]
    control: tuple[TimedAccess, ...]  # what its loops' bounds and its guards read
    facts: tuple[Term, ...]  # the conditions that its sections conform


@dataclass
class Guesses:
    """What one pass over both versions assumes, and learns for the next. Passes repeat until nothing is learnt."""

    written: set[Storage] = field(default_factory=set)
    stored: set[str] = field(default_factory=set)  # variables that cannot be replaced by their values
    reshaped: set[str] = field(default_factory=set)
    serial: Iterator[int] = field(default_factory=count)

    def changes(self, storage: Storage) -> bool:
        return any(storage.may_be(other) for other in self.written if other != CONTROL)
