"""The width of a fixed-form line, found by trial.

Most compilers cannot say what a wrapper, a variable or a file of options has told them. Cutting a line where the
compiler would not changes a program with no error, so it is asked to compile lines that only a wider card completes.
"""

import tempfile
from functools import cache

from psybuild import files
from psybuild.fortran.columns import CARD_WIDTH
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
        return CARD_WIDTH if width is None and compiles("") else width  # whatever takes anything tells nothing
