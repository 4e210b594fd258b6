"""How `bisect`, `measure` and `tune` control the user's own build and read back its results.

They exchange files with it through the directory in $PSYBUILD_STEERING, so it works wherever the user's command builds,
even in a temporary directory.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, replace

from psybuild import files
from psybuild.build.planning.switches import STEERING_DIRECTORY
from psybuild.cache.digests import digest, digest_of
from psybuild.fortran.lexing.encoding import decode, readable
from psybuild.records import codec
from psybuild.records.probes import Probes
from psybuild.records.record import Record

STEERING = "steering"


@dataclass(frozen=True)
class Steering:
    """What a search asks of the build: another site, or probes in the generated code."""

    site: str = ""  # overrides the build's own site
    probes: Probes | None = None


@dataclass(frozen=True)
class FileResult:
    """What a build reports to a search about one transformed file."""

    name: str  # as a switch names it
    path: str
    root: str
    mode: str
    script: str | None
    record: str = ""  # its digest; empty if it failed
    fortran: str = ""  # the digest of all that was generated


@dataclass(frozen=True)
class TreeResult:
    """What a build reports to a search about one output directory."""

    out: str
    site: str
    inputs: tuple[str, ...]  # every source, header and file of the site


def steering() -> Steering:
    with suppress(KeyError, FileNotFoundError):
        return codec.loads(Steering, files.read(f"{os.environ[STEERING_DIRECTORY]}/{STEERING}"))
    return Steering()


def tell_of_file(seen: FileResult, record: bytes | None, generated: list[bytes]) -> None:
    directory = os.environ[STEERING_DIRECTORY]
    if record:
        text = b"".join(generated)
        seen = replace(seen, record=digest(record), fortran=digest(text))
        for data in (record, text):
            files.write_if_changed(_kept(directory, digest(data)), data)
    files.write_atomically(f"{directory}/{digest_of(seen.name)}.file", codec.dumps(seen))


def tell_of_tree(tree: TreeResult) -> None:
    files.write_atomically(f"{os.environ[STEERING_DIRECTORY]}/{digest_of(tree.out)}.tree", codec.dumps(tree))


class BuildResults:
    """The reports of all the builds that one run of the user's command made."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        paths = [f"{directory}/{name}" for name in sorted(os.listdir(directory))]
        seen = (codec.loads(FileResult, files.read(path)) for path in paths if path.endswith(".file"))
        self.files = {each.name: each for each in sorted(seen, key=lambda each: each.name)}
        self.trees = [codec.loads(TreeResult, files.read(path)) for path in paths if path.endswith(".tree")]

    @property
    def has_failure(self) -> bool:
        return not all(each.record for each in self.files.values())

    @property
    def inputs(self) -> set[str]:
        own = {path for each in self.files.values() for path in (each.path, each.script) if path}
        return own | {path for tree in self.trees for path in tree.inputs}

    def record(self, name: str) -> Record | None:
        seen = self.files.get(name)
        return codec.loads(Record, files.read(_kept(self._directory, seen.record))) if seen and seen.record else None

    def fortran(self, name: str) -> str:
        seen = self.files.get(name)
        if not (seen and seen.record):
            return ""
        return readable(decode(files.read(_kept(self._directory, seen.fortran))))


def _kept(directory: str, name: str) -> str:
    return f"{os.path.dirname(directory)}/texts/{name}"  # shared between trials
