"""Measure psybuild beside its peers. Options that are not listed here are given to `psybuild build`:
with --source and --site, that tree is measured in place of the generated ones."""

import argparse
import compileall
import importlib
import sys
import tempfile
from pathlib import Path

sys.path.insert(1, str(Path(__file__).parent.parent))

import building
import corpus
from psyclone.version import __VERSION__

import psybuild

PARTS = (
    "psykal",
    "transmute",
    "scale",
    "reading",
    "verification",
    "reporting",
    "tracer_advection",
    "threaded_models",
    "threading_cost",
    "growth",
    "gpu",
)


def measure(part, scratch, files):
    if part == "psykal":
        return building.generated("Generated algorithms", scratch, corpus.algorithms, files)
    if part == "transmute":
        return building.generated("Generated physics", scratch, corpus.physics, files)
    return building.scale(scratch) if part == "scale" else importlib.import_module(part).measure()


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part, and not all of them")
    parser.add_argument("--files", type=int, default=32, help="in each generated corpus (default: 32)")
    args, options = parser.parse_known_args()
    compileall.compile_dir(Path(psybuild.__file__).parent, quiet=1)  # as pip has done for PSyclone
    print(f"PSyclone {__VERSION__}, Python {sys.version.split()[0]}", flush=True)
    for part in ["given"] if options else args.only or PARTS:
        with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as name:
            scratch = Path(name)
            rows = building.compare("Your tree", scratch, options) if options else measure(part, scratch, args.files)
        print("", *rows, sep="\n", flush=True)


if __name__ == "__main__":
    main()
