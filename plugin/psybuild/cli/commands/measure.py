"""`psybuild measure`."""

import argparse

from psybuild.cli.options.build import positive
from psybuild.cli.options.model import add_model_options, commands_from, most_threads
from psybuild.errors import UsageError
from psybuild.search.measure.command import measure
from psybuild.search.model import Model
from psybuild.search.runner import Runner, state_directory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add = parser.add_argument
    add("--threads", metavar="N,...", type=_counts, help="default: powers of two, up to $OMP_NUM_THREADS or the cores")
    add("--repeat", metavar="N", type=positive, default=5, help="timed runs of each kind (default: 5)")
    add("--top", metavar="N", type=positive, default=10, help="show so many loops (default: 10)")


def _counts(text: str) -> list[int]:
    return sorted({positive(each.strip()) for each in text.split(",")})


def run(args: argparse.Namespace) -> int:
    commands = commands_from(args)
    most = most_threads()
    if args.repeat < 3:
        raise UsageError("--repeat must be at least 3, as fewer runs show nothing of the noise")
    identity = [commands.build, commands.run]
    runner = Runner(state_directory("measure", args.state, identity), identity, resumes=False)
    print(f"psybuild: each run's output is kept in {runner.directory}", flush=True)
    threads = args.threads or sorted({most, *(1 << power for power in range(most.bit_length()))})
    return measure(Model(commands, runner), threads, args.repeat, args.top)
