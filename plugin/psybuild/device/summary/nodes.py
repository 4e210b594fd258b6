"""Builds the nodes of a routine's summary from its statements."""

from collections.abc import Callable, Mapping

from psybuild.costs import DEVICE_NOMINAL_TRIPS
from psybuild.device.arrays.local_names import local_name
from psybuild.device.kernels.attempt import KernelAttempt
from psybuild.device.summary.estimates import candidate_of, sliced_by, trips_of
from psybuild.device.summary.generated import arrays_of_kernel, is_data_region, is_kernel
from psybuild.device.summary.jumps import has_cycle, is_jumped_into, loop_length, may_jump_out
from psybuild.device.summary.layout import Layout, Location
from psybuild.device.summary.model import BLOCK, BRANCH, LOOP, STATEMENT, Body, SummaryNode
from psybuild.device.summary.statements import AccessCollector, leading_moves
from psybuild.fortran import statements as s
from psybuild.program.scopes.constants import constant_condition
from psybuild.program.scopes.formulas import own_statement_functions
from psybuild.program.scopes.names import Scope, scoped
from psybuild.threads.analysis.loop import analysis_of
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source


class NodeBuilder:
    def __init__(
        self,
        routine: Routine,
        source: Source,
        collector: AccessCollector,
        attempts: Mapping[Loop, KernelAttempt],
        threaded: Mapping[int, int],
        line_of: Callable[[int], int],
        is_generated: bool = False,
    ) -> None:
        """`threaded` has the first and last rows of what the source threads. `line_of` gives the user's lines."""
        self.routine = routine
        self.collector = collector
        self.is_generated = is_generated
        self.locations: dict[int, Location] = {}  # by the number of each node
        self.numbers: dict[s.Statement, int] = {}  # of the node that each statement is in
        self._unit = routine.unit
        self._layout = Layout(routine, source)
        self._attempts = attempts
        self._threaded = dict(threaded)
        self._line_of = line_of
        self._count = 0
        self._counters: list[str] = []
        self._shadowed = frozenset[str]()

    def root(self) -> SummaryNode:
        scope = self.routine.scope
        root = SummaryNode(0, 0, BLOCK, self._line_of(self._unit.line), stands_alone=False)
        self.collector.declarations(scope)
        root.accesses = self.collector.found
        _forbid_updates(root, "is used in a declaration")
        executable = self._unit.body[len(own_statement_functions(scope)) :]
        self._add_parts(root, [executable], scope)
        return root

    def _add_parts(self, node: SummaryNode, parts: list[s.Body], scope: Scope) -> None:
        node.parts = tuple(self._body(part, scope) for part in parts)
        node.end = self._count

    def _body(self, body: s.Body, scope: Scope) -> Body:
        nodes = []
        while body:
            node, taken = self._leading_node(body, scope)
            if node:
                nodes.append(node)
            body = body[taken:]
        return tuple(nodes)

    def _leading_node(self, body: s.Body, scope: Scope) -> tuple[SummaryNode | None, int]:
        """The node for the first statements of a body, and how many of them it takes."""
        first = body[0]
        if isinstance(first, s.Label):
            count = 1 if first in self.numbers else loop_length(first, body)
            self.numbers[first] = self._count + 1
            if count > 1:
                return self._goto_loop(body[:count], scope), count
            is_target = first.label in self._layout.jump_targets
            return (self._statement((first,), scope) if is_target else None), 1
        if last_row := self._threaded.pop(self._layout.top_of(first), 0):
            count = sum(statement.line <= last_row for statement in body)
            return self._parallel_region(body[:count], scope), count
        if swap := self._swap(body, scope):
            return swap, len(self.locations[swap.number].statements)
        count = 1
        span = self._unit.spans.get(first)
        while span and count < len(body) and self._unit.spans.get(body[count]) == span:
            count += 1
        return (self._node(first, scope) if count == 1 else self._statement(body[:count], scope)), count

    def _start(self, kind: str, statements: s.Body, scope: Scope) -> SummaryNode:
        self._count += 1
        number = self._count
        lines = self._layout.lines(statements)
        self.numbers |= dict.fromkeys(s.walk(statements) if kind == STATEMENT else statements[:1], number)
        self.locations[number] = Location(statements, scope, lines)
        node = SummaryNode(number, number, kind, self._line_of(statements[0].line), shadowed=self._shadowed)
        node.stands_alone = not self.is_generated and self._layout.stands_alone(statements, lines)
        node.is_rare = self._layout.is_rare(statements[0], scope)
        self.collector.start(self._counters, node.is_rare)
        return node

    def _finish(self, node: SummaryNode) -> None:
        """Stores the node's own accesses, and marks the arrays for which no update can be written."""
        location = self.locations[node.number]
        location.refs = self.collector.refs
        node.accesses = self.collector.found
        if not node.stands_alone:
            _forbid_updates(node, "is used where no line can be added")
            return
        for datum in node.accesses.uses:
            name = local_name(datum, location.scope)
            if not (name and name.has_end):
                node.cannot_update[datum] = "cannot be named whole here"

    def _statement(self, statements: s.Body, scope: Scope) -> SummaryNode:
        """One node with no parts, for these statements and all inside them."""
        node = self._start(STATEMENT, statements, scope)
        self.collector.counters = self._counters + [x.variable for x in s.walk(statements) if isinstance(x, s.Do)]
        masked = set[s.Statement]()
        for statement, inner in scoped(statements, scope):
            self.collector.statement(statement, inner, statement in masked)
            if isinstance(statement, s.If) and statement.where:
                masked.update(s.nested(statement))
        self._finish(node)
        node.is_call = len(statements) == 1 and isinstance(statements[0], s.Call)
        node.is_jump = len(statements) == 1 and isinstance(statements[0], s.Jump)
        if may_jump_out(statements):
            _forbid_updates_after(node, "is written by a statement that may jump")
        if not self.locations[node.number].is_simple and is_jumped_into(statements, self._unit.body):
            node.stands_alone = False
            _forbid_updates(node, "is used where a jump leads in")
        return node

    def _swap(self, body: s.Body, scope: Scope) -> SummaryNode | None:
        """One node for leading calls of `move_alloc` that only exchange arrays, or None."""
        moves = leading_moves(body, scope)
        if not moves:
            return None
        trial = AccessCollector(self.collector.facts)
        if not trial.swap(moves, scope):
            return None
        node = self._start(STATEMENT, body[: len(moves)], scope)
        node.accesses = trial.found
        return node

    def _goto_loop(self, statements: s.Body, scope: Scope) -> SummaryNode:
        """A loop node for the statements from a label to the last jump back to it."""
        node = self._start(LOOP, statements, scope)
        self._add_parts(node, [statements], scope)
        node.trips = DEVICE_NOMINAL_TRIPS
        node.stands_alone &= node.parts[0][-1].stands_alone
        return node

    def _parallel_region(self, statements: s.Body, scope: Scope) -> SummaryNode:
        """One node for the statements of a parallel region of the source's own."""
        if len(statements) > 1:
            node = self._start(BLOCK, statements, scope)
            self._add_parts(node, [statements], scope)
        else:
            node = self._node(statements[0], scope)
        node.is_threaded = True
        return node

    def _node(self, statement: s.Statement, scope: Scope) -> SummaryNode:
        if isinstance(statement, s.Block) and statement.name and statement in self._layout.spans:
            return self._named_construct(statement, scope)
        if self.is_generated and is_kernel(statement):
            return self._generated_kernel(statement, scope)
        if not (_has_parts(statement) or (self.is_generated and is_data_region(statement))):
            return self._statement((statement,), scope)
        construct = self._construct(statement, scope)
        is_stuck = any(inner.cannot_update and not inner.stands_alone for inner in construct.descendants())
        if not (is_stuck and construct.stands_alone) or any(inner.candidate for inner in construct.descendants()):
            return construct
        # No update can go inside it, so they all go round it.
        self._count = construct.number - 1
        node = self._statement((statement,), scope)
        node.candidate = construct.candidate
        node.sliced = construct.sliced
        return node

    def _named_construct(self, block: s.Block, scope: Scope) -> SummaryNode:
        """The block is only a target for `exit`, so it shares the node of the construct that it holds."""
        self._layout.spans[block.body[0]] = self._layout.spans[block]
        node = self._node(block.body[0], scope)
        self.numbers[block] = node.number
        self.locations[node.number].statements = (block,)
        return node

    def _generated_kernel(self, kernel: s.Statement, scope: Scope) -> SummaryNode:
        """A PSy layer's kernel. A compiler may evaluate the bounds of its loops on the host."""
        node = self._start(STATEMENT, (kernel,), scope)
        node.offloaded = arrays_of_kernel(kernel, scope)
        for statement, inner in scoped((kernel,), scope):
            if isinstance(statement, s.Do):
                self.collector.statement(statement, inner)
        self._finish(node)
        return node

    def _construct(self, construct: s.Statement, scope: Scope) -> SummaryNode:
        node = self._start(_KINDS.get(type(construct), BLOCK), (construct,), scope)
        self.collector.statement(construct, scope)
        inner = scope
        parts = [s.nested(construct)]
        if isinstance(construct, s.If):
            parts = self._branches(construct, scope)
        elif isinstance(construct, s.Block):
            inner = scope.block(construct)
            self._shadowed |= {*inner.variables, *inner.declarations.symbols}
            lines = self.locations[node.number].lines
            if lines and lines[0].text.startswith("select"):
                node.kind = BRANCH
                if cases := self._chained_if(construct.body[:1]):
                    parts = self._branches(cases, inner)
        self._finish(node)
        _forbid_updates_after(node, "is written in the first line of a construct")
        if isinstance(construct, s.Do) and construct.condition and has_cycle(construct.body):
            _forbid_updates(node, "is tested by a loop that may cycle")
            node.stands_alone &= not node.accesses.calls

        self._counters.append(construct.variable if isinstance(construct, s.Do) else "")
        self._add_parts(node, parts, inner)
        self._counters.pop()
        self._shadowed = node.shadowed

        if isinstance(construct, s.If):
            is_fallback = all(child.is_rare for child in node.children)
            if len(parts) == 1 or (self._layout.is_lowered(construct) and not is_fallback):
                node.kind = BLOCK  # one of its parts runs nearly always
        elif isinstance(construct, s.Do):
            self._estimate(node, self._layout.loops[construct])
        return node

    def _chained_if(self, body: s.Body) -> s.If | None:
        """The body's only statement, if that stands for an `else if` or a `case`."""
        if len(body) == 1 and isinstance(body[0], s.If) and body[0] not in self._unit.spans:
            return body[0]
        return None

    def _branches(self, chain: s.If, scope: Scope) -> list[s.Body]:
        """The bodies of an `if`/`else if` chain. All its conditions count as uses by its first line."""
        known = constant_condition(chain.condition, scope)
        if known is True:
            return [chain.then]
        rest = [chain.otherwise]
        if further := self._chained_if(chain.otherwise):
            self.collector.statement(further, scope)
            rest = self._branches(further, scope)
        return [chain.then, *rest] if known is None else rest

    def _estimate(self, node: SummaryNode, loop: Loop) -> None:
        node.trips = DEVICE_NOMINAL_TRIPS
        if attempt := self._attempts.get(loop):
            node.candidate = candidate_of(attempt)
        has_calls = any(inner.accesses.calls for inner in node.walk())
        if loop.counts and (has_calls or any(inner.candidate for inner in node.descendants())):
            analysis = analysis_of(loop, loop.scope.program)
            node.sliced, is_tiled = sliced_by(analysis)
            node.trips = 1 if is_tiled else trips_of(analysis)


_KINDS: dict[type, str] = {s.Do: LOOP, s.If: BRANCH}


def _has_parts(statement: s.Statement) -> bool:
    """Whether it is a construct whose statements run one after another, so that lines can go between them."""
    if isinstance(statement, s.If):
        return not statement.where
    if isinstance(statement, s.Do):
        return statement.kind == "do"
    return isinstance(statement, s.Block)


def _forbid_updates(node: SummaryNode, why: str) -> None:
    node.cannot_update |= dict.fromkeys(node.accesses.uses, why)


def _forbid_updates_after(node: SummaryNode, why: str) -> None:
    node.can_update_after = False
    node.cannot_update |= {datum: why for datum, use in node.accesses.uses.items() if use.writes}
