"""`psybuild init`."""

import argparse
import os
import re
import shlex

from psybuild import files
from psybuild.cli.commands.init import starter
from psybuild.cli.commands.init.instructions import instructions
from psybuild.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", nargs="?", default=".", help="the top of the project (default: this directory)")
    parser.add_argument("--site", metavar="NAME", default="local", help="the new site's name (default: local)")


def run(args: argparse.Namespace) -> int:
    if not re.fullmatch(r"\w[\w.+-]*", args.site):
        raise UsageError(f"'{args.site}' cannot name a site; use letters, digits, '.', '_' and '-'")
    project = starter.survey(os.path.abspath(args.directory))
    site = f"{project.directory}/optimisation/{args.site}"
    # Adding even one file to a site that exists could change what it does.
    if os.path.lexists(site):
        print(f"{files.shown(site)} exists, and is left as it is; --site NAME starts another.")
    else:
        for name, data in starter.site_files(project).items():
            files.write_atomically(f"{site}/{name}", data)
            print(f"Wrote {files.shown(f'{site}/{name}')}")
    steps = list(instructions(project, args.site))
    for where, lines in steps:
        print(f"\n{where}\n\n{lines}")
    if not steps:
        command = ["psybuild", "build", "--source", project.root, "--site", args.site, "--out", "build/psybuild"]
        print(f"\nThere is no CMake, Meson or Make build here. To transform the sources, run:\n\n{shlex.join(command)}")
    print("\nThen build, and see what happened to every loop with: psybuild report BUILD_DIR")
    return 0
