"""Whether a compiler was told to act on OpenMP and OpenACC directives. Without its flag, they are comments."""

import os
import subprocess
from contextlib import suppress
from functools import cache

from psybuild import files

NAMES = {"omp": "OpenMP", "acc": "OpenACC"}
_PROBE = "#ifdef _OPENMP\nenabled_omp\n#endif\n#ifdef _OPENACC\nenabled_acc\n#endif\n"
_PATIENCE = 20  # seconds


@cache
def enabled_by_command(command: tuple[str, ...]) -> tuple[str, ...]:
    """Which of "omp" and "acc" the command enables with no flag, as a wrapper may. Empty if it cannot be run."""
    import tempfile

    with suppress(OSError, subprocess.SubprocessError), tempfile.TemporaryDirectory() as scratch:
        files.write_atomically(os.path.join(scratch, "probe.F90"), _PROBE.encode())
        done = subprocess.run(
            [*command, "-E", "probe.F90"], cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE
        )
        return tuple(api for api in NAMES if f"enabled_{api}".encode() in done.stdout)
    return ()
