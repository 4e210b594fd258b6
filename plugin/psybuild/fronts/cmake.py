"""The CMake front: plans a target that rules/cmake/PsyBuild.cmake describes, and later builds it.

Sources that the site does not transform stay in the target. CMake watches every file that decides which they are.
"""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import starmap
from typing import NamedTuple

from psybuild import files
from psybuild.build.output.stack_flags import file_of_flags
from psybuild.build.planning.plan import Plan
from psybuild.build.planning.site_flags import without
from psybuild.errors import UsageError
from psybuild.fronts.compile_commands import Compile, fortran_compiles
from psybuild.fronts.declared import Target, configure, declare, with_generated_roots
from psybuild.fronts.leftovers import remove_leftovers
from psybuild.fronts.step import Commands, Manifest, in_its_project, load_manifest, run_step

# The flags that bring in a run-time library, which a C or C++ linker of the same family understands too.
_RUNTIME = re.compile(r"-(fopenmp|fopenacc|qopenmp|fiopenmp|foffload|-offload|flto|fsanitize|mp\b|acc\b|gpu=|[lL]).*")
_ESCAPES = {">": "$<ANGLE-R>", ",": "$<COMMA>", ";": "$<SEMICOLON>"}
_DIRECTIVE = re.compile(rb"(?m)^#[ \t]*(?:if|include|define)")


class _Original(NamedTuple):
    """A source that is replaced, and how the flags of its generated file differ from its own."""

    source: str
    added: str
    own: str


def read_description(path: str) -> dict[str, list[str]]:
    """Read a file of `key=value` lines. A list repeats its key for each item."""
    values = defaultdict(list)
    for line in os.fsdecode(files.read(path)).splitlines():
        key, _, value = line.partition("=")
        values[key].append(value)
    return values


def answer(target: Target, description: dict[str, list[str]], stem: str) -> None:
    """Write `stem`.cmake for the rules to include, and `stem`.json for the build step."""
    build_root = description["build_root"][0]
    binary = os.path.dirname(os.path.dirname(target.request.out))
    target, planned = configure(with_generated_roots(target, binary, build_root))
    declared = declare(planned, target.remarks)
    common = without(planned.compile_flags, declared.quiet_flags)
    needs_launcher = target.remarks and planned.toolchain.family.remarks_stray
    lists: dict[str, Iterable[str]] = {
        "sources": declared.outputs,
        "replaced": declared.replaced,
        "tests": declared.tests,
        "harnesses": declared.harnesses,
        "watched_files": planned.settings_files,
        "watched_patterns": _patterns(planned),
        "compile_options": _options(common) + _options(declared.flags[len(planned.compile_flags) :]),
        "generated_options": declared.quiet_flags,
        "late_flags": [file_of_flags("").lstrip("/")] if declared.has_late_flags else [],
        "spared": _needing_recursion(planned),
        "spared_options": planned.toolchain.family.recursive_flag.split(),
        "launcher": ["remarks", f"--out={build_root}"] if needs_launcher else [],
        "link_options": _options(declared.link_flags),
        "runtime_options": _options(list(filter(_RUNTIME.fullmatch, declared.link_flags))),
    }
    lists |= {f"outputs_{index}": outputs for index, outputs in enumerate(declared.outputs.values())}
    lines = (f"set(planned_{name} {' '.join(map(_quoted, values))})\n" for name, values in lists.items())
    files.write_if_changed(f"{stem}.cmake", os.fsencode("".join(lines)))
    manifest = Manifest(target, declared, build_root, f"{stem}.cmake", tuple(description["linked"]))
    manifest.save(f"{stem}.json")


def _needing_recursion(planned: Plan) -> list[str]:
    """The sources that lack the site's flag, but whose local arrays threads may need to have on their stacks."""
    if not planned.site_flags.quiet or not any(job.threads_unproven for job in planned.jobs):
        return []
    return [source.path for source in planned.sources if source.listed and source.path not in planned.replaced]


def _patterns(planned: Plan) -> list[str]:
    """Globs for the files whose appearance can change the plan. Scripts cannot, if the site lists its sources."""
    names = ["site.yaml"] if planned.selection.opt_in else ["site.yaml", "transmute/*.py", "transmute/*.yaml"]
    directories = (re.sub(r"([*?[])", r"[\1]", directory) for directory in planned.site.directories)
    return [f"{directory}/{name}" for directory in directories for name in names]


