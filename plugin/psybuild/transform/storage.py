"""The storage map: what a transformation claims about where a variable's values live now.

The verifier checks the claim, so a wrong one can make a change not proven, but never safe. Names are in lower case.
Each `routine` is a path, as in `module.routine`, and each `new` is a local variable that the original does not have.
"""

from dataclasses import dataclass

from psybuild.fortran.expressions import Expr, Ref


@dataclass(frozen=True)
class Expanded:
    """Each iteration of a loop has its own copy: `t` is now `t_new(i)`, or `w(k)` is now `w_new(k,j)`."""

    routine: str
    old: str
    new: str
    subscripts: tuple[Expr, ...]  # those that are added after the variable's own


@dataclass(frozen=True)
class Contracted:
    """The iterations of a loop share one copy: `w(i)` is now `w_new`, or `w(k,j)` is now `w_new(k)`."""

    routine: str
    old: str
    new: str
    subscripts: tuple[Expr | None, ...]  # for each dimension: the subscript that is dropped, or None if it is kept


@dataclass(frozen=True)
class ClosedForm:
    """Each iteration computes an induction variable afresh: `k_new = k` before the loop, `k = value` first in it."""

    routine: str
    old: str
    new: str
    counter: str  # the variable of the loop
    value: Expr  # such as `k_new + 2 * (int(i, kind(k_new)) - 1)`


@dataclass(frozen=True)
class Inlined:
    """Some lines of the result do what a call did. A map that has such claims has no others for their routine."""

    routine: str
    call: Ref
    position: int  # among the lines of the original's routine, of the one that held the call
    growth: int  # how many more lines stand in its place
    lines: range  # those of them that stand for the call: the copies, and then the callee's statements
    copies: int  # how many assignments first take the values of arguments, subscripts and bounds
    names: tuple[tuple[str, str], ...]  # each of the callee's with the caller's for it; of dummies, those with a copy


Relocation = Expanded | Contracted | ClosedForm
StorageMap = tuple[Relocation | Inlined, ...]  # in the order in which the transformations were made
