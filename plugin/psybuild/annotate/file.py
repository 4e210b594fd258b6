"""The entry points of `annotate`: annotating a file, and listing the routines that its threaded loops will call."""

import os
import traceback
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from psybuild.annotate.extras import Extras
from psybuild.errors import PsybuildError, UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.tree import Tree, print_tree, read_back
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.request import Request
from psybuild.program.build import Build
from psybuild.program.calls import Calls
from psybuild.records.finding import NOT_PROVEN, Finding
from psybuild.records.origins import Origins
from psybuild.records.record import Message, Pass, Target, Transfer, Transformation
from psybuild.reshaping.preparation import prepared, source_of
from psybuild.threads.analysis.stack import keep_off_the_stack
from psybuild.threads.chooser import Chooser, called_on_threads
from psybuild.threads.parallel import thread
from psybuild.threads.parallel_region import ParallelRegion
from psybuild.threads.proposals import Proposals
from psybuild.threads.simd import vectorise
from psybuild.transform.edit import Edit, nested_edits
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source
from psybuild.verify.api import Options, verify, worth_checking

if TYPE_CHECKING:
    from psybuild.device.queries import Devices

_WAY_ROUND = "; to go on, exclude the file from the site"


@dataclass(frozen=True)
class Annotated:
    text: str
    lines: tuple[int, ...]  # for each output line, the input line that it is or stands for
    transformations: tuple[Transformation, ...] = ()
    notes: tuple[Message, ...] = ()
    findings: tuple[Finding, ...] = ()
    unread: str = ""  # why the file was only copied, if it was
    transfers: tuple[Transfer, ...] = ()
    passes: tuple[Pass, ...] = ()


def annotate(request: Request, build: Build, calls: Calls, devices: "Devices | None" = None) -> Annotated:
    """Applies the request's hints to a file. Raises for a mistake in the rules, or if a required hint is refused."""
    try:
        return _annotate(request, build, calls, devices)
    except (PsybuildError, MemoryError):
        raise
    except Exception as error:  # a bug in psybuild must not fail the user's build
        where = traceback.extract_tb(error.__traceback__)[-1]
        message = f"a fault in psybuild, at {os.path.basename(where.filename)}:{where.lineno}: {error!r:.200}"
        if devices and devices.is_relied_on(request):
            raise PsybuildError(
                f"{request.name} cannot take its part in the plan for the device, after {message}{_WAY_ROUND}"
            ) from None
        copied = _copied(request, build, UsageError(message))
        return replace(
            copied,
            notes=(Message("warning", f"it is left as it was, after {message}", place=request.origins.place(1)),),
        )


def _copied(request: Request, build: Build, error: UsageError) -> Annotated:
    text, _ = build.files.read(request.file) or ("", False)
    place = request.origins.place(error.line or 0)
    why = error.message + f", at {place}" * bool(place)
    if required := next((rule for rule in request.rules if rule.required), None):
        raise PsybuildError(f"{request.name} cannot be read: {why}", required.place.file, required.place.line)
    finding = Finding("unmodelled", NOT_PROVEN, "", error.line or 0, "", f"not verified: {error.message}", "")
    ledger, lines = Ledger(request.origins), tuple(range(1, text.count("\n") + 1))
    ledger.unread(request.rules, Target("File"), why)
    return Annotated(text, lines, tuple(ledger.transformations), findings=(finding,), unread=why)


def _annotate(request: Request, build: Build, calls: Calls, devices: "Devices | None") -> Annotated:
    source, ledger = source_of(request.file, build), Ledger(request.origins, request.first)
    if isinstance(source, UsageError):
        return _copied(request, build, source)
    original, hinted = source, prepared(request, source, calls, ledger)
    if devices:
        return _for_a_device(request, hinted, build, calls, devices, ledger)
    source, threads = hinted.source, request.threads
    saved, saved_in_blocks = keep_off_the_stack(source, build, ledger) if threads else ({}, Edit(source))
    proposals = Proposals(source, calls, saved)
    regions = thread(hinted, calls, proposals, ledger, request.in_python) if threads else []
    lanes, vectors = vectorise(hinted, calls, regions, ledger)
    extras = Extras(hinted, regions, ledger)
    extras.add()
    lanes.include(extras.add_directives(vectors))
    ledger.fail_if_required_was_refused()
    edits = (extras.edit, saved_in_blocks, proposals.edit(regions, source.routines), lanes)
    tree = nested_edits(source, edits).apply().tree
    # The verifier's last word is on the text that the compiler will read.
    tree = tree if tree.rows == original.tree.rows else read_back(tree)
    clean = proposals.clean & {region.tops[0].routine for region in regions} if extras.is_empty else set()
    findings = _findings(tree, source, regions, clean - {loop.routine for loop in vectors})
    return _annotated(tree, ledger, findings)


