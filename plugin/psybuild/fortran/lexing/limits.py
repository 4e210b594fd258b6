"""How deeply Fortran may nest. The reader refuses more, and makes room for analyses to recurse through the rest."""

from typing import NamedTuple

from psybuild.errors import UsageError
from psybuild.recursion import SHALLOW, allow_deep_recursion

_FRAMES_A_LEVEL = 12


class Limit(NamedTuple):
    most: int
    what: str

    def excess(self, depth: int) -> str:
        """What is wrong with this depth, or ""."""
        if depth <= SHALLOW:
            return ""
        most = min(self.most, allow_deep_recursion() // _FRAMES_A_LEVEL)
        return f"psybuild reads at most {most:,} {self.what}" if depth > most else ""

    def check(self, depth: int, line: int) -> None:
        if excess := self.excess(depth):
            raise UsageError(f"cannot read this line: {excess}", line=line)


BRACKETS = Limit(200, "nested brackets")
CONSTRUCTS = Limit(100, "nested constructs")
LOOPS = Limit(40, "nested loops")
UNITS = Limit(100, "nested routines and interfaces")
# In the tree, each link of a chain holds the rest.
BRANCHES = Limit(5000, "branches in a chain of 'else if' or 'case'")
OPERATORS = Limit(10_000, "operators in an expression")
