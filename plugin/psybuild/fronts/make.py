"""The Make front: run the step, then write the rules that rules/make/psybuild.mk includes."""

import glob
import json
import os
import shlex
import sys
from contextlib import suppress
from functools import partial

from psybuild import files
from psybuild.build.planning.plan import Plan
from psybuild.build.workspace.directory import Workspace
from psybuild.cache.digests import digest_of
from psybuild.errors import diagnostic, did_you_mean
from psybuild.fronts.declared import Declared, Target, declare, refuse_other_languages, with_generated_roots
from psybuild.fronts.extras import Extras, remembered
from psybuild.fronts.leftovers import remove_leftovers
from psybuild.fronts.make_compiles import CompileUnit, compile_units, make_name, module_providers
from psybuild.fronts.step import run_step
from psybuild.toolchain.families.family import Family
from psybuild.toolchain.words import expand

RULES = ".psybuild/rules.mk"


def step(target: Target) -> int:
    refuse_other_languages(target)
    directory = os.path.dirname(target.request.out)
    target = with_generated_roots(target, directory, directory)
    return run_step(target, finish=partial(_write_rules, target))


def _write_rules(target: Target, workspace: Workspace, extras: Extras) -> None:
    plan = workspace.plan
    declared = declare(plan, target.remarks)
    family = plan.toolchain.family
    units = compile_units(workspace, declared)
    _warn_of_idle_flags(plan)
    modules = make_name(f"{os.path.dirname(plan.out)}/modules")
    os.makedirs(modules, exist_ok=True)
    variables = _variables(target, workspace, declared, units, modules)
    lines = [f"{name} := {' '.join(words)}" for name, words in variables.items()]
    providers = module_providers(units)
    common_flags = expand((*plan.request.flags, *declared.flags, *workspace.stack_flags), target.directory)
    common = [plan.toolchain.stamp(), common_flags]
    for unit in units:
        provided = [name for name in unit.modules.uses if name in providers]
        key = digest_of([unit.path, unit.key, common, expand(unit.flags, target.directory), provided])
        extras.write(os.path.abspath(f"{unit.object}.stamp"), key, key.encode)
        lines += _compile_rule(unit, providers, modules, family)
    # A test is no part of the model, so the report would not know its remarks.
    for test in _objects(units, declared.tests, plan.out):
        lines.append(f"{test}: private PSYBUILD_FLAGS := {_words(plan.compile_flags)}")
    lines += [f"{modules}/{name}.mod: {unit.object}.o ; @:" for name, unit in providers.items() if ":" not in name]
    current = {glob.escape(os.path.abspath(unit.object)): f"{unit.path} {target.remarks}" for unit in units}
    if remove_leftovers(workspace, current) and units:
        os.utime(f"{units[0].object}.stamp")  # make links again only when an object is newer, not when one has gone
    _prune_module_files(workspace, modules, providers, bool(family.module_flag))
    workspace.write(RULES, os.fsencode("\n".join(lines) + "\n"))


def _variables(
    target: Target, workspace: Workspace, declared: Declared, units: list[CompileUnit], modules: str
) -> dict[str, list[str]]:
    plan = workspace.plan
    family = plan.toolchain.family
    tests = {f"{plan.out}/{name}" for name in (*declared.tests, *declared.harnesses)}
    model = [unit for unit in units if unit.path not in tests]
    needs_launcher = target.remarks and family.remarks_stray
    return {
        "PSYBUILD_FORTRAN": [make_name(unit.path) for unit in model],
        "PSYBUILD_OBJECTS": [f"{unit.object}.o" for unit in model],
        "PSYBUILD_TEST_OBJECTS": _objects(units, declared.tests, plan.out),
        "PSYBUILD_HARNESS_OBJECTS": _objects(units, declared.harnesses, plan.out),
        "_psybuild_generated": [make_name(unit.path) for unit in units if unit.generated],
        "_psybuild_stamps": [f"{unit.object}.stamp" for unit in units],
        "PSYBUILD_FLAGS": [_words((*declared.flags, *workspace.stack_flags))],
        "_psybuild_has_directives": ["yes"] if plan.site_flags.directives else [],
        "PSYBUILD_LINK_FLAGS": [_words(declared.link_flags)],
        "PSYBUILD_MODULE_FLAGS": [f"{family.module_flag}{modules} -I{modules}"] if family.module_flag else [],
        "PSYBUILD_LAUNCHER": [f"$(PSYBUILD) remarks --out={make_name(plan.out)}"] if needs_launcher else [],
    }


def _objects(units: list[CompileUnit], outputs: tuple[str, ...], out: str) -> list[str]:
    return [f"{unit.object}.o" for unit in units if unit.path.removeprefix(f"{out}/") in outputs]


def _compile_rule(unit: CompileUnit, providers: dict[str, CompileUnit], modules: str, family: Family) -> list[str]:
    def is_in_another_file(module: str) -> bool:
        return providers.get(module, unit) is not unit

    needed = [f"{providers[name].object}.o" for name in filter(is_in_another_file, unit.modules.extends)]
    for name in filter(is_in_another_file, unit.modules.uses):
        needed.append(f"{modules}/{name}.mod" if family.keeps_equal_modules else f"{providers[name].object}.o")
    if not unit.generated:
        form = ""
    elif unit.path.endswith(".f"):
        form = family.no_cpp_flag
    else:
        form = f"{family.no_cpp_flag} {family.free_flag}".strip()
    return [
        f"{unit.object}.o: {make_name(unit.path)} {unit.object}.stamp {' '.join(needed)}",
        f"\t$(_psybuild_compile) {_words(unit.flags)} {form} -c $< -o $@",
    ]


def _warn_of_idle_flags(plan: Plan) -> None:
    compiled = {source.path for source in plan.sources if source.listed}
    for name in plan.request.own_flags:
        if files.absolute(name) in compiled:
            continue
        known = [os.path.relpath(path) for path in compiled]
        namesakes = [path for path in known if os.path.basename(path) == os.path.basename(name)]
        advice = did_you_mean(name, namesakes, 0) or did_you_mean(name, known)
        print(diagnostic("warning", f"FFLAGS_{name} is not used: no source has that path{advice}"), file=sys.stderr)


def _prune_module_files(workspace: Workspace, directory: str, providers: dict[str, CompileUnit], is_used: bool) -> None:
    """Delete the `.mod` files of removed modules, and force a recompile for any that is missing.

    Module files that this build did not provide are left alone.
    """
    index = f"{workspace.private}/provided.json"
    before = remembered(index).get("modules", [])
    module_files = [file for file in os.listdir(directory) if file.lower().endswith(".mod")]
    present = {file.lower().removesuffix(".mod").replace("-", ":"): file for file in module_files}
    for name in present.keys() & set(before) - providers.keys():
        os.unlink(f"{directory}/{present[name]}")
    for name, unit in providers.items() if is_used else ():
        if ":" not in name and name not in present:
            with suppress(FileNotFoundError):
                os.unlink(f"{unit.object}.o")
    if before != sorted(providers):
        files.write_atomically(index, json.dumps({"modules": sorted(providers)}).encode(), workspace.scratch)


def _words(flags: tuple[str, ...]) -> str:
    """Quote flags for the shell, and escape them for a make variable."""
    return shlex.join(flags).replace("$", "$$").replace("#", "$(_psybuild_hash)")
