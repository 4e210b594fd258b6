"""`psybuild explain`."""

import argparse
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from psybuild import files
from psybuild.build.lookup.by_hand import command_by_hand
from psybuild.build.lookup.commands import Commands
from psybuild.build.lookup.staleness import why_stale
from psybuild.build.planning.adjoints import patches_of
from psybuild.build.planning.job import Job
from psybuild.build.planning.plan import Plan, plan
from psybuild.build.replay import build_trees, last_request
from psybuild.build.update import jobs_named
from psybuild.build.workspace.directory import Workspace, locked
from psybuild.build.workspace.state import Built
from psybuild.errors import PsybuildError, UsageError, did_you_mean
from psybuild.records import codec
from psybuild.records.record import Record
from psybuild.sites.entries import Entries, Entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a source, by path or stem, or one of its outputs")
    parser.add_argument("--out", metavar="DIR", required=True, help="psybuild build's --out, or a build directory")
    parser.add_argument("-v", "--verbose", action="store_true", help="list everything that its result depends on")


def run(args: argparse.Namespace) -> int:
    here = os.getcwd()
    stems = set()
    paragraphs = []
    name = os.path.abspath(args.file) if os.path.isfile(args.file) else args.file
    for out in build_trees(args.out):
        with last_request(out) as request, locked(out):
            planned = plan(request)
            stems |= {source.stem for source in planned.sources}
            workspace = Workspace(planned)
            jobs = jobs_named(planned, name)
            paragraphs += ["\n".join(_explain(workspace, job, args.verbose, here)) for job in jobs]
            if not (jobs):
                paragraphs += _left_alone(planned, name)
    if not paragraphs:
        stem = os.path.splitext(os.path.basename(name))[0]
        raise UsageError(f"the build has no source '{args.file}'{did_you_mean(stem, stems)}")
    print("\n\n".join(dict.fromkeys(paragraphs)))
    return 0


def _left_alone(planned: Plan, name: str) -> Iterator[str]:
    entries = Entries([Entry(name)])
    for source in planned.sources:
        if source.listed and entries.matching(source.name, source.path):
            yield f"{source.name} is not transformed: {planned.selection.decide(source.name, source.path)[1].reason}"


def _explain(workspace: Workspace, job: Job, verbose: bool, here: str) -> Iterator[str]:
    def shortened(lines: Iterable[str]) -> list[str]:
        return [line if here == "/" else line.replace(here.rstrip("/") + "/", "") for line in lines]

    planned = workspace.plan
    built = workspace.state.built.get(job.base, Built())
    yield f"{job.name} ({job.mode} mode, site {planned.site.name}, {planned.compiler})"
    yield from shortened(_script(planned, job))
    yield from shortened([f"  last rebuilt because {built.why}" if built.why else "  it has not been built"])
    try:
        key = Commands(workspace).key(job, workspace.texts.text(job.source))
        stale = why_stale(workspace, job, key)
    except PsybuildError as error:
        yield from shortened([f"  now: it cannot be preprocessed: {error}"])
        return
    yield from shortened([f"  now: it would rebuild because {stale}" if stale else "  now: up to date"])
    if verbose:
        yield from shortened(_dependencies(workspace, job, built))
    yield from _equal_command(workspace, job)


def _script(planned: Plan, job: Job) -> Iterator[str]:
    """The script that a file got, and its patches or the other places where a script was looked for."""
    yield f"  script: {job.choice.path or 'none'}, because {job.choice.reason}"
    if job.adjoint:
        for what, path in patches_of(planned.site, job).items():
            yield f"  patch of the {what}: {path}"
    elif not job.switch:
        for site, candidate, _ in planned.selection.scripts.candidates(job.mode, job.name):
            yield _candidate(f"{site}/{candidate}", job.choice.path)


def _candidate(stem: str, chosen: str | None) -> str:
    for path in (f"{stem}.py", f"{stem}.yaml"):
        if os.path.exists(path):
            verdict = "chosen:" if path == chosen else "passed over:"
            return f"    {verdict:13}{path}"
    return f"    {'absent:':13}{stem}.py"


def _dependencies(workspace: Workspace, job: Job, built: Built) -> Iterator[str]:
    yield "  it depends on:"
    read = [("file", path, value) for path, value in workspace.texts.text(job.source).inputs.items()]
    for kind, subject, value in [*read, *built.key, *built.facts]:
        yield f"    {workspace.world.describe(kind, subject)}: {value or 'none'}"


def _equal_command(workspace: Workspace, job: Job) -> Iterator[str]:
    if job.rules is not None:
        yield "  its hints are followed on the text, so no psyclone command equals it"
        return
    modules: tuple[str, ...] = ()
    with suppress(OSError, ValueError):
        modules = codec.loads(Record, files.read(f"{workspace.plan.out}/{job.record}")).modules
    if not modules and job.mode == "psykal":
        modules = workspace.library.kernels_named_in(job.source)
    if job.switch:
        yield "  the equal command (without the switch):"
    elif job.adjoint:
        yield "  the equal command (without the patches):"
    else:
        yield "  the equal command:"
    yield f"    {command_by_hand(workspace, job, modules, f'{workspace.private}/explain/{job.base}')}"
