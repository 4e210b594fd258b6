"""`psybuild rules`."""

import argparse
import os
import re

_PLACES = {"cmake": "cmake/package", "meson": "meson/meson.build", "make": "make/psybuild.mk"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "system", choices=_PLACES, help="cmake: for PsyBuild_DIR; meson: the lines to copy; make: for an include line"
    )


def run(args: argparse.Namespace) -> int:
    from psybuild import files

    path = os.path.join(files.shipped("rules"), _PLACES[args.system])
    print(re.sub(r"([ *?[])", r"\\\1", path) if args.system == "make" else path)
    return 0
