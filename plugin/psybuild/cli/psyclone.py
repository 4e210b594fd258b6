"""`psybuild-psyclone`: the `psyclone` command, with the cache, the verifier and a record."""

import os
import sys
from typing import NoReturn

from psybuild.build.single.call import understand
from psybuild.build.single.command import Single
from psybuild.build.single.verification import not_verified, wanted_mode
from psybuild.cli.main import guarded
from psybuild.cli.seed import fix_hash_seed


def main() -> NoReturn:
    guarded(_run)


def _run() -> int:
    call = understand(sys.argv[1:])
    verify = wanted_mode()
    if not call or not (single := Single(call, verify)).is_cacheable():
        if verify == "error" and not {"-h", "--help", "-v", "--version"} & set(sys.argv):
            print(not_verified("psybuild does not know these arguments"), file=sys.stderr, flush=True)
        _hand_over()
    return single.run(before_psyclone=fix_hash_seed)


def _hand_over() -> NoReturn:
    itself = (
        "import sys; del sys.path[0]; sys.argv[0] = 'psyclone'; import psyclone.generator as g; g.main(sys.argv[1:])"
    )
    os.execve(sys.executable, [sys.executable, "-c", itself, *sys.argv[1:]], {**os.environ, "PYTHONHASHSEED": "0"})
