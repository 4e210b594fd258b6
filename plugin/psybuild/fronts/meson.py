"""The Meson front: a plan that `keyval` can load, and the step behind its one custom target."""

import glob
import os
import re
import shlex
import sys
from dataclasses import replace

from psybuild import files
from psybuild.build.output.depfile import escape
from psybuild.build.output.stack_flags import file_of_flags
from psybuild.build.planning.plan import Plan
from psybuild.build.workspace.directory import Workspace
from psybuild.cache.digests import digest_of
from psybuild.errors import PsybuildError, UsageError, diagnostic
from psybuild.fronts.declared import Declared, Target, configure, declare, refuse_other_languages, with_generated_roots
from psybuild.fronts.extras import Extras
from psybuild.fronts.flat import copy, flat_name, library_files, write_flat
from psybuild.fronts.introspection import MANIFEST, commands_for, introspect
from psybuild.fronts.leftovers import remove_leftovers
from psybuild.fronts.modules import scan
from psybuild.fronts.step import Manifest, in_its_project, load_manifest, run_step
from psybuild.sites.trees import walk

_SITE_SUFFIXES = (".py", ".yaml", ".patch", ".cfg", ".mk")


def tree_of(plan_file: str) -> tuple[str, str]:
    """The library's name, and its output directory."""
    directory, name = os.path.split(os.path.splitext(os.path.abspath(plan_file))[0])
    return name, f"{directory}/psybuild/{name}"


def answer(target: Target, plan_file: str, depfile: str, build_root: str) -> None:
    """Plan a library at configure time, and write its plan file, depfile and manifest."""
    refuse_other_languages(target)
    target, planned = configure(with_generated_roots(target, os.path.dirname(plan_file), build_root))
    declared = declare(planned, target.remarks)
    files.write_if_changed(plan_file, _plan_text(planned, declared, target.name))
    watched = (os.path.basename(plan_file) + ":", *map(escape, planned.settings_files))
    files.write_if_changed(depfile, os.fsencode(" ".join(watched) + "\n"))
    trigger = f"{build_root}/meson-private/coredata.dat"
    flats = library_files(planned, target.name)
    adjoints = tuple(f"{planned.out}/{flat.output}" for flat in flats if not flat.source)
    first = f"{os.path.dirname(plan_file)}/{flats[0].name}"
    manifest = Manifest(target, declared, build_root, trigger, first_output=first, adjoints=adjoints)
    manifest.save(f"{planned.out}/{MANIFEST}")


def refuse(error: PsybuildError, plan_file: str, depfile: str) -> None:
    """Write an error into the plan file, for meson.build to show.

    Meson puts a failed command's output only in its log, which a wheel builder deletes.
    """
    line = " ".join(str(error).split()).replace("#", "\N{MUSIC SHARP SIGN}")  # `keyval` ends a value at `#`
    files.write_if_changed(plan_file, f"error={line}\n".encode(errors="replace"))
    files.write_if_changed(depfile, b"")


def _plan_text(planned: Plan, declared: Declared, name: str) -> bytes:
    flags = declared.flags
    if declared.has_late_flags:
        flags += ("@" + os.path.relpath(file_of_flags(planned.out), _build_root(planned.out)),)
    values = {
        "error": [],
        "outputs": [flat.name for flat in library_files(planned, name)],
        "flags": _as_words(flags, planned.out),
        "link_flags": _as_words(declared.link_flags, planned.out),
        "tests": [flat_name(name, output) for output in declared.tests],
        "harnesses": [flat_name(name, output) for output in declared.harnesses],
    }
    return os.fsencode("".join(f"{key}={' '.join(words)}\n" for key, words in values.items()))


