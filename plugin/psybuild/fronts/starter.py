"""What `psybuild init` makes of a project: the files that may be worth threading, and a site for them."""

import json
import os
import re
from dataclasses import dataclass

from psybuild import files
from psybuild.build.sources import Source, under
from psybuild.errors import UsageError
from psybuild.fronts.rules import rules_directory
from psybuild.toolchain.flags import ALGORITHM_SUFFIX

_USUAL_ROOTS = ("src", "source", "Source", "sources")
_LOOP = re.compile(rb"(?im)^[ \t\d]*(?:\w+[ \t]*:[ \t]*)?do[ \t,\d]+[a-z]\w*[ \t]*=")
_DIRECTIVE = re.compile(rb"(?im)^(?:[ \t]*!|[c*])(?:\$(?:omp|acc|cuf|[ \t])|(?:dir|dec|gcc)\$)")


@dataclass(frozen=True)
class Project:
    directory: str
    root: str  # relative to the directory
    listed: tuple[str, ...]
    excluded: dict[str, str]  # with the reason
    api: str | None  # of its algorithm files


def survey(directory: str) -> Project:
    if not os.path.isdir(directory):
        raise UsageError("is not a directory", directory)
    everything = under(directory, None, listed=True)
    if not everything:
        raise UsageError("holds no Fortran source; run this at the top of the project, or name it", directory)
    root = next((name for name in _USUAL_ROOTS if any(s.name.startswith(f"{name}/") for s in everything)), ".")
    texts = {
        os.path.relpath(source.name, root): text_of(source)
        for source in everything
        if root == "." or source.name.startswith(f"{root}/")
    }
    algorithms = [name for name in texts if name.lower().endswith(ALGORITHM_SUFFIX)]
    looping = [name for name, text in texts.items() if name not in algorithms and len(_LOOP.findall(text)) > 1]
    why = "it has directives of its own, which PSyclone would drop"
    directed = {name: why for name in looping if _DIRECTIVE.search(texts[name])}
    gocean = any(re.search(rb"(?i)\bgo_arg\b", text) for text in texts.values())
    api = ("gocean" if gocean else "lfric") if algorithms else None
    return Project(directory, root, tuple(n for n in looping if n not in directed), directed, api)


def text_of(source: Source) -> bytes:
    return files.read(source.path).removeprefix(b"\xef\xbb\xbf") if os.path.isfile(source.path) else b""


def site_files(project: Project) -> dict[str, bytes]:
    def item(name: str) -> str:
        plain = re.fullmatch(r"\w[\w./+-]*", name, re.ASCII)
        return "\n    - " + (name if plain else json.dumps(name, ensure_ascii=False))

    text = "transmute:\n  # Only these go through PSyclone. Add a file here when you write a script for it.\n"
    text += f"  include:{''.join(item(name) for name in project.listed) or ' []'}\n"
    if project.excluded:
        lines = (
            f"{item(name)}  # {''.join(filter(str.isprintable, why))}" for name, why in sorted(project.excluded.items())
        )
        text += f"  exclude:{''.join(lines)}\n"
    text += f"psykal: {{api: {project.api}}}\n" if project.api else ""
    starter = f"{rules_directory()}/starter"
    scripts = ["transmute/global.py", *(["psykal/global.py"] if project.api == "lfric" else [])]
    settings = os.fsencode(text) + files.read(f"{starter}/site.yaml")
    return {"site.yaml": settings} | {name: files.read(f"{starter}/{name}") for name in scripts}
