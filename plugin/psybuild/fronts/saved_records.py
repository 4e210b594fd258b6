"""Keeping a build's records, with the sources that they describe, when a wheel builder deletes both."""

import json
import os

from psybuild import files
from psybuild.build.output.summary import SUMMARY
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.ownership import refuse_foreign
from psybuild.sites.trees import walk


def save_records(workspace: Workspace, directory: str) -> None:
    """Make `directory` a build tree that `psybuild report` and `psybuild diff` read on their own."""
    plan = workspace.plan
    summary = json.loads(files.read(f"{plan.out}/{SUMMARY}"))
    roots = {}  # where each is copied to
    for index, root in enumerate(summary["roots"]):
        roots[root] = directory if root == plan.out else f"{directory}/.sources/{index}"
    site = f"{directory}/.site/{plan.site.name}"
    copies: dict[str, str] = {}  # the original of each
    for built in workspace.state.built.values():
        copies |= {f"{directory}/{name}": f"{plan.out}/{name}" for name in built.outputs}
    copies |= _source_copies(workspace, roots)
    for layer in reversed(plan.site.directories):
        for prefix, names in walk(layer, directory):
            scripts = [prefix + name for name in names if name.endswith((".py", ".yaml"))]
            copies |= {f"{site}/{script}": f"{layer}/{script}" for script in scripts}
    refuse_foreign(copies, f"{directory}/{SUMMARY}")
    for copy, original in copies.items():
        if os.path.isfile(original):
            files.write_if_changed(copy, files.read(original))
    summary |= {"roots": list(roots.values()), "site": site}
    files.write_if_changed(f"{directory}/{SUMMARY}", json.dumps(summary).encode() + b"\n")


def _source_copies(workspace: Workspace, roots: dict[str, str]) -> dict[str, str]:
    """The original of each copy of a source, or of a header under the same root."""
    copies = {}
    for source in workspace.plan.sources:
        if not source.listed:
            continue
        copies[f"{roots[source.root]}/{source.name}"] = source.path
        text = workspace.texts.current.get(source.path)
        for header in text.inputs if text else ():
            if files.is_within(header, source.root):
                copies[roots[source.root] + header.removeprefix(source.root)] = header
    return copies
