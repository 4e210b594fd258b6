"""Aligns two routines, and cuts out the smallest pieces that differ and can be judged on their own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from operator import eq
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.program.dataflow.liveness import read_after
from psybuild.program.scopes.names import Scope, Variable
from psybuild.records.finding import Related
from psybuild.verify.meaning.version import Version, names_in

_MAX_ALIGNED = 4_000_000  # pairs of statements


@dataclass(frozen=True)
class Piece:
    """Consecutive statements of a routine, in the original or the generated text."""

    version: Version
    routine: s.Body
    scope: Scope
    body: s.Body
    line: int  # where it starts, or would if it had any statements
    outermost: Scope | None = None  # the scope of `routine`, if the piece is in a block that has another

    def cut(self, start: int, end: int) -> "Piece":
        near = self.body[start : start + 1] or self.body[-1:]
        return replace(self, body=self.body[start:end], line=near[0].line if near else self.line)

    def inner(self, body: s.Body) -> "Piece":
        (statement,) = self.body
        scope = self.scope.block(statement) if isinstance(statement, s.Block) else self.scope
        return replace(self, scope=scope, body=body, line=statement.line, outermost=self.outermost or self.scope)

    def is_read_later(self, name: str) -> bool:
        return read_after(self.routine, self.body, name, self.outermost or self.scope)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset().union(*map(names_in, self.body))

    @cached_property
    def written(self) -> set[str]:
        counters = {x.variable for x in s.walk(self.body) if isinstance(x, s.Do)}
        return {variable.name for variable, _ in self.version.effects(self.body, self.scope).writes} - counters


@dataclass(frozen=True)
class Doubt:
    """Why a change could not be proven."""

    check: str
    variable: str
    message: str
    line: int = 0  # in the generated text; zero if there is none
    original_line: int = 0
    related: tuple[Related, ...] = ()


@dataclass
class Change:
    """A piece of the original, and the piece of the generated text that replaces it."""

    old: Piece
    new: Piece
    doubt: Doubt | None = None
    _live: dict[str, bool] = field(default_factory=dict)

    def is_live(self, name: str) -> bool:
        """Whether a value that the change leaves in one of the routine's local variables may be read later."""
        if name not in self._live:
            self._live[name] = self.old.is_read_later(name) or self.new.is_read_later(name)
        return self._live[name]

    @cached_property
    def size(self) -> int:
        return sum(1 for _ in s.walk(self.old.body + self.new.body))

    def is_new(self, name: str) -> bool:
        return isinstance(self.new.scope.find(name), Variable) and not self.old.scope.find(name)

    def is_tied_to(self, other: "Change") -> bool:
        """Whether two changes must be judged as one, as when statements are fused, hoisted or moved between them."""
        moved = self.old.written & other.new.written or self.new.written & other.old.written
        called = (
            not self.old.body or not self.new.body
        ) and self.old.names | self.new.names == other.old.names | other.new.names
        named = (self.new.written - self.old.written) & (other.new.names - other.old.names)
        return bool(moved or called or named) or any(map(self.is_new, self.new.names & other.new.names))


Prover = Callable[[Change], Doubt | None]


class Hunk(NamedTuple):
    """The positions of some statements of the original, and of those that stand for them in the generated text."""

    old: range
    new: range

    def cut(self, old: Piece, new: Piece) -> tuple[Piece, Piece]:
        return old.cut(self.old.start, self.old.stop), new.cut(self.new.start, self.new.stop)

    def through(self, later: "Hunk") -> "Hunk":
        return Hunk(range(self.old.start, later.old.stop), range(self.new.start, later.new.stop))

    def within(self, outer: "Hunk") -> "Hunk":
        """The hunk, whose positions count from the start of `outer`, in the positions of the whole."""
        return Hunk(outer.old[self.old.start : self.old.stop], outer.new[self.new.start : self.new.stop])

    def one_by_one(self) -> "Iterator[Hunk]":
        for was, now in zip(self.old, self.new, strict=True):
            yield Hunk(range(was, was + 1), range(now, now + 1))


