"""The arguments that Meson compiles with, from its introspection files. A custom target is not told them."""

import glob
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from psybuild import files
from psybuild.build.planning.site_flags import without
from psybuild.errors import PsybuildError, UsageError
from psybuild.fronts.step import Commands, Manifest, load_manifest
from psybuild.toolchain.words import anchor, expand

MANIFEST = ".psybuild/meson.json"
_MACRO = re.compile(r"-([DU].|[fq]?openmp|fopenacc).*")


@dataclass(frozen=True)
class CompiledTarget:
    """The Fortran of one of Meson's targets."""

    name: str
    module_directories: tuple[str, ...]
    flags: tuple[str, ...]
    paths: frozenset[str]
    is_library: bool


def introspect(build_root: str, name: str) -> Any:
    path = f"{build_root}/meson-info/{name}"
    try:
        return json.loads(files.read(path))
    except (OSError, ValueError):
        raise PsybuildError("cannot be read; run meson setup --reconfigure", path) from None


def commands_for(manifest: Manifest) -> tuple[Commands, CompiledTarget, list[Manifest]]:
    """The flags of the target that compiles the outputs, and of the libraries whose modules that can see.

    Also that target, and the manifests of all the project's plans.
    """
    targets = list(_fortran_targets(manifest.build_root))
    own = _consumer(manifest, targets)
    flat = {path for target in targets for path in target.paths if os.path.basename(path).startswith("psybuild-")}
    manifests = [each for each in _manifests_of(flat) if each.first_output != manifest.first_output]
    commands: Commands = {}
    for target in targets:
        is_visible = any(f"-I{directory}" in own.flags for directory in target.module_directories)
        if target is not own and not is_visible:
            continue
        commands |= dict.fromkeys(sorted(target.paths - flat), target.flags)
        for theirs in manifests:
            if theirs.first_output in target.paths:
                sources = (*(theirs.target.request.files or ()), *theirs.adjoints)
                commands |= dict.fromkeys(sources, without(target.flags, theirs.declared.quiet_flags))
    commands |= dict.fromkeys(manifest.target.request.files or (), own.flags)
    return commands, own, manifests


def _fortran_targets(build_root: str) -> Iterator[CompiledTarget]:
    for target in introspect(build_root, "intro-targets.json"):
        for group in target["target_sources"]:
            if group.get("language") == "fortran":
                yield CompiledTarget(
                    name=target["name"],
                    module_directories=tuple(f"{file}.p" for file in target["filename"]),
                    flags=anchor(expand(group["parameters"], build_root), build_root),
                    paths=frozenset(map(os.path.normpath, group["sources"] + group["generated_sources"])),
                    is_library=target["type"] != "executable",
                )


def _consumer(manifest: Manifest, targets: list[CompiledTarget]) -> CompiledTarget:
    """The target that compiles a plan's outputs. Any others that do must have the same macros."""
    name = manifest.target.name
    consumers = [target for target in targets if manifest.first_output in target.paths]
    if not consumers:
        raise UsageError(f"no target compiles the outputs of '{name}', so their flags are unknown; give them to one")
    first, *others = consumers
    for other in others:
        if _macros(other) != _macros(first):
            names = f"'{first.name}' and '{other.name}'"
            raise UsageError(f"{names} compile the outputs of '{name}' with different macros; give each its own plan")
    return first


def _macros(target: CompiledTarget) -> list[str]:
    return sorted(filter(_MACRO.fullmatch, target.flags))


def _manifests_of(outputs: set[str]) -> Iterator[Manifest]:
    """The manifests of the plans that these files come from."""
    for directory in set(map(os.path.dirname, outputs)):
        for path in glob.glob(f"{glob.escape(directory)}/psybuild/*/{MANIFEST}"):
            manifest = load_manifest(path)
            if manifest.first_output in outputs:
                yield manifest
