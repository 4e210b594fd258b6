"""`psybuild explain`."""

import argparse
import os
from collections.abc import Iterator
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
    def short(text: str) -> str:
        return text.replace(here.rstrip("/") + "/", "") if here != "/" else text

    planned = workspace.plan
    built = workspace.state.built.get(job.base, Built())
    yield f"{job.name} ({job.mode} mode, site {planned.site.name}, {planned.compiler})"
    yield short(f"  script: {job.choice.path or 'none'}, because {job.choice.reason}")
    if job.adjoint:
        yield from (short(f"  patch of the {what}: {path}") for what, path in patches_of(planned.site, job).items())
    elif not job.switch:
        for site, candidate, _ in planned.selection.scripts.candidates(job.mode, job.name):
            present = [
                path for path in (f"{site}/{candidate}{end}" for end in (".py", ".yaml")) if os.path.exists(path)
            ]
            verdict = "absent" if not present else "chosen" if present[0] == job.choice.path else "passed over"
            yield short(f"    {verdict + ':':13}{present[0] if present else f'{site}/{candidate}.py'}")
    yield short(f"  last rebuilt because {built.why}" if built.why else "  it has not been built")
    try:
        key = Commands(workspace).key(job, workspace.texts.text(job.source))
        stale = why_stale(workspace, job, key)
    except PsybuildError as error:
        yield short(f"  now: it cannot be preprocessed: {error}")
        return
    yield short(f"  now: it would rebuild because {stale}" if stale else "  now: up to date")
    if verbose:
        yield "  it depends on:"
        read = [("file", path, value) for path, value in workspace.texts.text(job.source).inputs.items()]
        for kind, subject, value in [*read, *built.key, *built.facts]:
            yield short(f"    {workspace.world.describe(kind, subject)}: {value or 'none'}")
    if job.rules is not None:
        yield "  its hints are followed on the text, so no psyclone command equals it"
        return
    modules: tuple[str, ...] = ()
    with suppress(OSError, ValueError):
        modules = codec.loads(Record, files.read(f"{planned.out}/{job.record}")).modules
    modules = modules or workspace.library.kernels_named_in(job.source) * (job.mode == "psykal")
    directory = f"{workspace.private}/explain"
    differs = " (without the switch)" if job.switch else " (without the patches)" if job.adjoint else ""
    yield f"  the equal command{differs}:"
    yield f"    {command_by_hand(workspace, job, modules, f'{directory}/{job.base}')}"
