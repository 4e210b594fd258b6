"""Compiler identity, from asking the compiler. Its name says nothing behind `mpif90`, `ftn` or `ccache`."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass

from psybuild.errors import UsageError
from psybuild.script import Compiler, parse_compiler_range

_VERSION = r"(\d+(?:\.\d+)+)"
_BANNERS = (
    ("gnu", rf"GNU Fortran (?:\(.*\) )?{_VERSION}"),
    ("intel", rf"\((?:IFORT|IFX)\) {_VERSION}"),
    ("intel", rf"Intel\(R\) Fortran.*?Version {_VERSION}"),
    ("cce", rf"Cray Fortran ?: Version {_VERSION}"),
    ("nvhpc", rf"^(?:nvfortran|pgfortran|pgf90|pgf95)(?: \(aka \w+\))? {_VERSION}"),
    ("nag", rf"NAG Fortran Compiler Release {_VERSION}"),
    ("llvm", rf"flang(?:-new)? version {_VERSION}"),
)
_PATIENCE = 60  # seconds; licence servers can be slow

# What wrappers and preprocessors read to choose a compiler, its macros or its headers.
_STEERING = ("OMPI_", "MPICH_", "I_MPI_", "CRAY_", "PE_", "SPACK_", "CPATH", "FPATH", "INCLUDE", "LOADEDMODULES")


@dataclass(frozen=True)
class Toolchain:
    command: tuple[str, ...]
    detected: Compiler  # decides how to preprocess
    identity: Compiler  # what the site and its scripts see

    def stamp(self) -> list[object]:
        """Changes when the same command might preprocess differently."""
        programs = [os.stat(path) for path in map(shutil.which, self.command) if path]
        steering = sorted(item for item in os.environ.items() if item[0].startswith(_STEERING))
        return [self.command, self.detected, [(s.st_size, s.st_ctime_ns) for s in programs], steering]


def identify(command: tuple[str, ...] = (), override: str | None = None) -> Toolchain:
    """`command` defaults to $FC, then gfortran. `override` is FAMILY or FAMILY:VERSION."""
    command = command or split_words(os.environ.get("FC", ""), "$FC") or ("gfortran",)
    # The preprocessor runs in another directory.
    command = tuple(os.path.abspath(word) if "/" in word and os.path.isfile(word) else word for word in command)
    detected = _ask(command)
    override = override or os.environ.get("PSYBUILD_COMPILER")
    return Toolchain(command, detected, _overridden(override, detected) if override else detected)


def split_words(text: str, what: str) -> tuple[str, ...]:
    if os.path.isfile(text):
        return (text,)
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise UsageError(f"cannot split {what} into words ({str(error).lower()}): {text}") from None


def recognise(banner: str) -> Compiler | None:
    for family, pattern in _BANNERS:
        if found := re.search(pattern, banner, re.MULTILINE):
            return Compiler(family, found[1])
    return None


def _ask(command: tuple[str, ...]) -> Compiler:
    answers = []
    for option in ("--version", "-V"):
        try:
            answer = subprocess.run(
                [*command, option],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**os.environ, "LC_ALL": "C"},
                timeout=_PATIENCE,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise UsageError(
                f"cannot run the Fortran compiler '{command[0]}': {error.strerror}; name one with --fc or $FC"
            ) from None
        except subprocess.TimeoutExpired:
            raise UsageError(f"'{shlex.join(command)} {option}' gave no answer in {_PATIENCE} s") from None
        if compiler := recognise(answer.stdout):
            return compiler
        answers.append(answer)
    if all(answer.returncode for answer in answers):
        # Calling it unknown would silently drop the site's section for the compiler that was meant.
        raise UsageError(f"'{shlex.join(command)} --version' failed: {answers[0].stdout.strip()[:400]}")
    return Compiler("unknown")


def _overridden(text: str, detected: Compiler) -> Compiler:
    name, _, version = text.partition(":")
    family, bounds = parse_compiler_range(name)
    if bounds or not re.fullmatch(r"(\d+(\.\d+)*)?", version):
        raise UsageError(f"cannot read the compiler '{text}'; write it like 'cce' or 'cce:15.0.1'")
    return Compiler(family, version or (detected.version if family == detected.family else ""))
