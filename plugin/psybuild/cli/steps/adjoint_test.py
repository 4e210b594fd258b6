"""`psybuild adjoint-test`: run a PSyAD test program and check its printed verdict, as it exits 0 even on failure."""

import argparse
import os
import re
import subprocess
import sys

from psybuild.errors import PsybuildError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", help="a compiled test harness")


def run(args: argparse.Namespace) -> int:
    done = subprocess.run([os.path.abspath(args.program)], stdout=subprocess.PIPE)
    sys.stdout.buffer.write(done.stdout)
    sys.stdout.flush()
    if done.returncode:
        raise PsybuildError(f"ended with status {done.returncode}", args.program)
    if re.search(rb"\bFAILED\b", done.stdout) or not re.search(rb"\bPASSED\b", done.stdout):
        raise PsybuildError("did not report that the inner-product test passed", args.program)
    return 0
