"""The installed tools' digests, remembered for a command that has no build directory to keep them in."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from psybuild import files
from psybuild.cache.digests import Digests, digest_of


@contextmanager
def remembered_digests(cache: str) -> Iterator[Digests]:
    """Load and save digests for this host and user alone: inodes are local, and other users are not trusted."""
    path = f"{cache}/digests/{digest_of([os.geteuid(), os.uname().nodename, sys.prefix])}"
    known: dict[str, str] = {}
    with suppress(OSError, ValueError, AttributeError):
        if os.stat(path).st_uid == os.geteuid():
            known = {str(name): str(value) for name, value in json.loads(files.read(path)).items()}
    digests = Digests(known)
    yield digests
    # Scripts differ from call to call, and are few and small, so a few new digests are not worth saving.
    if len(digests.seen.items() - known.items()) > 8:
        with suppress(OSError):
            files.write_atomically(path, json.dumps(digests.seen).encode())
