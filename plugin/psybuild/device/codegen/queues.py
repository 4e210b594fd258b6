"""`asynchronous`: puts consecutive kernels on a ring of queues, with waits only where dependences need them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from psybuild.device.codegen.emitter import Emitter
from psybuild.device.codegen.launches import is_in_place, map_types_of, switches_of
from psybuild.device.dialect import TO, TOFROM, clause
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.summary.model import LOOP, SummaryNode
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.hints.vocabulary import MAX_QUEUES
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.program.arrays.data import Datum
from psybuild.program.waits import Work, queue_up
from psybuild.transform.refusal import Refusal

_ANY_ALIASED = Datum("*")


class _Arrays(NamedTuple):
    reads: frozenset[Datum]
    writes: frozenset[Datum]

    def clashes(self, other: "_Arrays") -> bool:
        return bool(self.writes & (other.reads | other.writes) or self.reads & other.writes)


class QueueWriter:
    def __init__(self, emitter: Emitter, kernels: Mapping[int, Kernel], hinted: HintedSource, ledger: Ledger) -> None:
        self._emitter = emitter
        self._plan = emitter.plan
        self._kernels = kernels
        self._hinted = hinted
        self._ledger = ledger
        self.clauses: dict[SummaryNode, list[str]] = {}  # of the kernels that are queued

    def ring_size(self, node: SummaryNode) -> int:
        """The number of queues for a plain kernel that may be queued, or a loop of only such kernels. Otherwise 0."""
        plan = self._plan
        if node.number in plan.updates or node.number in plan.entries or node in self.clauses:
            return 0
        if kernel := self._kernels.get(node.number):
            given = self._hinted.around(kernel.loop, "asynchronous")
            return given.value if given and self._can_be_queued(kernel, node) else 0
        if not (node.kind == LOOP and node.stands_alone and self._has_a_plain_header(node)):
            return 0
        if any(node.encloses(region.first) for region in plan.regions):
            return 0
        return min(map(self.ring_size, node.parts[0]), default=0)

    def _can_be_queued(self, kernel: Kernel, node: SummaryNode) -> bool:
        launch = self._plan.launches[node.number]
        shares_scalars = kernel.reductions or kernel.data.structures or kernel.data.maps_frame
        maps_alone = launch.scalars or launch.has_aliased_parts or switches_of(kernel, self._plan)
        return is_in_place(kernel, self._plan) and not (shares_scalars or maps_alone)

    def _has_a_plain_header(self, loop: SummaryNode) -> bool:
        do = self._emitter.location(loop).statements[0]
        return isinstance(do, s.Do) and bool(do.variable) and all(ref.bare for ref in references(*s.expressions(do)))

    def queue(self, nodes: Sequence[SummaryNode]) -> list[SummaryNode]:
        """Queues the kernels in these nodes, and returns them. Returns none if they may not be queued.

        Their arrays are mapped before the first starts, or copies could overtake others.
        """
        emitter = self._emitter
        size = min(map(self.ring_size, nodes))
        kernels = [inner for node in nodes for inner in node.walk() if inner.number in self._kernels]
        if not self._record(kernels, size):
            return []
        beside = emitter.first_row(nodes[0])
        construct = emitter.dialect.data_construct
        clauses = emitter.dialect.map_clauses(self._map_types(nodes, kernels))
        if clauses:
            emitter.before(nodes[0], [emitter.directive(beside, construct, *clauses)])
        work = [Work(kernel, self._arrays_of(kernel)) for kernel in kernels]
        pending = queue_up(nodes, work, [True for _ in work], size, False, lambda node: (False, node.parts))
        wait = clause("wait(", sorted(pending)) if emitter.dialect.model == "acc" else "taskwait"
        emitter.after(nodes[-1], [emitter.directive(beside, wait)])
        self.clauses |= {each.node: self._clauses_for(each) for each in work}
        if clauses:
            emitter.after(nodes[-1], [emitter.directive(beside, f"end {construct}")])
        return kernels

    def _record(self, kernels: list[SummaryNode], size: int) -> bool:
        """Records that the kernels are queued. Returns False if the runtime or the limit on changes forbids it."""
        loops = [self._kernels[node.number].loop for node in kernels]
        given = self._hinted.around(loops[0], "asynchronous")
        assert given
        if self._plan.why_no_queues:
            self._ledger.refuse(given, loops[0], self._emitter.source, Refusal(self._plan.why_no_queues))
            return False
        if not self._ledger.reserve():
            return False
        self._ledger.applied(given, loops, self._emitter.source, {"queues": size})
        return True

    def _map_types(self, nodes: Sequence[SummaryNode], kernels: list[SummaryNode]) -> dict[str, str]:
        """Those of the kernels' arrays that no data construct of this routine surely holds."""
        plan = self._plan
        held = set[Datum]()
        if not (plan.deletions or plan.barriers):
            constructs = (region for region in plan.regions if region.is_structured)
            held = {region.datum for region in constructs if region.covers(nodes[0]) and region.covers(nodes[-1])}
        map_types: dict[str, str] = {}
        for node in kernels:
            kernel = self._kernels[node.number]
            launch = plan.launches[node.number]
            for text, map_type in map_types_of(kernel, launch).items():
                datum = kernel.data.arrays[text].datum
                if datum not in held:
                    comes_back = datum in launch.aliased or TOFROM in (map_type, map_types.get(text))
                    map_types[text] = TOFROM if comes_back else TO
        return map_types

    def _arrays_of(self, kernel: SummaryNode) -> _Arrays:
        assert kernel.candidate
        aliased = self._plan.launches[kernel.number].aliased
        uses = [(_ANY_ALIASED if datum in aliased else datum, use) for datum, use in kernel.candidate.arrays.items()]
        return _Arrays(frozenset(datum for datum, _ in uses), frozenset(datum for datum, use in uses if use.writes))

    def _clauses_for(self, work: Work) -> list[str]:
        waits = sorted(work.waits)
        if self._emitter.dialect.model == "acc":
            return [f"async({work.queue})", clause("wait(", waits)]
        # OpenMP has no queues, but tasks that depend on one variable run in order.
        ring = self._emitter.variable("integer", "queue", f"({MAX_QUEUES})")
        awaited = [f"{ring}({queue})" for queue in waits]
        return [clause("depend(in:", awaited), f"depend(inout:{ring}({work.queue}))", "nowait"]
