"""`psybuild tune`."""

import argparse
import os

from psybuild.cli.options.build import positive
from psybuild.cli.options.model import add_model_options, commands_from, most_threads
from psybuild.errors import UsageError
from psybuild.search.model import Model
from psybuild.search.runner import Runner, state_directory
from psybuild.search.tune.command import LEAST_RUNS, MAX_RUNS, tune


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add = parser.add_argument
    add("--into", metavar="DIR", required=True, help="the new site, which extends the one that the build uses")
    add("--budget", metavar="SECONDS", type=positive, help="end within this time, but for restoring the build")
    add("--runs", metavar="N", type=positive, default=MAX_RUNS, help=f"of the model, at most (default: {MAX_RUNS})")
    add("--threads", metavar="N", type=positive, help="default: $OMP_NUM_THREADS, or the cores")
    add("--restart", action="store_true", help="do not resume an interrupted search")


def run(args: argparse.Namespace) -> int:
    commands = commands_from(args)
    into = os.path.abspath(args.into)
    threads = args.threads or most_threads()
    if args.runs < LEAST_RUNS:
        raise UsageError(f"--runs must be at least {LEAST_RUNS}, as most of those go to telling a gain from noise")
    directory = state_directory("tune", args.state, [commands.build, commands.run])
    runner = Runner(directory, [repr(commands), threads], resumes=not args.restart)
    print(f"psybuild: each run's output is kept in {directory}", flush=True)
    return tune(Model(commands, runner, os.path.basename(into)), into, threads, args.budget, args.runs)
