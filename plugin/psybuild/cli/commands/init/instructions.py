"""The lines that `psybuild init` prints for a project's build system."""

import os
import re
from collections.abc import Iterator

from psybuild import files
from psybuild.cli.commands.init.starter import Project
from psybuild.sites.trees import walk

_CMAKE_TARGET = re.compile(r"(?im)^[ \t]*add_(library|executable)\s*\(\s*([^\s()]+)([^()]*)")
_NOT_COMPILED = re.compile(r"\s*(ALIAS|IMPORTED|INTERFACE)\b|.*\bIMPORTED\b")
_MESON_TARGET = """\
# Then give that target `fortran` in place of those files, and these arguments:
#   fortran_args: plan['flags'].split(), link_args: plan['link_flags'].split()
# Whatever links a static library needs the same link_args."""


def instructions(project: Project, site: str) -> Iterator[tuple[str, str]]:
    """For each build system that the project has: where to add lines, and the lines."""

    def has(*names: str) -> str | None:
        return next((name for name in names if os.path.isfile(f"{project.directory}/{name}")), None)

    if has("CMakeLists.txt"):
        root = _cmake_word(project.root)
        target = _cmake_target(project)
        call = f"psybuild_transform({target} SITE {_cmake_word(site)} SOURCE_ROOT {root})"
        yield "At the end of CMakeLists.txt, add:", f"find_package(PsyBuild CONFIG REQUIRED)\n{call}"
    if has("meson.build"):
        lines, options = (
            files.read(f"{files.shipped('rules')}/meson/meson.{n}").decode() for n in ("build", "options")
        )
        yield f"In {has('meson_options.txt') or 'meson.options'}, add:", options.replace("workstation", site).strip()
        yield (
            "In meson.build, before your library or executable, with its Fortran files in place of `sources`:",
            lines.partition("\n")[2].replace("--source=src", f"--source={project.root}") + _MESON_TARGET,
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
