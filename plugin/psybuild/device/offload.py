"""Applies one file's part of the plan: makes its edits, records them and verifies the result."""

from dataclasses import dataclass, field, replace
from functools import partial

from psybuild.device.arrays.private_components import open_components
from psybuild.device.codegen.emitter import Emitter
from psybuild.device.codegen.launches import order_of
from psybuild.device.codegen.transfers import Transfers
from psybuild.device.codegen.writer import Writer
from psybuild.device.dialect import Syntax
from psybuild.device.kernels.kernel import Kernel, KernelAttempt
from psybuild.device.lowering.driver import Lowered
from psybuild.device.planning.plan import RoutinePlan
from psybuild.device.queries import Devices, Part
from psybuild.device.summary.files import Reading
from psybuild.errors import PsybuildError, UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.fortran.tree import Tree
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.request import Request
from psybuild.program.callees import callee_of
from psybuild.program.names import scoped
from psybuild.records.finding import DEVICE_DATA, VIOLATION, Finding
from psybuild.threads.analysis.sharing import PRIVATE
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.edit import Edit
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source
from psybuild.verify.api import Options, verify


@dataclass
class Offloaded:
    lowered: Lowered
    data: Edit  # declarations, and the directives that move data
    loops: Edit  # the kernels, which go inside those
    kernels: list[Loop] = field(default_factory=list)
    routines: set[Routine] = field(default_factory=set)  # that have a part in the plan


def offload(request: Request, hinted: HintedSource, devices: Devices, ledger: Ledger) -> Offloaded:
    """The edits for the file's part of the plan. They apply to the lowered tree, which `hinted.source` becomes."""
    model, reading = request.device_model, devices.read(request, hinted, ledger)
    part, source = devices.part(model, request.file), hinted.source
    made = Offloaded(reading.lowered, Edit(source), Edit(source))
    devices.check_is_as_planned(request.file, reading.outline)
    kernels, syntax = _record(reading, part, hinted, ledger), devices.syntax(model)
    for key, (routine, outliner, outline) in reading.outliners.items():
        if plan := part.routines.get(key):
            _check_promises(plan, routine, hinted, ledger)
            emitter = Emitter(
                source,
                routine,
                syntax,
                outliner.sites,
                plan.gapped,
                plan.doubtful,
                made.data,
            )
            transfers = Transfers(emitter, outline, plan, hinted, ledger)
            writer = Writer(emitter, outline, plan, kernels.get(key, {}), hinted, transfers)
            writer.write()
            emitter.add_declarations()
            made.loops.include(writer.loops)
            made.kernels += [each.loop for each in kernels.get(key, {}).values()]
            made.routines |= {routine} if plan.launches or plan.updates or plan.stays or plan.barriers else set()
            loops = [each.loop for each in kernels.get(key, {}).values()]
            _declare_externals(tuple(each.statement for each in loops), routine, source, syntax, made.data)
            _leave_to_threads(routine, plan, reading, hinted, key)
    _declare(part, source, syntax, made.data)
    made.data.include(open_components(part.opened, source))
    return made


def _record(reading: Reading, part: Part, hinted: HintedSource, ledger: Ledger) -> dict[str, dict[int, Kernel]]:
    """Records the loops that are offloaded or refused. Returns the kernels, by routine key and node number."""
    found: dict[str, dict[int, Kernel]] = {}
    refusals, left = list(reading.refusals), {loop.statement: each for loop, each in reading.attempts.items()}
    for key, (_, outliner, outline) in reading.outliners.items():
        plan = part.routines.get(key, RoutinePlan())
        for node in (each for each in outline.root.walk() if each.candidate):
            attempt = left.pop(next(x for x in outliner.sites[node.number].statements if x in left))
            if node.number in plan.launches:
                found.setdefault(key, {})[node.number] = attempt.parallel
                _applied(attempt, hinted, ledger)
            elif node.number in plan.refused:
                refusals.append((attempt.parallel.given, attempt.loop, Refusal(plan.refused[node.number])))
                within = Refusal(f"the whole loop over {attempt.loop.variable} stays on the host")
                refusals += [
                    (replace(attempt.parallel.given, required=False), x, within) for x in list(attempt.loop.walk())[1:]
                ]
            else:
                ledger.reserve(node.candidate.changes if node.candidate else 0)
    never = Refusal("it never runs in this build, or no line can be added beside it")
    refusals += [(each.parallel.given, each.loop, never) for each in left.values()]
    kernels = [each.loop for some in found.values() for each in some.values()]
    told = {hinted.source.origin_of(each.first) for loop in kernels for each in loop.walk()}
    for given, loop, refusal in sorted(refusals, key=lambda each: each[1].first):
        line, is_made = hinted.source.origin_of(loop.first), loop.head.lowered
        if not (is_made and (line in told or not loop.counts)):  # report an array assignment only once
            ledger.refuse(given, loop, hinted.source, refusal)
            told |= {line} if is_made else set()
    return found


