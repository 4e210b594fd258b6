"""`psybuild bisect`."""

import argparse
import os

from psybuild.build.planning.switches import VARIABLE
from psybuild.cli.options.build import positive
from psybuild.errors import UsageError
from psybuild.search.bisection.command import bisect
from psybuild.search.runner import Runner, state_directory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--repeat", metavar="N", type=positive, default=1, help="believe a pass only after N runs, for a rare failure")
    add("--time-limit", metavar="SECONDS", type=positive, help="count a run that takes longer as a failure")
    add("--state", metavar="DIR", help="where to keep results and logs (default: under $XDG_STATE_HOME)")
    add("--restart", action="store_true", help="do not resume an interrupted search")
    add("command", metavar="COMMAND", nargs=argparse.REMAINDER, help="builds, then tests; 0 if right, 125 if unknown")


def run(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise UsageError("give the command that builds and tests, as in: psybuild bisect 'make && ./check'")
    if os.environ.get(VARIABLE):
        raise UsageError(f"the search sets ${VARIABLE} itself; unset it")
    runner = Runner(state_directory("bisect", args.state, command), command, resumes=not args.restart)
    print(f"psybuild: each run's output is kept in {runner.directory}", flush=True)
    bisect(runner, command, args.repeat, args.time_limit)
    return 0
