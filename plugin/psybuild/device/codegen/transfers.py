"""Records one routine's transfers between the host and the device, each with its reason."""

from collections.abc import Iterable, Sequence

from psybuild.device.arrays.identities import variable_name
from psybuild.device.arrays.local_names import local_name
from psybuild.device.codegen.data_regions import MappedRegion
from psybuild.device.codegen.emitter import Emitter
from psybuild.device.codegen.launches import map_types_of
from psybuild.device.codegen.list_items import ListItem
from psybuild.device.dataflow.usage import Cause
from psybuild.device.dialect import FROM, TO, TOFROM
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.summary.model import BRANCH, LOOP, SummaryNode
from psybuild.policy.ledger import Ledger
from psybuild.program.arrays.data import Datum
from psybuild.records.origins import Place
from psybuild.records.record import Pass, Transfer


class TransferRecorder:
    def __init__(self, emitter: Emitter, ledger: Ledger) -> None:
        self._emitter = emitter
        self._summary = emitter.summary
        self._plan = emitter.plan
        self._ledger = ledger

    def loop_passes(self) -> None:
        """Records the outermost loops that launch kernels, by which the report groups transfers."""
        for loop in self._summary.root.walk():
            if planned := self._plan.passes.get(loop.number):
                start = self._place(loop)
                lines = self._emitter.location(loop).lines
                end = self._ledger.place(self._emitter.source, lines[-1].number) if lines else None
                routines = tuple(f"{file}:{name}" for file, name in planned.routines)
                last_line = (end or start).line
                recorded = Pass(self._summary.name, start, last_line, planned.launches, routines, planned.unplanned)
                self._ledger.passes.append(recorded)

    def updated(
        self, first: SummaryNode, forcing: SummaryNode, direction: str, datum: Datum, items: list[ListItem]
    ) -> None:
        """Records an update that stands before `first`, and that the statement `forcing` makes necessary."""
        place = self._place(forcing)
        reason = "the host writes it" if direction == TO else "the host uses it"
        sections = " and ".join(item.section for item in items if item.section)
        self._add(first, direction, datum, reason, Cause("", place.file, place.line), sections)

    def regions(self, regions: Iterable[MappedRegion], nodes: Sequence[SummaryNode]) -> None:
        for region, copies_in, copies_out in regions:
            if region.is_covered:
                continue
            cause = None if region.pauses else self._plan.causes.get(region.datum)
            if copies_in:
                self._add(nodes[0], TO, region.datum, "its stay on the device begins here", cause)
            if copies_out:
                self._add(nodes[-1], FROM, region.datum, "its stay on the device ends here", cause)

    def paused(self, regions: Iterable[MappedRegion], node: SummaryNode) -> None:
        for mapped in regions:
            for direction in (FROM, TO):
                self._add(
                    node, direction, mapped.datum, "it leaves the device for a while", self._plan.causes[mapped.datum]
                )

    def evicted(self, data: Iterable[Datum], node: SummaryNode) -> None:
        for datum in data:
            for direction in (FROM, TO):
                self._add(node, direction, datum, "it leaves the device for a while, as unseen code may use it")

    def entered(self, data: Iterable[Datum], node: SummaryNode) -> None:
        for datum in data:
            self._add(node, TO, datum, "it goes to the device when it is first needed there, and stays", once=True)

    def launched(self, kernel: Kernel, node: SummaryNode) -> None:
        launch = self._plan.launches[node.number]
        for text, map_type in map_types_of(kernel, launch).items():
            datum = kernel.data.arrays[text].datum
            if datum in launch.copied:
                for direction in (TO, FROM) if map_type == TOFROM else (TO,):
                    self._add(node, direction, datum, "the kernel copies it", launch.copied[datum])

    def _place(self, node: SummaryNode) -> Place:
        row = self._emitter.location(node).statements[0].line
        return self._ledger.place(self._emitter.source, row) or Place("", 0)

    def _add(
        self,
        node: SummaryNode,
        direction: str,
        datum: Datum,
        reason: str,
        cause: Cause | None = None,
        section: str = "",
        once: bool = False,
    ) -> None:
        around = {outer.kind for outer in self._summary.root.walk() if outer.encloses(node.number)}
        is_repeated = not once and (self._plan.is_repeated or LOOP in around)
        if cause and cause.why:
            if is_repeated:
                reason += f", as it {cause.why}"
            else:
                cause = None  # a transfer that is made once needs no excuse
        name = local_name(datum, self._emitter.location(node).scope)
        root = name.name if name else variable_name(datum.root)
        self._ledger.transfers.append(
            Transfer(
                self._summary.name,
                "%".join((root, *datum.path)),
                direction,
                self._place(node),
                reason,
                section,
                Place(cause.file, cause.line) if cause and cause.file else None,
                repeated=is_repeated,
                conditional=self._plan.is_occasional or BRANCH in around,
            )
        )
