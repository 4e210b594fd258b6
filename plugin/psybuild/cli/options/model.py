"""The options that `measure` and `tune` share."""

import argparse
import math
import os

from psybuild.build.planning.switches import VARIABLE
from psybuild.cli.options.build import positive
from psybuild.errors import UsageError
from psybuild.search.model import Commands


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--build", metavar="CMD", required=True, help="builds the model, through psybuild")
    add("--run", metavar="CMD", required=True, help="runs it, and waits for it to end")
    add("--answers", metavar="CMD", default="", help="prints the results; it gets the run's output as its input")
    add("--tolerance", metavar="X", type=_tolerance, default=0.0, help="the relative difference that numbers may have")
    add("--time-limit", metavar="SECONDS", type=positive, help="count a run that takes longer as a failure")
    add(
        "--state", metavar="DIR", help="for times and logs; the model writes there too (default: under $XDG_STATE_HOME)"
    )


def commands_from(args: argparse.Namespace) -> Commands:
    if os.environ.get(VARIABLE):
        raise UsageError(f"psybuild sets ${VARIABLE} itself here; unset it")
    return Commands(args.build, args.run, args.answers, args.tolerance, args.time_limit)


def most_threads() -> int:
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(given) if given.isdecimal() and int(given) else len(os.sched_getaffinity(0))


def _tolerance(text: str) -> float:
    try:
        value = float(text.lower().replace("d", "e"))
    except ValueError:
        value = math.nan
    if not 0 <= value < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0 to below 1, such as 1e-12")
    return value
