"""`psybuild report`: what happened to every loop."""

import argparse
import os
import re
import sys

from psybuild import files
from psybuild.cli.reporting import collect_less_often, emit, preprocessor
from psybuild.errors import UsageError, diagnostic, did_you_mean
from psybuild.report.join.advice import TOPICS
from psybuild.report.join.whole import join
from psybuild.report.kinds import KINDS
from psybuild.report.selection import PASSES, Selection, select


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("build", metavar="BUILD_DIR", help="the --out of psybuild build, or a CMake, Meson or Make build directory")
    add("--format", choices=("text", "json", "html", "sarif"), default="text")
    add("-o", "--output", metavar="PATH", help="a file, or for html a directory (default: BUILD_DIR/psybuild-report)")
    add("-v", "--details", action="store_true", help="also show options, whole reasons, every call and every copy")
    add("--all", action="store_true", help="list every loop, however many there are")
    add("--perf", metavar="FILE", help="a perf.data of the program, to put the hottest loops first")
    add("--remarks", metavar="DIR", action="append", default=[], help="also look here for the compiler's records")
    add = parser.add_argument_group("filters").add_argument
    add("--file", metavar="NAME", action="append", default=[], help="a stem, path, directory or glob")
    add("--routine", metavar="NAME", action="append", default=[], help="a name or glob")
    add("--lines", metavar="FIRST-LAST", type=_lines, help="loops that overlap these lines")
    add("--kind", type=_kinds, action="extend", default=[], help=", ".join(KINDS))
    add("--advice", metavar="ID", choices=TOPICS, action="append", default=[], help="loops that have this advice")
    add(
        "--pass",
        metavar="NAME",
        dest="passes",
        action="append",
        default=[],
        help=f"{', '.join(PASSES)}, or a transformation",
    )
    add("--min-hotness", metavar="PERCENT", type=_share, help="loops with at least this share")
    add("--top", metavar="N", type=int, help="the N hottest loops")


def run(args: argparse.Namespace) -> int:
    if args.top is not None and args.top < 1:
        raise UsageError("--top needs a number of loops, from 1")
    collect_less_often()
    whole, sources = join(args.build, preprocessor, args.perf, tuple(args.remarks))
    selection = Selection(
        tuple(args.file),
        tuple(args.routine),
        args.lines,
        tuple(args.kind),
        tuple(args.passes),
        args.min_hotness,
        args.top,
        tuple(args.advice),
    )
    report = select(whole, selection)
    notices = list(report.notices)
    if args.format == "text":
        from psybuild.report.formats import text

        colour = not args.output and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        # Calls and CodeBlocks outside loops are details, which these filters ask for.
        asked = "inliner" in args.passes or bool({"inlined", "not-inlined", "code-block"} & set(args.kind))
        if text.is_long(report) and not (args.all or args.details or args.output or report.filtered):
            emit(text.summary(report, sources, colour), None)
        else:
            emit(text.listing(report, sources, args.details or asked, colour), args.output)
        return 0
    if args.format == "json":
        from psybuild.report.formats import stored

        emit([stored.dumps(report)], args.output)
    elif args.format == "sarif":
        from psybuild.report.formats import sarif

        rendered, left_out = sarif.render(report, sources)
        emit([rendered], args.output)
        notices += left_out
    else:
        from psybuild.build.replay import build_without_scripts
        from psybuild.report.formats.html import site

        path = args.output or os.path.join(args.build, "psybuild-report")
        index = site.write(report, sources, path, build_without_scripts, compare_all=args.details)
        emit([f"psybuild: wrote {files.shown(index)}"], None)
    for notice in notices:
        print(diagnostic("warning" if notice.is_warning else "note", notice.text, notice.file or None), file=sys.stderr)
    if not report.complete:
        print(diagnostic("warning", "the report is incomplete"), file=sys.stderr)
    return 0


def _lines(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d{1,9})(?:[-:](\d{1,9}))?", text)
    if not parts or int(parts[1]) > int(parts[2] or parts[1]):
        raise argparse.ArgumentTypeError(f"'{text}' is not a line, or FIRST-LAST in that order")
    return int(parts[1]), int(parts[2] or parts[1])


def _kinds(text: str) -> list[str]:
    for kind in text.split(","):
        if kind not in KINDS:
            raise argparse.ArgumentTypeError(f"unknown kind '{kind}'{did_you_mean(kind, KINDS) or '; see --help'}")
    return text.split(",")


def _share(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)%?", text) or float(text.rstrip("%")) > 100:
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage")
    return float(text.rstrip("%")) / 100
