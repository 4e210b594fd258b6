"""The options that commands which plan a build share."""

import argparse
import os
import re

from psybuild.build.planning.request import Request
from psybuild.build.planning.switches import parse_switch
from psybuild.toolchain.words import split_words


def add_plan_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that decide which files are transformed, and with what."""
    add = parser.add_argument
    add("--source", metavar="DIR", nargs="+", action="extend", required=True, help="source roots")
    add("--site", required=True, help="a directory, or a name in optimisation/ or among the shipped sites")
    add("--fc", metavar="CMD", default="", help="the Fortran compiler (default: $FC, then gfortran)")
    add("--fflags", metavar="FLAGS", action="append", default=[], help="the flags that the sources are compiled with")
    add("-D", metavar="MACRO", dest="macros", action="append", default=[], help="define a macro")
    add("-I", metavar="DIR", dest="includes", action="append", default=[], help="look here for headers and modules")
    add("--compiler", metavar="FAMILY[:VERSION]", help="tell the site this, instead of what the compiler says")
    add("--file-list", metavar="FILE", help="an LFRic file list, instead of the site's")
    add("--python-path", metavar="DIR", action="append", default=[], help="look here for the scripts' imports")
    add("-j", "--jobs", metavar="N", type=positive, help="files at a time (default: the cores allowed)")


def add_build_options(parser: argparse.ArgumentParser) -> None:
    add_plan_options(parser)
    add = parser.add_argument
    add("--out", metavar="DIR", required=True, help="where to write")
    add("--verify", choices=("off", "warn", "error"), help="what a violation does (default: the site's, then warn)")
    add("--line-markers", action="store_true", help="send compile errors and debuggers to the original lines")
    add("--switch", metavar="FILE=MODE", action="append", default=[], help="untouched, plain or first:K, for FILE")
    add("--no-cache", action="store_true", help="neither read nor write the shared cache")
    add("--no-accelerate", action="store_true", help="run PSyclone with none of its repeated work removed")
    add("--shard", metavar="I/N", type=_shard, help="do only part I of N, to fill a cache from a job array")
    add("--time-limit", metavar="SECONDS", type=positive, help="for one file (default: the site's, then 1800)")
    add("--foreground", metavar="FILE", help="run only this file, on the terminal, so that breakpoint() works")
    add("--depfile", metavar="FILE", help="write what the build read, as a rule for psybuild.json")
    add("-v", "--verbose", action="store_true", help="show why each file is rebuilt, and what its script prints")


def request_from(args: argparse.Namespace) -> Request:
    given = vars(args).get
    flags = [word for text in args.fflags for word in split_words(text, "--fflags")]
    flags += [f"-D{macro}" for macro in args.macros] + [f"-I{directory}" for directory in args.includes]
    return Request(
        sources=tuple(args.source),
        site=args.site,
        out=given("out") or os.devnull,
        fc=split_words(args.fc, "--fc"),
        flags=tuple(flags),
        compiler=args.compiler,
        file_list=args.file_list,
        python_path=tuple(args.python_path),
        verify=given("verify"),
        line_markers=bool(given("line_markers")),
        switches=dict(map(parse_switch, given("switch") or ())),
        cache=not given("no_cache"),
        accelerate=not given("no_accelerate"),
        jobs=args.jobs,
        shard=given("shard"),
        time_limit=given("time_limit"),
        foreground=given("foreground"),
        depfile=given("depfile"),
        verbose=bool(given("verbose")),
    )


def positive(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,8}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise argparse.ArgumentTypeError(f"'{text}' is not I/N with I from 1 to N")
    return int(parts[1]), int(parts[2])
