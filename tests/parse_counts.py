"""Counts how often the reader parses each whole file in a build, in every process of it."""

import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support import FRESH, run

_HEADING = re.compile(r"(?i)(?:module|program|subroutine)\s+(\w+)")


def parses_in(*arguments, cwd=None):
    """Run `psybuild` with the arguments. The counts are by the name of each file's first unit.

    Reading what was generated from a file counts as reading that file.
    """
    with tempfile.NamedTemporaryFile("r") as log:
        run(sys.executable, Path(__file__), log.name, *arguments, cwd=cwd, env={**FRESH, "PYTHONHASHSEED": "0"})
        return Counter(log.read().split())


def _main():
    from psybuild.cli.main import main
    from psybuild.fortran.lexing import source

    log = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_APPEND)
    join_lines = source.join_lines

    def counted(*arguments):
        joined = join_lines(*arguments)
        if len(joined) > 1 and (heading := _HEADING.match(joined[0].text)):
            os.write(log, f"{heading[1].lower()}\n".encode())
        return joined

    source.join_lines = counted
    main()


if __name__ == "__main__":
    _main()
