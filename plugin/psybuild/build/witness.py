"""How builds tell `psybuild bisect` what they did, wherever the user's command puts them, temporary places too."""

import os
from contextlib import suppress
from dataclasses import dataclass

from psybuild import files
from psybuild.build.switches import WITNESS
from psybuild.cache.digests import digest, digest_of
from psybuild.records import codec
from psybuild.records.record import Record, RecordedFinding, Transformation


@dataclass(frozen=True)
class Seen:
    name: str  # as a switch names it
    path: str
    root: str
    mode: str
    script: str | None
    failed: bool = True
    applied: tuple[Transformation, ...] = ()
    violations: tuple[RecordedFinding, ...] = ()
    fortran: str = ""  # the digest of all that was generated


def testify(seen: Seen, record: Record | None, generated: list[bytes]) -> None:
    directory = os.environ[WITNESS]
    known: dict[str, object] = dict(vars(seen))
    if record:
        text = b"".join(generated)
        known["applied"] = [each for each in record.transformations if each.outcome == "applied" and each.script]
        known["violations"] = [each for each in record.findings if each.verdict == "violation"]
        known |= {"failed": False, "fortran": digest(text)}
        files.write_if_changed(_text_path(directory, digest(text)), text)
    files.write_atomically(f"{directory}/{digest_of(seen.name)}.json", codec.dumps(known))


def testimony(directory: str) -> dict[str, Seen]:
    found = []
    with suppress(FileNotFoundError):
        names = [name for name in os.listdir(directory) if name.endswith(".json")]
        found = [codec.loads(Seen, files.read(f"{directory}/{name}")) for name in names]
    return {seen.name: seen for seen in sorted(found, key=lambda seen: seen.name)}


def fortran_of(directory: str, seen: Seen) -> str:
    return files.read(_text_path(directory, seen.fortran)).decode(errors="replace")


def _text_path(directory: str, name: str) -> str:
    return f"{os.path.dirname(directory)}/fortran/{name}"  # shared between trials
