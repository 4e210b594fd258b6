"""Summarising files for the device's plan in child processes, which is most of the work of making it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from psybuild.build.workers.pool import Flow, Task
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.whole_program import Learnt
from psybuild.errors import PsybuildError

_FILES_A_BATCH = 10  # they share what they work out about their callees
_BATCHES_A_SLOT = 3


def summarising(workspace: Workspace, slots: int) -> Iterator[Flow]:
    """Flows that summarise the files that have no summary yet. What they leave is done when the plan is made."""
    program = workspace.program
    questions = (f"device-summary {file}" for file in program.memo.depend_on("files ").splitlines())
    new = [each for each in questions if not program.memo.has_answered(each)]
    count = min(len(new) // _FILES_A_BATCH, slots * _BATCHES_A_SLOT) if slots > 1 else 0
    if count > 1:
        workspace.library.index()
        program.calls.prepare()
        _ = program.devices  # imported once, before forking
        yield from (_batch(workspace, new[at::count]) for at in range(count))


def _batch(workspace: Workspace, questions: list[str]) -> Flow:
    with suppress(PsybuildError):
        learnt = yield Task(partial(_answer, workspace, questions))
        workspace.program.adopt(learnt)


def _answer(workspace: Workspace, questions: list[str], stage: str) -> Learnt:
    with workspace.program.learning() as learnt:
        for question in questions:
            workspace.program.memo.digest(question)
    return learnt
