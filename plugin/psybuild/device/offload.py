"""Applies one file's part of the plan: makes its edits, records them and verifies the result."""

from dataclasses import dataclass, field
from functools import partial

from psybuild.device.arrays.identities import name_of
from psybuild.device.arrays.private_components import publish
from psybuild.device.codegen.declarations import declare_externals, declare_on_device
from psybuild.device.codegen.emitter import Emitter
from psybuild.device.codegen.writer import RoutineWriter
from psybuild.device.lowering.driver import Lowered
from psybuild.device.planning.plan import RoutinePlan
from psybuild.device.queries import Devices
from psybuild.device.record import record_kernels
from psybuild.device.summary.files import RoutineAnalysis
from psybuild.errors import PsybuildError, UsageError
from psybuild.fortran.tree import Tree
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.request import Request
from psybuild.records.finding import DEVICE_DATA, VIOLATION, Finding
from psybuild.transform.edit import Edit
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
    analysis = devices.analyse(request, hinted, ledger)
    part = devices.part(request.device_model, request.file)
    devices.check_is_as_planned(request.file, analysis.summary)
    kernels = record_kernels(analysis, part, hinted, ledger)
    dialect = devices.dialect(request.device_model)
    offloaded = Offloaded(analysis.lowered, Edit(hinted.source), Edit(hinted.source))
    for key, analysed in analysis.routines.items():
        plan = part.routines.get(key)
        if plan is None:
            continue
        routine = analysed.routine
        own = kernels.get(key, {})
        _check_promises(plan, routine, hinted)
        emitter = Emitter(analysed, plan, dialect, offloaded.data)
        offloaded.loops.include(RoutineWriter(emitter, own, hinted, ledger).write())
        loops = [kernel.loop for kernel in own.values()]
        declare_externals(tuple(loop.statement for loop in loops), routine, dialect, offloaded.data)
        offloaded.kernels += loops
        if plan.launches or plan.updates or plan.regions or plan.barriers:
            offloaded.routines.add(routine)
        hinted.taken.update(_loops_involving_the_device(analysed, plan))
    declare_on_device(part.on_device, dialect, offloaded.data)
    offloaded.data.include(publish(part.published, hinted.source))
    return offloaded


def _check_promises(plan: RoutinePlan, routine: Routine, hinted: HintedSource) -> None:
    if plan.broken:
        datum, cause = plan.broken[0]
        place = hinted.of(routine)["assume_on_device"].place
        message = f"the callers of '{routine.unit.name}' cannot keep '{name_of(datum)}' on the device: it {cause.why}"
        raise PsybuildError(f"{message}, at {cause.file}:{cause.line}", place.file, place.line)


def _loops_involving_the_device(analysed: RoutineAnalysis, plan: RoutinePlan) -> list[Loop]:
    """Only the other loops, which are wholly on the host, may be threaded."""
    kernels = {analysed.locations[number].statements[0] for number in plan.launches}
    busy = (*plan.launches, *plan.barriers, *plan.deletions, *plan.evictions)
    rows = [analysed.locations[number].statements[0].line for number in busy]
    loops = []
    for loop in analysed.routine.loops:
        is_in_a_kernel = any(outer.statement in kernels for outer in loop.enclosing)
        if is_in_a_kernel or any(loop.first <= row <= loop.last for row in rows):
            loops.append(loop)
    return loops


def checked(tree: Tree, original: Source, request: Request, devices: Devices) -> tuple[Finding, ...]:
    """The verifier's findings on the finished text. Raises for a fault in the plan, as other files depend on it."""
    comparing = Options(original.build, request.file, ignores_directives=True)
    try:
        faults = verify(tree, original.tree, options=comparing).findings
    except UsageError as error:  # the user's own text was read, so the fault is not theirs
        raise AssertionError(error.message) from None
    if faults:
        raise _plan_fault(faults[0])
    allowance = partial(devices.resident, request.device_model)
    findings = verify(tree, options=Options(original.build, request.file, allowance=allowance)).findings
    for finding in findings:
        if finding.verdict == VIOLATION and finding.check in DEVICE_DATA:
            raise _plan_fault(finding)
    return findings


def _plan_fault(finding: Finding) -> AssertionError:
    return AssertionError(f"{finding.message}, in '{finding.routine}'")
