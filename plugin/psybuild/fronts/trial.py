"""Trying a starter site before it is written. PSyclone fails on some files, and miswrites others."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from typing import Any

from psybuild import files
from psybuild.build.sources import under
from psybuild.build.summary import SUMMARY
from psybuild.errors import UsageError
from psybuild.fronts.modules import scan
from psybuild.fronts.starter import Project, site_files, text_of
from psybuild.records import codec
from psybuild.records.record import Record
from psybuild.toolchain.flags import FIXED_SUFFIXES


def tried(project: Project, options: list[str]) -> Project:
    """The project with only the files that were threaded listed. `options` are for `psybuild build`."""
    with tempfile.TemporaryDirectory(prefix="psybuild-") as scratch:
        for name, data in site_files(project).items():
            files.write_atomically(f"{scratch}/trial/{name}", data)
        root, out = os.path.normpath(f"{project.directory}/{project.root}"), f"{scratch}/out"
        command = [sys.executable, "-m", "psybuild", "build", f"--source={root}", f"--site={scratch}/trial"]
        command += [f"--out={out}", "--verify=error", *options]
        said = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace").stderr
        if not os.path.exists(f"{out}/{SUMMARY}"):
            raise UsageError(f"the site cannot be tried; give --fc, or skip that with --no-trial\n{said.strip()}")
        summary = json.loads(files.read(f"{out}/{SUMMARY}"))
        compiler = _Compiler(summary, root, scratch)
        threaded, excluded = [], dict(project.excluded)
        for entry in (entry for entry in summary["files"] if entry["mode"] == "transmute"):
            name = entry["source"]
            if entry["status"] == "failed":
                excluded[name] = _reason(said, files.shown(f"{root}/{name}"))
            elif _is_threaded(f"{out}/{entry['record']}"):
                if error := compiler.new_error(f"{root}/{name}", f"{out}/{entry['outputs'][0]}"):
                    excluded[name] = f"what PSyclone writes for it does not compile: {error}"
                else:
                    threaded.append(name)
    return replace(project, listed=tuple(threaded), excluded=excluded)


def _is_threaded(record: str) -> bool:
    return any(each.outcome == "applied" for each in codec.loads(Record, files.read(record)).transformations)


def _reason(said: str, path: str) -> str:
    found = re.search(rf"(?m)^{re.escape(path)}(?::(\d+))?: error: (.*)", said)
    if not found:
        return "it failed, with an error in a file that it includes or in the script"
    return f"line {found[1]}: {found[2]}" if found[1] else found[2]


class _Compiler:
    """Compiles in a scratch directory, where every compiler writes module files and looks for them."""

    def __init__(self, summary: dict[str, Any], root: str, directory: str) -> None:
        quick = ["-fsyntax-only"] if summary["compiler"]["family"] in ("gnu", "llvm") else ["-c"]
        self._command, self._directory = [*summary["compiler"]["command"], *summary["flags"], *quick], directory
        self._modules = {
            source.path: scan(text_of(source), fixed=source.name.lower().endswith(FIXED_SUFFIXES))
            for source in under(root, None, listed=True)
        }
        self._providers = {name: path for path, modules in self._modules.items() for name in modules.defines}
        self._compiles: dict[str, bool] = {}

    def new_error(self, original: str, generated: str) -> str:
        """Nothing can be said of a file whose original does not compile here either, for want of a library."""
        return self._error(generated) if self._with_its_modules(original) else ""

    def _with_its_modules(self, path: str) -> bool:
        if path not in self._compiles:
            self._compiles[path] = False
            for name in (*self._modules[path].uses, *self._modules[path].extends):
                if name in self._providers:
                    self._with_its_modules(self._providers[name])
            self._compiles[path] = not self._error(path)
        return self._compiles[path]

    def _error(self, path: str) -> str:
        done = subprocess.run(
            [*self._command, path], cwd=self._directory, capture_output=True, text=True, errors="replace"
        )
        found = re.search(r"(?im)\berror: (?!Semantic errors|Could not parse)(.+)", done.stderr)
        return "" if done.returncode == 0 else found[1] if found else f"the compiler exited with {done.returncode}"
