"""The run time of tracer advection and of the small models on a GPU, beside that on all the host's cores.

GPU_FC names a gfortran, with its flags for the device.
"""

import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from ports import MODELS
from tracer_advection import SOURCE

from support import psybuild, run, write

WAYS = {"cpu-openmp": "-fopenmp", "gpu-openacc": "-fopenacc", "gpu-openmp": "-fopenmp"}
GRID = dict(zip(("JPI", "JPJ", "JPK"), os.environ.get("GPU_GRID", "512x512x64").split("x"), strict=True))
FEW, MANY, REPEATS = 2, 22, 3
PROBE = "use omp_lib\nprint *, omp_get_num_devices()\nend\n"
SUMS = "- include: {}\n- {{at: routines, hints: [reductions]}}\n"


def _has_a_device(compiler, scratch):
    write(scratch, {"probe.f90": PROBE})
    run(*compiler, "-fopenmp", "probe.f90", "-o", "probe", cwd=scratch)
    return int(run("./probe", cwd=scratch).stdout) > 0


def _build(source, site, compiler, directory):
    serial = re.sub(r"(?im)^ *!\$omp.*", "", source.read_text())
    tree = {"site/site.yaml": f"extends: {site}", "site/transmute/global.yaml": SUMS.format(site)}
    write(directory, tree | {f"src/{source.name}": serial})
    psybuild("build", "--source", "src", "--site", "./site", "--out", "out", "--fc", "gfortran", cwd=directory)
    generated = next(each for each in (directory / "out").iterdir() if each.suffix in (".f", ".f90"))
    run(*compiler, "-O3", WAYS[site], generated, "-o", "model", cwd=directory)


def _step(directory):
    """The milliseconds of one step, from two lengths of run, so that starting the device does not count."""
    seconds = {FEW: [], MANY: []}
    for steps in [*seconds] * REPEATS:
        started = time.perf_counter()
        said = run("./model", cwd=directory, input=str(steps), env=GRID | {"IT": str(steps)}, timeout=600).stdout
        seconds[steps].append(time.perf_counter() - started)
    output = directory / "output.dat"
    answers = [
        float(each) for each in re.findall(r"-?\d+\.\d+(?:E.\d+)?", output.read_text() if output.exists() else said)
    ]
    return 1000 * (statistics.median(seconds[MANY]) - statistics.median(seconds[FEW])) / (MANY - FEW), answers


def measure():
    compiler = os.environ.get("GPU_FC", "gfortran").split()
    with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as name:
        if not _has_a_device(compiler, Path(name)):
            return [f"GPU: not measured, as {compiler[0]} finds no device. Name an offloading gfortran in GPU_FC"]
        rows = [f"On a GPU, and on {os.cpu_count()} cores, gfortran -O3, median of {REPEATS} runs"]
        rows.append(f"  {'ms a step':<14}" + "".join(f"{site:>14}" for site in WAYS))
        for source in (SOURCE, *MODELS):
            places = [Path(name, source.stem, site) for site in WAYS]
            for site, place in zip(WAYS, places, strict=True):
                _build(source, site, compiler, place)
            times, answers = zip(*map(_step, places), strict=True)
            pairs = (pair for other in answers[1:] for pair in zip(answers[0], other, strict=True))
            if any(abs(ours - theirs) > 1e-6 * max(abs(ours), 1e-6) for ours, theirs in pairs):
                sys.exit(f"{source.name} gave different answers, and only right ones can be timed")
            rows.append(f"  {source.stem:<14}" + "".join(f"{each:14.2f}" for each in times))
    return rows
