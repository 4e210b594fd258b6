"""`psybuild diff`: fail if optimisation was lost."""

import argparse
import os

from psybuild import files
from psybuild.cli.reporting import collect_less_often, emit, preprocessor
from psybuild.errors import UsageError
from psybuild.report.diff import render
from psybuild.report.diff.change import Change
from psybuild.report.diff.compare import compare
from psybuild.report.formats import stored
from psybuild.report.join.whole import join
from psybuild.report.model import Report
from psybuild.report.sources import Sources


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a build directory, or a report made with --format json")
    parser.add_argument("new", metavar="NEW", help="the same, for what is to be checked")
    parser.add_argument("--markdown", metavar="FILE", help="also write a summary in Markdown")
    parser.add_argument("--strict", action="store_true", help="also fail if something cannot be checked")


def run(args: argparse.Namespace) -> int:
    collect_less_often()
    (old, _) = _read(args.old)
    (new, sources) = _read(args.new)
    in_common = {file.source for file in old.files} & {file.source for file in new.files}
    if old.files and new.complete and not in_common:
        raise UsageError(f"has no file in common with {args.old}; give both builds the same source root", args.new)
    changes = compare(old, new)

    def path_of(change: Change) -> str:
        if sources is None or change.is_old:
            return change.place.file
        return files.shown(sources.path(sources.unit(change.file), change.place.file))

    emit(render.text(changes, old, new, path_of), None)
    if args.markdown:
        emit(render.markdown(changes, old, new), args.markdown)
    failing = ("lost", "unchecked") if args.strict else ("lost",)
    return int(any(change.effect in failing for change in changes))


def _read(path: str) -> tuple[Report, Sources | None]:
    if os.path.isdir(path):
        return join(path, preprocessor)
    report = stored.load(path)
    if report.filtered:
        raise UsageError("this report was filtered, so it would hide losses; make one with no filter", path)
    return report, None
