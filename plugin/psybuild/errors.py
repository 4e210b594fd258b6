"""Errors that users are meant to read. `cli.main` prints them and sets the exit status."""

import re
from collections.abc import Iterable, Sequence

from psybuild.files import shown


class PsybuildError(Exception):
    """An error in the work, as opposed to bad usage. The message says what went wrong, where, and what to do."""

    exit_status = 1

    def __init__(self, message: str, file: object = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.file = None if file is None else str(file)
        self.line = line

    def __str__(self) -> str:
        return diagnostic("error", self.message, self.file and shown(self.file), self.line)


class UsageError(PsybuildError):
    """Bad usage, configuration or unreadable input."""

    exit_status = 2


def diagnostic(severity: str, message: str, file: object = None, line: int | None = None) -> str:
    """One message in the form that compilers print and editors jump to."""
    place = "psybuild" if file is None else f"{file}:{line}" if line else str(file)
    return f"{place}: {severity}: {message}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some(names: Sequence[str], most: int = 3) -> str:
    """List the first `most` names, and count the rest: "a, b, c and 2 more"."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def did_you_mean(word: str, known: Iterable[str], likeness: float = 0.7) -> str:
    """Return "; did you mean 'x'?" for the nearest known word, or nothing."""
    import difflib

    spellings = {name.lower(): name for name in sorted(known)}
    for near in difflib.get_close_matches(word.lower(), spellings, n=20, cutoff=likeness):
        # Names in one project share long parts, such as `_kernel_mod`, which make any two look alike.
        ours, theirs = _unshared(word.lower(), near)
        is_slip = difflib.SequenceMatcher(None, ours, theirs).ratio() >= 0.65
        if is_slip or (not (ours and theirs) and len(ours + theirs) <= 4) or likeness < 0.7:
            return f"; did you mean '{spellings[near]}'?"
    return ""


def _unshared(one: str, other: str) -> tuple[str, str]:
    """Two names without the words that they both start or end with."""
    ours, theirs = (re.split(r"[_/. ]", name) for name in (one, other))
    for end in (0, -1):
        while ours and theirs and ours[end] == theirs[end]:
            del ours[end], theirs[end]
    return "".join(ours), "".join(theirs)
