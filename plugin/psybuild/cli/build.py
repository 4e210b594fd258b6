"""`psybuild build`."""

import argparse

from psybuild.build.run import build
from psybuild.cli.options import add_build_options, request_from

add_arguments = add_build_options


def run(args: argparse.Namespace) -> int:
    return build(request_from(args))
