"""The names by which hints refer to variables, components and callees."""

from collections.abc import Iterable, Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.program.expressions.callees import callee_of
from psybuild.transform.routines import Loop


def prefixes_of(ref: Ref) -> list[str]:
    """Each prefix of the designator, without subscripts: `a`, `a%b` and so on."""
    names = [part.name for part in ref.parts]
    return ["%".join(names[: count + 1]) for count in range(len(names))]


def base_name(designator: str) -> str:
    """The `a` of `a%b%c`."""
    return designator.partition("%")[0]


def base_names(designators: Iterable[str]) -> list[str]:
    return [base_name(designator) for designator in designators]


def calls_in(body: s.Body, loop: Loop, library: bool = True) -> Iterator[Ref]:
    for statement in s.walk(body):
        for ref in references(*s.expressions(statement)):
            is_subroutine = isinstance(statement, s.Call) and ref == statement.callee
            callee = callee_of(ref, loop.scope, is_subroutine)
            if callee and (library or not callee.library):
                yield ref
