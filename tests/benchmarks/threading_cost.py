"""What hints on the text cost a build of generated physics: cold, for a GPU, after editing a rule, and in parses."""

import json
import re
import sys
import tempfile
from pathlib import Path

import corpus
from peers import cost

from parse_counts import parses_in
from support import BIN, write

FILES = 32
RULES = "- include: cpu-openmp\n- at: {{routines: {routine}}}\n  hints: [{{schedule: {schedule}}}]\n"


def _cpu(*words):
    spent = cost(words)
    if spent.status:
        sys.exit(f"{words[0]} failed, and only what works can be timed")
    return spent.cpu


def _build(directory, site, out):
    places = ["--source", directory / "src", "--out", directory / out]
    return ["build", *places, "--site", site, "--fc", "gfortran", "--no-cache", "-j", 1]


def build_cpu(directory, site, out="out"):
    return _cpu(BIN / "psybuild", *_build(directory, site, out))


def _generate(directory, count):
    corpus.physics(directory, count)
    corpus.modules_for_physics(directory)
    return sorted((directory / "src").rglob("*.[fF]90"), key=lambda path: (path.stem.startswith("scheme"), path))


def _rule_edit(directory, source):
    """The CPU time of a build after one routine's rule is edited, and how many files it runs."""
    routine = re.search(r"(?i)subroutine\s+(\w+)", source.read_text())[1]
    site = directory / "tuned"
    for schedule in ("dynamic", "guided"):
        rules = RULES.format(routine=routine, schedule=schedule)
        write(site, {"site.yaml": "extends: cpu-openmp", "transmute/global.yaml": rules})
        spent = build_cpu(directory, site, "edited")
    files = json.loads((directory / "edited/psybuild.json").read_text())["files"]
    return spent, sum(file["status"] != "up-to-date" for file in files)


def _costs(count):
    with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as name:
        directory = Path(name)
        sources = _generate(directory, count)
        compiling = sum(_cpu("gfortran", "-O2", "-c", f"-J{name}", each, "-o", f"{name}/a.o") for each in sources)
        threads = build_cpu(directory, "cpu-openmp", "threads")
        device = build_cpu(directory, "gpu-openacc", "device")
        edit, rerun = _rule_edit(directory, sources[-1])
    return [
        f"  {count} files, which gfortran -O2 -c compiles in {compiling:.1f} CPU s",
        f"    cpu-openmp, cold: {threads:.1f} CPU s, {threads / compiling:.2f} of compiling",
        f"    gpu-openacc, cold: {device:.1f} CPU s, {device / threads:.2f} of cpu-openmp",
        f"    one rule edited: {edit:.1f} CPU s, {edit / threads:.2f} of the cold build; files run again: {rerun}",
    ]


def _parses():
    with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as name:
        directory = Path(name)
        _generate(directory, FILES // 4)
        script = {"transmute/global.py": corpus.PHYSICS_SCRIPT, "site.yaml": "transmute: {exclude: [modules]}"}
        write(directory / "script", script)
        routes = {"cpu-openmp": "cpu-openmp", "gpu-openacc": "gpu-openacc", "a PSyclone script": directory / "script"}
        rows = []
        for number, (route, site) in enumerate(routes.items()):
            counts = parses_in(*_build(directory, site, f"out{number}"))
            rows.append(f"  parses of a file under {route}: at most {max(counts.values())}")
    return rows


def measure():
    return ["Hints on generated physics, verification included", *_costs(FILES), *_costs(10 * FILES), *_parses()]
