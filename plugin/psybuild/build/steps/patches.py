"""Applying a site's patch with `patch`, as LFRic does, so that its files (which have no headers) work as they are."""

import codecs
import os
import re
import subprocess

from psybuild import files
from psybuild.errors import PsybuildError


def patched(text: bytes, name: str, patch: str, stage: str) -> tuple[bytes, list[str]]:
    """The new text of the file called `name`, and a warning for each hunk whose context no longer quite matches."""
    changes = _clean(files.read(patch))
    target = f"{stage}/patched"
    files.write_atomically(target, _clean(text))
    command = ["patch", "--force", "--unified", "--no-backup-if-mismatch", "--reject-file=-", target]
    try:
        done = subprocess.run(command, input=changes, capture_output=True, env={**os.environ, "LC_ALL": "C"})
    except FileNotFoundError:
        raise PsybuildError("applying this needs the program 'patch', which is not installed", patch) from None
    said = (done.stdout + done.stderr).decode(errors="replace")
    hunks = [number for number, line in enumerate(changes.split(b"\n"), 1) if line.startswith(b"@@")]
    if failed := re.findall(r"Hunk #(\d+) FAILED", said):
        which = f"hunk {failed[0]} no longer applies" if len(failed) == 1 else f"hunks {', '.join(failed)} do not apply"
        raise PsybuildError(f"{which} to {name}; make the patch again", patch, hunks[int(failed[0]) - 1])
    if done.returncode or not hunks:
        line = re.search(r"at line (\d+)", said)
        reason = said.strip().rpartition("**** ")[2] or "it holds no hunk"
        raise PsybuildError(f"is not a unified diff: {reason}", patch, int(line[1]) if line else None)
    loose = re.findall(r"Hunk #(\d+) succeeded at \d+ with fuzz", said)
    base = os.path.basename(patch)
    return files.read(target), [f"hunk {n} of {base} applied only with some of its context ignored" for n in loose]


def _clean(text: bytes) -> bytes:
    return b"".join(line + b"\n" for line in text.removeprefix(codecs.BOM_UTF8).splitlines())
