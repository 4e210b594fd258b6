"""Deciding what a build will do, without doing any of it and without PSyclone."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property

from psybuild.build.planning.adjoints import adjoint_jobs
from psybuild.build.planning.job import Job
from psybuild.build.planning.request import Request
from psybuild.build.planning.site_flags import SiteFlags, site_flags, without
from psybuild.build.planning.sources import Source, find_sources
from psybuild.build.planning.switches import Switches
from psybuild.engine.loading import is_accelerated
from psybuild.errors import UsageError, did_you_mean
from psybuild.files import absolute, is_within, shown
from psybuild.script import Compiler, Context
from psybuild.sites.arguments import Arguments
from psybuild.sites.scripts import Choice, has_hints
from psybuild.sites.selection import Selection
from psybuild.sites.site import Site, load_site
from psybuild.toolchain.compiler import Toolchain, identify
from psybuild.toolchain.flags import Flags, is_fixed_form
from psybuild.toolchain.words import anchor


@dataclass(frozen=True)
class Plan:
    request: Request
    roots: tuple[str, ...]
    out: str
    toolchain: Toolchain
    site: Site
    selection: Selection
    sources: tuple[Source, ...]
    jobs: tuple[Job, ...]
    flags: tuple[str, ...]  # the request's, then the site's
    site_flags: SiteFlags = field(default_factory=SiteFlags)

    @property
    def compiler(self) -> Compiler:
        return self.toolchain.identity

    @property
    def compile_flags(self) -> tuple[str, ...]:
        """The site's flags for this compiler, which the generated Fortran must be compiled with."""
        return self.site.settings.flags

    @property
    def settings_files(self) -> tuple[str, ...]:
        files = [f"{directory}/site.yaml" for directory in self.site.directories] + [self.selection.file_list or ""]
        return tuple(file for file in files if os.path.isfile(file))

    @property
    def accelerate(self) -> bool:
        return self.request.accelerate and is_accelerated()

    @property
    def verify(self) -> str:
        return self.request.verify or self.site.settings.verify or "warn"

    def flags_for(self, source: Source) -> Flags:
        """How a source is read: as the plain build reads it. Only `directives` tells of the site's quiet flags."""
        key = source.flags, source.whole, self.has_site_flags(source)
        if key not in self._understood:
            plain = self.flags_without(source, self.site_flags.quiet)
            directives = self.flags_without(source, ()).directives
            self._understood[key] = replace(plain, directives=directives, keeps_asleep=self.site_flags.keeps_asleep)
        return self._understood[key]

    def flags_without(self, source: Source, added: tuple[str, ...]) -> Flags:
        """What a source's flags mean without some that the site adds."""
        added = added if self.has_site_flags(source) else ()
        search = (f"-I{directory}" for given in self.arguments() for directory in given.search)
        if source.whole:
            return self.toolchain.understand((*without(source.flags, added), *search))
        return self.toolchain.understand((*without(self.flags, added), *source.flags, *search))

    def has_site_flags(self, source: Source) -> bool:
        """Whether the flags that are known for a source include the site's flags for directives."""
        if not source.listed:
            return not source.whole
        return not self.request.spares_untransformed or source.path in self.replaced

    @cached_property
    def replaced(self) -> set[str]:
        """The paths of the sources in whose place generated files are compiled."""
        return {job.path for job in self.jobs if job.mode != "psyad"}

    @cached_property
    def _understood(self) -> dict[object, Flags]:
        return {}

    def arguments(self, mode: str | None = None) -> tuple[Arguments, ...]:
        """The site's `psyclone_args` for one mode, or for any."""
        settings = self.site.settings
        own = {"transmute": settings.transmute_args or (), "psykal": settings.psykal_args or ()}
        return (*(settings.psyclone_args or ()), *(own[mode] if mode else own["transmute"] + own["psykal"]))


