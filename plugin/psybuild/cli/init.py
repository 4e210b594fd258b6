"""`psybuild init`."""

import argparse
import os
import re
import shlex

from psybuild import files
from psybuild.cli.options import positive
from psybuild.errors import UsageError, counted
from psybuild.fronts import starter
from psybuild.fronts.instructions import instructions
from psybuild.fronts.trial import tried


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", nargs="?", default=".", help="the top of the project (default: this directory)")
    parser.add_argument("--site", metavar="NAME", default="local", help="the new site's name (default: local)")
    add = parser.add_argument
    add("--no-trial", action="store_true", help="list every file with loops, without trying PSyclone on them first")
    add("--fc", metavar="CMD", default="", help="the trial's Fortran compiler (default: $FC, then gfortran)")
    add("--fflags", metavar="FLAGS", action="append", default=[], help="the -D and -I that the trial needs")
    add("-j", "--jobs", metavar="N", type=positive, help="files at a time (default: the cores allowed)")


def run(args: argparse.Namespace) -> int:
    if not re.fullmatch(r"\w[\w.+-]*", args.site):
        raise UsageError(f"'{args.site}' cannot name a site; use letters, digits, '.', '_' and '-'")
    project = starter.survey(os.path.abspath(args.directory))
    site = f"{project.directory}/optimisation/{args.site}"
    # Adding even one file to a site that exists could change what it does.
    if os.path.lexists(site):
        print(f"{files.shown(site)} exists, and is left as it is; --site NAME starts another.")
    else:
        if project.listed and not args.no_trial:
            print(f"Trying the starter script on {counted(len(project.listed), 'file')} with loops", flush=True)
            options = [f"--fc={args.fc}", *(f"--fflags={flags}" for flags in args.fflags)]
            project = tried(project, options + [f"--jobs={args.jobs}"] * bool(args.jobs))
            print()
        for name, data in starter.site_files(project).items():
            files.write_atomically(f"{site}/{name}", data)
            print(f"Wrote {files.shown(f'{site}/{name}')}")
        excluded = f", and says why it leaves {len(project.excluded)} alone" if project.excluded else ""
        print(f"site.yaml lists {counted(len(project.listed), 'file')} to thread{excluded}.")
    steps = list(instructions(project, args.site))
    for where, lines in steps:
        print(f"\n{where}\n\n{lines}")
    if not steps:
        command = ["psybuild", "build", "--source", project.root, "--site", args.site, "--out", "build/psybuild"]
        print(f"\nThere is no CMake, Meson or Make build here. To transform the sources, run:\n\n{shlex.join(command)}")
    print("\nThen build, and see what happened to every loop with: psybuild report BUILD_DIR")
    return 0
