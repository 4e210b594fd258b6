"""What a build asks for one file."""

from collections.abc import Sequence
from dataclasses import dataclass

from psybuild.hints.rules import Rule
from psybuild.records.origins import Origins


@dataclass(frozen=True)
class Request:
    file: str  # as the build's program knows it
    name: str  # for messages
    origins: Origins
    rules: Sequence[Rule]  # those that can match it
    shared: bool = True  # the rules serve many files, so one that matches nothing is no mistake
    in_python: bool = False  # the language in which to offer hints
    first: int | None = None  # how many changes may be made
    script: str = ""
    # What the script's rules ask for anywhere, which bears on a file even if none of those rules matches it.
    threads: bool = False
    device_model: str = ""
