"""Telling psybuild's own files from the user's, in a directory that may hold both."""

import os
from collections.abc import Iterable

from psybuild import files
from psybuild.errors import UsageError

PLACEHOLDER = b"! psybuild has nothing for this file"


def refuse_foreign(paths: Iterable[str], record: str) -> None:
    """Raise an error if writing `paths`, which the build's state does not list, would overwrite a user's file.

    If `record` exists, psybuild wrote them all in an earlier build.
    """
    if os.path.isfile(record):
        return
    for path in (each for each in paths if os.path.isfile(each) and not each.endswith(".xu90")):
        data = files.read(path)
        if data and not data.startswith(PLACEHOLDER):
            raise UsageError(
                "psybuild did not write this file, and would replace it; move it, or write elsewhere", path
            )
