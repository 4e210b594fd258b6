"""`psybuild cmake`, which only rules/cmake/PsyBuild.cmake calls."""

import argparse
from dataclasses import replace

from psybuild.cli.options.front import FrontParser, target_from
from psybuild.fronts import cmake


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("step", choices=("plan", "build"))
    parser.add_argument("stem", help="the target's description, without its suffix")
    parser.add_argument("--out", default="", help="the output directory of this configuration")
    parser.add_argument("--config", default="", help="the configuration being built")


def run(args: argparse.Namespace) -> int:
    if args.step == "build":
        return cmake.step(args.stem, args.out, args.config)
    given = cmake.read_description(f"{args.stem}.txt")
    options = FrontParser().parse_args(given["argument"])
    name, directory, project, out = (given[key][0] for key in ("name", "directory", "project", "out"))
    target = target_from(options, name, directory, project, out, given["fc"], given["file"])
    is_library = given["type"][0] not in ("EXECUTABLE", "OBJECT_LIBRARY")  # every object of the latter is linked
    target = replace(target, request=replace(target.request, is_library=is_library))
    cmake.answer(target, given, args.stem)
    return 0
