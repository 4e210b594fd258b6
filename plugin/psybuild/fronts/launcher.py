"""Running one compile so that its remarks end up beside its object, where the report looks for them.

NVIDIA's compiler only prints them, and does not name the file. Cray's may leave its listing in the working directory,
which under Make is among the sources.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise

from psybuild import files
from psybuild.cache.digests import signature
from psybuild.errors import PsybuildError, UsageError
from psybuild.report.remarks import cray, nvidia
from psybuild.source_maps.located_lines import marked_files
from psybuild.toolchain.flags import SUFFIXES
from psybuild.toolchain.words import expand


def launch(command: list[str], shared: str | None) -> int:
    """Run a compile and keep its remarks. Any other command, such as a link or a version query, is run unchanged.

    `shared` is a directory common to all the build's compiles, which holds their lock file.
    """
    if not shutil.which(command[0]):
        raise UsageError(f"cannot run the Fortran compiler '{command[0]}'")
    words = expand(command[1:], os.getcwd())
    sources = [word for word in words if word.lower().endswith(SUFFIXES) and os.path.isfile(word)]
    if "-c" in words and len(sources) == 1:
        named = next((after for word, after in pairwise(words) if word == "-o"), None)
        stem = os.path.splitext(named or os.path.basename(sources[0]))[0]
        if any(word.startswith("-Minfo") for word in words):
            return _keep_printed(command, sources[0], stem + nvidia.SUFFIX)
        if any(word.startswith("-hlist=") for word in words):
            return _move_listing(command, sources[0], stem + cray.SUFFIX, shared)
    return os.execvp(command[0], command)


def _keep_printed(command: list[str], source: str, kept: str) -> int:
    """Run a compile, saving its printed remarks in `kept` and passing all other output on to the user."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    remarks, others = nvidia.separate(done.stdout)
    sys.stderr.buffer.write(done.stdout if done.returncode else others)
    if done.returncode == 0:
        # A build system may compile a preprocessed copy, whose first line marker names the original source.
        text = files.read(source)
        named = marked_files(text)[:1] if re.match(rb"#\s*(line\s*)?\d", text) else []
        files.write_atomically(kept, nvidia.heading(files.absolute([*named, source][0])) + remarks)
    return _status(done.returncode)


def _move_listing(command: list[str], source: str, kept: str, shared: str | None) -> int:
    stray = os.path.splitext(os.path.basename(source))[0] + cray.SUFFIX
    if os.path.abspath(stray) == os.path.abspath(kept):
        os.execvp(command[0], command)
    with _locked(shared or os.path.dirname(kept) or ".", stray):
        if os.path.lexists(stray) and not cray.is_listing(stray):
            raise PsybuildError(
                "the compiler's listing would replace this file; rename it, or ask for no remarks", stray
            )
        before = signature(stray)
        status = subprocess.run(command).returncode
        if signature(stray) != before:
            shutil.move(stray, kept)
    return _status(status)


@contextmanager
def _locked(directory: str, name: str) -> Iterator[None]:
    """Lock a listing's name, since sources with one name in different directories would write the same listing.

    The lock is on one byte of a shared file, at an offset hashed from the name.
    """
    os.makedirs(f"{directory}/.psybuild", exist_ok=True)
    with open(f"{directory}/.psybuild/listings.lock", "ab") as lock:
        with suppress(OSError):  # some file systems have no locks
            fcntl.lockf(lock, fcntl.LOCK_EX, 1, zlib.crc32(os.fsencode(name)))
        yield


def _status(code: int) -> int:
    return code if code >= 0 else 128 - code
