"""Checking every LFRic kernel of a build against its metadata, each in a child."""

import re
from functools import partial

from psybuild import files
from psybuild.build.commands import Commands
from psybuild.build.library import decodable
from psybuild.build.pool import Flow, Limits, Pool, Task
from psybuild.build.slots import Slots
from psybuild.build.sources import Source
from psybuild.build.workspace import Workspace
from psybuild.engine.invocation import Remark
from psybuild.engine.loading import prepare
from psybuild.errors import PsybuildError

# Other APIs' metadata has entries of other types.
_METADATA = re.compile(rb"(?im)^[^!\n]*\btype\s*\(\s*arg_type\s*\)")


def check_kernels(workspace: Workspace, slots: Slots) -> list[tuple[str, PsybuildError]]:
    """The kind of each remark, with its text and place."""
    plan, found = workspace.plan, []
    config = Commands(workspace).config("psykal")

    def flow(source: Source) -> Flow:
        try:
            fortran = decodable(workspace.texts.fortran(source))
            prepare("psykal", plan.request.accelerate)
            remarks = yield Task(partial(_compare, fortran.text, source.stem, config))
            found.extend((each.kind, fortran.error(each.text, each.line)) for each in remarks)
        except PsybuildError as error:
            found.append(("error", PsybuildError(error.message, error.file or source.path, error.line)))

    Pool(slots, workspace.scratch, Limits.of(plan)).run(map(flow, filter(_is_kernel, plan.sources)))
    return sorted(found, key=lambda each: (each[1].file or "", each[1].line or 0))


def _is_kernel(source: Source) -> bool:
    try:
        text = files.read(source.path)
    except OSError:
        return True  # so that the fault is reported
    return b"meta_args" in text.lower() and _METADATA.search(text) is not None


def _compare(text: bytes, stem: str, config: str | None, stage: str) -> list[Remark]:
    from psybuild.engine.interfaces import compare_interfaces

    files.write_atomically(f"{stage}/{stem}.f90", text)
    return compare_interfaces(f"{stage}/{stem}.f90", config)
