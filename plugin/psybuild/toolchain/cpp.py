"""Running the compiler's own preprocessor.

Where it can, it runs in the source root and is given a relative name, so `__FILE__` is the same in every checkout.
"""

import os
import re
import select
import shlex
import signal
import subprocess
import time
from contextlib import suppress

from psybuild import files
from psybuild.errors import PsybuildError
from psybuild.toolchain import surroundings
from psybuild.toolchain.compiler import Toolchain
from psybuild.toolchain.flags import Flags
from psybuild.toolchain.headers import CPP_INCLUDE, MAX_BYTES, TOO_LARGE

_TIMEOUT = 300  # seconds
_SHORT_TIMEOUT = 5
_DIAGNOSTIC = re.compile(r"^(?:error: )?(.+?):(\d+):(?:\d+:)?\s.*?(?:fatal )?error: ([^\n]*)", re.M | re.S | re.I)


class Cpp:
    def __init__(self, toolchain: Toolchain, path: str, root: str, flags: Flags) -> None:
        self._toolchain = toolchain
        self._family = toolchain.family
        self._path = path
        self._flags = flags
        self.may_explode = False  # nested `#include`s may make the output huge, unless `#if`s prevent it
        alike = surroundings.runs_alike_in(root, toolchain.command, toolchain.family, toolchain.implied)
        self.directory = root if alike else os.getcwd()  # the paths in line markers are relative to this
        name = os.path.relpath(path, self.directory)
        name = name if files.absolute(name, self.directory) == path else path
        self.name = f"./{name}" if name.startswith(("-", "@")) else name

    def of_source(self, data: bytes) -> bytes:
        if not self._family.driver:
            return self.of_copy(data)
        form = "-ffixed-form" if self._flags.is_fixed(self._path) else "-ffree-form"
        return self._run([], ["-cpp", "-E", form, "-x", "f95-cpp-input", self.name], self.directory, data)

    def of_copy(self, data: bytes) -> bytes:
        """Preprocess a copy named `.F` or `.F90`, which every compiler accepts, in a temporary directory."""
        import tempfile

        with tempfile.TemporaryDirectory(prefix="psybuild-") as scratch:
            stem = os.path.splitext(os.path.basename(self._path))[0].lstrip("-@")
            copy = stem + (".F" if self._flags.is_fixed(self._path) else ".F90")
            # Deeply nested, so that `#include "../x.h"` cannot find an unrelated temporary file.
            directory = scratch + "/in" * 8
            files.write_atomically(f"{directory}/{copy}", data)
            output = self._printed_or_written(copy, directory, data)
        marker = rb'^(#.*")(?:[^"]*/)?' + re.escape(os.fsencode(copy)) + b'"'
        original = os.fsencode(self._path).replace(b"\\", b"\\\\")
        return re.sub(marker, lambda match: match[1] + original + b'"', output, flags=re.MULTILINE)

    def _printed_or_written(self, copy: str, directory: str, data: bytes) -> bytes:
        beside = [f"-I{os.path.dirname(self._path)}"]
        family = self._family
        if family.print_flags:
            try:
                return self._run(beside, [*family.print_flags, copy], directory, data)
            except PsybuildError:
                if not family.file_flags:
                    raise
        self._run(beside, [*family.file_flags, "-o", "out.i", copy], directory, b"")
        written = (f"{directory}/{name}" for name in ("out.i", os.path.splitext(copy)[0] + ".i"))
        if path := next(filter(os.path.isfile, written), None):
            return files.read(path)
        raise PsybuildError("preprocessing failed: no output", self._path)

    def _run(self, first: list[str], last: list[str], directory: str, data: bytes) -> bytes:
        """Run the preprocessor and return its output. Empty output is an error, unless the source `data` is blank."""
        command = [*self._toolchain.command, *first, *self._flags.words, *last]
        status, output, said = self._bounded(command, directory)
        if status == 0 and (output or not data.strip()):
            return output
        for found in _DIAGNOSTIC.finditer(said):
            file = files.absolute(found[1].splitlines()[-1], directory)
            if os.path.isfile(file):
                where = self._path if directory != self.directory and files.is_within(file, directory) else file
                line = _true_line(file, int(found[2]), found[3])
                raise PsybuildError(f"preprocessing failed: {found[3]}", where, line)
        raise PsybuildError(f"preprocessing failed: {said[:600] or 'no output'}\n  {shlex.join(command)}", self._path)

    def _bounded(self, command: list[str], directory: str) -> tuple[int, bytes, str]:
        """Run a command within limits on time and output size. Return its exit status, stdout and stderr."""
        import tempfile

        environment = surroundings.environment_for(self._family)
        limit = 2 * MAX_BYTES  # markers add to the text
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(
                command, cwd=directory, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
            ) as process,
        ):
            assert process.stdout
            stream = process.stdout.fileno()
            printed = bytearray()
            deadline = time.monotonic() + (_SHORT_TIMEOUT if self.may_explode else _TIMEOUT)
            while len(printed) < limit:
                if (left := deadline - time.monotonic()) < 0 or not select.select([stream], [], [], left)[0]:
                    break
                if not (block := os.read(stream, 1 << 20)):
                    status = process.wait()
                    errors.seek(0)
                    return status, bytes(printed), errors.read(100_000).decode(errors="replace").strip()
                printed += block
            _kill(process.pid)
        if len(printed) >= limit:
            raise PsybuildError(TOO_LARGE, self._path)
        why = f"{_SHORT_TIMEOUT} s, and its headers include each other so often that it may never"
        raise PsybuildError(
            f"the preprocessor did not finish in {why if self.may_explode else f'{_TIMEOUT} s'}", self._path
        )


def _kill(process: int) -> None:
    """Kill a process and its descendants one by one: they share our process group, so that Ctrl-C reaches them."""
    children = []
    with suppress(OSError):
        children = files.read(f"/proc/{process}/task/{process}/children").split()
    with suppress(OSError):
        os.kill(process, signal.SIGKILL)
    for child in children:
        _kill(int(child))


def _true_line(file: str, line: int, message: str) -> int:
    """Correct the line of an error: gfortran reports a missing header on the line after its `#include`."""
    before = files.read(file).splitlines()[max(line - 2, 0) : line - 1]
    include = CPP_INCLUDE.search(b"".join(before))
    return line - 1 if include and include[1] and message.startswith(os.fsdecode(include[1]) + ":") else line
