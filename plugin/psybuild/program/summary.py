"""What a procedure does, as its callers need to know it. Names are its dummies', or those that every scope knows."""

from dataclasses import dataclass
from typing import NamedTuple

from psybuild.fortran.expressions import Expr, Ref

# What is written, when it is not the value of the variable or of one component.
ASSOCIATION, BOUNDS = "=>", "()"

Work = dict[tuple[Expr, ...], float]  # a sum of products: so many operations for each product of trip counts


class Use(NamedTuple):
    """A section that is written, or read before the procedure has set it. Bounds are as they were on entry."""

    ref: Ref
    name: str  # the variable's own, for messages
    write: bool
    certain: bool  # every call touches all of it
    by: str = ""  # the routine that writes it with no protection, if one surely may
    part: str = ""  # ASSOCIATION or BOUNDS


class Unseen(NamedTuple):
    """A callee whose body is out of sight."""

    name: str
    pure: bool = False  # its interface says so
    maybe_data: bool = False  # for all we can see, it is an array


class Overlap(NamedTuple):
    """Two of a routine's dummies, or a dummy and a global, that a caller evidently gives the same storage."""

    first: str
    second: str
    same: bool  # element for element


@dataclass(frozen=True)
class Summary:
    uses: tuple[Use, ...] = ()
    unseen: tuple[Unseen, ...] = ()
    ordered: str = ""  # the first thing that it does whose order shows, such as "writes output, in 'report'"
    outside: bool = False  # it has input, output or a runtime library's state
    stops: bool = False  # it may end the program
    fails: bool = False  # it always ends the program, with an error
    directives: bool = False  # or locks or requests, for which only its body will do
    recursive: bool = False  # it leads into a cycle of calls, and nothing more is known of it
    result: Expr | None = None  # of an integer function, where that is a plain formula
    work: tuple[tuple[tuple[Expr, ...], float], ...] = ()  # rounded, so that few edits change it
    stack: int = 0  # bytes of local arrays, its own and its callees', if that is much
