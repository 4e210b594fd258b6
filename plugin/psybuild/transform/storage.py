"""The storage map: what a transformation claims about where a variable's values live now.

The verifier checks the claim, so a wrong one can make a change not proven, but never safe. Names are in lower case.
"""

from dataclasses import dataclass

from psybuild.fortran.expressions import Expr


@dataclass(frozen=True)
class Expanded:
    """Each iteration of some loops has its own copy: `t` is now `t_new(i)`, or `w(k)` is now `w_new(k,j)`."""

    routine: str  # its path, as in `module.routine`
    old: str
    new: str
    subscripts: tuple[Expr, ...]  # those that are added after the variable's own, in terms of the loops' variables


@dataclass(frozen=True)
class Contracted:
    """The iterations of some loops share one copy: `w(i)` is now `w_new`, or `w(k,j)` is now `w_new(k)`."""

    routine: str
    old: str
    new: str
    dimensions: tuple[int, ...]  # those that are dropped, counted from zero


@dataclass(frozen=True)
class ClosedForm:
    """An induction variable is no longer stepped in its loop: `k` is now computed, as in `k + 2*(i-1)`."""

    routine: str
    old: str
    counter: str  # the variable of the loop
    step: Expr  # what one iteration added


@dataclass(frozen=True)
class Renamed:
    """A local variable has another name, or is a local of an inlined callee that now belongs to the caller."""

    routine: str
    old: str
    new: str
    callee: str = ""  # the path of the routine that declares `old`, if it is not `routine`


Relocation = Expanded | Contracted | ClosedForm | Renamed
StorageMap = tuple[Relocation, ...]
