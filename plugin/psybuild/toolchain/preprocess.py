"""The text that the compiler would see: its own preprocessor's output, with `include` lines expanded.

The compiler runs in the source root and is given a relative name, so `__FILE__` is the same in every checkout.
"""

import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from psybuild import files
from psybuild.errors import PsybuildError
from psybuild.fortran.columns import standard_fixed_form
from psybuild.records.origins import Origins
from psybuild.toolchain import lines
from psybuild.toolchain.compiler import Toolchain
from psybuild.toolchain.flags import Flags
from psybuild.toolchain.lines import Line

MAX_BYTES = 20_000_000
MAX_INCLUDE_DEPTH = 32
_PATIENCE = 300  # seconds

_CPP_INCLUDE = re.compile(rb'#[ \t]*include(?:_next)?[ \t]*(?:["<]([^">\n]+)[">]|\w)')
_INCLUDE = re.compile(rb"""\s*include\s*(?:'([^']+)'|"([^"]+)")\s*(?:!.*)?""", re.IGNORECASE)
_DIAGNOSTIC = re.compile(r"^(?:error: )?(.+?):(\d+):(?:\d+:)?\s.*?(?:fatal )?error: ([^\n]*)", re.M | re.S | re.I)
# For compilers that may not print to standard output with -E.
_TO_FILE = {"cce": ["-eP"], "nag": ["-fpp", "-F"]}


@dataclass(frozen=True)
class Preprocessed:
    text: bytes
    origins: Origins  # with files relative to the source root
    fixed: bool
    predictable: bool  # False when a macro names a header, so that the files consulted are not all known


def preprocess(
    toolchain: Toolchain, path: str, root: str, flags: Flags, consult: Callable[[str], object] = lambda path: None
) -> Preprocessed:
    """`consult` is told of every file, present or not, that could change the result, before it is read."""
    run = _Run(toolchain, path, root, flags, consult)
    cpp = flags.needs_cpp(path)
    found = run.cpp() if cpp else lines.split(run.read(path), path)
    if flags.is_fixed(path) and not (cpp and toolchain.detected.family == "llvm"):
        run.fixed = True  # flang prints free form, whatever it read
    found = run.expand_includes(found, (path,))
    relative = cache(lambda file: os.path.relpath(os.path.join(root, file), root))
    origins = lines.origins_of((text, relative(file), number) for text, file, number in found)
    return Preprocessed(b"".join(text + b"\n" for text, _, _ in found), origins, run.fixed, run.predictable)


