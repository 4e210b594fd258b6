"""`psybuild bisect`."""

import argparse
import os
import signal

from psybuild.build.bisection.run import bisect
from psybuild.build.bisection.trials import Trials
from psybuild.build.switches import VARIABLE
from psybuild.cache.digests import digest_of
from psybuild.cli.options import positive
from psybuild.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--repeat", metavar="N", type=positive, default=1, help="believe a pass only after N runs, for a rare failure")
    add("--time-limit", metavar="SECONDS", type=positive, help="count a run that takes longer as a failure")
    add("--state", metavar="DIR", help="where to keep results and logs (default: under $XDG_STATE_HOME)")
    add("--restart", action="store_true", help="do not resume an interrupted search")
    add("command", metavar="COMMAND", nargs=argparse.REMAINDER, help="builds, then tests; 0 if right, 125 if unknown")


def run(args: argparse.Namespace) -> int:
    command = args.command[args.command[:1] == ["--"] :]
    if not command:
        raise UsageError("give the command that builds and tests, as in: psybuild bisect 'make && ./check'")
    if os.environ.get(VARIABLE):
        raise UsageError(f"the search sets ${VARIABLE} itself; unset it")
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    default = f"{home}/psybuild/bisect-{digest_of([os.getcwd(), command])[:12]}"
    directory = os.path.join(args.state, "psybuild-bisect") if args.state else default  # it deletes what is in there
    trials = Trials(command, os.path.abspath(directory), args.time_limit)
    if args.restart:
        trials.forget()
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    print(f"psybuild: each run's output is kept in {directory}", flush=True)
    bisect(trials, args.repeat)
    return 0
