"""What the engine is asked to run, and what it gives back. Importing this does not import PSyclone."""

import os
from dataclasses import dataclass, field
from typing import Protocol

from psybuild.cache.facts import Fact
from psybuild.errors import PsybuildError
from psybuild.records.origins import Origins
from psybuild.records.record import Record
from psybuild.script import Context

MISFIT = "psybuild does not fit PSyclone"  # starts the notice of each feature that is lost

TOOLS = ("psyclone", "fparser", "psybuild", "sympy", "mpmath", "pyparsing", "termcolor", "yaml")  # not user code


@dataclass(frozen=True)
class Fortran:
    """A preprocessed file. Its origins name files relative to `root`."""

    text: bytes
    origins: Origins
    root: str

    def error(self, message: str, line: int | None = None) -> PsybuildError:
        place = self.origins.place(line or 1)
        file = os.path.normpath(os.path.join(self.root, place.file)) if place else None
        return PsybuildError(message, file, place.line if place and line else None)


class Modules(Protocol):
    """The build's other Fortran, by module name."""

    def kernel(self, name: str) -> Fortran: ...

    def module(self, name: str) -> Fortran | None: ...


@dataclass(frozen=True)
class Invocation:
    arguments: tuple[str, ...]  # of the command, whose outputs must go under `stage`/out
    input: str
    fortran: Fortran
    stage: str  # a directory of this run's own
    record: Record  # with the fields that are known before the run filled in
    context: Context
    environment: dict[str, str]
    script: str | None = None  # the user's file: for hints, not the one that PSyclone is given
    python_path: tuple[str, ...] = ()
    modules: Modules | None = None  # None leaves PSyclone to search its -d and -I directories
    show_modules: bool = True  # let PSyclone see modules from the start, and not only once the run asks for one
    first: int | None = None  # stop the script after this many transformations
    accelerate: bool = True
    parses: str | None = None  # where parses are kept between files and runs
    foreground: bool = False
    drop: str | None = None  # an output to leave out: a PSy layer that a hand-written one replaces


@dataclass(frozen=True)
class Failure:
    message: str
    file: str | None = None
    line: int | None = None
    status: int = 1

    @staticmethod
    def of(error: PsybuildError) -> "Failure":
        return Failure(error.message, error.file, error.line, error.exit_status)


@dataclass(frozen=True)
class Outcome:
    files: dict[str, bytes] = field(default_factory=dict)
    record: Record | None = None
    facts: list[Fact] = field(default_factory=list)
    unrepeatable: str = ""  # why the facts are not enough to reuse this result
    failure: Failure | None = None
    wrote: bool = False  # whether it wrote files other than its outputs
    start_over: bool = False  # the run must be repeated with `show_modules`
    # The output and exit status, as the `psyclone` command would have given them.
    stdout: bytes = b""
    stderr: bytes = b""
    status: int = 0


@dataclass(frozen=True)
class Remark:
    """One result of comparing a kernel with its metadata. `line` is a preprocessed line."""

    kind: str  # agrees | error | unchecked
    text: str
    line: int | None = None
    kernel: str = ""  # the name of its type
    routine: str = ""


def hint_script(path: str) -> bytes:
    """The script through which PSyclone runs a YAML hint file."""
    return f"from psybuild.hints import load\n\ntrans = load({path!a})\n".encode()
