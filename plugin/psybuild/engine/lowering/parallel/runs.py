"""Finding runs of adjacent statements that one region can enclose."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from psyclone.psyir import nodes

from psybuild.engine.hooks.compat import bounds
from psybuild.engine.lowering.footprints import user_calls


@dataclass(frozen=True)
class Parts:
    """Statements taken apart into parallel constructs and all the rest."""

    work: tuple[Any, ...] = ()
    rest: tuple[Any, ...] = ()

    def __add__(self, other: "Parts") -> "Parts":
        return Parts(self.work + other.work, self.rest + other.rest)


def blocks_of(statement: Any) -> list[Any]:
    if isinstance(statement, nodes.IfBlock):
        return [body for body in (statement.if_body, statement.else_body) if body is not None]
    return [statement.loop_body] if isinstance(statement, nodes.Loop | nodes.WhileLoop) else []


def take_apart(statement: Any, is_work: Callable[[Any], bool], assignments: bool) -> Parts | None:
    """A statement's `Parts`. None if it holds anything but work, loops, branches and, if allowed, assignments."""
    if is_work(statement):
        return Parts((statement,))
    if isinstance(statement, nodes.Loop | nodes.IfBlock):
        rest = bounds(statement) if isinstance(statement, nodes.Loop) else [statement.condition]
    elif assignments and isinstance(statement, nodes.Assignment) and not statement.is_pointer:
        rest = [statement]
    else:
        return None
    if any(user_calls(each) or each.walk(nodes.CodeBlock) for each in rest):
        return None
    whole = Parts((), tuple(rest))
    for inner in (each for block in blocks_of(statement) for each in block.children):
        if (parts := take_apart(inner, is_work, assignments)) is None:
            return None
        whole += parts
    return whole


def runs(
    block: Any, parts_of: Callable[[Any], Parts | None], fit: Callable[[Parts], bool]
) -> Iterator[tuple[list[Any], Parts]]:
    """The longest runs of statements that start and end with work. A statement outside any run is searched inside."""
    statements = list(block.children)
    start = 0
    while start < len(statements):
        end = start
        found = so_far = Parts()
        for index in range(start, len(statements)):
            parts = parts_of(statements[index])
            if parts is None:
                break
            so_far += parts
            if not (so_far.work and fit(so_far)):
                break
            if parts.work:
                end = index + 1
                found = so_far
        if end > start:
            yield statements[start:end], found
        else:
            for inner in blocks_of(statements[start]):
                yield from runs(inner, parts_of, fit)
        start = max(end, start + 1)
