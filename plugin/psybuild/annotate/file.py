"""The entry points of `annotate`: annotating a file, and listing the routines that its threaded loops will call."""

import os
import traceback
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from psybuild.annotate.routes import for_a_device, for_the_host
from psybuild.errors import PsybuildError, UsageError
from psybuild.fortran.tree import print_tree
from psybuild.policy.ledger import Ledger
from psybuild.policy.request import Request
from psybuild.program.linked.build import Build
from psybuild.program.linked.calls import Calls
from psybuild.records.finding import Finding
from psybuild.records.origins import Origins
from psybuild.records.record import Message, Pass, Target, Transfer, Transformation
from psybuild.reshaping.preparation import prepared, source_of
from psybuild.threads.prepass import threaded_calls
from psybuild.threads.proposals import unmodelled

if TYPE_CHECKING:
    from psybuild.device.queries import Devices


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
        fault = f"a fault in psybuild, at {os.path.basename(where.filename)}:{where.lineno}: {error!r:.200}"
        if devices and devices.is_relied_on(request):
            problem = f"{request.name} cannot take its part in the plan for the device, after {fault}"
            raise PsybuildError(f"{problem}; to go on, exclude the file from the site") from None
        warning = Message("warning", f"it is left as it was, after {fault}", place=request.origins.place(1))
        return replace(_copied(request, build, UsageError(fault)), notes=(warning,))


def _annotate(request: Request, build: Build, calls: Calls, devices: "Devices | None") -> Annotated:
    source = source_of(request.file, build)
    if isinstance(source, UsageError):
        return _copied(request, build, source)
    ledger = Ledger(request.origins, request.first)
    hinted = prepared(request, source, calls, ledger)
    if devices:
        tree, findings = for_a_device(request, hinted, build, calls, devices, ledger)
    else:
        tree, findings = for_the_host(request, source, hinted, build, calls, ledger)
    return Annotated(
        print_tree(tree),
        tuple(tree.origins),
        tuple(ledger.transformations),
        tuple(ledger.notes),
        findings,
        transfers=tuple(ledger.transfers),
        passes=tuple(ledger.passes),
    )


def _copied(request: Request, build: Build, error: UsageError) -> Annotated:
    """The file as it is, with the reason why it cannot be read."""
    text, _ = build.files.read(request.file) or ("", False)
    line = error.line or 0
    place = request.origins.place(line)
    why = f"{error.message}, at {place}" if place else error.message
    for rule in request.rules:
        if rule.required:
            raise PsybuildError(f"{request.name} cannot be read: {why}", rule.place.file, rule.place.line)
    ledger = Ledger(request.origins)
    ledger.unread(request.rules, Target("File"), why)
    lines = tuple(range(1, text.count("\n") + 1))
    finding = unmodelled(line, f"not verified: {error.message}")
    return Annotated(text, lines, tuple(ledger.transformations), findings=(finding,), unread=why)


def threaded_callees(request: Request, build: Build, calls: Calls) -> list[tuple[str, str]]:
    """The calls that the file's threaded loops will make, each as the caller's name and the callee's key."""
    source = source_of(request.file, build)
    if isinstance(source, UsageError) or not request.threads or request.device_model:
        return []
    return threaded_calls(prepared(request, source, calls, Ledger(Origins())), calls)
