"""Whether a compiler was told to act on OpenMP and OpenACC directives. Without its flag, they are comments."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from psybuild import files

NAMES = {"omp": "OpenMP", "acc": "OpenACC"}
# For each, the flags of any compiler that turn it on, and those that turn it off.
_FLAGS = {
    "omp": (
        r"-(fopenmp(=.*)?|fiopenmp|qopenmp(=.*)?|openmp|homp|mp(=.*)?|qsmp=omp.*)",
        r"-(fno-i?openmp|qno-openmp|qopenmp-stubs|hnoomp|nomp)",
    ),
    "acc": (r"-(fopenacc|hacc|acc(=.*)?|ta=.*)", r"-(fno-openacc|hnoacc|noacc)"),
}
_PROBE = "#ifdef _OPENMP\nenabled_omp\n#endif\n#ifdef _OPENACC\nenabled_acc\n#endif\n"
_PATIENCE = 20  # seconds


def enabled_by(flags: Iterable[str]) -> tuple[str, ...]:
    """Those of omp and acc that the flags turn on. Of flags that disagree, the last wins."""
    words = list(_spelt_out(flags))
    found = []
    for api, (on, off) in _FLAGS.items():
        settings = [word for word in words if re.fullmatch(f"{on}|{off}", word)]
        found += [api] if settings and re.fullmatch(on, settings[-1]) else []
    return tuple(found)


def _spelt_out(flags: Iterable[str]) -> Iterator[str]:
    """With response files read, and with Cray's `-h omp,acc` as `-homp -hacc`."""
    words = []
    for word in flags:
        words.append(word)
        if word.startswith("@"):
            with suppress(OSError):
                words += [each.strip("'\"") for each in files.read(word[1:]).decode(errors="replace").split()]
    for before, word in zip(["", *words], words, strict=False):
        is_list = before == "-h" or word.startswith("-h")
        yield from (f"-h{each}" for each in word.removeprefix("-h").split(",")) if is_list else (word,)


@cache
def enabled_by_command(command: tuple[str, ...]) -> tuple[str, ...]:
    """Those that a compiler has on with no flag, as a site's wrapper may. Nothing if it cannot be run here."""
    import tempfile

    with suppress(OSError, subprocess.SubprocessError), tempfile.TemporaryDirectory() as scratch:
        files.write_atomically(os.path.join(scratch, "probe.F90"), _PROBE.encode())
        done = subprocess.run(
            [*command, "-E", "probe.F90"], cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE
        )
        return tuple(api for api in NAMES if f"enabled_{api}".encode() in done.stdout)
    return ()
