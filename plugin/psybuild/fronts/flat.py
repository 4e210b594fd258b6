"""The files that Meson compiles: a copy of each source, transformed or only preprocessed, all in one directory.

Meson cannot watch a directory, so a file's name must not depend on whether a script exists for it. Copying the
untransformed sources also gives them the header dependencies that Meson lacks for Fortran.
"""

import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from psybuild import files
from psybuild.build.output.copies import passed_through
from psybuild.build.planning.plan import Plan
from psybuild.build.planning.sources import Source
from psybuild.build.workspace.directory import Workspace
from psybuild.cache.digests import digest_of
from psybuild.fronts.declared import Declared
from psybuild.fronts.extras import Extras
from psybuild.records.origins import Place
from psybuild.source_maps.markers import marker
from psybuild.toolchain.families.family import FIXED_SUFFIXES
from psybuild.toolchain.flags import ALGORITHM_SUFFIX

_LONGEST = 140  # Meson and the compiler add to a name, and file systems allow 255 bytes


@dataclass(frozen=True)
class Flat:
    name: str
    output: str  # the file in the output directory that it copies, if that is generated
    source: Source | None = None  # the source whose preprocessed text it holds otherwise


def library_files(planned: Plan, library: str) -> list[Flat]:
    wanted: list[tuple[str, Source | None]] = []
    for source in sorted((source for source in planned.sources if source.listed), key=lambda source: source.path):
        base, suffix = os.path.splitext(source.name)
        wanted.append((f"{base}.f90", source))
        if suffix.lower() == ALGORITHM_SUFFIX:
            wanted.append((f"{base}_psy.f90", source))
        elif suffix.lower() in FIXED_SUFFIXES:
            # PSyclone writes free form and annotate does not, so one of the two is a placeholder.
            wanted.append((f"{base}.f", source))
    wanted += [(job.fortran[0], None) for job in planned.jobs if job.mode == "psyad"]
    counts = Counter(output for output, _ in wanted)
    flats = []
    for output, owner in wanted:
        distinction = owner.path if owner and counts[output] > 1 else ""
        flats.append(Flat(flat_name(library, output, distinction), output, owner))
    return flats


def flat_name(library: str, output: str, distinction: str = "") -> str:
    """An output's flat file name, with `-` for `/`. A digest is added if the name could clash or is too long."""
    base, suffix = os.path.splitext(f"{library}/{output}")
    name = re.sub(r"\W", "-", base, flags=re.ASCII)
    if distinction or len(name) > _LONGEST or name.replace("-", "/") != base:
        name = f"{name[-_LONGEST:]}.{digest_of([library, output, distinction])[:10]}"
    return f"psybuild-{name}{suffix}"


def write_flat(workspace: Workspace, extras: Extras, flats: list[Flat], declared: Declared, directory: str) -> None:
    plan = workspace.plan
    replaced = set(declared.replaced)
    marked = plan.toolchain.family.reads_markers
    digests = {name: value for built in workspace.state.built.values() for name, value in built.outputs.items()}
    twins = {flat.source.path for flat in flats if flat.source and flat.output.endswith(".f")}
    # Meson does not watch the file that holds these flags, so they are named in all that must be compiled with them.
    ending = f"! {' '.join(workspace.stack_flags)}\n" if workspace.stack_flags else ""

    def write(path: str, key: str, content: Callable[[], bytes]) -> None:
        extras.write(path, key + ending, lambda: content() + ending.encode())

    for flat in flats:
        path = f"{directory}/{flat.name}"
        source = flat.source
        if source and source.path not in replaced:
            text = workspace.texts.text(source)
            if source.path in twins and text.fixed != flat.output.endswith(".f"):
                extras.placeholder(path)
            else:
                key = f"{source.root} {text.digest} {text.lines} {marked}"
                write(path, key, partial(passed_through, workspace, source))
        elif flat.output in digests and (not source or flat.output in declared.outputs[source.path]):
            write(path, f"{digests[flat.output]} {marked}", partial(copy, f"{plan.out}/{flat.output}", marked))
        else:
            extras.placeholder(path)


def copy(path: str, marked: bool) -> bytes:
    """A file's content. If `marked`, a line marker points errors and remarks at `path`, which the records describe."""
    return (marker(Place(path, 1)) if marked else b"") + files.read(path)
