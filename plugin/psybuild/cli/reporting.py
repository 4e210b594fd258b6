"""Helpers shared by `report` and `diff`, including the build's preprocessor, which `report/` may not import."""

import gc
import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from psybuild import files
from psybuild.errors import PsybuildError
from psybuild.report.units import Preprocessed


def preprocessor(out: str, paths: list[str]) -> dict[str, Preprocessed]:
    """Preprocess sources as the last build in `out` did. Any that cannot be preprocessed are left out."""
    from psybuild.build.replay import last_request
    from psybuild.build.update import preprocessed

    texts: dict[str, Preprocessed] = {}
    with suppress(PsybuildError, OSError, KeyError), last_request(out) as request:
        paths = list(paths)
        while paths and not texts:
            try:
                texts = {path: (each.text, each.origins) for path, each in preprocessed(request, paths).items()}
            except PsybuildError as error:
                # A file that is never compiled may lack its headers.
                if error.file is None or os.path.abspath(error.file) not in paths:
                    raise
                paths.remove(os.path.abspath(error.file))
    return texts


def collect_less_often() -> None:
    """Run the garbage collector less often: a report makes millions of small, long-lived objects."""
    gc.set_threshold(200_000)


def emit(pieces: Iterable[str], path: str | None) -> None:
    """Write lines to `path` or stdout, as UTF-8 in any locale. A file name that is not UTF-8 keeps its bytes."""
    data = (f"{piece}\n".encode(errors="surrogateescape") for piece in pieces)
    if path is None or path == "-":
        sys.stdout.buffer.writelines(data)
    elif os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:
            stream.writelines(data)
    else:
        files.write_atomically(path, b"".join(data))
