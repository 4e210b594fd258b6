"""The run time of PSyclone's NEMO tracer-advection benchmark: serial, with PSyclone's scripts, and with cpu-openmp."""

import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from support import BIN, psybuild, run

EXAMPLES = Path(sys.prefix, "share/psyclone/examples/nemo")
SOURCE = EXAMPLES / "code/tra_adv.F90"
SCRIPTS = ("eg1/openmp_cpu_levels_trans.py", "eg7/openmp_cpu_nowait_trans.py")
SIZE = {"JPI": "64", "JPJ": "64", "JPK": "32", "IT": "500"}
THREADS = {"OMP_NUM_THREADS": "2"}
REPEATS = 50  # the threaded programs differ by less than one run varies


def _programs(scratch):
    (scratch / "src").mkdir()
    source = shutil.copy(SOURCE, scratch / "src")
    found = {"serial": [source]}
    for number, script in enumerate(SCRIPTS):
        output = scratch / f"theirs{number}.f90"
        run(BIN / "psyclone", "-l", "all", "-s", EXAMPLES / script, "-o", output, source)
        found[f"PSyclone's {script}"] = ["-fopenmp", output]
    psybuild(
        "build",
        "--source",
        "src",
        "--site",
        "cpu-openmp",
        "--fc",
        "gfortran",
        "--out",
        "out",
        "--no-cache",
        cwd=scratch,
    )
    found["psybuild's cpu-openmp"] = ["-fopenmp", scratch / "out/tra_adv.f90"]
    for number, words in enumerate(found.values()):
        run("gfortran", "-O3", *words, "-o", scratch / f"program{number}")
    return {name: scratch / f"program{number}" for number, name in enumerate(found)}


def measure():
    with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as name:
        scratch = Path(name)
        programs = _programs(scratch)
        times, outputs = {name: [] for name in programs}, set()
        for turn in range(REPEATS):  # in shuffled turns, so that other load on the machine falls on all alike
            for name, program in random.Random(turn).sample(list(programs.items()), len(programs)):
                started = time.perf_counter()
                run(program, cwd=scratch, env=SIZE | THREADS)
                times[name].append(time.perf_counter() - started)
                outputs.add((scratch / "output.dat").read_bytes())
    if len(outputs) != 1:
        sys.exit("the programs gave different answers, and only right ones can be timed")
    size = ", ".join(f"{key}={value}" for key, value in SIZE.items())
    rows = [f"Tracer advection ({size}), gfortran -O3, 2 threads, {REPEATS} runs, load {os.getloadavg()[0]:.1f}"]
    rows.append(f"  {'wall seconds':<44}{'best':>8}{'mean':>8}{'standard error':>16}")
    for name, own in times.items():
        error = statistics.stdev(own) / REPEATS**0.5
        rows.append(f"  {name:<44}{min(own):8.3f}{statistics.mean(own):8.3f}{error:16.3f}")
    return rows
