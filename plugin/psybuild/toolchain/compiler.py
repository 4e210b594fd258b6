"""Identifying the compiler from its version banner, since `mpif90`, `ftn` or `ccache` hides its name."""

import os
import re
import shlex
from dataclasses import dataclass, replace
from functools import cached_property

from psybuild.errors import UsageError
from psybuild.script import PROGRAMS, Compiler, parse_compiler_range
from psybuild.toolchain import surroundings
from psybuild.toolchain.families import KNOWN, UNKNOWN, classic_flang, llvm
from psybuild.toolchain.families.family import Family
from psybuild.toolchain.flags import Flags, Implied, understand
from psybuild.toolchain.words import anchor, split_words


@dataclass(frozen=True)
class Toolchain:
    command: tuple[str, ...]
    family: Family  # decides how to preprocess and compile
    detected: Compiler
    identity: Compiler  # what the site and its scripts see

    @cached_property
    def implied(self) -> Implied:
        return surroundings.implied_options(self.command, self.family, os.getcwd())

    def understand(self, flags: tuple[str, ...]) -> Flags:
        return understand(flags, self.family, self.implied)

    def stamp(self) -> list[object]:
        """A fingerprint of the command and of all that is known to affect how it compiles."""
        return [self.command, self.detected, self.implied, surroundings.known_inputs(self.command, self.family)]

    def preprocessing_stamp(self) -> list[object]:
        """A fingerprint of all that might affect preprocessing. Redoing that is cheap, so doubtful inputs count too."""
        return [self.stamp(), surroundings.possible_inputs(self.command, self.family)]


def identify(command: tuple[str, ...] = (), override: str | None = None) -> Toolchain:
    """Identify the compiler. `command` defaults to $FC, then gfortran. `override` is FAMILY or FAMILY:VERSION."""
    command = command or split_words(os.environ.get("FC", ""), "$FC") or ("gfortran",)
    if os.path.basename(command[0]) == "psybuild" and command[2:] and command[1] == "remarks":
        command = command[2:]  # drop the `psybuild remarks` launcher, which affects only compiles
    command = _with_absolute_paths(command)  # the preprocessor runs in another directory
    family, version = _ask(command)
    detected = Compiler(family.name, version, family.program)
    override = override or os.environ.get("PSYBUILD_COMPILER")
    return Toolchain(command, family, detected, _overridden(override, detected) if override else detected)


def _with_absolute_paths(command: tuple[str, ...]) -> tuple[str, ...]:
    here = os.getcwd()
    words = [os.path.join(here, word) if "/" in word and os.path.isfile(word) else word for word in command]
    return tuple(word.replace("/./", "/") if os.path.isfile(word) else word for word in anchor(words, here))


def recognise(banner: str) -> tuple[Family, str] | None:
    for family in KNOWN:
        for pattern in family.banners:
            if found := re.search(pattern, banner, re.MULTILINE):
                return family, found[1]
    return None


def _ask(command: tuple[str, ...]) -> tuple[Family, str]:
    answers = []
    for option in ("--version", "-V"):
        answer = surroundings.ask(command, option)
        if found := recognise(answer.stdout):
            return _unmasked(command, *found), found[1]
        answers.append(answer)
    if all(answer.returncode for answer in answers):
        # Calling it unknown would silently drop the site's section for the compiler that was meant.
        raise UsageError(f"'{shlex.join(command)} --version' failed: {answers[0].stdout.strip()[:400]}")
    return UNKNOWN, ""


def _unmasked(command: tuple[str, ...], family: Family, version: str) -> Family:
    is_doubtful = family is llvm.FLANG and int(version.partition(".")[0]) <= classic_flang.LAST_IN_DISGUISE
    if is_doubtful and classic_flang.HELP in surroundings.ask(command, "--help").stdout:
        return classic_flang.CLASSIC
    return family


def _overridden(text: str, detected: Compiler) -> Compiler:
    given, _, version = text.partition(":")
    name, bounds = parse_compiler_range(given)
    if bounds or not re.fullmatch(r"(\d+(\.\d+)*)?", version):
        raise UsageError(f"cannot read the compiler '{text}'; write it like 'cce' or 'cce:15.0.1'")
    if detected.matches(name):
        return replace(detected, version=version or detected.version)
    return Compiler(PROGRAMS[name], version, name) if name in PROGRAMS else Compiler(name, version)
