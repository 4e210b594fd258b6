"""How one file is compiled, as far as that bears on what its text means and on what may be added to it."""

import json
from typing import NamedTuple

LATEST_STANDARD = 2023


class Compilation(NamedTuple):
    family: str = ""  # as sites know it
    major_version: int = 0  # 0 if it is not known
    standard: int = LATEST_STANDARD  # the year of the newest Fortran that the flags accept
    initialises_locals: bool = False  # a flag gives local variables a value on entry

    def dumps(self) -> str:
        return json.dumps(self)

    @classmethod
    def loads(cls, text: str) -> "Compilation":
        return cls(*json.loads(text))