def _options(flags: Iterable[str]) -> list[str]:
    """The flags as one `SHELL:` group, which CMake neither reorders nor deduplicates.

    They are escaped for use in a generator expression.
    """
    words = ('"{}"'.format(re.sub(r'(["\\])', r"\\\1", flag)) for flag in flags)
    text = re.sub(r"[>,;]", lambda found: _ESCAPES[found[0]], " ".join(words))
    return [f"SHELL:{text}"] if text else []


def _quoted(text: str) -> str:
    return '"{}"'.format(re.sub(r'(["\\$])', r"\\\1", text))


def step(stem: str, out: str, configuration: str) -> int:
    manifest = load_manifest(f"{stem}.json")
    target = manifest.target
    compiles = list(fortran_compiles(manifest.build_root, configuration))
    commands, unlisted = _commands(manifest, compiles, stem, out)
    objects = (os.path.splitext(each.object)[0] for each in compiles if each.target == target.name)
    current = dict.fromkeys(map(glob.escape, objects), str(target.remarks))

    def check(planned: Plan) -> None:
        if declare(planned, target.remarks) != manifest.declared:
            manifest.expire()
        for source in planned.sources:
            if source.path in unlisted and planned.selection.decide(source.name, source.path)[0]:
                raise UsageError(
                    f"the site transforms this file, but '{target.name}' gets it through a generator expression or"
                    " another target's INTERFACE_SOURCES, where it cannot be replaced; list it plainly, or exclude it",
                    source.path,
                )

    others = map(load_manifest, glob.glob(f"{glob.escape(os.path.dirname(stem))}/*.json"))
    request = replace(target.request, out=out, spares_untransformed=bool(manifest.declared.quiet_flags))
    target = replace(target, request=in_its_project(request, commands, others))
    return run_step(target, lambda workspace, _: remove_leftovers(workspace, current), check, reads_all=False)


def _commands(manifest: Manifest, compiles: list[Compile], stem: str, out: str) -> tuple[Commands, set[str]]:
    """The flags of the target's sources and of those that it links, and the sources that the rules never saw."""
    name = manifest.target.name
    own_files = manifest.target.request.files or ()
    directory = os.path.dirname(stem)
    originals: dict[str, _Original] = {}  # by the generated file
    quiet: dict[str, tuple[str, ...]] = {}  # by the other target whose site adds them
    for each in (*manifest.linked, name):
        if not os.path.exists(f"{directory}/{each}.json"):
            continue
        theirs = manifest if each == name else load_manifest(f"{directory}/{each}.json")
        tree = theirs.target.request.out + out.removeprefix(manifest.target.request.out)
        quiet[each] = () if each == name else theirs.declared.quiet_flags
        originals |= _originals(theirs, tree, f"{directory}/{each}.forms")
    commands: Commands = {}
    unlisted = set()
    for compile in sorted(compiles, key=lambda compile: compile.target == name):
        is_own = compile.target == name
        if original := originals.get(compile.path):
            if is_own or original.source not in own_files:
                flags = without(compile.flags, quiet.get(compile.target, ()))
                commands[original.source] = _as_for_the_source(flags, *original)
        elif (is_own or compile.target in manifest.linked) and not files.is_within(compile.path, out):
            commands[compile.path] = compile.flags
            if is_own and compile.path not in own_files:
                unlisted.add(compile.path)
    for source in manifest.declared.replaced:
        if source not in commands:
            raise UsageError(f"compile_commands.json has no command for this file of '{name}'; run cmake again", source)
    return commands, unlisted


def _originals(manifest: Manifest, tree: str, forms_file: str) -> dict[str, _Original]:
    """The source of each file that a target generates in `tree`."""
    forms = read_description(forms_file)
    found = {}
    for original in starmap(_Original, zip(forms["source"], forms["added"], forms["own"], strict=True)):
        for output in manifest.declared.outputs.get(original.source, ()):
            found[f"{tree}/{output}"] = original
    return found


def _as_for_the_source(flags: tuple[str, ...], source: str, added: str, own: str) -> tuple[str, ...]:
    """Recover a source's flags from those of its generated file, by removing `added` and appending `own`.

    They differ because the generated file is compiled without preprocessing, and perhaps in another source form.
    """
    # Under Ninja, CMake preprocesses even lower-case suffixes, and some projects rely on that.
    if "?" in own and source.endswith(os.path.splitext(source)[1].lower()) and _has_directives(source):
        own += " -cpp"
    return (*without(flags, tuple(added.split())), *own.replace("?", "").split())


def _has_directives(source: str) -> bool:
    return os.path.isfile(source) and _DIRECTIVE.search(files.read(source)) is not None
