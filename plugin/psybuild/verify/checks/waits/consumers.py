"""Finds the statements that use what is in flight, and reports one finding for each wait that is missing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from psybuild.records.finding import Related, Wait
from psybuild.verify.checks.results import Results, cite, describe, name_of, verdict_of
from psybuild.verify.checks.teams import has_one_thread
from psybuild.verify.checks.waits.in_flight import after
from psybuild.verify.checks.waits.queues import Events, Flight, Knowledge, Operation, State, can_be
from psybuild.verify.dependence.overlap import aliasable, may_alias, same_storage
from psybuild.verify.model.graph import Access, Node
from psybuild.verify.symbolic.solver import Answer

Test = Callable[[Flight, Knowledge, Access, Access], Answer]


@dataclass(frozen=True)
class Hazard:
    """A conflict between an access of an operation in flight (`produced`) and a later access (`consumed`)."""

    answer: Answer
    flight: Flight
    produced: Access
    consumed: Access


def hazards(node: Node, state: State, accesses: list[Access], test: Test) -> Iterator[Hazard]:
    """Yield the node's most certain conflict with each operation in flight."""
    for flight, known in state.items():
        operation = flight.operation
        worst = None
        flight = replace(flight, doubtful=True) if known.blurred else flight
        for consumed in accesses:
            candidates = operation.accesses if aliasable(consumed) else operation.by_variable.get(consumed.variable, ())
            for produced in candidates:
                if not (produced.write or consumed.write) or (worst and worst.answer == Answer.CERTAIN):
                    continue
                answer = Answer.PERHAPS if may_alias(produced, consumed) else Answer.NEVER
                if same_storage(produced, consumed):
                    answer = test(flight, known, produced, consumed)
                answer = min(answer, Answer.PERHAPS) if flight.doubtful else answer
                if answer > (worst.answer if worst else Answer.NEVER):
                    worst = Hazard(answer, flight, produced, consumed)
        if worst:
            yield worst


def live_queue(state: State, queues: set[str]) -> list[Operation]:
    """The operations in flight on these queues, in source order."""
    operations = {flight.operation for flight in state if flight.operation.queue in queues}
    return sorted(operations, key=lambda operation: operation.node.order)


def dump(operations: list[Operation]) -> list[Related]:
    """Notes that list what each operation in flight writes and reads."""

    def names(operation: Operation, write: bool) -> str:
        found = list(dict.fromkeys(name_of(access) for access in operation.accesses if access.write == write))
        if not found:
            return ""
        listed = found if len(found) <= 6 else [*found[:6], "..."]
        return f"{'writes' if write else 'reads'} {', '.join(listed)}"

    return [
        Related(
            op.line,
            f"in flight on {op.queue}: {op.what} {'; '.join(filter(None, (names(op, True), names(op, False))))}",
        )
        for op in operations
    ]


class Reporter:
    """Reports missing waits. Once a wait has been suggested, the operations it would drain are not reported again."""

    def __init__(self, results: Results, check: str) -> None:
        self.results = results
        self.check = check
        self.covered: dict[Operation, Answer] = {}

    def report(self, found: list[Hazard], state: State, anchor: Callable[[Hazard], int], place: Related) -> None:
        for hazard in found:
            self.results.taint(anchor(hazard), verdict_of(hazard.answer))
        fresh = [h for h in found if h.answer > self.covered.get(h.flight.operation, Answer.NEVER)]
        if not fresh:
            return
        first = min(fresh, key=lambda h: (-h.answer, h.flight.operation.node.order))
        producers = [h.flight.operation for h in fresh if h.answer == first.answer]
        live = live_queue(state, {operation.queue for operation in producers})
        for operation in live:
            self.covered[operation] = max(first.answer, self.covered.get(operation, Answer.NEVER))
        operation = first.flight.operation
        name = name_of(first.consumed)
        action = "writing" if first.produced.write else "reading"
        when = " of an earlier iteration" if first.flight.loop else ""
        message = f"{describe(first.consumed)} while {operation.what}{when} may still be {action} {first.produced.text}"
        fix = f"put {covering_wait(producers)} before {place.text}"
        if first.answer != Answer.CERTAIN:
            reason = "something that is not modelled may have waited for it" if first.flight.doubtful else ""
            reason = (
                reason
                or has_one_thread(operation.region) * "with no team, compilers run it at once, but they need not"
                or first.consumed.doubt
                or first.produced.doubt
                or "whether they overlap depends on unknown values"
            )
            message = f"{message}; {reason}"
            fix = f"if they overlap, {fix}"
        related = [*cite(first.produced), *dump(live), Related(place.line, "the wait belongs before this line")]
        verdict = verdict_of(first.answer)
        self.results.add(self.check, verdict, first.consumed.node.line, name, message, fix, anchor(first), related)


def covering_wait(operations: list[Operation]) -> str:
    """The text of the waits that would cover these operations, merged into one where the language allows."""
    ordered = sorted(operations, key=lambda operation: operation.node.order)
    waits = list(dict.fromkeys(operation.wait for operation in ordered))
    if all(wait.startswith("!$acc wait") for wait in waits) and len(waits) > 1:
        queues = [wait.partition("(")[2][:-1] for wait in waits]
        waits = [f"!$acc wait({','.join(queues)})" if all(queues) else "!$acc wait"]
    return " and ".join(f"'{wait}'" if wait.startswith(("!$", "call")) else wait for wait in waits)


def drained_by_waits(states: dict[Node, State], events: Events) -> Iterator[tuple[int, str, list[Operation]]]:
    for node, drains in events.drains.items():
        for drain in (drain for drain in drains if drain.line and node in states and not node.via):
            state = {
                flight: known for flight, known in states[node].items() if events.thread or can_be(flight, known, node)
            }
            rest = after(drain, node, state)
            done = {flight.operation for flight, known in state.items() if rest.get(flight) != known}
            done |= {events.issues[node]} if node in events.issues else set()
            yield drain.line, drain.kind, sorted(done, key=lambda operation: operation.node.order)


def record_waits(results: Results, states: dict[Node, State], events: Events) -> None:
    """Record what each wait drained. A barrier waits for both threads and tasks, so entries for one line are merged."""
    for line, kind, operations in drained_by_waits(states, events):
        earlier = next((wait for wait in results.waits if wait.line == line), None)
        results.waits = [wait for wait in results.waits if wait is not earlier]
        drained = (*(earlier.drained if earlier else ()), *(Related(op.line, op.what) for op in operations))
        results.waits.append(Wait(results.routine, line, kind, tuple(dict.fromkeys(drained))))
