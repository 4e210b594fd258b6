"""The child-process step of a job that PSyclone transforms."""

import os
from dataclasses import replace

from psybuild.build.lookup.commands import Commands
from psybuild.build.planning.job import Job
from psybuild.build.planning.switches import first_count
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.texts import Text
from psybuild.engine.invocation import Fortran, Invocation, Outcome
from psybuild.fortran.lexing.free_form import to_free_form
from psybuild.records.record import CompilerId, Message, Record
from psybuild.script import Context

_DORMANT = "its own OpenMP or OpenACC stays asleep, as in the plain build; wake_directives in site.yaml turns it on"


def blank_record(workspace: Workspace, job: Job, fortran: Fortran) -> Record:
    plan = workspace.plan
    notes = [f"switched to '{job.switch}'"] if job.switch else []
    if job.psy_override:
        notes.append(f"psy/{os.path.basename(job.psy_override)} replaces the generated PSy layer")
    if workspace.texts.text(job.source).dormant:
        notes.append(_DORMANT)
    return Record(
        source=job.name,
        mode=job.mode,
        site=plan.site.name,
        script=job.choice.name,
        script_reason=job.choice.reason,
        compiler=CompilerId(plan.compiler.family, plan.compiler.version),
        notes=tuple(Message("note", text) for text in notes),
        preprocessed=os.path.basename(job.input),
        origins=fortran.origins,
    )


def untouched(workspace: Workspace, job: Job, fortran: Fortran, fixed: bool) -> Outcome:
    name = os.path.basename(job.fortran[0])
    lines = tuple(range(1, fortran.text.count(b"\n") + 1))
    record = replace(blank_record(workspace, job, fortran), generated=(name,), line_maps={name: lines})
    return Outcome({name: to_free_form(fortran.text) if fixed and job.suffix == ".f90" else fortran.text}, record)


def invocation(workspace: Workspace, commands: Commands, job: Job, fortran: Fortran, stage: str) -> Invocation:
    plan = workspace.plan
    return Invocation(
        arguments=tuple(commands.stage(job, stage)),
        input=commands.input(job),
        fortran=fortran,
        stage=stage,
        record=blank_record(workspace, job, fortran),
        context=Context(plan.compiler, plan.site.name, job.name, job.mode, job.choice.shared),
        environment=workspace.environment,
        script=job.choice.path,
        python_path=commands.python_path(job.mode),
        modules=workspace.library,
        first=first_count(job.switch),
        accelerate=plan.accelerate,
        parses=workspace.parses,
        foreground=plan.request.foreground is not None,
        drop=f"{os.path.basename(job.base)}_psy.f90" if job.psy_override else None,
    )


def transform(
    workspace: Workspace, commands: Commands, job: Job, fortran: Fortran, show_modules: bool, stage: str
) -> tuple[Outcome, dict[str, Text]]:
    """Run PSyclone or PSyAD. Return the outcome, and the texts preprocessed meanwhile for the parent to keep."""
    from psybuild.engine import command

    workspace.texts.made = {}
    given = replace(invocation(workspace, commands, job, fortran, stage), show_modules=show_modules)
    if job.mode == "psyad":
        from psybuild.build.steps.differentiate import differentiate

        outcome = differentiate(workspace, job, given)
    else:
        outcome = command.transform(given, workspace.world)
    return replace(outcome, stdout=b"", stderr=b""), workspace.texts.made
