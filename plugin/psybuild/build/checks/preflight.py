"""Checking every hint file before any source is transformed."""

from collections.abc import Generator
from functools import partial
from typing import Any

from psybuild.build.lookup.commands import Commands
from psybuild.build.planning.job import Job
from psybuild.build.workers.pool import Limits, Pool, Task
from psybuild.build.workers.slots import Slots
from psybuild.build.workspace.directory import Workspace
from psybuild.errors import PsybuildError
from psybuild.script import Context
from psybuild.sites.scripts import has_hints


class Preflight:
    """Loads all hint scripts to find their errors early.

    It runs only after a cache miss: a script that has given a result needs no check.
    """

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        self._workspace = workspace
        self._commands = commands
        self._unchecked = {job.choice.path: job for job in workspace.plan.jobs if job.choice.path and job.rules is None}
        self._error: PsybuildError | None = None

    def check(self) -> Generator[Task, Any, None]:
        # Flows run concurrently, so each checks the whole list until one of them has finished.
        jobs = [each for path, each in self._unchecked.items() if has_hints(path)]
        try:
            if jobs and not self._error:
                yield Task(partial(_load_all, self._workspace, self._commands, jobs))
        except PsybuildError as error:
            self._error = error if error.exit_status == 2 else None  # other errors recur in that file's own job
        self._unchecked = {}
        if self._error:
            raise type(self._error)(self._error.message, self._error.file, self._error.line)


def check_hints(workspace: Workspace, commands: Commands, slots: Slots) -> None:
    """Check the hint files without building, for `psybuild check`."""
    Pool(slots, workspace.scratch, Limits.of(workspace.plan)).run([Preflight(workspace, commands).check()])


def _load_all(workspace: Workspace, commands: Commands, jobs: list[Job], stage: str) -> None:
    from psybuild.engine.plans import check_plans

    plan = workspace.plan
    scripts = {
        str(job.choice.path): Context(plan.compiler, plan.site.name, job.name, job.mode, job.choice.shared)
        for job in jobs
    }
    check_plans(scripts, commands.python_path, workspace.environment)
