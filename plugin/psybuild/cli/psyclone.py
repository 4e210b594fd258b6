"""`psybuild-psyclone`: the `psyclone` command, with the cache and a record."""

import os
import sys
from typing import NoReturn

from psybuild.build.single import Single
from psybuild.build.single_call import understand
from psybuild.cli.main import guarded
from psybuild.cli.seed import fix_hash_seed


def main() -> NoReturn:
    guarded(_run)


def _run() -> int:
    call = understand(sys.argv[1:])
    if not call or not (single := Single(call)).is_cacheable():
        _hand_over()
    return single.run(before_psyclone=fix_hash_seed)


def _hand_over() -> NoReturn:
    itself = (
        "import sys; del sys.path[0]; sys.argv[0] = 'psyclone'; import psyclone.generator as g; g.main(sys.argv[1:])"
    )
    os.execve(sys.executable, [sys.executable, "-c", itself, *sys.argv[1:]], {**os.environ, "PYTHONHASHSEED": "0"})
