"""A file's two routes, with and without a device: the order in which the policies run, and how their edits nest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from psybuild.annotate.extras import Extras
from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.tree import Tree, read_back
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.request import Request
from psybuild.program.linked.build import Build
from psybuild.program.linked.calls import Calls
from psybuild.records.finding import Finding
from psybuild.threads.parallel import thread
from psybuild.threads.parallel_region import ParallelRegion
from psybuild.threads.proposals import Proposals, unmodelled
from psybuild.threads.saved_locals import keep_off_the_stack
from psybuild.threads.simd import vectorise
from psybuild.transform.edit import Edit, nested_edits
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source
from psybuild.verify.api import Options, verify, worth_checking

if TYPE_CHECKING:
    from psybuild.device.queries import Devices

Finished = tuple[Tree, tuple[Finding, ...]]


class _HostChanges(NamedTuple):
    """What the hints ask of the code that runs on the host. Both routes have these."""

    regions: list[ParallelRegion]
    extras: Extras  # its edit goes outside all others
    loop_directives: Edit  # `simd` and the compiler's own, which go inside all others
    vectorised: set[Loop]


def _host_changes(
    request: Request,
    hinted: HintedSource,
    calls: Calls,
    proposals: Proposals,
    ledger: Ledger,
    kernels: Sequence[Loop] = (),
) -> _HostChanges:
    regions = thread(hinted, calls, proposals, ledger, request.in_python) if request.threads else []
    loop_directives, vectorised = vectorise(hinted, calls, regions, ledger)
    extras = Extras(hinted, regions, ledger, kernels)
    extras.add()
    loop_directives.include(extras.compiler_directives(vectorised))
    ledger.fail_if_required_was_refused()
    return _HostChanges(regions, extras, loop_directives, vectorised)


def for_the_host(
    request: Request, original: Source, hinted: HintedSource, build: Build, calls: Calls, ledger: Ledger
) -> Finished:
    """`original` is the source as it was before any loop was reshaped."""
    source = hinted.source
    saved, saved_in_blocks = keep_off_the_stack(source, build, ledger) if request.threads else ({}, Edit(source))
    proposals = Proposals(source, calls, saved)
    host = _host_changes(request, hinted, calls, proposals, ledger)
    threads = proposals.edit(host.regions, source.routines)
    edit = nested_edits(source, (host.extras.edit, saved_in_blocks, threads, host.loop_directives))
    tree = _as_the_compiler_reads(edit.apply().tree, original)
    return tree, _findings(tree, source, _still_to_verify(source, host, proposals.clean))


def for_a_device(
    request: Request, hinted: HintedSource, build: Build, calls: Calls, devices: "Devices", ledger: Ledger
) -> Finished:
    from psybuild.device.offload import checked, offload

    original = hinted.source
    device = offload(request, hinted, devices, ledger)
    source = hinted.source  # it is now the lowered one
    saved, saved_in_blocks = keep_off_the_stack(source, build, ledger)
    for routine, names in saved.items():
        device.data.declare(routine, f"save :: {', '.join(names)}")
    for routine in source.routines:
        for loop in routine.loops:
            if isinstance(loop.statement, s.Assign) or device.data.adds_within(loop.first, loop.last):
                hinted.taken.add(loop)
    hinted.apart = device.routines
    proposals = Proposals(source, calls, {})
    host = _host_changes(request, hinted, calls, proposals, ledger, device.kernels)
    parallel_loops = [*device.kernels, *(loop for region in host.regions for loop in region.outermost)]

    def written(threads: Edit, *outside: Edit) -> Tree:
        edit = nested_edits(source, (*outside, device.data, device.loops, threads, host.loop_directives))
        return device.lowered.restored(edit.apply().tree, parallel_loops)

    draft = written(proposals.draft(host.regions, source.routines))
    findings = checked(draft, original, request, devices)
    tree = written(proposals.edit(host.regions, source.routines), host.extras.edit, saved_in_blocks)
    return _as_the_compiler_reads(tree, original), findings


def _as_the_compiler_reads(tree: Tree, original: Source) -> Tree:
    """The tree of the printed text, so that the verifier's last word does not rest on the printer."""
    return tree if tree.rows == original.tree.rows else read_back(tree)


def _still_to_verify(source: Source, host: _HostChanges, clean: set[Routine]) -> list[Routine]:
    """The routines with directives, but for those whose last proposal was `clean` and has had nothing added."""
    threaded = {region.routine for region in host.regions}
    verified = set[Routine]()
    if host.extras.is_empty:
        verified = (clean & threaded) - {loop.routine for loop in host.vectorised}
    units = {routine.unit for routine in threaded}.union(worth_checking(source.units))
    return [routine for routine in source.routines if routine.unit in units and routine not in verified]


def _findings(tree: Tree, source: Source, routines: list[Routine]) -> tuple[Finding, ...]:
    """Verifies these routines of the finished text, assuming no promise."""
    if not routines:
        return ()
    options = Options(source.build, source.file, routines={routine.unit.path for routine in routines})
    try:
        return verify(tree, options=options).findings
    except UsageError as error:
        return (unmodelled(error.line or 0, f"not verified: {error.message}"),)
