"""`psybuild make`, which only rules/make/psybuild.mk calls."""

import argparse
import os
from dataclasses import replace

from psybuild import files
from psybuild.cli.options.front import add_front_options, target_from
from psybuild.fronts import make
from psybuild.toolchain.words import split_words

_FLAGS = "--flags"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", help="the build directory")
    add_front_options(parser)
    parser.add_argument(
        "--files", metavar="FILE", help="lists a source on each line, and after it any flags of its own"
    )
    parser.add_argument("--own-flags", metavar="FILE", help="the same, but it adds no source to the build")
    parser.add_argument(
        "--fc", dest="command", nargs=argparse.REMAINDER, required=True, help=f"the compiler, {_FLAGS}, and its flags"
    )


def run(args: argparse.Namespace) -> int:
    here = os.getcwd()
    words = [*args.command, _FLAGS]
    split = words.index(_FLAGS)
    out = os.path.abspath(f"{args.directory}/psybuild")
    target = target_from(args, "psybuild", here, here, out, words[:split], None)
    own = {path: flags for path, flags in _read(args.own_flags).items() if flags}
    request = replace(
        target.request, flags=tuple(words[split + 1 : -1]), files=_read(args.files) or None, own_flags=own
    )
    return make.step(replace(target, request=request))


def _read(listing: str | None) -> dict[str, tuple[str, ...]]:
    lines = os.fsdecode(files.read(listing)).splitlines() if listing else []
    entries = (line.strip().partition(" ") for line in lines if line.strip())
    return {path: split_words(flags, f"FFLAGS_{path}") for path, _, flags in entries}
