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
    roots = {
        root: directory if root == plan.out else f"{directory}/.sources/{index}"
        for index, root in enumerate(summary["roots"])
    }
    site = f"{directory}/.site/{plan.site.name}"
    copies = {f"{directory}/{n}": f"{plan.out}/{n}" for built in workspace.state.built.values() for n in built.outputs}
    for source in (source for source in plan.sources if source.listed):
        copies[f"{roots[source.root]}/{source.name}"] = source.path
        text = workspace.texts.current.get(source.path)
        for header in text.inputs if text else ():
            if files.is_within(header, source.root):
                copies[roots[source.root] + header.removeprefix(source.root)] = header
    for layer in reversed(plan.site.directories):
        names = (prefix + name for prefix, names in walk(layer, directory) for name in names)
        copies |= {f"{site}/{name}": f"{layer}/{name}" for name in names if name.endswith((".py", ".yaml"))}
    refuse_foreign(copies, f"{directory}/{SUMMARY}")
    for copy, original in copies.items():
        if os.path.isfile(original):
            files.write_if_changed(copy, files.read(original))
    summary |= {"roots": list(roots.values()), "site": site}
    files.write_if_changed(f"{directory}/{SUMMARY}", json.dumps(summary).encode() + b"\n")
