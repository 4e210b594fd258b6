"""An array as a data directive names it, with the tests and loops that must enclose the directive."""

from dataclasses import dataclass
from typing import NamedTuple


class Enclosure(NamedTuple):
    """An `if` or a `do` construct round a directive."""

    opening: str
    closing: str
    condition: str = ""  # of an `if`

    @classmethod
    def only_if(cls, condition: str) -> "Enclosure":
        return cls(f"if ({condition}) then", "end if", condition)

    @classmethod
    def loop(cls, counter: str, array: str, dimension: int) -> "Enclosure":
        return cls(f"do {counter} = lbound({array}, {dimension}), ubound({array}, {dimension})", "end do")


@dataclass(frozen=True)
class ListItem:
    """An array, or a section of one."""

    whole: str  # the designator of the whole array
    name: str  # of its last part
    enclosures: tuple[Enclosure, ...] = ()
    is_in_container: bool = False  # it is a component of one element of an array of structures
    needs_alias: bool = False  # it is a component, or for some compilers a member of a common block
    section: str = ""
    tests: tuple[str, ...] = ()  # that the section is not empty
    is_rare: bool = False  # its tests hold only in code that overruns a column

    @property
    def is_entire(self) -> bool:
        """Whether it always stands for all of its datum."""
        return not (self.section or self.tests or self.is_in_container)
