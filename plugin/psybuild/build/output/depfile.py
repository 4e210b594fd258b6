"""Writing a depfile that lists every path on which the last build depended.

A file whose absence mattered is represented by the directory in which it would appear. A depfile cannot list an
environment variable, which is why the shipped rules run psybuild in every build.
"""

import os
import re
import shutil
from contextlib import suppress

from psybuild import files
from psybuild.build.lookup.commands import Commands
from psybuild.build.output.summary import SUMMARY
from psybuild.build.planning.adjoints import patch_places, patches_of
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.texts import Text
from psybuild.build.workspace.whole_program import KIND
from psybuild.cache.digests import ABSENT
from psybuild.cache.facts import PATH_KINDS
from psybuild.cache.installation import package_directory
from psybuild.errors import PsybuildError
from psybuild.sites.trees import walk
from psybuild.toolchain.words import expand

_UNREADABLE = re.compile(r"""[\x00-\x1f\\;|=%*?\[<>^&'"`]""")


def write_depfile(workspace: Workspace, commands: Commands, path: str, time: int) -> None:
    """Write the depfile, and set the modification time of its target to `time`.

    That is the start of the build, so that later edits count, or 0 if the build failed.
    """
    target = os.path.join(workspace.plan.request.out, SUMMARY)
    files.write_if_changed(path, _rules(workspace, commands, target))
    os.utime(target, ns=(time, time))


def _rules(workspace: Workspace, commands: Commands, target: str) -> bytes:
    plan = workspace.plan
    paths = {*plan.settings_files, *plan.site.directories, *filter(None, map(shutil.which, plan.toolchain.command))}
    responses: list[str] = []
    expand((*plan.toolchain.command, *plan.flags), os.getcwd(), responses)
    paths |= set(responses)
    paths |= set(map(package_directory, ("psyclone", "fparser", "psybuild")))  # an upgrade replaces them
    paths |= {f"{root}/{prefix}".rstrip("/") for root in plan.roots for prefix, _ in walk(root, plan.out)}
    for job in plan.jobs:
        paths |= {job.path, job.choice.path or job.path, *job.hint_files}
        if job.adjoint:
            paths |= {*patches_of(plan.site, job).values(), *patch_places(plan.site, job.adjoint, job.source.stem)}
        else:
            paths |= {
                os.path.dirname(f"{s}/{name}") for s, name, _ in plan.selection.scripts.candidates(job.mode, job.name)
            }
        paths.add(commands.config(job.mode) or job.path)
    texts = {job.path for job in plan.jobs}
    facts = {fact for built in workspace.state.built.values() for fact in (*built.facts, *built.finish)}
    for kind, subject, value in facts:
        # skip "not a link" facts, which cover every directory above a resolved path
        if kind in PATH_KINDS and (kind, value) != ("link", ABSENT):
            paths.add(os.path.abspath(workspace.world.places.actual(subject)))
        elif kind in ("kernel", "module"):
            with suppress(PsybuildError):
                source = (workspace.library.find_kernel if kind == "kernel" else workspace.library.find_module)(subject)
                texts |= {source.path} if source else set()
    if any(kind == KIND for kind, _, _ in facts):
        texts |= {source.path for source in workspace.program.consulted()}
        paths |= workspace.program.module_paths
    for path in texts & workspace.state.texts.keys():
        paths |= Text(*workspace.state.texts[path]).inputs.keys()
    existing = sorted({_nearest(path) for path in paths if not files.is_within(path, plan.out)})
    # A name that make or Ninja cannot read becomes one that never exists, so that the rule runs in every build.
    names = dict.fromkeys(escape(f"{target}.always" if _UNREADABLE.search(path) else path) for path in existing)
    rules = [f"{escape(target)}:" + "".join(f" \\\n  {name}" for name in names)]
    rules += [f"{name}:" for name in names]  # or make would stop when one is deleted
    return os.fsencode("\n".join(rules) + "\n")


def _nearest(path: str) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


def escape(path: str) -> str:
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")
