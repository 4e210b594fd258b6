"""What a procedure does, as its callers need to know it. Variables go by dummy name or by build-wide identity."""

from dataclasses import dataclass
from typing import NamedTuple

from psybuild.fortran.expressions import Expr, Ref

# Parts of a variable other than its value or a component: its pointer association, and its allocation or bounds.
ASSOCIATION = "=>"
BOUNDS = "()"

Work = dict[tuple[Expr, ...], float]  # a cost polynomial: the operation count for each product of trip counts


class Use(NamedTuple):
    """A section that is written, or read before the procedure has set it. Bounds are as they were on entry."""

    ref: Ref
    name: str  # the variable's own, for messages
    write: bool
    certain: bool  # every call touches all of it
    by: str = ""  # the routine that writes it unprotected, if one is known to
    part: str = ""  # ASSOCIATION or BOUNDS


class Unseen(NamedTuple):
    """A callee whose body is out of sight."""

    name: str
    pure: bool = False  # it only reads, and keeps no state; an interface's `pure` does not show that
    maybe_data: bool = False  # it may be an array and not a function
    described: bool = False  # a known library's: it uses only its arguments, and perhaps scratch of its own

    @property
    def changes_anything(self) -> bool:
        """Whether it may write whatever it can reach."""
        return not (self.pure or self.maybe_data or self.described)


class Overlap(NamedTuple):
    """Two of a routine's dummies, or a dummy and a global, that a caller evidently gives the same storage."""

    first: str
    second: str
    same: bool  # element for element


@dataclass(frozen=True)
class Summary:
    uses: tuple[Use, ...] = ()
    unseen: tuple[Unseen, ...] = ()
    ordered: str = ""  # its first order-dependent effect, such as "'report' does output"
    outside: bool = False  # it does input or output, or uses a runtime library's state
    stops: bool = False  # it may end the program
    fails: bool = False  # it always ends the program, with an error
    directives: bool = False  # it has directives, locks or asynchronous requests, which a summary cannot describe
    recursive: bool = False  # it leads into a cycle of calls, and nothing more is known of it
    result: Expr | None = None  # an integer function's result, where that is a plain formula
    work: tuple[tuple[tuple[Expr, ...], float], ...] = ()  # rounded, so that few edits change it
    stack: int = 0  # bytes of local arrays, its own and its callees'; small frames count as 0
    library_calls: tuple[str, ...] = ()  # the routines of known libraries that it calls, at any depth
    # The next two are about paths that end in an error stop, which `unseen`, `ordered` and `library_calls` leave out.
    failing_calls: tuple[str, ...] = ()  # the unseen and library routines that are called there
    failing_order: str = ""  # the first order-dependent effect there
    automatic: tuple[tuple[tuple[Expr, ...], float], ...] = ()  # more bytes of stack, for each product of extents
    doubted: tuple[str, ...] = ()  # names that it calls as intrinsics, at any depth, and that an unseen module may own


NO_EFFECTS = Summary()
