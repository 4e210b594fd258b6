"""`psybuild where`: from generated lines to the user's."""

import argparse
import os
import re
import sys

from psybuild import files
from psybuild.cli.reporting import emit
from psybuild.errors import PsybuildError, UsageError
from psybuild.report.builds import discover
from psybuild.report.where import Translator, tree_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("places", nargs="*", metavar="FILE:LINE", help="with none, a log or backtrace is copied from standard input")
    add("--build", metavar="DIR", help="the build directory (default: the one that holds FILE, else this one)")


def run(args: argparse.Namespace) -> int:
    translators: dict[str, Translator] = {}

    def translator(directory: str) -> Translator:
        if directory not in translators:
            build = discover(directory)
            if not any(unit.record for unit in build.units):
                raise UsageError("holds no generated Fortran; name the build directory with --build", directory)
            translators[directory] = Translator(build)
        return translators[directory]

    if not args.places:
        translate = translator(args.build or ".").translate
        for line in sys.stdin.buffer:
            sys.stdout.buffer.write(os.fsencode(translate(os.fsdecode(line))))
            sys.stdout.buffer.flush()
        return 0
    status = 0
    for place in args.places:
        parts = re.fullmatch(r"(.+?):(\d{1,9})(?::\d+)?:?", place)
        if not parts:
            raise UsageError(f"'{place}' is not FILE:LINE")
        name = parts[1]
        number = int(parts[2])
        known = translator(args.build or (tree_of(name) if os.path.isfile(name) else "."))
        listings = known.listings(name)
        if not listings:
            raise UsageError("is no generated file of the build", name)
        if len(listings) > 1:
            raise UsageError(f"may be any of {', '.join(files.shown(each.path) for each in listings)}", name)
        if origin := known.origin(name, number):
            context = f" [{origin.context}]" if origin.context else ""
            emit([f"{origin.path}:{origin.line}{context}"], None)
        else:
            count = len(listings[0].lines())
            why = (
                "PSyclone made this line up, so it has no original"
                if 0 < number <= count
                else f"it has only {count} lines"
            )
            print(PsybuildError(why, name, number), file=sys.stderr)
            status = 1
    return status
