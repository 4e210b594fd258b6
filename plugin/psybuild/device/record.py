"""Records which of a file's loops the plan offloads, and why it leaves each of the others."""

from dataclasses import replace

from psybuild.device.codegen.launches import loop_order
from psybuild.device.kernels.attempt import KernelAttempt
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.planning.plan import RoutinePlan
from psybuild.device.queries import FilePlan
from psybuild.device.summary.files import FileAnalysis
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.threads.analysis.sharing import PRIVATE
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source

Kernels = dict[str, dict[int, Kernel]]  # by routine key and node number
Refused = list[tuple[Given, Loop, Refusal]]


def record_kernels(analysis: FileAnalysis, part: FilePlan, hinted: HintedSource, ledger: Ledger) -> Kernels:
    """Returns the kernels that the plan launches."""
    kernels: Kernels = {}
    refused = list(analysis.refusals)
    waiting = {loop.statement: attempt for loop, attempt in analysis.attempts.items()}
    for key, routine in analysis.routines.items():
        plan = part.routines.get(key, RoutinePlan())
        for node in routine.summary.root.walk():
            if node.candidate is None:
                continue
            statements = routine.locations[node.number].statements
            attempt = waiting.pop(next(statement for statement in statements if statement in waiting))
            if node.number in plan.launches:
                kernels.setdefault(key, {})[node.number] = attempt.kernel
                _record_applied(attempt, hinted, ledger)
            elif node.number in plan.refused:
                refused += _refused_nest(attempt, plan.refused[node.number])
            else:
                ledger.reserve(node.candidate.changes)
    never = Refusal("it never runs in this build, or no line can be added beside it")
    refused += [(attempt.kernel.given, attempt.loop, never) for attempt in waiting.values()]
    _record_refused(refused, kernels, hinted.source, ledger)
    return kernels


def _refused_nest(attempt: KernelAttempt, why: str) -> Refused:
    given = attempt.kernel.given
    outer, *inner = attempt.loop.walk()
    within = Refusal(f"the whole loop over {outer.variable} stays on the host")
    return [(given, outer, Refusal(why)), *((replace(given, required=False), loop, within) for loop in inner)]


def _record_refused(refused: Refused, kernels: Kernels, source: Source, ledger: Ledger) -> None:
    """An array assignment is reported only once, however many loops it was lowered to."""
    reported = set[int]()
    for in_routine in kernels.values():
        for kernel in in_routine.values():
            reported.update(source.origin_of(loop.first) for loop in kernel.loop.walk())
    for given, loop, refusal in sorted(refused, key=lambda each: each[1].first):
        if loop.head.lowered:
            origin = source.origin_of(loop.first)
            if origin in reported or not loop.counts:
                continue
            reported.add(origin)
        ledger.refuse(given, loop, source, refusal)


def _record_applied(attempt: KernelAttempt, hinted: HintedSource, ledger: Ledger) -> None:
    kernel = attempt.kernel
    source = hinted.source
    depth = len(kernel.nest)
    ledger.reserve(1 + len(attempt.promises()))
    collapse = attempt.hints.get("collapse")
    if collapse and (why := attempt.shallower) and depth < (collapse.value or 0):
        reason = f"only {depth} of {collapse.value} loops can be: {why.reason}"
        ledger.refuse(collapse, kernel.loop, source, Refusal(reason, why.line, why.check))
    for promise in attempt.promises():
        ledger.applied(promise, [kernel.loop], source, {"names": promise.value})
    order = loop_order(kernel)
    options = {
        "model": kernel.schedule,
        "collapse": depth if depth > 1 else None,
        "order": [loop.variable for loop in order] if order != kernel.nest else None,
        "vector_length": kernel.vector_length,
        "lanes": [lane[-1].variable for lane in kernel.lanes],
        PRIVATE: [name for name in kernel.sharing if matches(hinted.names(kernel.loop, "private"), [name])],
        "reductions": list(kernel.reductions),
    }
    ledger.applied(kernel.given, [kernel.loop], source, options)
