"""Whether the buffer of a nonblocking MPI call is contiguous."""

from psybuild.fortran.expressions import ONE, Expr, Literal, Range, Ref, show
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.names import Scope, Variable
from psybuild.verify.dependence.solver import Answer
from psybuild.verify.model.graph import Access


def has_gaps(buffer: Access, scope: Scope) -> Answer:
    """A whole array is taken to have none, though a pointer or an array of assumed shape may."""
    ref = buffer.expr
    base = scope.find(ref.name) if isinstance(ref, Ref) else None
    if not isinstance(ref, Ref) or not isinstance(base, Variable):
        return Answer.NEVER
    shapes = [symbol.shape for symbol, _ in declarations_along(ref, base)]
    outer = zip(ref.parts[:-1], shapes, strict=False)
    if any(any(isinstance(x, Range) for x in part.args) if part.args else shape for part, shape in outer):
        answer = Answer.CERTAIN  # one component of many elements
    else:
        answer = _of_section(ref.parts[-1].args or (), shapes[-1] if len(shapes) == len(ref.parts) else (), scope)
    # With `mpi_f08`, a library may take the section as it is.
    return min(answer, Answer.PERHAPS) if _uses_f08(scope) else answer


def _of_section(args: tuple[Expr, ...], shape: tuple[str, ...], scope: Scope) -> Answer:
    if any(not isinstance(arg, Range) and type_of(arg, scope).rank for arg in args):
        return Answer.CERTAIN
    spanning = [
        n for n, arg in enumerate(args) if isinstance(arg, Range) and not (arg.lower and arg.lower == arg.upper)
    ]
    answer = Answer.NEVER
    for n, arg in enumerate(args[: spanning[-1] + 1] if spanning else ()):
        declared = shape[n] if n < len(shape) else ":"
        if isinstance(arg, Range) and arg.step not in (None, ONE):
            answer = max(answer, Answer.CERTAIN if isinstance(arg.step, Literal) else Answer.PERHAPS)
        elif n not in spanning:
            answer = max(answer, Answer.NEVER if declared == "1" else Answer.CERTAIN)
        elif n < spanning[-1] and isinstance(arg, Range) and not _is_whole(arg, declared):
            answer = max(answer, Answer.PERHAPS)
    return answer


def _is_whole(section: Range, declared: str) -> bool:
    lower, colon, upper = declared.rpartition(":")
    ends = ((section.lower, lower if colon else "1"), (section.upper, upper))
    return all(given is None or show(given).replace(" ", "") == bound for given, bound in ends)


def _uses_f08(scope: Scope) -> bool:
    used = {*scope.declarations.wildcards, *(module for module, _ in scope.declarations.imports.values())}
    return "mpi_f08" in used or (scope.host is not None and _uses_f08(scope.host))
