"""The compiles of a Make build: each file with its object, and the modules that it defines and uses."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from psybuild import files
from psybuild.build.planning.sources import Source
from psybuild.build.workspace.directory import Workspace
from psybuild.cache.digests import digest_of
from psybuild.errors import PsybuildError, UsageError
from psybuild.fronts.declared import Declared
from psybuild.fronts.extras import remembered
from psybuild.fronts.modules import Modules, scan

_UNSAFE = re.compile(r"""[\s:;=%$#*?\[\]()\\'"`&|<>]""")


class _Wanted(NamedTuple):
    name: str  # in the source tree or the output directory
    source: Source | None
    generated: bool


@dataclass(frozen=True)
class CompileUnit:
    """One compile."""

    path: str
    object: str  # without its suffix
    source: Source | None  # the source whose per-file flags it gets
    generated: bool
    key: str  # changes with the text that the compiler sees
    modules: Modules

    @property
    def flags(self) -> tuple[str, ...]:
        return self.source.flags if self.source else ()


def compile_units(workspace: Workspace, declared: Declared) -> list[CompileUnit]:
    plan = workspace.plan
    index = f"{workspace.private}/modules.json"
    old_scans = remembered(index)
    scans = {}
    digests = {name: value for built in workspace.state.built.values() for name, value in built.outputs.items()}
    wanted = _wanted(workspace, declared)
    namesakes = Counter(os.path.splitext(each.name)[0] for each in wanted)
    units = []
    for name, source, generated in wanted:
        original = None if generated else source
        if original:
            path = original.path
            text = workspace.texts.text(original)
            key = f"{text.digest} {text.fixed}"
            is_fixed = text.fixed
        else:
            path = f"{plan.out}/{name}"
            key = digests.get(name, path)
            is_fixed = name.endswith(".f")
        if len(old_scans.get(key, ())) == 3:
            modules = Modules(*(tuple(names.split()) for names in old_scans[key]))
        else:
            data = workspace.texts.fortran(original).text if original else files.read(path)
            modules = scan(data, fixed=is_fixed)
        scans[key] = [" ".join(names) for names in vars(modules).values()]
        base = os.path.splitext(name)[0]
        if namesakes[base] > 1:
            base += f".{digest_of(make_name(path))[:8]}"
        object_stem = make_name(f"{os.path.dirname(plan.out)}/objects/{base}")
        units.append(CompileUnit(path, object_stem, source, generated, key, modules))
    if scans != old_scans:
        files.write_atomically(index, json.dumps(scans).encode(), workspace.scratch)
    return units


def _wanted(workspace: Workspace, declared: Declared) -> list[_Wanted]:
    """The files to compile, in the order of their names."""
    sources = {source.path: source for source in workspace.plan.sources if source.listed}
    replaced = {*declared.replaced, *workspace.copies}
    wanted = [_Wanted(source.name, source, False) for path, source in sources.items() if path not in replaced]
    wanted += [_Wanted(name, sources[path], True) for path, name in workspace.copies.items()]
    for path, names in declared.outputs.items():
        wanted += [_Wanted(name, sources[path], True) for name in names]
    wanted += [_Wanted(name, None, True) for name in (*declared.tests, *declared.harnesses)]
    return sorted(wanted, key=lambda each: each.name)


def module_providers(units: list[CompileUnit]) -> dict[str, CompileUnit]:
    providers: dict[str, CompileUnit] = {}
    for unit in units:
        for name in unit.modules.defines:
            if (first := providers.setdefault(name, unit)) is not unit:
                one, other = (each.source.path if each.source else each.path for each in (first, unit))
                message = f"defines the module '{name}', as {files.shown(one)} does; leave one out of PSYBUILD_SOURCES"
                raise PsybuildError(message, other)
    return providers


def make_name(path: str) -> str:
    """A path as written in the makefile. It is made relative if a parent directory's name would upset make."""
    name = files.shown(path)
    name = os.path.relpath(path) if _UNSAFE.search(name) else name
    if unsafe := _UNSAFE.search(name):
        raise UsageError(f"make cannot name a file with {unsafe[0]!r} in its path; rename it, or use CMake", path)
    return name
