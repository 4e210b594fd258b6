"""Telling the flags that a site adds for psybuild's directives from those of the user's plain build."""

from collections.abc import Iterable
from dataclasses import dataclass

from psybuild import files
from psybuild.build.planning.job import Job
from psybuild.sites.site import Site
from psybuild.toolchain.families.family import Family
from psybuild.toolchain.flags import APIS, directive_flags, understand

_KEEPING = ("--keep-directives", "--keep-conditional-openmp-statements")


@dataclass(frozen=True)
class SiteFlags:
    directives: tuple[str, ...] = ()  # those of the site's flags that turn OpenMP or OpenACC on
    quiet: tuple[str, ...] = ()  # those of `directives` that must wake nothing in the source
    keeps_asleep: bool = False  # what the plain build's flags do not wake is made comments


def site_flags(site: Site, jobs: Iterable[Job], family: Family) -> SiteFlags:
    """A flag is quiet if it is for an API that a ready-made site brings, unless `wake_directives` says otherwise."""
    settings = site.settings
    every = directive_flags(settings.flags, family, APIS)
    given = (*(settings.psyclone_args or ()), *(settings.transmute_args or ()))
    keeps_directives = any(word in _KEEPING for each in given for word in each.words)
    if settings.wake_directives is False:
        return SiteFlags(every, every, keeps_asleep=True)
    if settings.wake_directives or keeps_directives:
        return SiteFlags(every)
    apis = {*understand(site.ready_made_flags, family).directives, *_ready_made_apis(jobs)}
    return SiteFlags(every, directive_flags(settings.flags, family, apis), keeps_asleep=bool(apis))


def _ready_made_apis(jobs: Iterable[Job]) -> set[str]:
    """The APIs that the ready-made sites' hints write, which another site may include."""
    apis = set()
    shelf = files.shipped("site-configs")
    for rules in {job.script: job.rules for job in jobs if job.rules}.values():
        for rule in (each for each in rules if files.is_within(each.place.file, shelf)):
            apis |= {"omp" for hint in rule.hints if hint.kind == "parallel"}
            apis |= {hint.value for hint in rule.hints if hint.kind == "offload"}
    return apis


def without(flags: tuple[str, ...], added: tuple[str, ...]) -> tuple[str, ...]:
    """The flags less one occurrence, the last, of each that was added. The user may have given the same flag too."""
    words = list(reversed(flags))
    for flag in added:
        if flag in words:
            words.remove(flag)
    return tuple(reversed(words))
