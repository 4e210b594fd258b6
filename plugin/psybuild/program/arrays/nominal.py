"""Arrays whose declared size is only nominal, as when old code writes `w(1)` or `a(n,2)` for `w(*)` or `a(n,*)`."""

from collections.abc import Iterator

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Range, Ref, references
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope, Variable


def has_nominal_size(array: Variable) -> bool:
    """Whether a dummy's last extent is a literal that its routine's subscripts may go beyond.

    That is always so of 1. A larger one is nominal if a subscript exceeds it, or follows a loop of unknown length,
    and 2 is also nominal if a subscript is not known at all.
    """
    last = array.symbol.shape[-1].removeprefix("1:") if array.symbol.shape else ""
    if array.kind != "dummy" or not last.isdigit():
        return False
    routine = array.scope
    size = int(last)
    if size <= 1:
        return True
    if (key := ("nominal", array.name)) not in routine.known:
        try:
            uses = _last_subscripts(array.name, routine.unit.body, {})
            routine.known[key] = any(_may_exceed(each, size, loops, routine) for each, loops in uses)
        except UsageError:
            routine.known[key] = False
    return bool(routine.known[key])


def _last_subscripts(name: str, body: s.Body, loops: dict[str, s.Do]) -> Iterator[tuple[Expr, dict[str, s.Do]]]:
    for x in body:
        for ref in references(*s.expressions(x)):
            if ref.name == name and ref.parts[0].args:
                yield ref.parts[0].args[-1], loops
        inner = loops | {x.variable: x} if isinstance(x, s.Do) and x.variable else loops
        yield from _last_subscripts(name, s.nested(x), inner)


def _may_exceed(subscript: Expr, size: int, loops: dict[str, s.Do], routine: Scope) -> bool:
    if isinstance(subscript, Range):
        return any(_is_unbounded(end, size, loops, routine) for end in (subscript.lower, subscript.upper) if end)
    if (value := constant(subscript, routine)) is not None:
        return value > size
    if size == 2 and any(ref.name not in loops for ref in references(subscript)):
        return True
    for counter in (ref.name for ref in references(subscript) if ref.name in loops):
        outer = {name: loop for name, loop in loops.items() if name != counter}
        if any(_is_unbounded(end, size, outer, routine) for end in (loops[counter].lower, loops[counter].upper)):
            return True
    return False


def _is_unbounded(end: Expr, size: int, loops: dict[str, s.Do], routine: Scope) -> bool:
    """Whether the end of a range may exceed the size. One such as `j + 1` does not if the loop over `j` does not."""
    if isinstance(end, Ref) and end.name in ("size", "ubound") and not routine.find(end.name):
        return False
    is_unknown = any(ref.name not in loops and constant(ref, routine) is None for ref in references(end))
    return is_unknown or _may_exceed(end, size, loops, routine)