def plan(request: Request) -> Plan:
    roots = tuple(dict.fromkeys(absolute(root) for root in request.sources))
    out = absolute(request.out)
    toolchain = identify(request.fc, request.compiler)
    parents = [*request.site_parents, os.getcwd(), *roots, *map(os.path.dirname, roots)]
    site = load_site(request.site, parents, toolchain.identity)
    for directory in request.python_path:
        if not os.path.isdir(directory):
            raise UsageError("--python-path names this, which is not a directory", directory)
    selection = Selection(site, request.file_list and absolute(request.file_list))
    sources = find_sources(request, roots, out)
    jobs = _jobs(request, selection, sources, adjoint_jobs(site, selection, sources, out))
    flags = (*anchor(request.flags, os.getcwd()), *(site.settings.flags if request.compiled is None else ()))
    planned = Plan(request, roots, out, toolchain, site, selection, tuple(sources), (), flags)
    jobs = _routed(jobs, planned)
    _refuse_clashes(jobs, out, (*roots, *site.directories))
    return replace(planned, jobs=tuple(jobs), site_flags=site_flags(site, jobs, toolchain.family))


def _routed(jobs: list[Job], planned: Plan) -> list[Job]:
    """Send jobs with hints on plain Fortran to `annotate`, unless the hints or the settings need PSyclone."""
    scripts = list(filter(has_hints, {job.script for job in jobs if job.mode == "transmute" and job.script}))
    words = (word for given in planned.arguments("transmute") for word in given.words)
    if not scripts or any(word.startswith(("-p", "--profile")) for word in words):
        return jobs
    from psybuild.hints.declared import declared_rules

    declared = {path: declared_rules(path, Context(planned.compiler, planned.site.name)) for path in scripts}
    routed = []
    for job in jobs:
        found = declared.get(job.script or "") if job.mode == "transmute" else None
        routed.append(
            replace(job, rules=found.rules, hint_files=found.files, suffix=_suffix(job, planned)) if found else job
        )
    return routed


def _suffix(job: Job, planned: Plan) -> str:
    """The suffix of an annotated file: `.f` if it stays in fixed form, else `.f90`.

    A build system's flags are ignored, because it needs the name before it knows them.
    """
    toolchain = planned.toolchain
    is_whole = planned.request.compiled is not None
    flags = toolchain.understand(planned.compile_flags) if is_whole else planned.flags_for(job.source)
    becomes_free = toolchain.family.prints_free_form and flags.needs_cpp(job.path)
    return ".f" if is_fixed_form(job.path) and flags.is_fixed(job.path) and not becomes_free else ".f90"


def _jobs(request: Request, selection: Selection, sources: list[Source], adjoints: list[Job]) -> list[Job]:
    switches = Switches(request.switches)
    layers = {source.name.rpartition(".")[0]: source.path for source in sources if source.name.startswith("psy/")}
    jobs = []
    for source in sources:
        mode, choice = selection.decide(source.name, source.path) if source.listed else (None, None)
        if mode and choice:
            switch = switches.of(source.name, source.path)
            script = choice.path
            if switch in ("untouched", "plain"):
                choice = Choice(None, None, f"it is switched to '{switch}'")
            override = layers.get(f"psy/{source.stem}_psy") if mode == "psykal" else None
            jobs.append(Job(source, mode, source.name.rpartition(".")[0], choice, switch, override, script=script))
    for entry in switches.entries.all[: len(request.switches)]:
        if entry not in switches.used:
            advice = did_you_mean(entry.text, (job.source.stem for job in jobs))
            raise UsageError(f"the switch for '{entry.text}' matches no file that is transformed{advice}")
    return jobs + adjoints


def _refuse_clashes(jobs: list[Job], out: str, trees: tuple[str, ...]) -> None:
    real = os.path.realpath(out)
    inside = [os.path.relpath(tree, real) + "/" for tree in map(os.path.realpath, trees) if is_within(tree, real)]
    if "./" in inside or any(job.base.startswith(tuple(inside)) for job in jobs):
        raise UsageError("outputs would be written among the sources or scripts; give a directory of its own", out)
    writers: dict[str, Job] = {}
    for job in jobs:
        for output in job.fortran:
            first = writers.setdefault(output, job)
            if first is not job and not any(each.psy_override for each in (first, job)):
                message = f"this and {shown(first.path)} would both generate {output}; rename or exclude one"
                raise UsageError(message, shown(job.path))
