"""The CPU time of a cold cpu-openmp build beside that of compiling the same files, and with ten times as many."""

import sys
import tempfile
from pathlib import Path

import corpus
from peers import cost

from support import BIN

FILES = 32


def _cpu(*words):
    spent = cost(words)
    if spent.status:
        sys.exit(f"{words[0]} failed, and only what works can be timed")
    return spent.cpu


def measure():
    rows = ["A cold cpu-openmp build of generated physics, verification included"]
    for count in (FILES, 10 * FILES):
        with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as name:
            corpus.physics(Path(name), count)
            corpus.modules_for_physics(Path(name))
            options = ["--site", "cpu-openmp", "--fc", "gfortran", "--no-cache", "-j", 1]
            ours = _cpu(BIN / "psybuild", "build", "--source", f"{name}/src", "--out", f"{name}/out", *options)
            sources = sorted(Path(name, "src").rglob("*.[fF]90"), key=lambda path: path.stem.startswith("scheme"))
            theirs = sum(_cpu("gfortran", "-O2", "-c", f"-J{name}", each, "-o", f"{name}/a.o") for each in sources)
        rows.append(f"  {count} files: {ours:.1f} CPU s, {ours / theirs:.2f} of gfortran -O2 -c ({theirs:.1f} CPU s)")
    return rows
