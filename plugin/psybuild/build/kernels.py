"""Checking every LFRic kernel of a build against its metadata, each in a child."""

import os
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
from psybuild.toolchain.flags import ALGORITHM_SUFFIX


def check_kernels(workspace: Workspace, slots: Slots) -> list[tuple[str, PsybuildError]]:
    """The kind of each remark, with its text and place."""
    plan, found = workspace.plan, []
    config = Commands(workspace).config("psykal")

    def flow(source: Source) -> Flow:
        try:
            fortran = decodable(workspace.texts.fortran(source))
            prepare("psykal", plan.accelerate)
            remarks = yield Task(partial(_compare, fortran.text, source.stem, config))
            for remark in remarks:
                if remark.kind == "error" and (caller := _hand_written_caller(plan.sources, source, remark)):
                    remark = Remark("unchecked", f"only {caller.name} calls {remark.routine}, by hand", remark.line)
                found.append((remark.kind, fortran.error(remark.text, remark.line)))
        except PsybuildError as error:
            found.append(("error", PsybuildError(error.message, error.file or source.path, error.line)))

    Pool(slots, workspace.scratch, Limits.of(plan)).run(map(flow, filter(_is_kernel, plan.sources)))
    return sorted(found, key=lambda each: (each[1].file or "", each[1].line or 0))


def _is_kernel(source: Source) -> bool:
    return _holds(source, "meta_args") and _holds(source, "arg_type", r"type\s*\(\s*")  # GOcean's is go_arg


def _hand_written_caller(sources: tuple[Source, ...], kernel: Source, remark: Remark) -> Source | None:
    """A kernel that no algorithm invokes may take what its hand-written PSy layer gives it, whatever its metadata."""
    algorithms = (source for source in sources if source.name.lower().endswith(ALGORITHM_SUFFIX))
    if not remark.routine or any(_holds(source, remark.kernel) for source in algorithms):
        return None
    return next((each for each in sources if each != kernel and _holds(each, remark.routine, r"call\s+")), None)


def _holds(source: Source, name: str, before: str = "") -> bool:
    """Outside comments."""
    text = files.read(source.path).lower() if os.path.isfile(source.path) else b""
    return name.encode() in text and re.search(rf"(?m)^[^!\n]*\b{before}{name}\b".encode(), text) is not None


def _compare(text: bytes, stem: str, config: str | None, stage: str) -> list[Remark]:
    from psybuild.engine.interfaces import compare_interfaces

    files.write_atomically(f"{stage}/{stem}.f90", text)
    return compare_interfaces(f"{stage}/{stem}.f90", config)
