"""Whether statements can be added beside a loop."""

from collections.abc import Iterator
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.source import Line
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.flow import jump_targets
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine


def check_whole_lines(loop: Loop) -> None:
    """Refuses a loop unless lines can be added before and after it."""
    lines = loop.lines
    if not lines:
        raise Refusal("it is only part of a statement", loop.first)
    tree = loop.routine.tree
    for line, has_room in ((lines[0], tree.has_room_before), (lines[-1], tree.has_room_after)):
        if not has_room(line):
            raise Refusal("it shares a line with a statement that cannot be written anew", line.number)
    if loop.outer and loop.outer.lines[-1:] == lines[-1:]:
        raise Refusal(f"it ends on the same label as the loop over {loop.outer.variable}", loop.last)
    if not lines[-1].source.first:
        raise Refusal("it ends on the routine's last line", lines[-1].number)
    if lines[0].label in jump_targets(loop.routine.scope):
        raise Refusal("a jump leads to its first line", loop.first)
    for line in lines:
        if line.conditional:
            raise Refusal("it holds a line that only OpenMP compiles", line.number)
    for construct in loop.around:
        if is_masking(construct):
            keyword = keyword_of(construct) if isinstance(construct, s.Do) else "where"
            raise Refusal(f"it is inside a '{keyword}'", construct.line)


def is_masking(construct: s.Statement) -> bool:
    """Whether it is a `where`, a `forall` or a `do concurrent`, in which not every kind of statement may stand."""
    if isinstance(construct, s.If):
        return construct.where
    return isinstance(construct, s.Do) and construct.kind != "do"


def keyword_of(do: s.Do) -> str:
    """How a message names a loop that is not a plain counted one."""
    if do.kind == "concurrent":
        return "do concurrent"
    if do.kind == "forall":
        return "forall"
    return "do while" if do.condition else "do with no count"


def only_inner(loop: Loop) -> Loop:
    """The loop that makes up this one's whole body. Raises Refusal if the two are not perfectly nested."""
    if len(loop.inner) != 1 or s.nested(loop.statement) != (loop.inner[0].statement,) or not loop.inner[0].counts:
        raise Refusal(f"the loop over {loop.variable} does not hold just one loop")
    return loop.inner[0]


def check_rewritable(loop: Loop) -> None:
    """Refuses a loop unless it is a plain one, and neither holds nor is under a directive of the source's own."""
    check_whole_lines(loop)
    statement = loop.statement
    if isinstance(statement, s.Do) and statement.kind != "do":
        raise Refusal("it is not a plain do loop", loop.first)
    for other in (*loop.around, *s.walk(s.nested(statement))):
        if isinstance(other, s.Construct):
            raise Refusal(f"it touches the source's own '{other.directive.name}' directive", other.line)


def perfect_nest(loop: Loop, depth: int) -> list[Loop]:
    """The loop and those inside it, to this depth, if their headers may be rewritten. Raises Refusal otherwise."""
    check_rewritable(loop)
    nest = [loop]
    while len(nest) < depth:
        nest.append(only_inner(nest[-1]))
    return nest


class Placed(NamedTuple):
    """A statement and its surroundings."""

    statement: s.Statement
    routine: Routine
    scope: Scope
    lines: list[Line]
    counters: tuple[str, ...]  # of the loops around it


def free_statements(routine: Routine) -> Iterator[Placed]:
    """The statements that have rows to themselves and no label, and are under no directive, mask or `forall`."""

    found = []

    def add(body: s.Body, scope: Scope, counters: tuple[str, ...]) -> None:
        for statement in body:
            lines = routine.lines_of(statement)
            if lines and has_own_rows(lines) and not (lines[0].label or lines[0].conditional):
                found.append(Placed(statement, routine, scope, lines, counters))
            if isinstance(statement, s.Do) and statement.kind == "do":
                add(statement.body, scope, (*counters, statement.variable))
            elif isinstance(statement, s.Block):
                add(statement.body, scope.block(statement), counters)
            elif isinstance(statement, s.If) and not statement.where:
                add(s.nested(statement), scope, counters)

    add(routine.unit.body, routine.scope, ())
    return iter(found)


def check_own_rows(loop: Loop) -> None:
    """Refuses a loop that shares its first or last row, for analyses that know a statement by its row."""
    if not has_own_rows(loop.lines):
        raise Refusal("it shares a line with another statement", loop.last if loop.head.source.leads else loop.first)


def has_own_rows(lines: list[Line]) -> bool:
    """Whether no other statement shares the first or last row, and the last is not the end of the routine."""
    return lines[0].source.leads and lines[-1].source.trails and bool(lines[-1].source.first)
