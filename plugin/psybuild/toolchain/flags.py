"""What a compiler's flags mean for preprocessing."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from psybuild.errors import UsageError
from psybuild.toolchain.compiler import split_words

FREE_SUFFIXES = (".f90", ".f95", ".f03", ".f08", ".f18")
FIXED_SUFFIXES = (".f", ".for", ".ftn", ".fpp", ".f77")
ALGORITHM_SUFFIX = ".x90"
SUFFIXES = (*FREE_SUFFIXES, *FIXED_SUFFIXES, ALGORITHM_SUFFIX)

_SEARCH = ("-I", "-isystem", "-iquote", "-idirafter")
_CPP_ON = {"-cpp", "-fpp", "-Mpreprocess", "-eZ", "-eT"}
_CPP_OFF = {"-nocpp", "-nofpp", "-dZ", "-dT"}
_FIXED = {"-ffixed-form", "-fixed", "-nofree", "-Mfixed", "-Mnofree", "-ffixed"}
_FREE = {"-ffree-form", "-free", "-nofixed", "-Mfree", "-ffree"}
# These write files, or change what -E prints, and define no macro.
_DROPPED = re.compile(
    r"-(c|P|S|M|MM|MD|MMD|MP|g.*3|J.+|fsyntax-only|save-temps.*|fopt-info.*|fsave-optimization-record.*"
    r"|foptimization-record.*|fdump-.*|fdiagnostics-color.*|fcolor-diagnostics)"
)
_DROPPED_WITH_VALUE = {"-o", "-MF", "-MT", "-MQ", "-J", "-module", "-module-dir"}


@dataclass(frozen=True)
class Flags:
    words: tuple[str, ...] = ()  # for the preprocessor, with absolute paths
    search: tuple[str, ...] = ()
    cpp: bool | None = None  # None leaves it to the suffix
    fixed: bool | None = None
    width: int | None = 72  # of a fixed-form line

    def needs_cpp(self, path: str) -> bool:
        suffix = os.path.splitext(path)[1]
        return suffix != suffix.lower() or suffix == ".fpp" if self.cpp is None else self.cpp

    def is_fixed(self, path: str) -> bool:
        suffix = os.path.splitext(path)[1].lower()
        return suffix != ALGORITHM_SUFFIX and (suffix in FIXED_SUFFIXES if self.fixed is None else self.fixed)


def is_fixed_form(name: str) -> bool:
    """By the suffix alone, for when the flags are not known."""
    return name.lower().endswith(FIXED_SUFFIXES)


def anchor(flags: Iterable[str], directory: str) -> tuple[str, ...]:
    """Make the paths among flags absolute, with each search option joined to its directory."""
    anchored = []
    words = iter(flags)
    for word in words:
        option = next((option for option in _SEARCH if word.startswith(option)), None)
        if option:
            anchored.append(option + os.path.normpath(os.path.join(directory, word[len(option) :] or next(words, ""))))
        elif word in ("-include", "-imacros"):
            anchored += [word, os.path.join(directory, next(words, ""))]
        else:
            anchored.append("@" + os.path.join(directory, word[1:]) if word.startswith("@") else word)
    return tuple(anchored)


@cache
def understand(flags: tuple[str, ...]) -> Flags:
    kept, search = [], []
    cpp = fixed = None
    width: int | None = 72
    words = iter(anchor(_expand(flags), os.getcwd()))
    for word in words:
        if word in _DROPPED_WITH_VALUE:
            next(words, None)
        elif word in _CPP_ON or word in _CPP_OFF:
            cpp = word in _CPP_ON
        elif not _DROPPED.fullmatch(word):
            kept.append(word)
            search += [word[len(option) :] for option in _SEARCH if word.startswith(option)]
            fixed = word in _FIXED if word in _FIXED or word in _FREE else fixed
            if length := re.fullmatch(r"-(?:ffixed-line-length[-=]|N ?|)(\d+|none)", word):
                width = None if length[1] in ("0", "none") else int(length[1])
            elif word in ("-extend-source", "-Mextend"):
                width = 132
    return Flags(tuple(kept), tuple(search), cpp, fixed, width)


def _expand(flags: Iterable[str]) -> list[str]:
    words: list[str] = []
    for word in flags:
        if word.startswith("@"):
            try:
                with open(word[1:], encoding="utf-8-sig", errors="surrogateescape") as file:
                    words += split_words(file.read(), word)
            except OSError as error:
                raise UsageError(f"cannot read this file of compiler flags: {error.strerror}", word[1:]) from None
        else:
            words.append(word)
    return words
