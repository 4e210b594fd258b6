"""How one file is compiled, as far as that bears on what its text means and on what may be added to it."""

import json
from functools import lru_cache
from typing import NamedTuple

LATEST_STANDARD = 2023
LARGE_LOCAL = 1 << 16  # bytes; with no OpenMP, gfortran keeps a larger local variable off the stack


class Compilation(NamedTuple):
    family: str = ""  # as sites know it
    major_version: int = 0  # 0 if it is not known
    standard: int = LATEST_STANDARD  # the year of the newest Fortran that the flags accept
    initialises_locals: bool = False  # a flag gives local variables a value on entry
    saves_locals: bool = False  # a flag makes every local variable static, except in a recursive routine
    # The plain build makes a local array, string or structure static if it has more bytes than this.
    static_above: int | None = None
    moved_to_stack: bool = False  # the site's flag puts those on the stack after all
    stack_arrays: bool = False  # automatic arrays are on the stack, and not on the heap
    stack_temporaries: bool = False  # so are temporaries whose size only the run knows
    extensions: bool = True  # intrinsics beyond the standard, such as `loc`, are accepted
    optimisation: int | None = None  # the last -O level, if one is given
    vectorises: bool | None = None  # what a flag says of the loop vectoriser, if one does
    reorders_arithmetic: bool = False  # so a vector loop and its scalar remainder may round differently
    vector_library: bool = False  # a flag names a library of vector maths functions
    dialect: str = ""  # the options that change what a text means, such as its default kinds

    def dumps(self) -> str:
        return json.dumps(self)

    @staticmethod
    @lru_cache(maxsize=100)
    def loads(text: str) -> "Compilation":
        return Compilation(*json.loads(text))
