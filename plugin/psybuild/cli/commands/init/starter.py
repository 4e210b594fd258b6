"""Finding a project's sources for `psybuild init`, and making a starter site for them."""

import os
import re
from dataclasses import dataclass

from psybuild import files
from psybuild.build.planning.sources import under
from psybuild.errors import UsageError
from psybuild.toolchain.flags import ALGORITHM_SUFFIX

_USUAL_ROOTS = ("src", "source", "Source", "sources")


@dataclass(frozen=True)
class Project:
    directory: str
    root: str  # relative to the directory
    is_gocean: bool  # its algorithm files are for that API, and not LFRic's


def survey(directory: str) -> Project:
    if not os.path.isdir(directory):
        raise UsageError("is not a directory", directory)
    everything = under(directory, None, listed=True)
    if not everything:
        raise UsageError("holds no Fortran source; run this at the top of the project, or name it", directory)
    tops = {source.name.partition("/")[0] for source in everything if "/" in source.name}
    root = next((name for name in _USUAL_ROOTS if name in tops), ".")
    paths = [each.path for each in everything if root == "." or each.name.startswith(f"{root}/")]
    has_algorithms = any(path.lower().endswith(ALGORITHM_SUFFIX) for path in paths)
    texts = (files.read(path) for path in paths if has_algorithms and os.path.isfile(path))
    return Project(directory, root, any(re.search(rb"(?i)\bgo_arg\b", text) for text in texts))


def site_files(project: Project) -> dict[str, bytes]:
    made = {
        name: files.read(f"{files.shipped('rules')}/starter/{name}") for name in ("site.yaml", "transmute/global.yaml")
    }
    if project.is_gocean:
        made["site.yaml"] += b"\npsykal: {api: gocean}\n"
        made["psykal/global.yaml"] = b"- at: invokes\n  hints: [parallel]\n"
    return made
