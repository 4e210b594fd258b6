"""Handling sources that are not UTF-8. PSyclone drops any invalid byte, even from a string."""

import re
from dataclasses import replace

from psybuild.engine.invocation import Fortran

_UNDECODED = re.compile("[\udc80-\udcff]")


def decodable(fortran: Fortran, fixed: bool) -> Fortran:
    """Remove non-UTF-8 bytes from comments, as PSyclone would. Such a byte in a statement is an error."""
    text = fortran.text.decode(errors="surrogateescape")
    if text.isascii() or not _UNDECODED.search(text):
        return fortran
    from psybuild.fortran.lexing.joining import CODE, join_lines

    lines = text.split("\n")
    for statement in join_lines(lines, fixed):
        if statement.kind == CODE and (byte := _UNDECODED.search(statement.text)):
            line = next(at for at in range(statement.first, statement.last + 1) if byte[0] in lines[at - 1])
            message = (
                f"PSyclone would drop the byte 0x{ord(byte[0]) & 0xFF:02x} from this statement, as it is not UTF-8"
            )
            raise fortran.error(f"{message}; save the file as UTF-8", line)
    return replace(fortran, text=_UNDECODED.sub("", text).encode())
