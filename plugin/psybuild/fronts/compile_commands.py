"""Reading CMake's `compile_commands.json`, the only complete record of each file's flags."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from psybuild import files
from psybuild.build.planning.sources import is_fortran
from psybuild.errors import UsageError
from psybuild.toolchain.words import anchor, expand

_OBJECT = re.compile(r' -o ("(?:\\.|[^"\\])*"|\S+)')
_TARGET = re.compile(r"CMakeFiles/([^/]+)\.dir/")
_CONFIGURATION = re.compile(r'-DCMAKE_INTDIR=\\"([^\\"]*)\\"')


@dataclass(frozen=True)
class Compile:
    path: str
    target: str
    object: str
    directory: str
    command: str  # up to the source

    @property
    def flags(self) -> tuple[str, ...]:
        return _flags(self.command, self.directory)


def fortran_compiles(build_root: str, configuration: str) -> Iterator[Compile]:
    path = f"{build_root}/compile_commands.json"
    try:
        entries = [(e["file"], e["directory"], e["command"]) for e in json.loads(os.fsdecode(files.read(path)))]
    except (OSError, ValueError, LookupError, TypeError):
        raise UsageError("is missing or damaged; run cmake again to write it", path) from None
    for file, directory, command in entries:
        named = _CONFIGURATION.search(command)
        if is_fortran(file) and (not named or named[1] == configuration):
            output = _OBJECT.search(command)
            written = _unescaped(output[1].strip('"')) if output else ""
            owner = next(iter(_TARGET.findall(written)), "")
            before = _OBJECT.sub("", command).rpartition(" -c ")[0]
            yield Compile(
                files.absolute(file, directory),
                owner,
                os.path.join(directory, written),
                directory,
                before,
            )


def _unescaped(text: str) -> str:
    """Undo CMake's escaping of `$`, for the shell and again for the build tool, which shlex keeps inside quotes."""
    return re.sub(r"\\(?:(\$)\$?|(`))|(\\.)", lambda found: found[1] or found[2] or found[3], text)


@cache
def _flags(command: str, directory: str) -> tuple[str, ...]:
    words = shlex.split(_unescaped(command))
    first = next((index for index, word in enumerate(words) if word.startswith(("-", "@"))), len(words))
    return anchor(expand(words[first:], directory), directory)
