"""Where updates go round host statements: as far out as saves transfers, and only on the paths that need them."""

from collections.abc import Iterable

from psybuild.device.arrays.conditions import Invariants
from psybuild.device.arrays.local_names import local_name
from psybuild.device.codegen.emitter import Emitter
from psybuild.device.summary.model import BRANCH, LOOP, STATEMENT, SummaryNode, Uses
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references

Needed = dict[SummaryNode, Uses]  # the updates that the plan asks for, by the node whose own expressions need them


class UpdatePlacement:
    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        self._plan = emitter.plan
        self._region_edges = set[int]()  # the nodes beside which arrays enter or leave the device
        for region in self._plan.regions:
            self._region_edges.update((region.first, region.last), region.exits, *region.pauses)

    def needed_in(self, nodes: Iterable[SummaryNode]) -> Needed:
        updates = self._plan.updates
        return {inner: updates[inner.number] for node in nodes for inner in node.walk() if inner.number in updates}

    def is_quiet(self, node: SummaryNode) -> bool:
        """Whether nothing in the node uses the device, or allocates, frees or repoints an array."""
        plan = self._plan
        for inner in node.walk():
            if inner.accesses.allocations or inner.accesses.pointer_assignments:
                return False
            if any(
                inner.number in planned for planned in (plan.launches, plan.barriers, plan.evictions, plan.reentries)
            ):
                return False
        return not any(map(node.encloses, self._region_edges))

    def can_share(self, node: SummaryNode) -> bool:
        """Whether the node can share updates with its neighbours."""
        return self.can_hoist(node) and not self._is_crossed_by_a_jump(node) and not self.condition(node)

    def can_hoist(self, node: SummaryNode) -> bool:
        """Whether all the node's updates can go outside it, and should."""
        location = self._emitter.location(node)
        is_label = isinstance(location.statements[0], s.Label) and not node.parts
        if is_label or not (node.stands_alone and self.is_quiet(node)):
            return False
        needed = self.needed_in([node])
        if not needed or node.kind == STATEMENT:
            return True
        if node.kind == BRANCH and not node.is_threaded:
            return False
        writes = any(use.writes for uses in needed.values() for use in uses.values())
        if writes and self._is_crossed_by_a_jump(node):
            return False
        names = [local_name(datum, location.scope) for uses in needed.values() for datum in uses]
        if not all(names):
            return False
        is_conditional = any(inner.kind == BRANCH and self.needed_in(inner.children) for inner in node.walk())
        is_tiled = any(name and name.has_containers for name in names)
        return not (is_conditional or is_tiled) or node.is_threaded or self._is_loop_over_data(node, needed)

    def _is_crossed_by_a_jump(self, node: SummaryNode) -> bool:
        summary = self._emitter.summary
        return bool(summary.exits_from(node.numbers)) or summary.jumps_into(node.numbers)

    def _is_loop_over_data(self, node: SummaryNode, needed: Needed) -> bool:
        """Whether the node is a loop whose counter picks parts of the arrays that need updates."""
        statements = s.walk(self._emitter.location(node).statements[:1])
        outermost = next((statement for statement in statements if isinstance(statement, s.Do)), None)
        if node.kind != LOOP or outermost is None:
            return False
        for inner, uses in needed.items():
            subscripts = [arg for ref, _, _ in self._emitter.location(inner).refs for arg in ref.args]
            if any(ref.name == outermost.variable for ref in references(*subscripts)) or node.sliced & uses.keys():
                return True
        return False

    def condition(self, node: SummaryNode) -> str:
        """The condition that guards all of a loop's array uses, if it can be tested before the loop too. Else empty."""
        needed = self.needed_in([node]) if node.kind == LOOP else {}
        if not needed:
            return ""
        branches = (inner for inner in node.walk() if inner.kind == BRANCH)
        branch = next((each for each in branches if self.needed_in(each.parts[0]).keys() == needed.keys()), None)
        if branch is None or branch.shadowed != node.shadowed:
            return ""
        statement = self._emitter.location(branch).statements[0]
        first_inside = self._emitter.location(branch.parts[0][0]).statements[0]
        if not (isinstance(statement, s.If) and first_inside in statement.then):
            return ""
        loop = self._emitter.location(node)
        return Invariants(loop.statements, loop.scope).text(statement.condition, loop.scope)
