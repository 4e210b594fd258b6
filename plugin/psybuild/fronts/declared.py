"""What a build system is told before the build: the files that it will get, and the flags to compile them with."""

import os
import re
from dataclasses import dataclass, replace

from psybuild import files
from psybuild.build.output.stack_flags import may_need_stack_flags
from psybuild.build.planning.plan import Plan, plan
from psybuild.build.planning.request import Request
from psybuild.build.planning.sources import find_sources, is_fortran
from psybuild.errors import UsageError
from psybuild.sites.entries import Entries, Entry

_COMPILING_ONLY = re.compile(r"-([DUI]|isystem|iquote|idirafter).+|-(no)?[cf]pp|-Mpreprocess")


@dataclass(frozen=True)
class Target:
    """One library or program, as the user described it."""

    name: str
    request: Request
    directory: str  # what the request's relative paths start from
    project: str  # the top of the source tree
    remarks: bool = False
    keep_records: str | None = None

    @property
    def roots(self) -> tuple[str, ...]:
        return tuple(files.absolute(root, self.directory) for root in self.request.sources)


@dataclass(frozen=True)
class Declared:
    """The files and flags declared to a build system. Outputs are relative to the output directory."""

    outputs: dict[str, tuple[str, ...]]  # by the source that they are compiled for
    replaced: tuple[str, ...]  # sources that are not compiled themselves; a tangent-linear kernel still is
    tests: tuple[str, ...]  # programs that test an adjoint
    harnesses: tuple[str, ...]  # LFRic algorithms that test an adjoint, and need the model's own driver
    flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    quiet_flags: tuple[str, ...] = ()  # those of `flags` that must wake none of the source's own directives
    has_late_flags: bool = False  # the step writes a file of more flags


def declare(planned: Plan, remarks: bool) -> Declared:
    # A transformed hand-written PSy layer may have the name of the one that it replaces.
    overrides_first = sorted(planned.jobs, key=lambda job: not job.psy_override)
    owners = {name: job.path for job in overrides_first for name in job.declared}
    outputs: dict[str, tuple[str, ...]] = {}
    for name, path in sorted(owners.items()):
        outputs[path] = (*outputs.get(path, ()), name)
    family = planned.toolchain.family
    flags = planned.compile_flags
    link_flags = tuple(flag for flag in flags if not _COMPILING_ONLY.fullmatch(flag))
    return Declared(
        outputs=outputs,
        replaced=tuple(sorted(job.path for job in planned.jobs if job.mode != "psyad" and not job.is_harness)),
        tests=tuple(sorted(name for job in planned.jobs if not job.is_harness for name in job.harness)),
        harnesses=tuple(sorted(name for job in planned.jobs if job.is_harness for name in job.harness)),
        flags=flags + (family.remark_flags if remarks else ()),
        link_flags=link_flags + (family.remark_flags if remarks and family.remarks_at_link else ()),
        quiet_flags=planned.site_flags.quiet,
        has_late_flags=may_need_stack_flags(planned),
    )


def with_generated_roots(target: Target, binary: str, build_root: str) -> Target:
    """Add source roots in the build tree, so that generated sources' names do not depend on the build directory.

    `binary` is the directory of the build tree that corresponds to the target's source directory.
    """
    request = target.request
    roots = target.roots
    mirrors = [os.path.normpath(os.path.join(binary, os.path.relpath(root, target.directory))) for root in roots]
    known = [*roots, *(path for path in (*mirrors, binary, build_root) if files.is_within(path, build_root))]
    paths = (files.absolute(path, target.directory) for path in request.files or () if is_fortran(path))
    nearest = {_innermost_root(path, known) for path in paths}
    added = tuple(sorted(nearest - {"", *roots}))
    return replace(target, request=replace(request, sources=(*request.sources, *added), unsearched=added))


def _innermost_root(path: str, roots: list[str]) -> str:
    return max((root for root in roots if files.is_within(path, root)), key=len, default="")


def refuse_other_languages(target: Target) -> None:
    """Reject sources that are not Fortran, for a front that compiles only the files that psybuild returns."""
    for path in target.request.files or ():
        if not is_fortran(path):
            raise UsageError("is not a Fortran source; give it to the build system, and not to psybuild", path)


def configure(target: Target) -> tuple[Target, Plan]:
    """Plan for a build system's configure step."""
    os.chdir(target.directory)
    target = replace(target, request=replace(target.request, switches=_own_switches(target)))
    try:
        return target, plan(target.request)
    except UsageError as error:
        if os.path.isfile(f"{target.project}/PKG-INFO") and re.search(r"there is no \w", error.message):
            error.message += (
                "\nThis tree is an unpacked sdist, which may have been made without that. meson-python packs only"
                " what is committed, and scikit-build-core leaves out what .gitignore or sdist.exclude names."
            )
        raise


def _own_switches(target: Target) -> dict[str, str]:
    """The switches, less those that match only other targets' files, since one option may serve a whole project.

    A switch that matches no file at all is kept, so that it is reported as an error.
    """
    request = target.request
    if not request.switches:
        return {}
    entries = Entries(map(Entry, request.switches))
    out = os.path.abspath(request.out)
    roots = target.roots
    listed = [source for source in find_sources(request, roots, out) if source.listed]
    ours = {entry.text for source in listed for entry in entries.matching(source.name, source.path)}
    others = set()
    if len(ours) < len(request.switches):
        for source in find_sources(replace(request, files=None), (target.project, *roots), out):
            parts = source.name.split("/")  # its root is not known
            names = ("/".join(parts[depth:]) for depth in range(len(parts)))
            others |= {entry.text for name in names for entry in entries.matching(name, source.path)}
    return {pattern: switch for pattern, switch in request.switches.items() if pattern in ours or pattern not in others}
