"""The Make front: run the step, then write the rules that rules/make/psybuild.mk includes."""

import glob
import json
import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from psybuild import files
from psybuild.build.planning.plan import Plan
from psybuild.build.planning.sources import Source
from psybuild.build.workspace.directory import Workspace
from psybuild.cache.digests import digest_of
from psybuild.errors import PsybuildError, UsageError, diagnostic, did_you_mean
from psybuild.fronts.declared import Declared, Target, declare, refuse_other_languages, with_generated_roots
from psybuild.fronts.extras import Extras, remembered
from psybuild.fronts.leftovers import remove_leftovers
from psybuild.fronts.modules import Modules, scan
from psybuild.fronts.step import run_step
from psybuild.toolchain.words import expand

RULES = ".psybuild/rules.mk"
_UNSAFE = re.compile(r"""[\s:;=%$#*?\[\]()\\'"`&|<>]""")


@dataclass(frozen=True)
class _Unit:
    """One compile."""

    path: str
    object: str  # without its suffix
    source: Source | None  # the source whose per-file flags it gets
    generated: bool
    key: str  # changes with the text that the compiler sees
    modules: Modules


def step(target: Target) -> int:
    refuse_other_languages(target)
    directory = os.path.dirname(target.request.out)
    target = with_generated_roots(target, directory, directory)
    return run_step(target, finish=partial(_write_rules, target))


def _write_rules(target: Target, workspace: Workspace, extras: Extras) -> None:
    plan = workspace.plan
    declared = declare(plan, target.remarks)
    family = plan.toolchain.family
    units = _units(workspace, declared)
    _warn_of_idle_flags(plan)
    apart = {f"{plan.out}/{name}" for name in (*declared.tests, *declared.harnesses)}
    modules = _name(f"{os.path.dirname(plan.out)}/modules")
    os.makedirs(modules, exist_ok=True)
    module_flags = f"{family.module_flag}{modules} -I{modules}" if family.module_flag else ""

    def objects(outputs: tuple[str, ...]) -> Iterator[str]:
        return (f"{unit.object}.o" for unit in units if unit.path.removeprefix(f"{plan.out}/") in outputs)

    variables = {
        "PSYBUILD_FORTRAN": (_name(unit.path) for unit in units if unit.path not in apart),
        "PSYBUILD_OBJECTS": (f"{unit.object}.o" for unit in units if unit.path not in apart),
        "PSYBUILD_TEST_OBJECTS": objects(declared.tests),
        "PSYBUILD_HARNESS_OBJECTS": objects(declared.harnesses),
        "_psybuild_generated": (_name(unit.path) for unit in units if unit.generated),
        "_psybuild_stamps": (f"{unit.object}.stamp" for unit in units),
        "PSYBUILD_FLAGS": [_words((*declared.flags, *workspace.stack_flags))],
        "_psybuild_has_directives": ["yes"] if plan.site_flags.directives else [],
        "PSYBUILD_LINK_FLAGS": [_words(declared.link_flags)],
        "PSYBUILD_MODULE_FLAGS": [module_flags],
        "PSYBUILD_LAUNCHER": [f"$(PSYBUILD) remarks --out={_name(plan.out)}"]
        * (target.remarks and family.remarks_stray),
    }
    lines = [f"{name} := {' '.join(words)}" for name, words in variables.items()]
    providers = _providers(units)
    stamp = [
        plan.toolchain.stamp(),
        expand((*plan.request.flags, *declared.flags, *workspace.stack_flags), target.directory),
    ]
    for unit in units:
        own = unit.source.flags if unit.source else ()
        found = [name for name in unit.modules.uses if name in providers]
        key = digest_of([unit.path, unit.key, stamp, expand(own, target.directory), found])
        extras.write(os.path.abspath(f"{unit.object}.stamp"), key, key.encode)
        needed = [
            f"{providers[name].object}.o" for name in unit.modules.extends if providers.get(name, unit) is not unit
        ]
        for name in (name for name in unit.modules.uses if providers.get(name, unit) is not unit):
            needed.append(f"{modules}/{name}.mod" if family.keeps_equal_modules else f"{providers[name].object}.o")
        lines.append(f"{unit.object}.o: {_name(unit.path)} {unit.object}.stamp {' '.join(needed)}")
        no_cpp, free = (family.no_cpp_flag, family.free_flag) if unit.generated else ("", "")
        form = no_cpp if unit.path.endswith(".f") else f"{no_cpp} {free}".strip()
        lines.append(f"\t$(_psybuild_compile) {_words(own)} {form} -c $< -o $@")
    # A test is no part of the model, so the report would not know its remarks.
    lines += [f"{test}: private PSYBUILD_FLAGS := {_words(plan.compile_flags)}" for test in objects(declared.tests)]
    lines += [f"{modules}/{name}.mod: {unit.object}.o ; @:" for name, unit in providers.items() if ":" not in name]
    current = {glob.escape(os.path.abspath(unit.object)): f"{unit.path} {target.remarks}" for unit in units}
    if remove_leftovers(workspace, current) and units:
        os.utime(f"{units[0].object}.stamp")  # make links again only when an object is newer, not when one has gone
    _tend_modules(workspace, modules, providers, bool(module_flags))
    workspace.write(RULES, os.fsencode("\n".join(lines) + "\n"))


