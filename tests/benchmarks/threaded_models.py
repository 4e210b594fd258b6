"""The run time of small models: serial, as ported to OpenMP, and under cpu-openmp."""

import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from ports import MODELS, build_three_ways

from support import run

STEPS, REPEATS = "100", 15


def _medians(programs):
    times, answers = {name: [] for name in programs}, set()
    for turn in range(REPEATS):  # in shuffled turns, so that other load on the machine falls on all alike
        for name in random.Random(turn).sample(list(programs), len(programs)):
            started = time.perf_counter()
            answers.add(run(programs[name], input=STEPS, env={"OMP_NUM_THREADS": "2"}).stdout)
            times[name].append(time.perf_counter() - started)
    if len(answers) != 1:
        sys.exit("the programs gave different answers, and only right ones can be timed")
    return [statistics.median(each) for each in times.values()]


def measure():
    rows = [f"Threaded models, gfortran -O2, 2 threads, median of {REPEATS} runs, load {os.getloadavg()[0]:.1f}"]
    rows.append(f"  {'wall seconds':<14}{'serial':>8}{'port':>8}{'cpu-openmp':>12}{'over the port':>15}")
    for model in MODELS:
        with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as name:
            serial, port, ours = _medians(build_three_ways(model, Path(name)))
        rows.append(f"  {model.stem:<14}{serial:8.2f}{port:8.2f}{ours:12.2f}{ours / port:15.2f}")
    return rows
