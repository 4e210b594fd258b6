"""Configuring and building a project through each front, as its user would."""

import os
import re
import shutil
import time
from pathlib import Path

from support import ROOT, need, run, snippets

GENERATORS = {"ninja": "Ninja", "multi": "Ninja Multi-Config", "makefiles": "Unix Makefiles"}
# `make setup` installs these. A front such as "ninja@oldest" takes its CMake or Meson from there.
RELEASES = {"oldest": ROOT / ".venv-oldest/bin", "newest": ROOT / ".venv-cmake/cmake/data/bin"}
# Threads that spin would starve the tests that run beside them.
QUIET = {"OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": "2", "PSYBUILD_JOBS": "1"}
# For each front, how an option of psybuild's is given.
OPTIONS = {
    "remarks": ("-DPSYBUILD_REMARKS=ON", "--remarks", "PSYBUILD_REMARKS=1"),
    "markers": ("-DPSYBUILD_LINE_MARKERS=ON", "--line-markers", "PSYBUILD_LINE_MARKERS=1"),
    "switch": ("-DPSYBUILD_SWITCHES={}", "--switch={}", "PSYBUILD_ARGS=--switch={}"),
}


class Build:
    def __init__(self, front, source, fc="gfortran", directory=None):
        self.front, _, release = front.partition("@")
        self.source, self.fc = Path(source), need(fc)
        self.directory = directory or self.source / "build"
        self.compiled = set()  # by the last build, as the names of objects without their suffixes
        self._variables = []
        tool = self.front if self.front in ("meson", "make") else "cmake"
        self._tool = Path(need(RELEASES[release] / tool if release else tool))
        need("make" if self.front.startswith("make") else "ninja")

    def configure(self, site=None, *more, status=0, **options):
        """Options that are not given are switched off."""
        column = {"meson": 1, "make": 2}.get(self.front, 0)
        given = [OPTIONS[name][column].format(value) for name, value in options.items()]
        if self.front == "make":
            self._variables = [f"FC={self.fc}", f"PSYBUILD_BUILD_DIR={os.path.relpath(self.directory, self.source)}"]
            self._variables += [*given, *more, *([f"PSYBUILD_SITE={site}"] if site else [])]
            return ""
        if self.front == "meson":
            command = [self._tool, "setup", "--reconfigure", self.directory, f"-Dpsybuild={','.join(given)}"]
            command += [f"-Dsite={site}"] if site else []
        else:
            command = [self._tool, "-S", ".", "-B", self.directory, "-G", GENERATORS[self.front]]
            command += ["-DPSYBUILD_REMARKS=", "-DPSYBUILD_LINE_MARKERS=", "-DPSYBUILD_SWITCHES=", *given]
            command += [f"-DPSYBUILD_SITE={site}"] if site else []
        return said(run(*command, *more, cwd=self.source, env={"FC": self.fc}, status=status))

    def make(self, *arguments, fails=False, **env):
        commands = {"meson": ["ninja", "-C", self.directory], "make": ["make", *self._variables]}
        command = [*commands.get(self.front, [self._tool, "--build", self.directory]), "-j", "2"]
        before = self._objects()
        done = run(*command, *arguments, cwd=self.source, env=QUIET | env, status=None if fails else 0)
        assert bool(done.returncode) == fails, said(done)
        changed = (path for path, time in self._objects().items() if before.get(path) != time)
        self.compiled = {re.sub(r"(\.[0-9a-f]{8,10})?(\.[fF]\w*)?\.o$", "", p.name).split("-")[-1] for p in changed}
        return said(done)

    def test(self):
        commands = {"meson": [self._tool, "test", "-vC", self.directory], "make": ["make", "test", *self._variables]}
        ctest = [self._tool.with_name("ctest"), "-V", "-C", "Debug", "--test-dir", self.directory]
        return run(*commands.get(self.front, ctest), cwd=self.source, env=QUIET, status=None)

    def output(self, program, threads=2, configuration="Debug"):
        path = self.directory / (configuration if self.front == "multi" else "") / program
        return run(path, env=QUIET | {"OMP_NUM_THREADS": str(threads)}).stdout

    def checksum(self, threads=2):
        return float(re.search(r"checksum +(\S+)", self.output("drizzle", threads))[1])

    def generated(self, name):
        """The text of an output, or None."""
        found = [path for path in self.directory.glob(f"**/psybuild/**/{name}") if "CMakeFiles" not in path.parts]
        return found[0].read_text() if found else None

    def _objects(self):
        return {path: path.stat().st_mtime_ns for path in self.directory.rglob("*.o")}


def said(done):
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def example(directory):
    return Path(shutil.copytree(ROOT / "example-app", directory, ignore=shutil.ignore_patterns("build", "dist")))


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    time.sleep(0.02)  # past the file system's tick, which build tools go by
    path.write_text(text.replace(old, new))


def shell(script, directory, **env):
    return said(run("sh", "-ec", script, cwd=directory, env=QUIET | {"PWD": os.fspath(directory)} | env))


def follow(page, directory, **env):
    """Run the first commands of a page of the docs."""
    return shell(snippets(page, "sh")[0], directory, **env)
