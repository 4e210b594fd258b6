"""The programs in models/ are ports to OpenMP. Without their directives, they are what cpu-openmp is given."""

import re
from pathlib import Path

from support import psybuild, run, write

MODELS = sorted(Path(__file__).with_name("models").iterdir())
SITE = {"site/site.yaml": "extends: cpu-openmp"}
SUMS = {"site/transmute/sparse.yaml": "- include: cpu-openmp\n- {at: routines, hints: [reductions]}"}


def build_three_ways(model, directory):
    """Gives the programs, by name. Each reads a number of steps."""
    serial = re.sub(r"(?im)^ *!\$omp.*", "", model.read_text())
    write(directory, {f"src/{model.name}": serial} | SITE | (SUMS if model.stem == "sparse" else {}))
    options = ["--fc", "gfortran", "--no-cache", "--verify", "error"]
    psybuild("build", "--source", "src", "--site", "site", "--out", "out", *options, cwd=directory)
    ways = {"serial": [f"src/{model.name}"], "port": ["-fopenmp", model], "ours": ["-fopenmp", f"out/{model.name}"]}
    for name, words in ways.items():
        run("gfortran", "-O2", *words, "-o", name, cwd=directory)
    return {name: directory / name for name in ways}