def _warn_of_idle_flags(plan: Plan) -> None:
    compiled = {source.path for source in plan.sources if source.listed}
    for name in (name for name in plan.request.own_flags if files.absolute(name) not in compiled):
        known = [os.path.relpath(path) for path in compiled]
        namesakes = [path for path in known if os.path.basename(path) == os.path.basename(name)]
        advice = did_you_mean(name, namesakes, 0) or did_you_mean(name, known)
        print(diagnostic("warning", f"FFLAGS_{name} is not used: no source has that path{advice}"), file=sys.stderr)


def _tend_modules(workspace: Workspace, directory: str, providers: dict[str, _Unit], is_used: bool) -> None:
    """Delete the `.mod` files of removed modules, and force a recompile for any that is missing.

    Module files that this build did not provide are left alone.
    """
    index = f"{workspace.private}/provided.json"
    before = remembered(index).get("modules", [])
    present = {x[:-4].lower().replace("-", ":"): x for x in os.listdir(directory) if x.lower().endswith(".mod")}
    for name in present.keys() & set(before) - providers.keys():
        os.unlink(f"{directory}/{present[name]}")
    for name, unit in providers.items() if is_used else ():
        if ":" not in name and name not in present:
            with suppress(FileNotFoundError):
                os.unlink(f"{unit.object}.o")
    if before != sorted(providers):
        files.write_atomically(index, json.dumps({"modules": sorted(providers)}).encode(), workspace.scratch)


def _units(workspace: Workspace, declared: Declared) -> list[_Unit]:
    plan = workspace.plan
    replaced = set(declared.replaced)
    index = f"{workspace.private}/modules.json"
    old, new = remembered(index), {}
    digests = {name: value for built in workspace.state.built.values() for name, value in built.outputs.items()}
    sources = {source.path: source for source in plan.sources if source.listed}
    # Each file with its name in the tree, its source, and whether it is generated.
    wanted: list[tuple[str, Source | None, bool]]
    replaced |= workspace.copies.keys()
    wanted = [(source.name, source, False) for path, source in sources.items() if path not in replaced]
    wanted += [(name, sources[path], True) for path, name in workspace.copies.items()]
    wanted += [(name, sources[path], True) for path, names in declared.outputs.items() for name in names]
    wanted += [(name, None, True) for name in (*declared.tests, *declared.harnesses)]
    counts = Counter(os.path.splitext(name)[0] for name, _, _ in wanted)
    units = []
    for name, source, generated in sorted(wanted, key=lambda each: each[0]):
        original = None if generated else source
        path, text = (original.path, workspace.texts.text(original)) if original else (f"{plan.out}/{name}", None)
        key = f"{text.digest} {text.fixed}" if text else digests.get(name, path)
        if len(old.get(key, ())) == 3:
            modules = Modules(*(tuple(names.split()) for names in old[key]))
        else:
            data = workspace.texts.fortran(original).text if original else files.read(path)
            modules = scan(data, fixed=text.fixed if text else name.endswith(".f"))
        new[key] = [" ".join(names) for names in vars(modules).values()]
        base = os.path.splitext(name)[0]
        base += f".{digest_of(_name(path))[:8]}" if counts[base] > 1 else ""
        units.append(_Unit(path, _name(f"{os.path.dirname(plan.out)}/objects/{base}"), source, generated, key, modules))
    if new != old:
        files.write_atomically(index, json.dumps(new).encode(), workspace.scratch)
    return units


def _providers(units: list[_Unit]) -> dict[str, _Unit]:
    providers: dict[str, _Unit] = {}
    for unit in units:
        for name in unit.modules.defines:
            if (first := providers.setdefault(name, unit)) is not unit:
                one, other = (each.source.path if each.source else each.path for each in (first, unit))
                message = f"defines the module '{name}', as {files.shown(one)} does; leave one out of PSYBUILD_SOURCES"
                raise PsybuildError(message, other)
    return providers


def _name(path: str) -> str:
    """A path as written in the makefile. It is made relative if a parent directory's name would upset make."""
    name = files.shown(path)
    name = os.path.relpath(path) if _UNSAFE.search(name) else name
    if unsafe := _UNSAFE.search(name):
        raise UsageError(f"make cannot name a file with {unsafe[0]!r} in its path; rename it, or use CMake", path)
    return name


def _words(flags: tuple[str, ...]) -> str:
    """Quote flags for the shell, and escape them for a make variable."""
    return shlex.join(flags).replace("$", "$$").replace("#", "$(_psybuild_hash)")