class _Run:
    def __init__(self, toolchain: Toolchain, path: str, root: str, flags: Flags, consult: Callable[[str], object]):
        self._toolchain, self._path, self._root, self._flags, self._consult = toolchain, path, root, flags, consult
        self._scanned: set[str] = set()
        self._size = 0
        self.fixed = False
        self.predictable = True

    def read(self, path: str) -> bytes:
        try:
            if os.stat(path).st_size > MAX_BYTES:
                raise PsybuildError(f"is larger than the limit of {MAX_BYTES:,} bytes for a source file", path)
            if not os.path.isfile(path):
                raise PsybuildError("is not a regular file", path)
            self._consult(path)
            data = files.read(path)
        except OSError as error:
            link = f" (it is a link to {os.readlink(path)})" if os.path.islink(path) else ""
            raise PsybuildError(f"cannot be read: {error.strerror}{link}", path) from None
        if b"\0" in data:
            raise PsybuildError("holds NUL bytes, as UTF-16 does; save it as UTF-8", path)
        return data

    def cpp(self) -> list[Line]:
        self._scan(self._path)
        for before, forced in pairwise(self._flags.words):
            if before in ("-include", "-imacros"):
                self._scan(forced)
        name = os.path.relpath(self._path, self._root)
        name = f"./{name}" if name.startswith(("-", "@")) else name
        if self._toolchain.detected.family in ("gnu", "llvm"):
            form = "-ffixed-form" if self._flags.is_fixed(self._path) else "-ffree-form"
            output = self._compile(["-cpp", "-E", form, "-x", "f95-cpp-input", name], self._root)
        else:
            output = self._from_copy(self.read(self._path))
        for header in lines.marked_files(output):
            header = os.path.join(self._root, header)
            if os.path.isfile(header):
                self._scan(os.path.normpath(header))
        return lines.split(output, name)

    def _scan(self, path: str) -> None:
        """Consult every place where any `#include` could be found. flang's markers omit headers of macros only."""
        if path in self._scanned:
            return
        self._scanned.add(path)
        for include in _CPP_INCLUDE.finditer(self.read(path)):
            if include[1] is None:
                self.predictable = False
                continue
            for directory in (os.path.dirname(path), os.path.dirname(self._path), *self._flags.search):
                header = os.path.join(directory, os.fsdecode(include[1]))
                if os.path.isfile(header):
                    self._scan(_tidy(header))
                else:
                    self._consult(header)

    def _from_copy(self, data: bytes) -> bytes:
        """Preprocess under the one suffix that every compiler knows, in a directory where it may leave files."""
        import tempfile

        with tempfile.TemporaryDirectory(prefix="psybuild-") as scratch:
            stem = os.path.splitext(os.path.basename(self._path))[0]
            copy = stem + (".F" if self._flags.is_fixed(self._path) else ".F90")
            files.write_atomically(os.path.join(scratch, copy), data)
            arguments = [f"-I{os.path.dirname(self._path)}", copy]
            try:
                output = self._compile(["-E", *arguments], scratch)
            except PsybuildError:
                if self._toolchain.detected.family not in _TO_FILE:
                    raise
                self._compile([*_TO_FILE[self._toolchain.detected.family], "-o", "out.i", *arguments], scratch)
                output = files.read(os.path.join(scratch, "out.i"))
        marker = rb'^(#.*")(?:[^"]*/)?' + re.escape(os.fsencode(copy)) + b'"'
        original = os.fsencode(self._path).replace(b"\\", b"\\\\")
        return re.sub(marker, lambda match: match[1] + original + b'"', output, flags=re.MULTILINE)

    def _compile(self, arguments: list[str], directory: str) -> bytes:
        first = [word for word in arguments if word.startswith("-I")]
        command = [*self._toolchain.command, *first, *self._flags.words, *(w for w in arguments if w not in first)]
        try:
            done = subprocess.run(
                command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE
            )
        except subprocess.TimeoutExpired:
            raise PsybuildError(f"the preprocessor did not finish in {_PATIENCE} s", self._path) from None
        if done.returncode == 0 and (done.stdout or "-o" in arguments or not self.read(self._path).strip()):
            return done.stdout
        said = done.stderr.decode(errors="replace").strip()
        for found in _DIAGNOSTIC.finditer(said):
            file = os.path.normpath(os.path.join(directory, found[1].splitlines()[-1]))
            if os.path.isfile(file):
                where = self._path if directory != self._root and files.is_within(file, directory) else file
                raise PsybuildError(
                    f"preprocessing failed: {found[3]}", where, _true_line(file, int(found[2]), found[3])
                )
        raise PsybuildError(f"preprocessing failed: {said[:600] or 'no output'}\n  {shlex.join(command)}", self._path)

    def expand_includes(self, found: list[Line], open_files: tuple[str, ...]) -> list[Line]:
        expanded: list[Line] = []
        for text, file, number in found:
            if self.fixed:
                text = standard_fixed_form(text, self._flags.width)
            self._size += len(text) + 1
            if self._size > MAX_BYTES:
                raise PsybuildError(f"expands to more than the limit of {MAX_BYTES:,} bytes", self._path)
            include = _INCLUDE.fullmatch(text)
            if not include:
                expanded.append((text, file, number))
                continue
            file = os.path.normpath(os.path.join(self._root, file))
            name = os.fsdecode(include[1] or include[2])
            path = self._find(name, file)
            if path is None:
                raise PsybuildError(f"cannot find the included file '{name}'; add its directory with -I", file, number)
            if path in open_files or len(open_files) > MAX_INCLUDE_DEPTH:
                raise PsybuildError(f"'{name}' includes itself, or nests over {MAX_INCLUDE_DEPTH} deep", file, number)
            expanded += self.expand_includes(lines.split(self.read(path), path), (*open_files, path))
        return expanded

    def _find(self, name: str, includer: str) -> str | None:
        own = [os.path.dirname(self._path), *self._flags.search]
        # gfortran does not look beside an included file; the others look there first.
        beside = [os.path.dirname(includer)]
        for directory in own + beside if self._toolchain.detected.family == "gnu" else beside + own:
            path = os.path.join(directory, name)
            self._consult(path)
            if os.path.isfile(path):
                return _tidy(path)
        try:  # mpif.h and omp_lib.h are in directories that only the wrapper or the compiler knows
            marked = lines.marked_files(self._from_copy(b'#include "%s"\n' % os.fsencode(name)))
        except PsybuildError:
            return None
        return next((path for path in marked if path.endswith("/" + name) and os.path.isfile(path)), None)


def _true_line(file: str, line: int, message: str) -> int:
    """gfortran reports a missing header on the line after its `#include`."""
    before = files.read(file).splitlines()[max(line - 2, 0) : line - 1]
    include = _CPP_INCLUDE.search(b"".join(before))
    return line - 1 if include and include[1] and message.startswith(os.fsdecode(include[1]) + ":") else line


def _tidy(path: str) -> str:
    """Normalise, unless a `..` crosses a symbolic link."""
    tidy = os.path.normpath(path)
    return tidy if tidy == path or os.path.realpath(tidy) == os.path.realpath(path) else os.path.realpath(path)
