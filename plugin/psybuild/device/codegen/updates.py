"""Places updates round host statements: as far out as saves transfers, and only on the paths that need them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from psybuild.device.arrays.conditions import Invariants, use_conditions
from psybuild.device.arrays.local_names import spelling_of
from psybuild.device.codegen.emitter import Emitter, Item
from psybuild.device.codegen.sections import SectionFinder, footprint_of, footprint_of_references
from psybuild.device.dataflow.usage import Uses, add
from psybuild.device.dialect import IN, OUT
from psybuild.device.planning.plan import RoutinePlan
from psybuild.device.summary.model import BRANCH, LOOP, STATEMENT, Node, RoutineOutline
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.fortran.tree import Node as Code
from psybuild.program.data import Datum
from psybuild.program.footprint import Footprint
from psybuild.program.names import Scope

# Called for each transfer, with the node that it stands before and the node that forces it.
Note = Callable[[Node, Node, str, Datum, list[Item]], None]


class Updater:
    def __init__(self, emitter: Emitter, outline: RoutineOutline, plan: RoutinePlan, note: Note) -> None:
        self._emitter, self._outline, self._plan, self._note = emitter, outline, plan, note
        self._labels = {
            x.number
            for x in outline.root.walk()
            if x.number and isinstance(emitter.sites[x.number].statements[0], s.Label)
        }
        self.current: set[Datum] = set()  # arrays that have been copied whole to the host, and are still current there

    def _needs(self, nodes: Sequence[Node]) -> dict[Node, Uses]:
        return {
            x: self._plan.updates[x.number] for node in nodes for x in node.walk() if x.number in self._plan.updates
        }

    def is_quiet(self, node: Node) -> bool:
        """Whether nothing in the node uses the device, or allocates, frees or repoints an array."""
        plan, inside = self._plan, list(node.walk())
        planned = (plan.launches, plan.barriers, plan.withdrawals, plan.returns)
        busy = (any(x.number in each for each in planned) or x.touches.frees or x.touches.points for x in inside)
        edges = (
            number for x in plan.stays for number in (x.first, x.last, *x.exits, *(y for z in x.pauses for y in z))
        )
        return not any(busy) and not any(node.number < number <= node.end for number in edges)

    def _leaves(self, node: Node) -> bool:
        inside = range(node.number, node.end + 1)
        return any((source in inside) != (target in inside) for source, target in self._outline.jumps)

    def is_one_piece(self, node: Node) -> bool:
        """Whether all the node's updates can go outside it."""
        needs = self._needs([node])
        if not (node.stands_alone and self.is_quiet(node)) or (node.number in self._labels and not node.parts):
            return False
        if not needs or node.kind == STATEMENT:
            return True
        scope, data = self._emitter.sites[node.number].scope, {datum for uses in needs.values() for datum in uses}
        writes = any(use.writes for uses in needs.values() for use in uses.values())
        if (
            (node.kind == BRANCH and not node.is_threaded)
            or (writes and self._leaves(node))
            or not all(spelling_of(x, scope) for x in data)
        ):
            return False
        branches = any(
            each.kind == BRANCH and self._needs([x for part in each.parts for x in part]) for each in node.walk()
        )
        tiled = any(self._emitter.spelling(datum, scope).has_containers for datum in data)
        return not (branches or tiled) or node.is_threaded or self._is_over_data(node, needs)

    def _is_over_data(self, node: Node, needs: dict[Node, Uses]) -> bool:
        x = self._emitter.sites[node.number].statements[0]
        counters = {each.variable for each in s.walk((x,)) if isinstance(each, s.Do)} if node.kind == LOOP else set()
        outer = next((each.variable for each in s.walk((x,)) if isinstance(each, s.Do)), "")
        refs = (ref for each in needs for ref, _, _ in self._emitter.sites[each.number].refs)
        picks = any(inner.name == outer for ref in refs for inner in references(*ref.args))
        return bool(counters) and (picks or any(datum in node.picks for uses in needs.values() for datum in uses))

    def joins(self, node: Node) -> bool:
        """Whether the node can share updates with its neighbours."""
        return self.is_one_piece(node) and not self._leaves(node) and not self._condition(node)

    def around(self, nodes: Sequence[Node]) -> None:
        """Writes one set of updates round a run of nodes that each pass `is_one_piece`."""
        needs = self._needs(nodes)
        nodes = [
            x
            for x in nodes
            if needs and min(y.number for y in needs) <= x.end and x.number <= max(y.number for y in needs)
        ]
        if not nodes:
            return
        sites, inside = [self._emitter.sites[each.number] for each in nodes], [x for node in nodes for x in node.walk()]
        statements, has_calls = (
            tuple(x for site in sites for x in site.statements),
            any(x.touches.calls for x in inside),
        )
        is_sure = not has_calls and len(statements) == 1 and not s.nested(statements[0])
        is_compiled = not any(line.conditional for site in sites for line in site.lines)
        footprint = footprint_of(statements, sites[0].scope, has_calls) if is_compiled else None
        switches = self.switches(statements, sites[0].scope, has_calls)
        before, after = self.rows(nodes[0], needs, footprint, switches, is_sure, self._condition(nodes[0]))
        self._emitter.before(nodes[0], before)
        self._emitter.after(nodes[-1], after)

    def _condition(self, node: Node) -> str:
        """The condition that guards all of a loop's array uses, if it can be tested before the loop too. Else empty."""
        needs, site = self._needs([node]), self._emitter.sites[node.number]
        holders = (x for x in node.walk() if x.kind == BRANCH and self._needs(x.parts[0]).keys() == needs.keys())
        branch = next(holders, None) if node.kind == LOOP and needs else None
        x = self._emitter.sites[branch.number].statements[0] if branch else None
        if (
            not (branch and isinstance(x, s.If))
            or branch.hidden != node.hidden
            or self._emitter.sites[branch.parts[0][0].number].statements[0] not in x.then
        ):
            return ""
        return Invariants(site.statements, site.scope).text(x.condition, site.scope)

    def own(self, node: Node) -> tuple[list[Code], list[Code]]:
        """The updates before and after a node for its own expressions, leaving aside its parts and its callees."""
        site, uses = self._emitter.sites[node.number], self._plan.updates.get(node.number)
        if not uses:
            return [], []
        is_plain = (
            node.number not in self._plan.barriers and node.kind == STATEMENT and node.number not in self._plan.launches
        )
        has_calls, is_simple = bool(node.touches.calls), len(site.statements) == 1 and not s.nested(site.statements[0])
        if is_plain:
            footprint = footprint_of(site.statements, site.scope, has_calls)
        elif is_simple or (node.parts and not has_calls and node.number not in self._plan.launches):
            footprint = footprint_of_references(site.refs, site.statements if is_simple else (), site.scope)
            footprint = footprint if len(node.touches.calls) < 2 else None
        else:
            footprint = None
        switches = self.switches(site.statements, site.scope, has_calls) if is_plain else {}
        return self.rows(node, {node: uses}, footprint, switches, is_simple and not has_calls)

    def switches(self, statements: s.Body, scope: Scope, has_calls: bool) -> dict[Datum, str]:
        """The arrays that may not exist while these statements do not use them, each with the test that they do."""
        if not self._plan.doubtful:
            return {}
        hidden_from_callees = set() if scope.unit.routines else self._outline.dummies
        conditions = use_conditions(statements, scope).items()
        doubtful = ((datum, test) for datum, test in conditions if datum in self._plan.doubtful)
        return {datum: test for datum, test in doubtful if not has_calls or datum.root in hidden_from_callees}

    def rows(
        self,
        first: Node,
        needs: dict[Node, Uses],
        footprint: Footprint | None,
        switches: dict[Datum, str],
        is_sure: bool,
        test: str = "",
        is_rare: bool = False,
    ) -> tuple[list[Code], list[Code]]:
        uses: Uses = {}
        add(uses, (each for found in needs.values() for each in found.items()))
        extents = SectionFinder(self._emitter, self._emitter.sites[first.number].scope, footprint, is_sure).extents(
            uses
        )
        for moved in (extents.pulled, extents.pushed):
            for datum in moved.keys() & switches.keys():
                moved[datum] = [replace(each, tests=(switches[datum], *each.tests)) for each in moved[datum]]
        pulled = {datum: items for datum, items in extents.pulled.items() if datum not in self.current}
        for way, moved in ((OUT, pulled), (IN, extents.pushed)):
            for datum, items in moved.items():
                forcing = next(
                    x
                    for x, found in needs.items()
                    if datum in found and (way == OUT or found[datum].writes or not uses[datum].writes)
                )
                if not (is_rare or forcing.is_rare or all(each.is_rare for each in items)):
                    self._note(first, forcing, way, datum, items)
        if not (test or is_rare):
            self.current |= {x for x, items in pulled.items() if all(each.is_entire for each in items)}
        beside = self._emitter.first(first)
        before, after = (
            self._emitter.standalone(
                beside, "update", {item: way for items in moved.values() for item in items}, True, test
            )
            for way, moved in ((OUT, pulled), (IN, extents.pushed))
        )
        return before, after
