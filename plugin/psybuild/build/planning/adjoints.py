"""Planning PSyAD's work, with the names that LFRic gives adjoints, harnesses and their patches."""

import os
import re

from psybuild import files
from psybuild.build.planning.job import Job
from psybuild.build.planning.sources import Source
from psybuild.errors import UsageError
from psybuild.fortran.lexing.skim import mentions
from psybuild.sites.entries import Entries
from psybuild.sites.scripts import Choice
from psybuild.sites.selection import Selection
from psybuild.sites.settings import Adjoint
from psybuild.sites.site import Site
from psybuild.toolchain.flags import is_fixed_form

HARNESS_ENDING = ".psyad.x90"  # an LFRic harness, before PSyKAl mode has seen it


def adjoint_jobs(site: Site, selection: Selection, sources: list[Source], out: str) -> list[Job]:
    adjoints = {adjoint.entry: adjoint for adjoint in site.settings.psyad.values()}
    entries = Entries(adjoints)
    jobs = []
    for source in sources if adjoints else ():
        matching = entries.matching(source.name, source.path) if source.listed else []
        if not matching:
            continue
        adjoint = adjoints[matching[0]]
        directory = source.name[: source.name.rfind("/") + 1]
        prefix, rest = ("atl", source.stem[3:]) if source.stem.startswith("tl_") else ("adj", source.stem)
        lfric = is_lfric(adjoint, source)
        harness = (
            f"{prefix}t_{re.sub('(_kernel)?(_mod)?$', '', rest, count=1)}_alg_mod" if lfric else f"{prefix}t_{rest}"
        )
        test = directory + harness + (HARNESS_ENDING if lfric else ".f90") if adjoint.harness else None
        choice = Choice(None, None, "the site's psyad section names it")
        jobs.append(Job(source, "psyad", f"{directory}{prefix}_{rest}", choice, adjoint=adjoint, test=test))
        if test and lfric:
            base = re.sub(r"(^|/)kernel/", r"\1algorithm/", directory) + harness
            generated = Source(f"{out}/{test}", out, f"{base}.x90")
            jobs.append(
                Job(generated, "psykal", base, selection.scripts.choose("psykal", f"{base}.x90"), is_harness=True)
            )
    return jobs


def is_lfric(adjoint: Adjoint, source: Source) -> bool:
    if adjoint.api:
        return adjoint.api == "lfric"
    try:
        return mentions(files.read(source.path), "meta_args", is_fixed_form(source.name))
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}", source.path) from None


def patch_places(site: Site, adjoint: Adjoint, stem: str) -> list[str]:
    """The possible paths of the patch for a tangent-linear kernel, an adjoint or a harness, in order of precedence."""
    directories = [adjoint.patches] if adjoint.patches else [f"{each}/psyad" for each in site.directories]
    return [f"{each}/{part}{stem}.patch" for each in directories for part in ("", "kernel/", "algorithm/")]


def patches_of(site: Site, job: Job) -> dict[str, str]:
    """The job's patch files, by target: `kernel` is patched before PSyAD runs, `adjoint` and `harness` after."""
    assert job.adjoint
    stems = {"kernel": job.source.stem, "adjoint": os.path.basename(job.base)}
    if job.test:
        stems["harness"] = os.path.basename(job.test).removesuffix(HARNESS_ENDING).removesuffix(".f90")
    found = {
        what: next(filter(os.path.lexists, patch_places(site, job.adjoint, stem)), "") for what, stem in stems.items()
    }
    return {what: path for what, path in found.items() if path}
