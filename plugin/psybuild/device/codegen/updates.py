"""Writes the update directives round host statements, and records each transfer."""

from collections.abc import Sequence
from dataclasses import replace

from psybuild.device.arrays.conditions import use_conditions
from psybuild.device.codegen.emitter import Around, Emitter
from psybuild.device.codegen.footprints import footprint_of, footprint_of_references
from psybuild.device.codegen.sections import Items, SectionFinder, Updates
from psybuild.device.codegen.transfers import TransferRecorder
from psybuild.device.codegen.update_placement import Needed, UpdatePlacement
from psybuild.device.dataflow.usage import include_uses
from psybuild.device.dialect import FROM, TO
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.summary.model import STATEMENT, SummaryNode, Uses
from psybuild.fortran import statements as s
from psybuild.fortran.tree import Node
from psybuild.program.arrays.data import Datum
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.footprint import Footprint

Switches = dict[Datum, str]  # arrays that may not exist while they are not used, each with the test that they are


class UpdateWriter:
    def __init__(self, emitter: Emitter, placement: UpdatePlacement, recorder: TransferRecorder) -> None:
        self._emitter = emitter
        self._plan = emitter.plan
        self._placement = placement
        self._recorder = recorder
        self.current: set[Datum] = set()  # arrays that have been copied whole to the host, and are still current there

    def write_around(self, nodes: Sequence[SummaryNode]) -> None:
        """Writes one set of updates round a run of nodes, out of each of which they can be hoisted."""
        emitter = self._emitter
        needed = self._placement.needed_in(nodes)
        if not needed:
            return
        numbers = [node.number for node in needed]
        nodes = [node for node in nodes if min(numbers) <= node.end and node.number <= max(numbers)]
        first = nodes[0]
        scope = emitter.location(first).scope
        statements = emitter.statements(nodes)
        has_calls = any(inner.accesses.calls for node in nodes for inner in node.walk())
        has_conditional_lines = any(line.conditional for node in nodes for line in emitter.location(node).lines)
        footprint = None if has_conditional_lines else footprint_of(statements, scope, has_calls)
        switches = self._switches(statements, scope, has_calls)
        is_unconditional = len(nodes) == 1 and emitter.location(first).is_simple and not has_calls
        updates = self._updates(first, needed, footprint, switches, is_unconditional)
        before, after = self._recorded(first, needed, updates, self._placement.condition(first))
        emitter.before(first, before)
        emitter.after(nodes[-1], after)

    def for_own_expressions(self, node: SummaryNode) -> Around:
        """The updates for a node, leaving aside its parts and its callees."""
        uses = self._plan.updates.get(node.number)
        if not uses:
            return Around([], [])
        location = self._emitter.location(node)
        calls = node.accesses.calls
        is_kernel = node.number in self._plan.launches
        footprint = None
        switches = {}
        if node.kind == STATEMENT and not is_kernel and node.number not in self._plan.barriers:
            footprint = footprint_of(location.statements, location.scope, bool(calls))
            switches = self._switches(location.statements, location.scope, bool(calls))
        elif location.is_simple:
            if len(calls) < 2:
                footprint = footprint_of_references(location.refs, location.statements, location.scope)
        elif node.parts and not (calls or is_kernel):
            footprint = footprint_of_references(location.refs, (), location.scope)
        updates = self._updates(node, {node: uses}, footprint, switches, location.is_simple and not calls)
        return self._recorded(node, {node: uses}, updates)

    def for_fallback(self, node: SummaryNode, kernel: Kernel) -> Around:
        """The updates round a kernel's loop where that runs on the host. This is rare, so they are not recorded."""
        assert node.candidate
        resident = self._plan.launches[node.number].resident
        uses = {datum: use for datum, use in node.candidate.arrays.items() if datum in resident}
        body = (kernel.loop.statement,)
        footprint = footprint_of(body, kernel.loop.scope, bool(kernel.callees.routines))
        switches = self._switches(body, kernel.loop.scope, has_calls=False)
        return self._directives(node, self._updates(node, {node: uses}, footprint, switches, is_unconditional=False))

    def _switches(self, statements: s.Body, scope: Scope, has_calls: bool) -> Switches:
        if not self._plan.maybe_absent:
            return {}
        hidden_from_callees = set() if scope.unit.routines else self._emitter.summary.dummies
        switches = {}
        for datum, test in use_conditions(statements, scope).items():
            if datum in self._plan.maybe_absent and (not has_calls or datum.root in hidden_from_callees):
                switches[datum] = test
        return switches

    def _updates(
        self,
        first: SummaryNode,
        needed: Needed,
        footprint: Footprint | None,
        switches: Switches,
        is_unconditional: bool,
    ) -> Updates:
        uses: Uses = {}
        for more in needed.values():
            include_uses(uses, more)
        scope = self._emitter.location(first).scope
        updates = SectionFinder(self._emitter, scope, footprint, is_unconditional).updates(uses)
        for moved in (updates.to_host, updates.to_device):
            for datum in moved.keys() & switches.keys():
                moved[datum] = [replace(item, tests=(switches[datum], *item.tests)) for item in moved[datum]]
        updates.to_host = {datum: items for datum, items in updates.to_host.items() if datum not in self.current}
        return updates

    def _recorded(self, first: SummaryNode, needed: Needed, updates: Updates, condition: str = "") -> Around:
        """The directives, once their transfers are in the record."""
        for direction, moved in ((FROM, updates.to_host), (TO, updates.to_device)):
            for datum, items in moved.items():
                forcing = _forcing(datum, direction, needed)
                if not (forcing.is_rare or all(item.is_rare for item in items)):
                    self._recorder.updated(first, forcing, direction, datum, items)
        if not condition:
            for datum, items in updates.to_host.items():
                if all(item.is_entire for item in items):
                    self.current.add(datum)
        return self._directives(first, updates, condition)

    def _directives(self, first: SummaryNode, updates: Updates, condition: str = "") -> Around:
        def update(moved: Items, direction: str) -> list[Node]:
            directions = {item: direction for items in moved.values() for item in items}
            return self._emitter.standalone(self._emitter.first_row(first), "update", directions, True, condition)

        return Around(update(updates.to_host, FROM), update(updates.to_device, TO))


def _forcing(datum: Datum, direction: str, needed: Needed) -> SummaryNode:
    """The first node that makes a transfer necessary."""
    users = [node for node, uses in needed.items() if datum in uses]
    writers = [node for node in users if needed[node][datum].writes]
    return writers[0] if direction == TO and writers else users[0]
