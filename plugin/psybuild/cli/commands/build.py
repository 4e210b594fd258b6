"""`psybuild build`."""

import argparse

from psybuild.build.update import build
from psybuild.cli.options.build import add_build_options, request_from
from psybuild.cli.seed import fix_hash_seed

add_arguments = add_build_options


def run(args: argparse.Namespace) -> int:
    return build(request_from(args), before_work=fix_hash_seed)
