"""PSyclone 3.3's output varies with Python's hash seed, which can only be set before Python starts."""

import os
import sys

from psybuild.errors import UsageError


def fix_hash_seed() -> None:
    """Start this command again with the seed fixed, unless it is already."""
    if not sys.flags.hash_randomization:
        # The directory of the command, or the current one, is no place to find a script's imports.
        if not getattr(sys.flags, "safe_path", False) and sys.path[0] in (os.getcwd(), os.path.dirname(sys.argv[0])):
            sys.path[0] = os.path.dirname(sys.executable)
        return
    if sys.flags.ignore_environment:
        raise UsageError("Python was started with -E or -I, so PYTHONHASHSEED cannot be set; run it without")
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONHASHSEED": "0"})
