"""`psybuild meson`: what the lines in rules/meson/meson.build call."""

import argparse
import os

from psybuild.cli.options.front import FrontParser, target_from
from psybuild.errors import PsybuildError, UsageError
from psybuild.fronts import meson
from psybuild.fronts.declared import Target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True)
    plan = steps.add_parser("plan", help="name a library's outputs and flags, for configure_file", allow_abbrev=False)
    plan.add_argument("plan", help="@OUTPUT@, named after the library")
    plan.add_argument("watched", metavar="depfile", help="@DEPFILE@")
    plan.add_argument("words", nargs=argparse.REMAINDER, metavar="SOURCE... OPTION... --fc COMPILER...")
    steps.add_parser("build", help="write a plan's outputs, for custom_target").add_argument("plan")
    harness = steps.add_parser("harness", help="write some of a plan's tests or harnesses, for custom_target")
    harness.add_argument("plan")
    harness.add_argument("outputs", nargs="+", help="@OUTPUT@")
    dist = steps.add_parser("dist", help="fail if an archive lacks files of the sites, for meson.add_dist_script")
    dist.add_argument("directories", nargs="+", metavar="directory")


def run(args: argparse.Namespace) -> int:
    if args.step == "build":
        return meson.step(args.plan)
    if args.step == "harness":
        meson.copy_harnesses(args.plan, args.outputs)
    elif args.step == "dist":
        meson.check_dist(args.directories, _from_meson("PROJECT_SOURCE_ROOT"), _from_meson("PROJECT_DIST_ROOT"))
    else:
        build_root = _from_meson("BUILD_ROOT")
        plan = os.path.abspath(args.plan)
        depfile = os.path.abspath(args.watched)
        try:
            meson.answer(_target(plan, args.words), plan, depfile, build_root)
        except PsybuildError as error:
            meson.refuse(error, plan, depfile)
    return 0


def _target(plan: str, words: list[str]) -> Target:
    parser = FrontParser()
    parser.add_argument("files", nargs="+", metavar="SOURCE")
    parser.add_argument("--fc", dest="command", nargs=argparse.REMAINDER, required=True)
    args = parser.parse_args(words)
    project = os.path.normpath(_from_meson("SOURCE_ROOT"))
    directory = os.path.normpath(os.path.join(project, _from_meson("SUBDIR")))
    name, out = meson.tree_of(plan)
    return target_from(args, name, directory, project, out, args.command, args.files)


def _from_meson(name: str) -> str:
    if f"MESON_{name}" not in os.environ:
        raise UsageError(f"this step is for Meson to call: $MESON_{name} is not set")
    return os.environ[f"MESON_{name}"]
