"""Running the commands in the makefiles of PSyclone's installed examples, each in a child of one process.

The cases come as JSON on standard input. With no arguments they go to the `psyclone` command's own `main`, and nothing
of psybuild's is imported. Otherwise the arguments are `psybuild build`'s output directory and further options.
"""

import gc
import json
import os
import sys
from pathlib import Path


def in_child(log, directory, environment, main, words):
    if os.fork() == 0:
        for descriptor in (1, 2):
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
        os.chdir(directory)
        os.environ.update(environment)
        sys.argv = ["psybuild", *words]
        try:
            main()
        finally:
            sys.stdout.flush()
            os._exit(0)  # a failure shows in what is not written
    os.wait()


def with_psyclone(cases):
    from psyclone import generator

    gc.disable()

    def main():
        generator.main(sys.argv[1:])

    for place, case in cases.items():
        outputs = [
            "-oalg",
            f"{place}/expected/a.f90",
            "-opsy",
            f"{place}/expected/a_psy.f90",
            "-okern",
            f"{place}/expected/a_kernels",
        ]
        outputs = outputs if "-api" in case["words"] else ["-o", outputs[1]]
        Path(place, "expected/a_kernels").mkdir(parents=True)
        in_child(f"{place}/psyclone.log", case["directory"], case["environment"], main, [*case["words"], *outputs])


def with_psybuild(cases, out, options):
    from psybuild.cli.main import main
    from psybuild.engine.loading import prepare

    prepare("psykal", "--no-accelerate" not in options)
    for place, case in cases.items():
        words = ["build", "--source", f"{place}/src", "--site", f"{place}/site", "--out", f"{place}/{out}"]
        in_child(
            f"{place}/{out}.log",
            case["directory"],
            case["environment"],
            main,
            [*words, "--no-cache", "--verify=off", *options],
        )


if __name__ == "__main__":
    given = json.load(sys.stdin)
    with_psybuild(given, sys.argv[1], sys.argv[2:]) if sys.argv[1:] else with_psyclone(given)
