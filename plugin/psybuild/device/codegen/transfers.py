"""Records one routine's transfers between the host and the device, each with its reason."""

from collections.abc import Iterable, Sequence

from psybuild.device.arrays.local_names import spelling_of
from psybuild.device.codegen.data_regions import Held
from psybuild.device.codegen.emitter import Emitter, Item
from psybuild.device.codegen.launches import ways_of
from psybuild.device.dataflow.graph import name_of
from psybuild.device.dataflow.usage import Cause
from psybuild.device.dialect import BOTH, IN, OUT
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.planning.plan import Launch, RoutinePlan
from psybuild.device.summary.model import BRANCH, LOOP, Node, RoutineOutline
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.program.data import Datum
from psybuild.records.origins import Place
from psybuild.records.record import Pass, Transfer
from psybuild.transform.refusal import Refusal


class Transfers:
    def __init__(
        self, emitter: Emitter, outline: RoutineOutline, plan: RoutinePlan, hinted: HintedSource, ledger: Ledger
    ) -> None:
        self._emitter, self._outline, self._plan, self._hinted, self._ledger = emitter, outline, plan, hinted, ledger
        for node in (each for each in outline.root.walk() if each.number in plan.passes):
            found, place = plan.passes[node.number], self._place(node)
            end = (
                ledger.place(emitter.source, emitter.sites[node.number].lines[-1].number)
                if emitter.sites[node.number].lines
                else None
            )
            routines = tuple(f"{file}:{name}" for file, name in found.routines)
            ledger.passes.append(
                Pass(outline.name, place, (end or place).line, found.launches, routines, found.unplanned)
            )

    def _place(self, node: Node) -> Place:
        line = self._emitter.sites[node.number].statements[0].line
        return self._ledger.place(self._emitter.source, line) or Place("", 0)

    def _add(
        self,
        node: Node,
        way: str,
        datum: Datum,
        section: str,
        reason: str,
        cause: Cause | None = None,
        once: bool = False,
    ) -> None:
        around = [each for each in self._outline.root.walk() if each.number < node.number <= each.end]
        repeated = not once and (self._plan.is_repeated or any(each.kind == LOOP for each in around))
        if cause and cause.why and repeated:
            reason += f", as it {cause.why}"
        cause = cause if cause and (repeated or not cause.why) else None
        scope = self._emitter.sites[node.number].scope
        spelling = spelling_of(datum, scope)
        root = spelling.name if spelling else name_of(Datum(datum.root))
        self._ledger.transfers.append(
            Transfer(
                self._outline.name,
                "%".join((root, *datum.path)),
                way,
                self._place(node),
                reason,
                section,
                Place(cause.file, cause.line) if cause and cause.file else None,
                repeated=repeated,
                conditional=self._plan.is_occasional or any(each.kind == BRANCH for each in around),
            )
        )

    def updated(self, first: Node, forcing: Node, way: str, datum: Datum, items: list[Item]) -> None:
        """Records an update that stands before `first`, and that the statement `forcing` makes necessary."""
        place, section = self._place(forcing), " and ".join(each.section for each in items if each.section)
        self._add(
            first,
            way,
            datum,
            section,
            f"the host {'writes' if way == IN else 'uses'} it",
            Cause("", place.file, place.line),
        )

    def held(self, held: Iterable[Held], nodes: Sequence[Node]) -> None:
        for each in held:
            cause = self._plan.causes.get(each.stay.datum) if not each.stay.pauses else None
            for way, crosses, when in ((IN, each.enters, "begins"), (OUT, each.leaves, "ends")):
                if crosses and not each.stay.is_covered:
                    reason = f"its stay on the device {when} here"
                    self._add(nodes[0] if way == IN else nodes[-1], way, each.stay.datum, "", reason, cause)

    def paused(self, held: Iterable[Held], node: Node) -> None:
        for each in held:
            cause = self._plan.causes[each.stay.datum]
            for way in (OUT, IN):
                self._add(node, way, each.stay.datum, "", "it leaves the device for a while", cause)

    def withdrawn(self, data: Iterable[Datum], node: Node) -> None:
        for datum in data:
            for way in (OUT, IN):
                self._add(node, way, datum, "", "it leaves the device for a while, as unseen code may use it")

    def entered(self, data: Iterable[Datum], node: Node) -> None:
        for datum in data:
            self._add(node, IN, datum, "", "it goes to the device when it is first needed there, and stays", once=True)

    def launched(self, kernel: Kernel, launch: Launch, node: Node) -> None:
        for text, way in ways_of(kernel, launch).items():
            if (datum := kernel.needs.arrays[text].located.datum) in launch.copied:
                cause = launch.copied[datum]
                for each in (IN, OUT)[: 1 + (way == BOTH)]:
                    self._add(node, each, datum, "", "the kernel copies it", cause)

    def queued(self, kernels: list[Kernel], size: int) -> bool:
        """Records that the kernels are queued. Returns False if the runtime or the limit on changes forbids it."""
        given = self._hinted.around(kernels[0].loop, "asynchronous")
        if given and self._plan.why_no_queues:
            self._ledger.refuse(given, kernels[0].loop, self._emitter.source, Refusal(self._plan.why_no_queues))
        elif given and self._ledger.reserve():
            self._ledger.applied(given, [each.loop for each in kernels], self._emitter.source, {"queues": size})
            return True
        return False
