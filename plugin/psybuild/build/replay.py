"""Reopening a finished build: loading its request, and building it again with no scripts."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from psybuild import files
from psybuild.build.output.summary import REQUEST
from psybuild.build.planning.request import Request
from psybuild.build.planning.switches import VARIABLE
from psybuild.build.workspace.directory import PRIVATE
from psybuild.errors import UsageError
from psybuild.records import codec

_LONGEST = 30_000  # characters that are safe in an environment variable


def build_trees(directory: str) -> list[str]:
    """The output directories under `directory`: one for each target of a build system, or `directory` itself."""
    found = []
    for path, inner, _ in os.walk(os.path.abspath(directory)):
        if os.path.isfile(f"{path}/{REQUEST}"):
            found.append(path)
        inner[:] = sorted(name for name in inner if not name.startswith("."))
    if not found:
        raise UsageError("holds no build of psybuild's; give the --out or the build directory of one", directory)
    return found


@contextmanager
def last_request(out: str) -> Iterator[Request]:
    """The request of the last build in `out`, with the working directory that it had."""
    out = os.path.abspath(out)
    here = os.getcwd()
    try:
        stored = json.loads(files.read(f"{out}/{REQUEST}"))
        request = codec.convert(Request, stored["request"])
        os.chdir(stored["directory"])
    except (OSError, ValueError, KeyError, TypeError):
        raise UsageError("holds no build; give the directory that psybuild build had as --out", out) from None
    try:
        yield replace(request, out=out)
    finally:
        os.chdir(here)


def build_without_scripts(out: str, paths: Iterable[str]) -> str:
    """Build these sources again with no scripts, and give the directory. A file that fails is missing there."""
    command = [sys.executable, "-m", "psybuild.build.replay", os.path.abspath(out)]
    switches = shlex.join(["*=untouched", *(f"{path}=plain" for path in paths)])
    environment = {**os.environ, "PYTHONHASHSEED": "0", VARIABLE: switches if len(switches) < _LONGEST else "*=plain"}
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    return f"{os.path.abspath(out)}/{PRIVATE}/plain"


if __name__ == "__main__":
    from psybuild.build.update import build

    with last_request(sys.argv[1]) as last:
        changes = {"verify": "off", "line_markers": False, "switches": {}, "depfile": None, "shard": None}
        sys.exit(build(replace(last, out=f"{last.out}/{PRIVATE}/plain", **changes)))  # type: ignore[arg-type]
