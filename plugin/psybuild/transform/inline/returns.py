"""Early returns as branches, which analyses and compilers follow better than jumps.

if (n < 1) return          if (.not. (n < 1)) then
x = x / n            ->      x = x / n
                           end if
"""

from itertools import pairwise
from typing import NamedTuple

from psybuild.fortran.syntax import Syntax


class Statement(NamedTuple):
    syntax: Syntax
    label: str = ""
    depth: int = 0
    row: int = 0  # in the callee's file; 0 for one that inlining adds


def is_return(syntax: Syntax) -> bool:
    return syntax.kind == "jump" and "".join(syntax.text.lower().split()) == "return"


def deeper(statements: list[Statement]) -> list[Statement]:
    return [each._replace(depth=each.depth + 1) for each in statements]


def with_fewer_returns(statements: list[Statement]) -> list[Statement]:
    """A routine's statements. Those with labels keep their order, and a `return` in a loop is left too."""
    for at, each in enumerate(statements):
        if not each.depth and is_return(each.syntax) and not any(later.label for later in statements[at + 1 :]):
            statements = [*statements[:at], each._replace(syntax=Syntax("continue"))]
            break
    return statements if any(each.label for each in statements) else _structured(statements, 0)


def _structured(statements: list[Statement], depth: int) -> list[Statement]:
    """For statements at this depth, after which the routine ends."""
    for at, each in enumerate(statements):
        syntax = each.syntax
        if each.depth != depth:
            continue
        if is_return(syntax):
            return statements[:at]
        if syntax.kind == "if" and is_return(syntax.action):
            opening = each._replace(syntax=Syntax(f"if (.not. ({syntax.header})) then"))
            rest = deeper(_structured(statements[at + 1 :], depth))
            return [*statements[:at], opening, *rest, each._replace(syntax=Syntax("end if"))]
        if syntax.kind == "if-then" and not syntax.name and (construct := _last_construct(statements[at:], depth)):
            return [*statements[:at], *construct]
    return statements


def _last_construct(statements: list[Statement], depth: int) -> list[Statement]:
    """The `if` that they start with, and the rest of them as its `else`. Empty if a branch may go on to that rest."""
    own = [at for at, each in enumerate(statements) if each.depth == depth]
    end = next(at for at in own if statements[at].syntax.kind == "end-if")
    branches = [statements[first:last] for first, last in pairwise(at for at in own if at <= end)]
    if rest := statements[end + 1 :]:
        ends = (branch[-1] for branch in branches)
        if branches[-1][0].syntax.kind == "else" or not all(is_return(x.syntax) and x.depth == depth + 1 for x in ends):
            return []
        branches.append([statements[end]._replace(syntax=Syntax("else")), *deeper(rest)])
    made = []
    for opening, *body in branches:
        made += [opening, *_structured(body, depth + 1)]
    return [*made, statements[end]]
