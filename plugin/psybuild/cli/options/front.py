"""The options that every front takes: those of `psybuild build`, less what the build system decides."""

import argparse
import os
from dataclasses import replace
from typing import NoReturn

from psybuild import files
from psybuild.cli.options.build import add_build_options, request_from
from psybuild.errors import UsageError
from psybuild.files import absolute
from psybuild.fronts.declared import Target

_NOT_THE_USERS = ("--out", "--fc", "--fflags", "-D", "-I", "--shard", "--foreground", "--depfile")


def add_front_options(parser: argparse.ArgumentParser) -> None:
    parser.conflict_handler = "resolve"
    for group in parser._action_groups:
        group.conflict_handler = "resolve"
    add_build_options(parser)
    add = parser.add_argument
    for option in _NOT_THE_USERS:
        add(option, type=_refuse, dest="refused", help=argparse.SUPPRESS)
    parser.set_defaults(fc="", fflags=[], macros=[], includes=[])
    add("--source", metavar="DIR", action="append", default=[], help="a source root (default: this directory)")
    add("--remarks", action="store_true", help="also ask the compiler for its optimisation records")
    add("--keep-records", metavar="DIR", help="copy the records, and the sources that they describe, to DIR")


class FrontParser(argparse.ArgumentParser):
    """A parser for options from a build file. It raises `UsageError` and prints no usage line."""

    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        add_front_options(self)

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def _refuse(text: str) -> NoReturn:
    raise argparse.ArgumentTypeError("the build system decides this; give compilers and their flags to it")


def _upwards(directory: str, top: str) -> tuple[str, ...]:
    is_below = directory != top and files.is_within(directory, top)
    return (directory, *(_upwards(os.path.dirname(directory), top) if is_below else ()))


def target_from(
    args: argparse.Namespace,
    name: str,
    directory: str,
    project: str,
    out: str,
    fc: list[str],
    sources: list[str] | None,
) -> Target:
    """Make a `Target` from a front's options. Relative paths start from `directory`."""
    request = replace(
        request_from(args),
        sources=tuple(args.source or ["."]),
        out=out,
        fc=tuple(fc),
        files=None if sources is None else {absolute(path, directory): () for path in sources},
        site_parents=tuple(dict.fromkeys((*_upwards(directory, project), project))),
        accelerate=not args.no_accelerate,  # the environment is read in each build
    )
    kept = args.keep_records and os.path.normpath(os.path.join(directory, args.keep_records))
    return Target(name, request, directory, project, args.remarks, kept)
