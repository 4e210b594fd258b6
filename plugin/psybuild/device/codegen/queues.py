"""`asynchronous`: puts consecutive kernels on a ring of queues, with waits only where dependences need them."""

from collections.abc import Sequence
from dataclasses import dataclass

from psybuild.device.codegen.emitter import Emitter
from psybuild.device.dialect import clause
from psybuild.device.planning.plan import Launch
from psybuild.device.summary.model import Node
from psybuild.hints.vocabulary import MAX_QUEUES
from psybuild.program.data import Datum
from psybuild.program.waits import Work, queue_up

_ANY_SHARED = Datum("*")


@dataclass(frozen=True)
class _Uses:
    reads: frozenset[Datum]
    writes: frozenset[Datum]

    def clashes(self, other: "_Uses") -> bool:
        return bool(self.writes & (other.reads | other.writes) or self.reads & other.writes)


def queue(nodes: Sequence[Node], launches: dict[int, Launch], size: int, emitter: Emitter) -> dict[Node, list[str]]:
    """Queues these kernels, and loops of only kernels. Writes the final wait, and returns each kernel's clauses."""
    work = []
    for node in _kernels(nodes, launches):
        assert node.candidate
        shared = launches[node.number].shared
        uses = [(_ANY_SHARED if datum in shared else datum, use) for datum, use in node.candidate.arrays.items()]
        work.append(Work(node, _Uses(frozenset(x for x, _ in uses), frozenset(x for x, use in uses if use.writes))))
    is_acc = emitter.syntax.model == "acc"
    at_end = queue_up(nodes, work, [True] * len(work), size, False, lambda node: (False, node.parts))
    beside = emitter.first(nodes[0])
    emitter.after(nodes[-1], emitter.directive(beside, clause("wait(", sorted(at_end)) if is_acc else "taskwait"))
    if is_acc:
        return {x.node: [f"async({x.queue})", clause("wait(", sorted(x.waits))] for x in work}
    # OpenMP has no queues, but tasks that depend on one variable run in order.
    ring = emitter.variable("integer", "queue", f"({MAX_QUEUES})")
    return {
        x.node: [
            clause("depend(in:", (f"{ring}({n})" for n in sorted(x.waits))),
            f"depend(inout:{ring}({x.queue}))",
            "nowait",
        ]
        for x in work
    }


def _kernels(nodes: Sequence[Node], launches: dict[int, Launch]) -> list[Node]:
    return [x for node in nodes for x in ([node] if node.number in launches else _kernels(node.parts[0], launches))]
