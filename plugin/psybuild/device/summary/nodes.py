"""Builds a routine's outline from its statements."""

from collections.abc import Callable, Mapping

from psybuild.costs import DEVICE_NOMINAL_TRIPS
from psybuild.device.arrays.association import has_explicit_shape
from psybuild.device.arrays.local_names import can_test_contiguity, spelling_of
from psybuild.device.dialect import compilation_of
from psybuild.device.kernels.kernel import KernelAttempt, has_device_directives
from psybuild.device.summary.estimates import candidate_of, picks_of, trips_of
from psybuild.device.summary.generated import is_data_region, is_kernel
from psybuild.device.summary.layout import Layout, Site
from psybuild.device.summary.model import BLOCK, BRANCH, LOOP, STATEMENT, Node, RoutineOutline, Shared, Use
from psybuild.device.summary.statements import Toucher
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Keyword, Ref, references
from psybuild.program.callees import callee_of
from psybuild.program.constants import constant_condition
from psybuild.program.data import ARRAY, Datum, locate
from psybuild.program.formulas import own_statement_functions
from psybuild.program.names import Scope, Variable, scoped
from psybuild.program.survey import words_in
from psybuild.threads.analysis.loop import analysis_of
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source


class Outliner:
    def __init__(
        self,
        routine: Routine,
        source: Source,
        attempts: Mapping[Loop, KernelAttempt],
        shared: Shared,
        regions: Mapping[int, int],
        line_of: Callable[[int], int],
        is_generated: bool = False,
        promised_pure: tuple[str, ...] = (),
    ) -> None:
        """`regions` has the first and last lines of what the source threads. `line_of` gives the user's lines."""
        self._routine, self._unit, self._layout = routine, routine.unit, Layout(routine, source)
        self._attempts = {loop.statement: each for loop, each in attempts.items()}
        self._toucher, self._regions, self._line_of = Toucher(shared, promised_pure), dict(regions), line_of
        self._is_generated = is_generated
        self._numbers: dict[s.Statement, int] = {}
        self._count, self._counters, self._hidden = 0, list[str](), frozenset[str]()
        self.sites: dict[int, Site] = {}
        self.names = self._toucher.names

    def outline(self) -> RoutineOutline:
        scope, unit, toucher = self._routine.scope, self._unit, self._toucher
        root = Node(0, 0, BLOCK, self._line_of(unit.line), stands_alone=False)
        toucher.declarations(scope)
        root.touches = toucher.found
        root.awkward = dict.fromkeys(root.touches.uses, "is used in a declaration")
        root.parts = (self._body(unit.body[len(own_statement_functions(scope)) :], scope),)
        root.end = self._count
        own = [each for each in map(scope.variable, scope.declarations.symbols) if each and each.scope is scope]
        words = words_in(" ".join(line.source.text for line in unit.lines if line.directive))
        host = unit.host and scope.program.scope(unit.host)
        result = scope.variable(unit.result) if unit.result else None
        dummies = list(filter(None, map(scope.variable, unit.arguments)))
        return RoutineOutline(
            scope.key,
            unit.name,
            root,
            is_main=unit.kind == "program",
            result=result.identity if result else "",
            returns_pointer=bool(result and result.has("pointer") and result.symbol.shape),
            is_external=host is None and unit.kind != "program",
            is_public=bool(unit.binding) or not host or (not host.unit.is_routine and _is_exported(unit.name, host)),
            has_own_directives=has_device_directives(self._routine) and not self._is_generated,
            is_generated=self._is_generated,
            named_by_directives=frozenset(Datum(x.identity) for x in map(scope.find, words) if isinstance(x, Variable)),
            dummies=frozenset(each.identity for each in dummies),
            explicit_dummies=frozenset(each.identity for each in dummies if has_explicit_shape(each)),
            target_dummies=frozenset(x.identity for x in dummies if x.symbol.shape and x.has("target", "pointer")),
            saved=frozenset(each.identity for each in own if each.static),
            initialised=frozenset(each.identity for each in own if _starts_with_a_value(each)),
            untestable=frozenset(() if can_test_contiguity(scope) else toucher.deferred),
            jumps=tuple(sorted(set(self._jumps(unit.body, ())))),
        )

    def _jumps(self, body: s.Body, around: tuple[s.Do | s.Block, ...]) -> list[tuple[int, int]]:
        found = []
        for x in body:
            if isinstance(x, s.Jump) and x.kind != "stop" and x in self._numbers:
                labels = (y for y in self._numbers if isinstance(y, s.Label) and y.label == x.target)
                named = (y for y in around[::-1] if (y.name == x.target if x.target else isinstance(y, s.Do)))
                target = next(labels if x.kind == "goto" else named, None) if x.kind != "return" else None
                found.append((self._numbers[x], self._numbers.get(target, -1) if target else -1))
            found += self._jumps(s.nested(x), (*around, x) if isinstance(x, s.Do | s.Block) else around)
        return [(source, target) for source, target in found if source != target]

    def _body(self, body: s.Body, scope: Scope) -> tuple[Node, ...]:
        nodes, at = [], 0
        while at < len(body):
            x, count = body[at], 1
            if isinstance(x, s.Label):
                again = [n for n in range(at, len(body)) if _jumps_to(body[n], x.label)]
                count = again[-1] + 1 - at if again and x not in self._numbers else 1
                self._numbers[x] = self._count + 1
                if count > 1:
                    nodes.append(self._repeated(body[at : at + count], scope))
                elif x.label in self._layout.targets:
                    nodes.append(self._statement((x,), scope))
            elif last := self._regions.pop(self._layout.top_of(x), 0):
                count = sum(each.line <= last for each in body[at:])
                nodes.append(self._threaded(body[at : at + count], scope))
            elif swap := self._swap(body[at:], scope):
                nodes.append(swap)
                count = len(self.sites[swap.number].statements)
            else:
                span = self._unit.spans.get(x)
                while span and at + count < len(body) and self._unit.spans.get(body[at + count]) == span:
                    count += 1
                nodes.append(self._node(x, scope) if count == 1 else self._statement(body[at : at + count], scope))
            at += count
        return tuple(nodes)

    def _new(self, kind: str, statements: s.Body, scope: Scope) -> Node:
        self._count += 1
        lines = self._layout.lines(statements)
        self._numbers |= dict.fromkeys(s.walk(statements) if kind == STATEMENT else statements[:1], self._count)
        self.sites[self._count] = Site(statements, scope, lines, [])
        self._toucher.start()
        self._toucher.counters, self._toucher.is_rare = self._counters, self._layout.is_rare(statements[0], scope)
        node = Node(self._count, self._count, kind, self._line_of(statements[0].line), hidden=self._hidden)
        node.stands_alone = not self._is_generated and self._layout.stands_alone(statements, lines)
        node.is_rare = self._toucher.is_rare
        return node

    def _finish(self, node: Node) -> Node:
        """Stores the node's own array uses, and marks those for which no update can be written."""
        node.touches, site = self._toucher.found, self.sites[node.number]
        site.refs = self._toucher.refs
        if node.stands_alone:
            unnamed = ((datum, spelling_of(datum, site.scope)) for datum in node.touches.uses)
            node.awkward = {datum: "cannot be named whole here" for datum, x in unnamed if not (x and x.has_end)}
        else:
            node.awkward = dict.fromkeys(node.touches.uses, "is used where no line can be added")
        return node

    def _statement(self, statements: s.Body, scope: Scope) -> Node:
        node = self._new(STATEMENT, statements, scope)
        self._toucher.counters = [*self._counters, *(x.variable for x in s.walk(statements) if isinstance(x, s.Do))]
        masked = {y for x in s.walk(statements) if isinstance(x, s.If) and x.where for y in s.nested(x)}
        for x, inner in scoped(statements, scope):
            self._toucher.statement(x, inner, x in masked)
        self._finish(node)
        node.is_call = len(statements) == 1 and isinstance(statements[0], s.Call)
        node.is_jump = len(statements) == 1 and isinstance(statements[0], s.Jump)
        inside = {x.label for x in s.walk(statements) if isinstance(x, s.Label)}
        jumps = [x for x in s.walk(statements) if isinstance(x, s.Jump) and x.kind != "stop"]
        if any(x.target not in inside and (x.kind in ("goto", "return") or x.target) for x in jumps):
            self._forbid_writes(node, "is written by a statement that may jump")
        outside = (x for x in s.walk(self._unit.body) if isinstance(x, s.Jump) and x not in jumps) if inside else ()
        if (statements[1:] or s.nested(statements[0])) and any(
            x.kind == "goto" and x.target in inside for x in outside
        ):
            node.stands_alone = False
            node.awkward |= dict.fromkeys(node.touches.uses, "is used where a jump leads in")
        return node

    def _forbid_writes(self, node: Node, why: str) -> None:
        node.may_write = False
        node.awkward |= {datum: why for datum, use in node.touches.uses.items() if use.writes}

    def _swap(self, body: s.Body, scope: Scope) -> Node | None:
        """One node for leading calls of `move_alloc` that only exchange arrays, or None."""
        moves = []
        for x in body:
            args = x.callee.args if isinstance(x, s.Call) and x.callee.name == "move_alloc" else ()
            named = {arg.name: arg.value for arg in args if isinstance(arg, Keyword)}
            pair = [named.get(name, arg) for name, arg in zip(("from", "to"), args, strict=False)]
            if (
                len(args) != 2
                or scope.find("move_alloc")
                or not (isinstance(pair[0], Ref) and isinstance(pair[1], Ref))
            ):
                return None
            moves.append((pair[0], pair[1]))
            if pair[0] == moves[0][1]:
                break
        attempt = Toucher(self._toucher.shared)
        if not attempt.swap(moves, scope):
            return None
        node = self._new(STATEMENT, body[: len(moves)], scope)
        node.touches = attempt.found
        return node

    def _repeated(self, statements: s.Body, scope: Scope) -> Node:
        """A loop node for the statements from a label to the last jump back to it."""
        node = self._new(LOOP, statements, scope)
        node.parts, node.end, node.trips = (self._body(statements, scope),), self._count, DEVICE_NOMINAL_TRIPS
        node.stands_alone &= node.parts[0][-1].stands_alone
        return node

    def _threaded(self, statements: s.Body, scope: Scope) -> Node:
        """One node for the statements of a parallel region of the source's own."""
        if statements[1:]:
            node = self._new(BLOCK, statements, scope)
            node.parts, node.end = (self._body(statements, scope),), self._count
        else:
            node = self._node(statements[0], scope)
        node.is_threaded = True
        return node

    def _node(self, x: s.Statement, scope: Scope) -> Node:
        if isinstance(x, s.Block) and x.name and x in self._layout.spans:  # only a target for `exit`
            self._layout.spans[x.body[0]] = self._layout.spans[x]
            node = self._node(x.body[0], scope)
            self._numbers[x], self.sites[node.number].statements = node.number, (x,)
            return node
        is_plain = (isinstance(x, s.If) and not x.where) or (isinstance(x, s.Do) and x.kind == "do")
        if self._is_generated and is_kernel(x):
            return self._kernel(x, scope)
        if not (is_plain or isinstance(x, s.Block) or (self._is_generated and is_data_region(x))):
            return self._statement((x,), scope)
        start = self._count
        node = self._construct(x, scope)
        stuck = any(not each.stands_alone and each.awkward for each in node.walk() if each is not node)
        if node.stands_alone and stuck and not any(each.candidate for each in node.walk() if each is not node):
            self._count, candidate, picks = start, node.candidate, node.picks
            node = self._statement((x,), scope)
            node.candidate, node.picks = candidate, picks
        return node

    def _kernel(self, x: s.Statement, scope: Scope) -> Node:
        """A PSy layer's kernel. A compiler may evaluate the bounds of its loops on the host."""
        node = self._new(STATEMENT, (x,), scope)
        for each, inner in scoped((x,), scope):
            located = (locate(ref, inner) for ref in references(*s.expressions(each)) if not callee_of(ref, inner))
            node.offloaded |= {y.datum: Use(True, True, True) for y in located if y and y.kind == ARRAY}
            if isinstance(each, s.Do):
                self._toucher.statement(each, inner)
        return self._finish(node)

    def _construct(self, x: s.Statement, scope: Scope) -> Node:
        node = self._new(LOOP if isinstance(x, s.Do) else BRANCH if isinstance(x, s.If) else BLOCK, (x,), scope)
        parts, hidden, inner = [s.nested(x)], self._hidden, scope
        self._toucher.statement(x, scope)
        if isinstance(x, s.If):
            parts = self._branches(x, scope)
        elif isinstance(x, s.Block):
            inner = scope.block(x)
            self._hidden |= {*inner.variables, *inner.declarations.symbols}
            if self.sites[node.number].lines[:1] and self.sites[node.number].lines[0].text.startswith("select"):
                node.kind, first = BRANCH, next(iter(x.body), None)
                is_chain = isinstance(first, s.If) and first not in self._unit.spans
                parts = self._branches(first, inner) if isinstance(first, s.If) and is_chain else parts
        self._finish(node)
        self._forbid_writes(node, "is written in the first line of a construct")
        if isinstance(x, s.Do) and x.condition and any(getattr(y, "kind", "") == "cycle" for y in s.walk(x.body)):
            node.awkward |= dict.fromkeys(node.touches.uses, "is tested by a loop that may cycle")
            node.stands_alone &= not node.touches.calls
        self._counters.append(x.variable if isinstance(x, s.Do) else "")
        node.parts, node.end = tuple(self._body(part, inner) for part in parts), self._count
        self._counters.pop()
        self._hidden = hidden
        is_fallback = all(each.is_rare for part in node.parts for each in part)
        if isinstance(x, s.If) and (len(parts) == 1 or (self._layout.is_made(x) and not is_fallback)):
            node.kind = BLOCK  # one of its parts runs nearly always
        if isinstance(x, s.Do):
            self._measure(node, self._layout.loops[x])
        return node

    def _branches(self, x: s.If, scope: Scope) -> list[s.Body]:
        """The bodies of an `if`/`else if` chain. All its conditions count as uses by its first line."""
        if (known := constant_condition(x.condition, scope)) is True:
            return [x.then]
        further = x.otherwise[0] if len(x.otherwise) == 1 else None
        rest = [x.otherwise]
        if isinstance(further, s.If) and further not in self._unit.spans:
            self._toucher.statement(further, scope)
            rest = self._branches(further, scope)
        return [x.then] * (known is None) + rest

    def _measure(self, node: Node, loop: Loop) -> None:
        node.trips = DEVICE_NOMINAL_TRIPS
        if attempt := self._attempts.get(loop.statement):
            node.candidate = candidate_of(attempt)
        calls = any(each.touches.calls for each in node.walk())
        if loop.counts and (calls or any(each.candidate for each in node.walk() if each is not node)):
            analysis = analysis_of(loop, loop.scope.program)
            node.picks, is_tiled = picks_of(analysis)
            node.trips = 1 if is_tiled else trips_of(analysis)


def _starts_with_a_value(variable: Variable) -> bool:
    is_set_by_flag = compilation_of(variable.scope).initialises_locals
    return bool(variable.symbol.initial) or variable.symbol.type == "type" or is_set_by_flag


def _is_exported(name: str, module: Scope) -> bool:
    generics = [each for each, specifics in module.unit.generics.items() if name in specifics]
    return any(
        module.declarations.access.get(x, module.declarations.access.get("")) != "private" for x in (name, *generics)
    )


def _jumps_to(x: s.Statement, label: str) -> bool:
    return any(isinstance(y, s.Jump) and y.kind == "goto" and y.target == label for y in s.walk((x,)))