def _applied(attempt: KernelAttempt, hinted: HintedSource, ledger: Ledger) -> None:
    kernel, source = attempt.parallel, hinted.source
    ledger.reserve(1 + len(attempt.promises()))
    asked, why = attempt.hints.get("collapse"), attempt.shallower
    if asked and why and len(kernel.nest) < (asked.value or 0):
        reason = f"only {len(kernel.nest)} of {asked.value} loops can be: {why.reason}"
        ledger.refuse(asked, kernel.loop, source, Refusal(reason, why.line, why.check))
    for promise in attempt.promises():
        ledger.applied(promise, [kernel.loop], source, {"names": promise.value})
    options = {
        "model": kernel.schedule,
        "collapse": len(kernel.nest) if kernel.nest[1:] else None,
        "order": [each.variable for each in order_of(kernel)] if order_of(kernel) != kernel.nest else None,
        "vector_length": kernel.width,
        "lanes": [lane[-1].variable for lane in kernel.lanes],
        PRIVATE: [name for name in kernel.sharing if matches(hinted.names(kernel.loop, "private"), [name])],
        "reductions": list(kernel.reductions),
    }
    ledger.applied(kernel.given, [kernel.loop], source, options)


def _check_promises(plan: RoutinePlan, routine: Routine, hinted: HintedSource, ledger: Ledger) -> None:
    for datum, cause in plan.broken[:1]:
        place = hinted.of(routine)["assume_on_device"].place
        name = "%".join((datum.root.rpartition(":")[2], *datum.path))
        message = f"the callers of '{routine.unit.name}' cannot keep '{name}' on the device: it {cause.why}"
        raise PsybuildError(f"{message}, at {cause.file}:{cause.line}", place.file, place.line)


def _leave_to_threads(routine: Routine, plan: RoutinePlan, reading: Reading, hinted: HintedSource, key: str) -> None:
    """Marks the loops that involve the device as taken, so that only loops wholly on the host are threaded."""
    outliner = reading.outliners[key][1]
    numbers = (*plan.launches, *plan.barriers, *plan.evictions, *plan.withdrawals)
    busy = [outliner.sites[number].statements[0].line for number in numbers]
    for loop in routine.loops:
        is_inside = any(
            outliner.sites[n].statements[0] is each.statement for n in plan.launches for each in loop.enclosing
        )
        if is_inside or any(loop.first <= line <= loop.last for line in busy):
            hinted.taken.add(loop)


def _declare_externals(body: s.Body, routine: Routine, source: Source, syntax: Syntax, edits: Edit) -> None:
    """Declares the externals that device code calls, as a caller cannot see the directives in their own files."""
    if syntax.model != "acc" or syntax.has(DeviceFault.NAMED_ROUTINE):
        return
    names = set[str]()
    for x, scope in scoped(body, routine.scope):
        for ref in references(*s.expressions(x)):
            callee = callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee)
            names.update(each.unit.name for each in (callee.specifics if callee else ()) if not each.unit.host)
    for name in sorted(names):
        edits.declare(routine, f"{syntax.sentinel} {syntax.routine(name)}")


def _declare(part: Part, source: Source, syntax: Syntax, edits: Edit) -> None:
    for routine in (each for each in source.routines if each.scope.key in part.on_device):
        edits.declare(routine, f"{syntax.sentinel} {syntax.routine()}")
        _declare_externals(routine.unit.body, routine, source, syntax, edits)
    for unit in source.units:
        if names := [x.rpartition(":")[2] for x in part.on_device if x.startswith(f"@{unit.name}:")]:
            last = unit.specification[-1]
            edits.after(last, source.tree.new_node(syntax.variables(names), last.number, syntax.sentinel))


def checked(tree: Tree, original: Source, request: Request, devices: Devices) -> tuple[Finding, ...]:
    """The verifier's findings on the finished text. Raises for a fault in the plan, as other files depend on it."""
    build, file = original.build, request.file
    allowance = partial(devices.resident, request.device_model)
    try:
        faults = verify(tree, original.tree, options=Options(build, file, ignores_directives=True)).findings
    except UsageError as error:  # the user's own text was read, so the fault is not theirs
        raise AssertionError(error.message) from None
    findings = () if faults else verify(tree, options=Options(build, file, allowance=allowance)).findings
    for fault in (*faults, *(x for x in findings if x.verdict == VIOLATION and x.check in DEVICE_DATA)):
        raise AssertionError(f"{fault.message}, in '{fault.routine}'")
    return findings