def _as_words(flags: tuple[str, ...], out: str) -> list[str]:
    """The flags as words for the plan. Its values split at blanks and end at `#`, so those force a response file."""
    if not re.search(r"[\s#]", "".join(flags)):
        return list(flags)
    path = f"{out}/.psybuild/{digest_of(flags)}.flags"
    files.write_if_changed(path, os.fsencode("\n".join(re.sub(r"""([\s'"\\])""", r"\\\1", flag) for flag in flags)))
    return ["@" + os.path.relpath(path, _build_root(out))]


def _build_root(directory: str) -> str:
    while not os.path.isdir(f"{directory}/meson-private"):
        if directory == "/":
            raise UsageError("this command is for a meson.build to call")
        directory = os.path.dirname(directory)
    return directory


def step(plan_file: str) -> int:
    plan_file = os.path.abspath(plan_file)
    manifest = load_manifest(f"{tree_of(plan_file)[1]}/{MANIFEST}")
    target = manifest.target
    directory = os.path.dirname(plan_file)
    commands, own, manifests = commands_for(manifest)
    objects = own.module_directories[0]

    def check(planned: Plan) -> None:
        if _plan_text(planned, declare(planned, target.remarks), target.name) != files.read(plan_file):
            manifest.expire()
        if target.remarks and planned.toolchain.family.remarks_stray and "remarks" not in target.request.fc:
            launched = f"FC='psybuild remarks {shlex.join(target.request.fc)}'"
            message = f"the report will not get this compiler's remarks unless Meson is set up with {launched}"
            print(diagnostic("warning", message), file=sys.stderr)

    def finish(workspace: Workspace, extras: Extras) -> None:
        flats = library_files(workspace.plan, target.name)
        write_flat(workspace, extras, flats, declare(workspace.plan, target.remarks), directory)
        remove_leftovers(workspace, {f"{glob.escape(objects)}/*{flat.name}": str(target.remarks) for flat in flats})
        for flat in flats:
            if (path := f"{directory}/{flat.name}") in extras.changed and flat.source:
                _warn_of_several_modules(path, flat.source.path)

    _warn_of_old_meson(manifest.build_root)
    request = in_its_project(replace(target.request, is_library=own.is_library), commands, manifests)
    return run_step(replace(target, request=request), finish, check)


def copy_harnesses(plan_file: str, outputs: list[str]) -> None:
    name, out = tree_of(plan_file)
    declared = load_manifest(f"{out}/{MANIFEST}").declared
    known = {flat_name(name, output): output for output in (*declared.tests, *declared.harnesses)}
    for output in outputs:
        if os.path.basename(output) not in known:
            raise UsageError("is neither among the plan's tests nor its harnesses", output)
        files.write_if_changed(output, copy(f"{out}/{known[os.path.basename(output)]}", marked=False))


def check_dist(directories: list[str], source: str, archive: str) -> None:
    """Fail if the archive lacks a site's files.

    `meson dist` packs only what is committed, and a missing script would silently change the build.
    """
    for directory in directories:
        wanted = []
        for prefix, names in walk(f"{source}/{directory}"):
            wanted += [os.path.join(directory, prefix, name) for name in names if name.endswith(_SITE_SUFFIXES)]
        if missing := [name for name in wanted if not os.path.lexists(f"{archive}/{name}")]:
            raise PsybuildError(f"the archive would lack {', '.join(missing)}; commit or remove each")


def _warn_of_old_meson(root: str) -> None:
    version = introspect(root, "meson-info.json")["meson_version"]
    if (version["major"], version["minor"]) < (1, 8):
        message = (
            f"Meson {version['full']} leaves objects stale when another library's module changes; use 1.8 or later"
        )
        print(diagnostic("warning", message), file=sys.stderr)


def _warn_of_several_modules(path: str, source: str) -> None:
    *others, last = scan(files.read(path), fixed=path.endswith(".f")).defines or ("",)
    if others:
        message = (
            f"Meson tracks only the last module of a file ({last}), so what uses {', '.join(others)} "
            "may be compiled too early or left stale; give each module its own file"
        )
        print(diagnostic("warning", message, files.shown(source)), file=sys.stderr)
