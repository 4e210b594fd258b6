"""The arguments that Meson compiles with, from its introspection files. A custom target is not told them."""

import glob
import json
import os
import re
from dataclasses import dataclass
from typing import Any

from psybuild import files
from psybuild.errors import PsybuildError, UsageError
from psybuild.fronts.step import Commands, Manifest, load_manifest
from psybuild.toolchain.flags import anchor

MANIFEST = ".psybuild/meson.json"
_MACRO = re.compile(r"-([DU].|[fq]?openmp|fopenacc).*")


@dataclass(frozen=True)
class _Compiled:
    """The Fortran of one of Meson's targets."""

    name: str
    module_directories: tuple[str, ...]
    flags: tuple[str, ...]
    paths: frozenset[str]


def introspect(build_root: str, name: str) -> Any:
    path = f"{build_root}/meson-info/{name}"
    try:
        return json.loads(files.read(path))
    except (OSError, ValueError):
        raise PsybuildError("cannot be read; run meson setup --reconfigure", path) from None


def commands_for(manifest: Manifest) -> tuple[Commands, str]:
    """The flags of the target that compiles the outputs, and of the libraries whose modules that can see.

    Also the directory of its objects.
    """
    name, root = manifest.target.name, manifest.build_root
    targets = [
        _Compiled(
            target["name"],
            tuple(f"{file}.p" for file in target["filename"]),
            anchor(group["parameters"], root),
            frozenset(map(os.path.normpath, group["sources"] + group["generated_sources"])),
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
    commands: Commands = {}
    for target in targets:
        if target is own or any(f"-I{directory}" in own.flags for directory in target.module_directories):
            commands |= dict.fromkeys(_as_written(target.paths, manifest), target.flags)
    return commands | dict.fromkeys(manifest.target.request.files or (), own.flags), own.module_directories[0]


def _as_written(paths: frozenset[str], asking: Manifest) -> list[str]:
    """A target's sources, with those that another plan's flat files stand for."""
    flat = {path for path in paths if os.path.basename(path).startswith("psybuild-")}
    written = set(paths - flat)
    for directory in set(map(os.path.dirname, flat)):
        for manifest in map(load_manifest, glob.glob(f"{glob.escape(directory)}/psybuild/*/{MANIFEST}")):
            if manifest.first_output in flat and manifest.first_output != asking.first_output:
                written |= {*(manifest.target.request.files or ()), *manifest.adjoints}
    return sorted(written)
