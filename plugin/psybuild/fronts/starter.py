"""What `psybuild init` makes of a project: a site that is safe to build, and the lines for its build system."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from psybuild import files
from psybuild.build.sources import Source, under
from psybuild.errors import UsageError
from psybuild.fronts.rules import rules_directory
from psybuild.sites.trees import walk
from psybuild.toolchain.flags import ALGORITHM_SUFFIX

_USUAL_ROOTS = ("src", "source", "Source", "sources")
_LOOP = re.compile(rb"(?im)^[ \t\d]*(?:\w+[ \t]*:[ \t]*)?do[ \t,\d]+[a-z]\w*[ \t]*=")
_DIRECTIVE = re.compile(rb"(?im)^(?:[ \t]*!|[c*])(?:\$(?:omp|acc|cuf|[ \t])|(?:dir|dec|gcc)\$)")
_CMAKE_TARGET = re.compile(r"(?im)^[ \t]*add_(library|executable)\s*\(\s*([^\s()]+)([^()]*)")
_NOT_COMPILED = re.compile(r"\s*(ALIAS|IMPORTED|INTERFACE)\b|.*\bIMPORTED\b")


@dataclass(frozen=True)
class Project:
    directory: str
    root: str  # relative to the directory
    with_loops: tuple[str, ...]
    with_directives: tuple[str, ...]  # PSyclone would drop them
    api: str | None  # of its algorithm files


def survey(directory: str) -> Project:
    if not os.path.isdir(directory):
        raise UsageError("is not a directory", directory)
    everything = under(directory, None, listed=True)
    if not everything:
        raise UsageError("holds no Fortran source; run this at the top of the project, or name it", directory)
    root = next((name for name in _USUAL_ROOTS if any(s.name.startswith(f"{name}/") for s in everything)), ".")
    texts = {
        os.path.relpath(source.name, root): _text(source)
        for source in everything
        if root == "." or source.name.startswith(f"{root}/")
    }
    algorithms = [name for name in texts if name.lower().endswith(ALGORITHM_SUFFIX)]
    looping = [name for name, text in texts.items() if name not in algorithms and _LOOP.search(text)]
    directed = {name for name in looping if _DIRECTIVE.search(texts[name])}
    gocean = any(re.search(rb"(?i)\bgo_arg\b", text) for text in texts.values())
    api = ("gocean" if gocean else "lfric") if algorithms else None
    return Project(directory, root, tuple(n for n in looping if n not in directed), tuple(sorted(directed)), api)


def _text(source: Source) -> bytes:
    return files.read(source.path).removeprefix(b"\xef\xbb\xbf") if os.path.isfile(source.path) else b""


def site_files(project: Project) -> dict[str, bytes]:
    def items(names: tuple[str, ...]) -> str:
        plain = re.compile(r"\w[\w./+-]*", re.ASCII).fullmatch
        return "".join(f"\n    - {n if plain(n) else json.dumps(n, ensure_ascii=False)}" for n in names) or " []"

    text = "transmute:\n  # Only these go through PSyclone: the files that had a counted loop.\n"
    text += f"  include:{items(project.with_loops)}\n"
    if project.with_directives:
        text += "  # These have directives of their own, which PSyclone would drop.\n"
        text += f"  exclude:{items(project.with_directives)}\n"
    text += f"psykal: {{api: {project.api}}}\n" if project.api else ""
    starter = f"{rules_directory()}/starter"
    scripts = ["transmute/global.py", *(["psykal/global.py"] if project.api == "lfric" else [])]
    settings = os.fsencode(text) + files.read(f"{starter}/site.yaml")
    return {"site.yaml": settings} | {name: files.read(f"{starter}/{name}") for name in scripts}


def instructions(project: Project, site: str) -> Iterator[tuple[str, str]]:
    """For each build system that the project has: where to add lines, and the lines."""

    def has(*names: str) -> str | None:
        return next((name for name in names if os.path.isfile(f"{project.directory}/{name}")), None)

    if has("CMakeLists.txt"):
        root, target = _cmake_word(project.root), _cmake_target(project)
        call = f"psybuild_transform({target} SITE {_cmake_word(site)} SOURCE_ROOT {root})"
        yield "At the end of CMakeLists.txt, add:", f"find_package(PsyBuild CONFIG REQUIRED)\n{call}"
    if has("meson.build"):
        lines, options = (files.read(f"{rules_directory()}/meson/meson.{n}").decode() for n in ("build", "options"))
        target = "library('model', fortran, fortran_args: plan['flags'].split(), link_args: plan['link_flags'].split())"
        yield f"In {has('meson_options.txt') or 'meson.options'}, add:", options.replace("workstation", site).strip()
        yield (
            "In meson.build, with `sources` listing the Fortran, make your library or executable like this:",
            lines.partition("\n")[2].replace("--source=src", f"--source={project.root}") + target,
        )
    if (makefile := has("GNUmakefile", "makefile", "Makefile")) and not has("CMakeCache.txt"):
        variables = f"PSYBUILD_SITE ?= {site}\nPSYBUILD_SOURCE_ROOT := {project.root}\n"
        rule = "model: $(PSYBUILD_OBJECTS)\n\t$(FC) $(FFLAGS) $(PSYBUILD_LINK_FLAGS) -o $@ $^"
        yield (
            f"In {makefile}, in place of the rules that compile and link Fortran, add:",
            f"{variables}include $(shell psybuild rules make)\n\n{rule}",
        )
    if has("pyproject.toml") and re.search(
        rb"scikit.build.core|mesonpy", files.read(f"{project.directory}/pyproject.toml")
    ):
        yield "In pyproject.toml, add this to build-system.requires, and commit the site:", '"psybuild"'


def _cmake_target(project: Project) -> str:
    """The library, or else the program, that is nearest to the sources."""
    found: list[tuple[bool, bool, int, int, str]] = []
    for prefix, names in walk(project.directory):
        if "CMakeLists.txt" in names:
            text = files.read(f"{project.directory}/{prefix}CMakeLists.txt").decode("utf-8-sig", "replace")
            elsewhere = bool(prefix) and project.root != "." and not prefix.startswith(f"{project.root}/")
            for kind, name, rest in _CMAKE_TARGET.findall(text):
                if not _NOT_COMPILED.match(rest):
                    found.append((elsewhere, kind.lower() != "library", prefix.count("/"), len(found), name))
    return min(found)[-1] if found else "your_target"


def _cmake_word(text: str) -> str:
    return text if re.fullmatch(r"[\w.+-]+", text) else f'"{text}"'