def _for_a_device(
    request: Request, hinted: HintedSource, build: Build, calls: Calls, devices: "Devices", ledger: Ledger
) -> Annotated:
    from psybuild.device.offload import checked, offload

    original = hinted.source
    made = offload(request, hinted, devices, ledger)
    source, proposals = hinted.source, Proposals(hinted.source, calls, {})
    saved, saved_in_blocks = keep_off_the_stack(source, build, ledger)
    for routine, names in saved.items():
        made.data.declare(routine, f"save :: {', '.join(names)}")
    for routine in source.routines:
        hinted.taken.update(x for x in routine.loops if made.data.adds_within(x.first, x.last))
        hinted.taken.update(x for x in routine.loops if isinstance(x.statement, s.Assign))
    hinted.apart = made.routines
    regions = thread(hinted, calls, proposals, ledger, request.in_python) if request.threads else []
    lanes, vectors = vectorise(hinted, calls, regions, ledger)
    extras = Extras(hinted, regions, ledger, made.kernels)
    extras.add()
    lanes.include(extras.add_directives(vectors))
    ledger.fail_if_required_was_refused()
    parallel = [*made.kernels, *(loop for region in regions for loop in region.tops)]

    def finished(*edits: Edit) -> Tree:
        return made.lowered.restored(nested_edits(source, edits).apply().tree, parallel)

    draft = finished(made.data, made.loops, proposals.draft(regions, source.routines), lanes)
    findings = checked(draft, original, request, devices)
    tree = finished(
        extras.edit, saved_in_blocks, made.data, made.loops, proposals.edit(regions, source.routines), lanes
    )
    return _annotated(tree if tree.rows == original.tree.rows else read_back(tree), ledger, findings)


def _annotated(tree: Tree, ledger: Ledger, findings: tuple[Finding, ...]) -> Annotated:
    return Annotated(
        print_tree(tree),
        tree.origins,
        tuple(ledger.transformations),
        tuple(ledger.notes),
        findings,
        transfers=tuple(ledger.transfers),
        passes=tuple(ledger.passes),
    )


def threaded_callees(request: Request, build: Build, calls: Calls) -> list[tuple[str, str]]:
    """The calls that the file's threaded loops will make, each as the caller's name and the callee's key."""
    source = source_of(request.file, build)
    if isinstance(source, UsageError) or not request.threads or request.device_model:
        return []
    hinted = prepared(request, source, calls, Ledger(Origins()))
    chooser = Chooser(hinted, calls, Proposals(hinted.source, calls, {}), scouts=True)
    chooser.choose()
    attempts = chooser.attempts.values()
    return [(each.loop.routine.unit.name, key) for each in attempts for key in sorted(called_on_threads(each))]


def _findings(tree: Tree, source: Source, regions: list[ParallelRegion], clean: set[Routine]) -> tuple[Finding, ...]:
    """Verifies the finished text, assuming no promise. Skips `clean` routines, whose last proposal was faultless."""
    units = {*(region.tops[0].routine.unit for region in regions), *worth_checking(source.units)}
    left = [x for x in source.routines if x not in clean and x.unit in units]
    if not left:
        return ()
    options = Options(source.build, source.file, routines={x.unit.path for x in left})
    try:
        return verify(tree, options=options).findings
    except UsageError as error:
        return (Finding("unmodelled", NOT_PROVEN, "", error.line or 0, "", f"not verified: {error.message}", ""),)
