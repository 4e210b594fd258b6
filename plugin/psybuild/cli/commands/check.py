"""`psybuild check`."""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace

from psybuild.build.checks.kernels import check_kernels
from psybuild.build.checks.preflight import check_hints
from psybuild.build.checks.stale_hints import stale_hints
from psybuild.build.lookup.commands import Commands
from psybuild.build.planning.plan import plan
from psybuild.build.planning.site_warnings import site_warnings
from psybuild.build.planning.unused import unused
from psybuild.build.workers.slots import Slots
from psybuild.build.workspace.directory import Workspace, locked
from psybuild.cli.options.build import add_plan_options, request_from
from psybuild.errors import counted, diagnostic
from psybuild.files import shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_plan_options(parser)
    parser.add_argument("--no-kernels", action="store_true", help="do not compare kernels with their metadata")
    parser.add_argument("-v", "--verbose", action="store_true", help="name the kernels that cannot be compared")


def run(args: argparse.Namespace) -> int:
    slots = Slots(args.jobs)
    with tempfile.TemporaryDirectory(prefix="psybuild-") as out, locked(out):
        workspace = Workspace(plan(replace(request_from(args), out=out)))
        check_hints(workspace, Commands(workspace), slots)
        idle = [*unused(workspace.plan, advise=True), *stale_hints(workspace)]
        for each in idle:
            print(diagnostic("error", each.message, shown(each.file), each.line), flush=True)
        for warning in site_warnings(workspace.plan):
            print(warning, flush=True)
        remarks = [] if args.no_kernels else check_kernels(workspace, slots)
    for kind, remark in remarks:
        if kind == "error" or (kind == "unchecked" and args.verbose):
            severity = "error" if kind == "error" else "note"
            print(diagnostic(severity, remark.message, shown(remark.file or ""), remark.line))
    kinds = Counter(kind for kind, _ in remarks)
    problems = len(idle) + kinds["error"]
    parts = [f"{counted(problems, 'problem') if problems else 'no problem'} in the site {workspace.plan.site.name}"]
    if remarks:
        parts.append(f"{counted(kinds['agrees'], 'kernel')} as the metadata implies")
    if kinds["unchecked"]:
        parts.append("some cannot be compared (-v names them)")
    print(f"psybuild: {'; '.join(parts)}")
    return int(problems > 0)
