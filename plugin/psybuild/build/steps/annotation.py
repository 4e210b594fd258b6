"""The child-process step of a job whose hints `annotate` applies to the source text."""

import os
from dataclasses import replace
from typing import NamedTuple

from psybuild.annotate.file import annotate
from psybuild.build.planning.job import Job
from psybuild.build.steps.transform import blank_record
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.rule_lines import without_lines
from psybuild.build.workspace.whole_program import KIND, Learnt
from psybuild.cache.facts import Fact
from psybuild.engine.invocation import Fortran
from psybuild.fortran.lexing.encoding import encode
from psybuild.records.finding import Finding
from psybuild.records.record import Record


class Result(NamedTuple):
    text: bytes
    record: Record
    findings: tuple[Finding, ...]
    facts: list[Fact]
    learnt: Learnt


def annotate_job(workspace: Workspace, job: Job, fortran: Fortran, stage: str) -> Result:
    program = workspace.program
    name = os.path.basename(job.fortran[0])
    file = program.name_of(job.source)
    with program.learning(file) as learnt, program.memo.listening() as asked:
        request = program.request_for(file)
        done = annotate(request, program.build, program.calls, program.devices if job.device_model else None)
    blank = blank_record(workspace, job, fortran)
    steps = () if job.switch == "plain" else done.transformations
    record = replace(
        blank,
        annotated=True,
        unread=done.unread,
        transformations=steps,
        notes=(*blank.notes, *done.notes),
        transfers=done.transfers,
        passes=done.passes,
        generated=(name,),
        line_maps={name: done.lines},
    )
    record = without_lines(record, request.rules)
    facts = sorted((KIND, question, value) for question, value in asked.items())
    return Result(encode(done.text), record, done.findings, facts, learnt)
