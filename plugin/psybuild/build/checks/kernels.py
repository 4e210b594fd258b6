"""Checking every LFRic kernel of a build against its metadata, each in a child process."""

import os
from functools import partial

from psybuild import files
from psybuild.build.lookup.commands import Commands
from psybuild.build.planning.sources import Source
from psybuild.build.workers.pool import Flow, Limits, Pool, Task
from psybuild.build.workers.slots import Slots
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.encoding import decodable
from psybuild.engine.invocation import Remark
from psybuild.engine.loading import prepare
from psybuild.errors import PsybuildError
from psybuild.fortran.lexing.skim import mentions, statements_in
from psybuild.fortran.parsing import lenient
from psybuild.toolchain.flags import ALGORITHM_SUFFIX, is_fixed_form


def check_kernels(workspace: Workspace, slots: Slots) -> list[tuple[str, PsybuildError]]:
    """Compare each kernel with its metadata. Return each remark's kind, and an error with its text and location."""
    plan = workspace.plan
    found = []
    config = Commands(workspace).config("psykal")

    def flow(source: Source) -> Flow:
        try:
            fortran = decodable(workspace.texts.fortran(source), workspace.texts.text(source).fixed)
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
    return any(text.startswith("type(arg_type)") for text in _statements(source, "meta_args"))  # GOcean uses `go_arg`


def _hand_written_caller(sources: tuple[Source, ...], kernel: Source, remark: Remark) -> Source | None:
    """The source that calls a kernel by hand, if no algorithm invokes it.

    Such a kernel's arguments may differ from its metadata.
    """
    algorithms = (source for source in sources if source.name.lower().endswith(ALGORITHM_SUFFIX))
    if not remark.routine or any(mentions(_read(source), remark.kernel) for source in algorithms):
        return None
    others = (source for source in sources if source != kernel)
    name = remark.routine
    return next((each for each in others if name in map(lenient.callee, _statements(each, name))), None)


def _statements(source: Source, word: str) -> list[str]:
    """The statements that contain `word`. Files without it, which is most of them, are not parsed."""
    data = _read(source)
    found = statements_in(data, is_fixed_form(source.name)) if word.encode() in data.lower() else ()
    return [text for _, text in found if word in text]


def _read(source: Source) -> bytes:
    return files.read(source.path) if os.path.isfile(source.path) else b""


def _compare(text: bytes, stem: str, config: str | None, stage: str) -> list[Remark]:
    try:
        from psybuild.engine.interfaces import compare_interfaces
    except ImportError as error:
        return [Remark("unchecked", f"psybuild does not fit this PSyclone's reader of kernels: {error.msg}")]

    files.write_atomically(f"{stage}/{stem}.f90", text)
    return compare_interfaces(f"{stage}/{stem}.f90", config)
