"""Copies of untransformed sources, to compile in their place where the site's flag would wake their directives."""

import os
from contextlib import suppress

from psybuild.build.planning.sources import Source
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.ownership import refuse_foreign
from psybuild.build.workspace.state import Built
from psybuild.cache.digests import digest
from psybuild.errors import PsybuildError
from psybuild.records.origins import Place
from psybuild.source_maps.markers import marker

BASE = ".psybuild/copies"  # stands for a job, as the owner of the copies


def candidates(workspace: Workspace) -> list[Source]:
    """The sources that are compiled with the site's quiet flags, though no job writes their text."""
    plan = workspace.plan
    if not plan.site_flags.quiet or plan.request.compiled is not None:  # Meson copies all, and CMake spares them
        return []
    return [source for source in plan.sources if source.listed and source.path not in plan.replaced]


def write_copies(workspace: Workspace) -> dict[str, str]:
    """Write the copies that are needed, delete the others, and return their names by the source's path."""
    taken = {name for job in workspace.plan.jobs for name in job.fortran}
    sources: dict[str, Source] = {}
    for source in candidates(workspace):
        with suppress(PsybuildError):  # a file may be excluded because it cannot be preprocessed
            if (text := workspace.texts.text(source)).dormant:
                suffix = ".f" if text.fixed else ".f90"
                name = os.path.splitext(source.name)[0] + suffix
                sources[source.name + suffix if name in taken or name in sources else name] = source
    content = {name: passed_through(workspace, source) for name, source in sources.items()}
    old = workspace.state.built.get(BASE, Built())
    out = workspace.plan.out
    old.outputs = {name: value for name, value in old.outputs.items() if name not in taken}  # a job's by now
    if old.outputs != {name: digest(data) for name, data in content.items()} or workspace.first_damaged(old):
        new = [name for name in content if name not in old.outputs]
        refuse_foreign((f"{out}/{name}" for name in new if not _holds(workspace, name, content[name])), "")
        workspace.publish(BASE, Built(), content)
    return {source.path: name for name, source in sources.items()}


def passed_through(workspace: Workspace, source: Source) -> bytes:
    """A source's preprocessed text, with line markers that point errors and remarks at the source, if they are read."""
    fortran = workspace.texts.fortran(source)
    lines = fortran.text.splitlines(keepends=True)
    for start, file, line in fortran.origins.runs if workspace.plan.toolchain.family.reads_markers else ():
        lines[start - 1] = marker(Place(os.path.normpath(os.path.join(source.root, file)), line)) + lines[start - 1]
    return b"".join(lines)


def _holds(workspace: Workspace, name: str, data: bytes) -> bool:
    return workspace.digests.file(f"{workspace.plan.out}/{name}") == digest(data)
