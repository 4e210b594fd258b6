"""The arguments that Meson compiles with, from its introspection files. A custom target is not told them."""

import glob
import json
import os
import re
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
    name = manifest.target.name
    root = manifest.build_root
    targets = [
        CompiledTarget(
            target["name"],
            tuple(f"{file}.p" for file in target["filename"]),
            anchor(expand(group["parameters"], root), root),
            frozenset(map(os.path.normpath, group["sources"] + group["generated_sources"])),
            target["type"] != "executable",
        )
        for target in introspect(root, "intro-targets.json")
        for group in target["target_sources"]
        if group.get("language") == "fortran"
    ]
    consumers = [target for target in targets if manifest.first_output in target.paths]
    if not consumers:
        raise UsageError(f"no target compiles the outputs of '{name}', so their flags are unknown; give them to one")
    own = consumers[0]
    for other in consumers[1:]:
        if sorted(filter(_MACRO.fullmatch, other.flags)) != sorted(filter(_MACRO.fullmatch, own.flags)):
            names = f"'{own.name}' and '{other.name}'"
            raise UsageError(f"{names} compile the outputs of '{name}' with different macros; give each its own plan")
    flat = {path for target in targets for path in target.paths if os.path.basename(path).startswith("psybuild-")}
    patterns = (f"{glob.escape(directory)}/psybuild/*/{MANIFEST}" for directory in set(map(os.path.dirname, flat)))
    found = (load_manifest(path) for pattern in patterns for path in glob.glob(pattern))
    manifests = [each for each in found if each.first_output in flat and each.first_output != manifest.first_output]
    commands: Commands = {}
    for target in targets:
        if target is own or any(f"-I{directory}" in own.flags for directory in target.module_directories):
            commands |= dict.fromkeys(sorted(target.paths - flat), target.flags)
            for theirs in (each for each in manifests if each.first_output in target.paths):
                plain = without(target.flags, theirs.declared.quiet_flags)
                commands |= dict.fromkeys((*(theirs.target.request.files or ()), *theirs.adjoints), plain)
    commands |= dict.fromkeys(manifest.target.request.files or (), own.flags)
    return commands, own, manifests
