"""`psybuild remarks`, which build rules put before the compiler."""

import argparse

from psybuild.errors import UsageError
from psybuild.fronts.launcher import launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the build directory, where compiles of one name take turns")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the compiler and its arguments")


def run(args: argparse.Namespace) -> int:
    if not args.command:
        raise UsageError("give a compile command, as in: psybuild remarks nvfortran -Minfo=all -c a.f90")
    return launch(args.command, args.out)
