"""The `psybuild` command, and the one place where errors become messages.

A command is a module of `commands` or `steps`, with `add_arguments(parser)` and `run(args) -> int`.
"""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import NoReturn

from psybuild import __version__
from psybuild.cli.seed import fix_hash_seed
from psybuild.errors import PsybuildError, UsageError, diagnostic, did_you_mean
from psybuild.recursion import FRAMES

COMMANDS = {
    "build": "transform the sources with a site's scripts",
    "check": "find unused scripts, list entries that match nothing and kernels that disagree with their metadata",
    "explain": "show which script a file got, why it last rebuilt, and the equal psyclone command",
    "verify": "check Fortran for races, missing waits and changed meaning",
    "report": "show what happened to every loop",
    "diff": "compare two builds or reports, and fail if optimisation was lost",
    "where": "translate lines of generated Fortran to the original source",
    "bisect": "find the file and the transformation that broke the answers",
    "measure": "compare a site with serial: its answers, its speed, and the loops that hold the time",
    "tune": "search for faster hints, and write them as a site",
    "cache": "show or clear the shared cache",
    "init": "write a starter site for a project, and print the lines to add to its build",
    "rules": "print where the CMake, Meson or Make rules are installed",
    "adjoint-test": "run a test program that PSyAD wrote, and fail unless it passed",
    "remarks": "run a compile of Cray's or NVIDIA's, and keep its remarks beside the object",
    "meson": "the steps that a meson.build calls",
    "cmake": "the steps that psybuild_transform() calls",
    "make": "the step that psybuild.mk calls",
}
_STEPS = ("adjoint-test", "remarks", "meson", "cmake", "make")


def main() -> NoReturn:
    guarded(lambda: _dispatch(sys.argv[1:]))


def guarded(command: Callable[[], int]) -> NoReturn:
    """Run a command and exit with its status."""
    try:
        status = command()
        sys.stdout.flush()
    except PsybuildError as error:
        print(error, file=sys.stderr)
        status = error.exit_status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except OSError as error:
        print(diagnostic("error", error.strerror or str(error), error.filename), file=sys.stderr)
        status = 1
    except MemoryError:
        print("psybuild: error: ran out of memory", file=sys.stderr)
        status = UsageError.exit_status  # 1 would claim a violation or a loss
    except KeyboardInterrupt:
        print("psybuild: interrupted", file=sys.stderr)
        status = 130
    sys.exit(status)


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0].startswith("-"):
        parser = _overview()
        parser.parse_args(argv)
        parser.print_help(sys.stderr)
        return UsageError.exit_status
    name = argv[0]
    if name not in COMMANDS:
        raise UsageError(f"unknown command '{name}'{did_you_mean(name, COMMANDS) or '; see psybuild --help'}")
    if name in ("cmake", "meson", "make") or (name == "build" and not _has_built(argv)):
        fix_hash_seed()  # this restarts Python, so do it before the slow imports
    sys.setrecursionlimit(FRAMES)
    gc.set_threshold(200_000, 100, 100)  # a build's state is many small lists, none of them garbage
    package = "steps" if name in _STEPS else "commands"
    command = importlib.import_module(f"psybuild.cli.{package}.{name.replace('-', '_')}")
    summary = COMMANDS[name]
    parser = argparse.ArgumentParser(
        prog=f"psybuild {name}", description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    command.add_arguments(parser)
    return int(command.run(parser.parse_args(_attach_flag_values(argv[1:]))))


def _has_built(argv: list[str]) -> bool:
    """Whether --out holds an earlier build. There may then be nothing to do, so restarting Python is put off."""
    return any(option == "--out" and os.path.isfile(f"{out}/psybuild.json") for option, out in pairwise(argv))


def _attach_flag_values(argv: list[str]) -> list[str]:
    """Let `--fflags -O2` through: argparse would take the value for an option."""
    words = iter(argv)
    return [f"{word}={next(words, '')}" if word == "--fflags" else word for word in words]


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="psybuild", description="Run per-site PSyclone scripts from a build.")
    parser.add_argument("--version", action="version", version=f"psybuild {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
