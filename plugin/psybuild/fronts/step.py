"""The build step shared by all fronts. It runs in every build, as no depfile could list all its dependencies."""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn

from psybuild import files
from psybuild.build.output.stack_flags import file_of_flags, may_need_stack_flags
from psybuild.build.planning.plan import Plan
from psybuild.build.planning.request import Request
from psybuild.build.planning.switches import VARIABLE, Switches
from psybuild.build.planning.unused import project_sources
from psybuild.build.update import Front, build
from psybuild.build.workspace.directory import Workspace
from psybuild.errors import PsybuildError, UsageError, diagnostic, did_you_mean
from psybuild.fronts.declared import Declared, Target
from psybuild.fronts.extras import Extras
from psybuild.records import codec

Commands = dict[str, tuple[str, ...]]  # a source's path -> all the flags that it is compiled with
_FORMAT = 1
_NO_FLAGS = ("-c",)  # means nothing, where an empty list would mean the usual flags


@dataclass(frozen=True)
class Manifest:
    """What the configure step leaves for the build step."""

    target: Target
    declared: Declared
    build_root: str
    trigger: str  # touching this file makes the build system configure again
    linked: tuple[str, ...] = ()  # the CMake targets that it links
    first_output: str = ""  # identifies the Meson target that compiles the outputs
    adjoints: tuple[str, ...] = ()  # for Meson's other targets to read
    format: int = _FORMAT

    def save(self, path: str) -> None:
        files.write_if_changed(path, codec.dumps(self))

    def expire(self) -> NoReturn:
        """Fail this build and make the next one reconfigure, after a change of plan that the build system missed."""
        os.utime(self.trigger)
        raise PsybuildError(
            f"the files or flags of '{self.target.name}' are no longer those that were configured; "
            "run the build again, and it will configure itself first"
        )


def load_manifest(path: str) -> Manifest:
    with suppress(OSError, ValueError):
        manifest = codec.loads(Manifest, files.read(path))
        if manifest.format == _FORMAT:
            return manifest
    raise UsageError("is missing, or another release of psybuild wrote it; configure the build again", path)


def in_its_project(request: Request, commands: Commands, manifests: Iterable[Manifest]) -> Request:
    """Add the compile commands and the other targets' roots to a request.

    The commonest flags among the target's own files become the request's `flags`.
    """
    own_files = request.files or ()
    counts = Counter(commands[path] for path in own_files if path in commands)
    usual = counts.most_common(1)[0][0] if counts else ()
    compiled = {path: flags or _NO_FLAGS for path, flags in commands.items()}
    compiled |= {path: () for path in own_files if commands.get(path) == usual}
    others = tuple(sorted({root for manifest in manifests for root in manifest.target.roots}))
    return replace(request, flags=usual, compiled=compiled, other_roots=others)


def run_step(
    target: Target,
    finish: Callable[[Workspace, Extras], object],
    check: Callable[[Plan], None] = lambda planned: None,
    reads_all: bool = True,
) -> int:
    def finished(workspace: Workspace) -> None:
        _warn_of_idle_switches(workspace.plan)
        extras = Extras(workspace)
        written = {name for built in workspace.state.built.values() for name in built.outputs}
        for name in {name for job in workspace.plan.jobs for name in job.fortran} - written:
            extras.placeholder(f"{workspace.plan.out}/{name}")
        if may_need_stack_flags(workspace.plan):
            flags = " ".join(workspace.stack_flags)
            extras.write(file_of_flags(workspace.plan.out), flags, f"{flags}\n".encode)
        finish(workspace, extras)
        extras.close()
        if target.keep_records:
            from psybuild.fronts.saved_records import save_records

            save_records(workspace, os.path.join(target.keep_records, target.name))

    os.chdir(target.directory)
    request = target.request
    accelerate = request.accelerate and not os.environ.get("PSYBUILD_NO_ACCELERATE")
    request = replace(request, accelerate=accelerate, jobs=request.jobs or _ninja_jobs())
    return build(request, Front(check, finished, reads_all))


def _warn_of_idle_switches(planned: Plan) -> None:
    """Warn of switches in the environment that match no source of any target, since all targets share them."""
    entries = Switches({}).entries
    if entries.all:
        sources = project_sources(planned)
        used = {entry for source in sources for entry in entries.matching(source.name, source.path)}
        for entry in [entry for entry in entries.all if entry not in used][:3]:
            advice = did_you_mean(entry.text, (source.stem for source in sources))
            print(diagnostic("warning", f"'{entry.text}' in ${VARIABLE} matches no source{advice}"), file=sys.stderr)


def _ninja_jobs() -> int | None:
    """The -j of the Ninja that is running us, read from its command line in /proc, as Ninja does not pass it on."""
    if os.environ.get("PSYBUILD_JOBS"):
        return None
    process = os.getppid()
    with suppress(OSError, ValueError):
        for _ in range(4):
            program, _, arguments = files.read(f"/proc/{process}/cmdline").partition(b"\0")
            if os.path.basename(program) in (b"ninja", b"ninja-build", b"samu"):
                given = re.findall(rb"(?:^|\0)-[nv]*j\0?(\d+)", arguments)
                jobs = int(given[-1]) if given else 0
                return jobs or None
            process = int(files.read(f"/proc/{process}/stat").rpartition(b")")[2].split()[1])
    return None
