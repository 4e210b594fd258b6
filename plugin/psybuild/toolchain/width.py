"""Finding the compiler's fixed-form line width by trial compiles.

Most compilers cannot report a width set by a wrapper, an environment variable or an option file, and cutting a line at
the wrong column silently changes a program. So each trial is a statement that compiles only at a greater width.
"""

import tempfile
from functools import cache

from psybuild import files
from psybuild.fortran.lexing.columns import CARD_WIDTH
from psybuild.toolchain.surroundings import ask

_WIDTHS = (CARD_WIDTH, 80, 132, 255, 1023)


@cache
def tried_width(command: tuple[str, ...], flags: tuple[str, ...]) -> int | None:
    with tempfile.TemporaryDirectory(prefix="psybuild-") as scratch:

        def compiles(ending: str) -> bool:
            statement = "      print *, (1".ljust(CARD_WIDTH) + ending
            files.write_atomically(f"{scratch}/width.f", f"      subroutine width\n{statement}\n      end\n".encode())
            return ask(command, *flags, "-c", "width.f", directory=scratch).returncode == 0

        width = next((each for each in _WIDTHS if not compiles(" " * (each - CARD_WIDTH) + ")")), None)
        # a compiler that accepts even the incomplete statement proves nothing, so assume the standard width
        return CARD_WIDTH if width is None and compiles("") else width
