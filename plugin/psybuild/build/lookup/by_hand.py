"""The shell command that reproduces a job by hand."""

import os
import shlex
import shutil
import sys
from dataclasses import dataclass

from psybuild import files
from psybuild.build.lookup.commands import Commands
from psybuild.build.planning.job import Job
from psybuild.build.workspace.directory import Workspace
from psybuild.errors import PsybuildError


@dataclass(frozen=True)
class Command:
    environment: dict[str, str]
    words: tuple[str, ...]

    def __str__(self) -> str:
        return shlex.join(["env", *(f"{name}={value}" for name, value in self.environment.items()), *self.words])


def command_by_hand(workspace: Workspace, job: Job, modules: tuple[str, ...], directory: str) -> Command:
    """Prepare `directory` and return the job's command.

    The command writes to `directory`/out, and reads the preprocessed `modules` that are put in `directory`/modules.
    """
    commands = Commands(workspace)
    shutil.rmtree(directory, ignore_errors=True)
    arguments = commands.stage(job, directory)
    for name in modules:
        try:
            fortran = workspace.library.module(name) or workspace.library.kernel(name)
        except PsybuildError:
            continue  # the command will report the missing module
        files.write_atomically(f"{directory}/modules/{name}.f90", fortran.text)
    names = ("COMPILER", "COMPILER_VERSION", *workspace.plan.site.settings.env)
    environment = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= {name: workspace.environment[name] for name in names}
    environment["PYTHONPATH"] = ":".join(filter(os.path.isdir, commands.python_path(job.mode)))
    program = "psyad" if job.mode == "psyad" else "psyclone"
    beside = os.path.join(os.path.dirname(sys.executable), program)
    return Command(environment, (beside if os.path.exists(beside) else program, *arguments))
