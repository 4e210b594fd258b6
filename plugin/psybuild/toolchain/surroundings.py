"""What affects a compiler besides its flags: wrapper scripts, environment variables and option files."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from functools import cache

from psybuild import files
from psybuild.errors import UsageError
from psybuild.toolchain.families.family import Family
from psybuild.toolchain.flags import Implied
from psybuild.toolchain.words import anchor, expand

_TIMEOUT = 60  # seconds; licence servers can be slow
_MARK = "-I/psybuild-mark"  # stands for the build's own flags, among those of a wrapper
_SHOWN = re.compile(r'^COLLECT_GCC_OPTIONS=(.*)|^ .*? "-fc1" (.*)', re.MULTILINE)

# Prefixes of the environment variables by which known wrappers and drivers choose a compiler, macros or headers.
_STEERING = ("OMPI_", "MPICH_", "I_MPI_", "CRAY_", "PE_", "SPACK_", "LOADEDMODULES", "GCC_EXEC_PREFIX", "COMPILER_PATH")
# Shells, terminals, schedulers and build tools change these from one call to the next.
_RESTLESS = re.compile(
    r"_|SHLVL|(OLD)?PWD|MAKE\w*|MFLAGS|PYTHONHASHSEED|PSYBUILD_\w+|(SLURM|PBS|SSH|XDG_SESSION|TMUX)\w*|TERM|DISPLAY"
)


def ask(command: tuple[str, ...], *options: str, directory: str | None = None) -> "subprocess.CompletedProcess[str]":
    """Run the compiler with these options, and capture stdout and stderr together."""
    try:
        return subprocess.run(
            [*command, *options],
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "LC_ALL": "C"},
            timeout=_TIMEOUT,
            encoding="utf-8",
            errors="surrogateescape",
        )
    except OSError as error:
        raise UsageError(
            f"cannot run the Fortran compiler '{command[0]}': {error.strerror}; name one with --fc or $FC"
        ) from None
    except subprocess.TimeoutExpired:
        raise UsageError(f"'{shlex.join([*command, *options])}' gave no answer in {_TIMEOUT} s") from None


def is_bare(command: tuple[str, ...], family: Family) -> bool:
    """Whether the command is gfortran or flang itself, so that all that it reads is known."""
    path = os.path.realpath(shutil.which(command[0]) or command[0])
    if len(command) > 1 or not re.fullmatch(family.driver, os.path.basename(path)):
        return False
    with suppress(OSError), open(path, "rb") as file:
        return file.read(2) != b"#!"
    return False


def implied_options(command: tuple[str, ...], family: Family, directory: str) -> Implied:
    """The options that the command adds by itself when it runs in `directory`.

    A wrapper's options can be found only through a driver like GCC's, which shows them under `-###`.
    """
    if is_bare(command, family):
        return Implied()
    if family.driver:
        dry_run = ask(command, "-###", _MARK, "-fsyntax-only", "-x", "f95", os.devnull, directory=directory)
        shown = _SHOWN.search(dry_run.stdout)
        with suppress(ValueError):
            words = anchor(shlex.split(shown[1] or shown[2]) if shown else (), directory)
            mark = words.index(_MARK)
            return Implied(words[:mark], words[mark + 1 :])
    own = next((index for index, word in enumerate(command) if word.startswith(("-", "@"))), len(command))
    defaults = []
    for path in _option_files(command, family):
        if path.endswith(".cfg") and os.path.isfile(path):
            for line in os.fsdecode(files.read(path)).splitlines():
                defaults += line.partition("#")[0].split()
    return Implied(anchor(expand([*defaults, *command[own:]], directory), directory))


@cache
def runs_alike_in(directory: str, command: tuple[str, ...], family: Family, implied: Implied) -> bool:
    """Whether the command implies the same options in `directory`; a wrapper's relative paths or files may differ."""
    return implied_options(command, family, directory) == implied


def directories_in(variables: tuple[str, ...]) -> list[str]:
    return [
        files.absolute(entry) for name in variables if os.environ.get(name) for entry in os.environ[name].split(":")
    ]


def environment_for(family: Family) -> dict[str, str]:
    """The environment with its include search paths made absolute, for preprocessing in another directory."""
    names = (name for name in (*family.include_variables, *family.header_variables) if os.environ.get(name))
    return {**os.environ, **{name: ":".join(directories_in((name,))) for name in names}}


def known_inputs(command: tuple[str, ...], family: Family) -> list[object]:
    """The state of the executables, option files and environment variables that are known to affect the compiler."""
    paths = (*filter(None, map(shutil.which, command)), *filter(os.path.isfile, _option_files(command, family)))
    return [
        [(status.st_size, status.st_ctime_ns) for status in map(os.stat, paths)],
        sorted(item for item in os.environ.items() if item[0].startswith(_STEERING)),
        [directories_in((name,)) for name in (*family.include_variables, *family.header_variables)],
    ]


def possible_inputs(command: tuple[str, ...], family: Family) -> list[tuple[str, str]]:
    """The environment variables that might affect the compiler: nearly all, for a wrapper or an untested compiler."""
    if is_bare(command, family):
        return []
    named: set[str] = set()
    for path in filter(None, map(shutil.which, command)):
        with suppress(OSError), open(path, "rb") as file:
            if file.read(2) == b"#!":
                named.update(re.findall(r"\w\w+", os.fsdecode(file.read(1_000_000))))
    return sorted(item for item in os.environ.items() if item[0] in named or not _RESTLESS.fullmatch(item[0]))


def _option_files(command: tuple[str, ...], family: Family) -> list[str]:
    program = os.path.realpath(shutil.which(family.program or command[0]) or command[0])
    patterns = (each.format(program=program, directory=os.path.dirname(program)) for each in family.option_files)
    return [os.path.expanduser(os.path.expandvars(pattern)) for pattern in patterns]
