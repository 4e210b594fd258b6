"""Per-file switches that take optimisation away, for finding the change that broke the answers."""

import os
import re

from psybuild import files
from psybuild.errors import UsageError, did_you_mean
from psybuild.sites.entries import Entries, Entry
from psybuild.toolchain.words import split_words

VARIABLE = "PSYBUILD_SWITCHES"
STEERING_DIRECTORY = "PSYBUILD_STEERING"  # names the directory through which bisect, measure and tune control the build
_WORDS = ("untouched", "plain", "full")


def parse_switch(text: str) -> tuple[str, str]:
    pattern, _, switch = text.rpartition("=")
    if not pattern or not (switch in _WORDS or re.fullmatch(r"first:\d{1,9}", switch)):
        advice = did_you_mean(switch, _WORDS)
        raise UsageError(f"'{text}' is not FILE=untouched, FILE=plain, FILE=first:K or FILE=full{advice}")
    return pattern, switch


def first_count(switch: str) -> int | None:
    return int(switch[6:]) if switch.startswith("first:") else None


class Switches:
    """The switches of a request, then those of the environment. The last that matches a file wins."""

    def __init__(self, given: dict[str, str]) -> None:
        text = os.environ.get(VARIABLE, "")
        if text.startswith("@"):
            try:
                text = os.fsdecode(files.read(text[1:]))
            except OSError as error:
                raise UsageError(f"${VARIABLE} names this file: {error.strerror}", text[1:]) from None
        pairs = [*given.items(), *map(parse_switch, split_words(text, f"${VARIABLE}"))]
        self._switches = [switch for _, switch in pairs]
        self.entries = Entries(Entry(pattern, line=index) for index, (pattern, _) in enumerate(pairs))
        self.used: set[Entry] = set()

    def of(self, name: str, path: str) -> str:
        matching = self.entries.matching(name, path)
        self.used.update(matching)
        switch = self._switches[max(entry.line for entry in matching)] if matching else ""
        return "" if switch == "full" else switch
