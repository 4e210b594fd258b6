"""Adding probes to a job's Fortran, for `measure` and `tune`. An ordinary build never comes here."""

import re

from psybuild.build.planning.job import Job
from psybuild.build.workspace.directory import Workspace
from psybuild.cache.store import Files
from psybuild.fortran.lexing.encoding import decode, encode
from psybuild.records.probes import Probes
from psybuild.records.record import Record

_MAIN = re.compile(rb"(?im)^\s*program\b")


def needs_probes(probes: Probes, content: Files) -> bool:
    """Whether a file needs probes. A main program does even with no timed loop, because it starts the clock."""
    return probes != Probes(probes.directory) or bool(probes.directory and any(map(_MAIN.search, content.values())))


def add_probes(workspace: Workspace, job: Job, record: Record, content: Files, probes: Probes, stage: str) -> Files:
    """Return the job's files with probes added to the Fortran. This runs in a child process."""
    from psybuild.annotate.probes.instrument import with_probes

    program = workspace.program
    made = dict(content)

    def source_name(file: str) -> str:
        return program.sources[file].name if file in program.sources else ""

    for name in (each for each in record.generated if each.endswith((".f90", ".f"))):
        file = program.name_of(job.source) if job.mode == "transmute" else name
        text = with_probes(decode(content[name]), name, record, probes, program.build, file, source_name)
        made[name] = encode(text)
    return made