class Aligner:
    def __init__(self, prove: Prover) -> None:
        self.prove = prove
        self.numbers: dict[object, int] = {}
        self.keys: dict[s.Statement, int] = {}

    def key(self, statement: s.Statement) -> int:
        """A number that is the same for equal statements."""
        if statement not in self.keys:
            whole = (header(statement), *(tuple(map(self.key, body)) for body in s.bodies(statement)))
            self.keys[statement] = self.numbers.setdefault(whole, len(self.numbers))
        return self.keys[statement]

    def unproven(self, old: Piece, new: Piece) -> list[Change]:
        """Align two pieces, and return the changes between them that cannot be proven."""
        groups: list[tuple[Hunk, list[Change]]] = []
        for hunk in self._differences(old.body, new.body):
            failed = self._judge(*hunk.cut(old, new))
            tied = [at for at, (_, earlier) in enumerate(groups) if _are_tied(earlier, failed)]
            if tied:
                first, _ = groups[tied[0]]
                del groups[tied[0] :]
                hunk = first.through(hunk)
                failed = self._whole(*hunk.cut(old, new))
            if failed:
                groups.append((hunk, failed))
        return [change for _, failed in groups for change in failed]

    def _judge(self, old: Piece, new: Piece) -> list[Change]:
        if len(old.body) == len(new.body) == 1 and header(old.body[0]) == header(new.body[0]):
            masked = getattr(old.body[0], "where", False) or getattr(old.body[0], "kind", "") == "forall"
            pairs = zip(s.bodies(old.body[0]), s.bodies(new.body[0]), strict=True)
            if not masked:
                return [change for a, b in pairs for change in self.unproven(old.inner(a), new.inner(b))]
        return self._whole(old, new)

    def _whole(self, old: Piece, new: Piece) -> list[Change]:
        change = Change(old, new)
        change.doubt = self.prove(change)
        return [change] if change.doubt else []

    def _differences(self, old: s.Body, new: s.Body) -> Iterator[Hunk]:
        """Align the statements that are equal, and then the rest by what they assign or call."""
        for is_equal, outer in _align(list(map(self.key, old)), list(map(self.key, new))):
            if is_equal:
                continue
            old_targets = [_target_hash(old[at]) for at in outer.old]
            new_targets = [_target_hash(new[at]) for at in outer.new]
            for _, inner in _align(old_targets, new_targets):
                hunk = inner.within(outer)
                if len(hunk.old) == len(hunk.new):
                    yield from hunk.one_by_one()
                else:
                    yield hunk


def _are_tied(earlier: list[Change], later: list[Change]) -> bool:
    return any(first.is_tied_to(second) for first in earlier for second in later)


def _align(old: list[int], new: list[int]) -> list[tuple[bool, Hunk]]:
    """Hunks that cover both lists, each with whether its two parts are equal."""
    if len(old) == len(new) and (old == new or len(old) ** 2 > _MAX_ALIGNED):
        whole = Hunk(range(len(old)), range(len(new)))
        return list(zip(map(eq, old, new), whole.one_by_one(), strict=True))
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MAX_ALIGNED)
    found = []
    for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        found.append((tag == "equal", Hunk(range(old_start, old_stop), range(new_start, new_stop))))
    return found


def _target_hash(statement: s.Statement) -> int:
    """A hash of the name that the statement first assigns or calls, which survives most rewriting. Only a hint."""
    for inner in s.walk((statement,)):
        if isinstance(inner, s.Assign | s.Call):
            return hash((inner.target if isinstance(inner, s.Assign) else inner.callee).name)
    return hash(type(statement).__name__)


def header(statement: s.Statement) -> tuple[object, ...]:
    """A statement's fields, without its line and the statements inside it."""
    own = {k: v for k, v in vars(statement).items() if k not in ("line", "body", "then", "otherwise", "declarations")}
    return type(statement).__name__, *own.values(), *(line.text for line in getattr(statement, "declarations", ()))
