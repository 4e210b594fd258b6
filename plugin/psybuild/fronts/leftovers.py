"""Removing the objects and remarks of compiles that have left the build, which the report would take for current."""

import glob
import json
import os

from psybuild import files
from psybuild.build.workspace.directory import Workspace
from psybuild.fronts.extras import remembered

_REMARKS = (".opt-record.json.gz", ".opt.yaml", ".vect", ".optrpt", ".minfo")


def remove_leftovers(workspace: Workspace, compiles: dict[str, str]) -> bool:
    """Delete stale remarks and objects. Return whether any compile has left the build.

    `compiles` maps a glob for each object, less its suffix, to a key that changes when its remarks become stale.
    """
    index = f"{workspace.private}/compiles.json"
    old = remembered(index)
    new = {pattern: [key] for pattern, key in compiles.items()}
    for pattern in old:
        if old[pattern] == new.get(pattern):
            continue
        stale = list(filter(_is_remarks, glob.glob(f"{pattern}.*")))
        if pattern not in new:
            stale += glob.glob(f"{pattern}.o")
        for path in stale:
            os.unlink(path)
    if new != old:
        files.write_atomically(index, json.dumps(new).encode(), workspace.scratch)
    return not old.keys() <= new.keys()


def _is_remarks(path: str) -> bool:
    return path.endswith(_REMARKS) or (path.endswith(".lst") and _is_listing(path))


def _is_listing(path: str) -> bool:
    from psybuild.report.remarks import cray  # a build with nothing to do needs none of the report

    return cray.is_listing(path)
