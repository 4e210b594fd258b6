"""The control-flow graph of some statements: which can run after which."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.program.scopes.names import Scope


class Latch(NamedTuple):
    """The end of an iteration of a counted loop, where it steps its counter and decides whether to go on."""

    loop: s.Do


# A construct stands for its first line. None is the way out of all the statements.
Point = s.Statement | Latch | None


class Context(NamedTuple):
    """What is around a statement."""

    scope: Scope
    constructs: tuple[s.Do | s.Block, ...] = ()  # the loops and the blocks, outermost first
    is_masked: bool = False  # by a `where`

    def loop_over(self, name: str) -> s.Do | None:
        """The innermost loop around whose counter or index has this name."""
        return next((x for x in reversed(self.constructs) if isinstance(x, s.Do) and x.variable == name), None)


class _Sequence(NamedTuple):
    body: s.Body
    context: Context
    after: Point


class ControlFlow:
    def __init__(self, body: s.Body, scope: Scope, loops_run: bool = False) -> None:
        """`loops_run` takes every counted loop to have an iteration, which is good enough for advice but no proof."""
        self.successors: dict[Point, list[Point]] = defaultdict(list)
        self.contexts: dict[s.Statement, Context] = {}
        self._loops_run = loops_run
        self._after: dict[s.Statement, Point] = {}
        self._labels = {x.label: x for x in s.walk(body) if isinstance(x, s.Label)}
        waiting = [_Sequence(body, Context(scope), None)]
        while waiting:
            statements, context, after = waiting.pop()
            for statement in reversed(statements):
                self.contexts[statement] = context
                self._after[statement] = after
                waiting += self._link(statement, context, after)
                after = statement
        entries = [x for x in self.contexts if isinstance(x, s.Action) and x.keyword == s.ENTRY]
        self.entries: list[Point] = [_first(body, None), *entries]

    def exits(self, statements: s.Body) -> list[Point]:
        """Where control may go as it leaves some statements, by their end or by a jump."""
        inside: list[Point] = list(s.walk(statements))
        inside += [Latch(x) for x in inside if isinstance(x, s.Do)]
        members = set(inside)
        return [each for point in inside for each in self.successors[point] if each not in members]

    def _link(self, x: s.Statement, context: Context, after: Point) -> Iterator[_Sequence]:
        """Give a statement its successors, and yield the sequences inside it."""
        successors = self.successors[x]
        if isinstance(x, s.Jump):
            successors += self._targets(x, context)
        elif isinstance(x, s.If) and x.where:  # both branches run, one after the other
            successors.append(_first(s.nested(x), after))
            yield _Sequence(s.nested(x), context._replace(is_masked=True), after)
        elif isinstance(x, s.If):
            for branch in (x.then, x.otherwise):
                successors.append(_first(branch, after))
                yield _Sequence(branch, context, after)
        elif isinstance(x, s.Do):
            yield self._link_loop(x, context, after)
        elif isinstance(x, s.Block):
            successors.append(_first(x.body, after))
            yield _Sequence(x.body, Context(context.scope.block(x), (*context.constructs, x)), after)
        elif isinstance(x, s.Construct):  # what its body sets may be a private copy, so it also counts as skipped
            successors += [_first(x.body, after), after]
            yield _Sequence(x.body, context, after)
        else:
            successors.append(after)

    def _link_loop(self, loop: s.Do, context: Context, after: Point) -> _Sequence:
        repeat = _next_iteration(loop)
        start = _first(loop.body, repeat)
        self.successors[loop].append(start)
        if loop.variable:
            self.successors[repeat] += [start, after]
        if loop.condition or (loop.variable and not self._loops_run):
            self.successors[loop].append(after)
        return _Sequence(loop.body, context._replace(constructs=(*context.constructs, loop)), repeat)

    def _targets(self, jump: s.Jump, context: Context) -> list[Point]:
        if jump.kind == "stop":
            return []
        if jump.kind == "goto":
            return [self._labels.get(jump.target)]
        for construct in reversed(context.constructs) if jump.kind != "return" else ():
            is_target = construct.name == jump.target if jump.target else isinstance(construct, s.Do)
            if is_target and jump.kind == "exit":
                return [self._after[construct]]
            if is_target and isinstance(construct, s.Do):
                return [_next_iteration(construct)]
        return [None]


def _first(body: s.Body, otherwise: Point) -> Point:
    return body[0] if body else otherwise


def _next_iteration(loop: s.Do) -> Point:
    return Latch(loop) if loop.variable else loop
