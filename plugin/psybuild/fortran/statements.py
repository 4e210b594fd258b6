"""Executable statements. They compare by identity, as two equal lines are still two statements."""

from collections.abc import Iterator
from dataclasses import dataclass

from psybuild.fortran.expressions import ONE, Expr, Keyword, Ref
from psybuild.fortran.lexing.directives import Directive
from psybuild.fortran.lexing.source import Line

Body = tuple["Statement", ...]


@dataclass(frozen=True, eq=False)
class Assign:
    line: int
    target: Ref
    value: Expr
    pointer: bool = False


@dataclass(frozen=True, eq=False)
class Call:
    line: int
    callee: Ref


@dataclass(frozen=True, eq=False)
class Action:
    """Input, output, allocation and the like: all that matters is what it reads and writes."""

    line: int
    keyword: str  # "read", "allocate" and so on; ENTRY; or UNMODELLED, for valid Fortran whose effect is not known
    reads: tuple[Expr, ...] = ()
    writes: tuple[Ref, ...] = ()
    unit: Expr | None = None  # of a `read` or `write`; a character variable is an internal file
    format: Expr | None = None  # which may name a namelist group
    counters: tuple[str, ...] = ()  # of its implied do loops, which are among its writes
    statuses: int = 0  # of an allocation: how many of its last writes are given as `stat=` or `errmsg=`

    @property
    def sources(self) -> tuple[Expr, ...]:
        """Of an allocation: its `source=` or `mold=`. Its other reads are the lengths in its type."""
        return tuple(x.value for x in self.reads if isinstance(x, Keyword) and x.name in ("source", "mold"))


@dataclass(frozen=True, eq=False)
class Jump:
    line: int
    kind: str  # "exit", "cycle", "return", "stop" or "goto"
    target: str = ""  # a label or a construct's name; for a stop, the whole statement


@dataclass(frozen=True, eq=False)
class Label:
    line: int
    label: str


@dataclass(frozen=True, eq=False)
class If:
    line: int
    condition: Expr
    then: Body
    otherwise: Body = ()
    where: bool = False  # the condition is a mask, and both branches run


@dataclass(frozen=True, eq=False)
class Do:
    line: int
    variable: str  # empty for `do while` and a bare `do`
    body: Body
    lower: Expr = ONE
    upper: Expr = ONE
    step: Expr = ONE
    name: str = ""
    kind: str = "do"  # or "concurrent" or "forall", whose index is local to the construct
    condition: Expr | None = None
    locality: str = ""  # the locality specifiers of a `do concurrent`, held by the first index's loop


@dataclass(frozen=True, eq=False)
class Block:
    """A `block`, an `associate`, the selector of a `select`, or a named construct that `exit` can leave."""

    line: int
    body: Body
    associations: tuple[tuple[str, Expr], ...] = ()
    declarations: tuple[Line, ...] = ()
    name: str = ""


@dataclass(frozen=True, eq=False)
class Construct:
    """An OpenMP or OpenACC directive, with the statements that it governs."""

    line: int
    directive: Directive  # with the clauses of its end directive too
    body: Body = ()
    end_line: int = 0


Statement = Assign | Call | Action | Jump | Label | If | Do | Block | Construct
UNMODELLED = "unmodelled"
ENTRY = "entry"
SELECTOR = "selector$"


def nested(statement: Statement) -> Body:
    if isinstance(statement, If):
        return statement.then + statement.otherwise
    return statement.body if isinstance(statement, Do | Block | Construct) else ()


def bodies(statement: Statement) -> tuple[Body, ...]:
    """Like `nested`, but with the branches of an `if` apart."""
    return (statement.then, statement.otherwise) if isinstance(statement, If) else (nested(statement),)


def walk(body: Body) -> Iterator[Statement]:
    stack = list(reversed(body))
    while stack:
        statement = stack.pop()
        yield statement
        stack += reversed(nested(statement))


def expressions(statement: Statement) -> tuple[Expr, ...]:
    """The statement's own expressions, without those of the statements inside it."""
    if isinstance(statement, Assign):
        return (statement.target, statement.value)
    if isinstance(statement, Call):
        return (statement.callee,)
    if isinstance(statement, Action):
        return statement.reads + statement.writes + tuple(filter(None, (statement.unit, statement.format)))
    if isinstance(statement, If):
        return (statement.condition,)
    if isinstance(statement, Do):
        return (statement.condition,) if statement.condition else (statement.lower, statement.upper, statement.step)
    return tuple(value for _, value in statement.associations) if isinstance(statement, Block) else ()
