"""A command line as words: splitting it, reading the files that it names, and making its paths absolute."""

import os
import shlex
from collections.abc import Iterable

from psybuild import files
from psybuild.errors import UsageError

SEARCH = ("-I", "-iquote", "-isystem", "-idirafter")
FORCED = ("-include", "-imacros")
LATE_FLAGS = "psybuild-stack.flags"  # a response file that a build writes last, and that no analysis may rest on


def split_words(text: str, what: str) -> tuple[str, ...]:
    if os.path.isfile(text):
        return (text,)
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise UsageError(f"cannot split {what} into words ({str(error).lower()}): {text}") from None


def anchor(flags: Iterable[str], directory: str) -> tuple[str, ...]:
    """Make the paths among flags absolute, with each search option joined to its directory."""
    anchored = []
    words = iter(flags)
    for word in words:
        if word.startswith("--include-directory"):
            word = "-I" + word.partition("=")[2]
        if option := next((option for option in SEARCH if word.startswith(option)), None):
            anchored.append(option + files.absolute(word[len(option) :] or next(words, ""), directory))
        elif word in FORCED:
            anchored += [word, os.path.join(directory, next(words, ""))]
        elif word.startswith("-Wp,"):
            anchored.append(",".join(["-Wp", *anchor(word.split(",")[1:], directory)]))
        else:
            anchored.append("@" + os.path.join(directory, word[1:]) if word.startswith("@") else word)
    return tuple(anchored)


def expand(flags: Iterable[str], directory: str, read: list[str] | None = None) -> list[str]:
    """Expand `@file` response files, as a compiler does in `directory`. Their paths are appended to `read`."""
    read = [] if read is None else read
    words: list[str] = []
    pending = list(flags)[::-1]
    while pending:
        word = pending.pop()
        if not word.startswith("@"):
            words.append(word)
            continue
        path = os.path.join(directory, word[1:])
        if os.path.basename(path) == LATE_FLAGS:
            continue
        read.append(path)
        if len(read) > 200:
            raise UsageError("this file of compiler flags names itself, directly or through others", path)
        try:
            with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
                pending += split_words(file.read(), word)[::-1]
        except OSError as error:
            raise UsageError(f"cannot read this file of compiler flags: {error.strerror}", path) from None
    return words
