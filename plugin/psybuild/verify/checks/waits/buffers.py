"""Whether the buffer of a nonblocking MPI call is contiguous."""

from psybuild.fortran.expressions import ONE, Expr, Literal, Op, Range, Ref
from psybuild.fortran.printer import show
from psybuild.fortran.statements import Call
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.libraries import routine_named
from psybuild.program.library_calls import arguments
from psybuild.program.names import Scope, Variable
from psybuild.program.passing import is_assumed_shape
from psybuild.verify.checks.results import Results, verdict_of
from psybuild.verify.checks.waits.queues import Operation
from psybuild.verify.model.graph import Graph
from psybuild.verify.symbolic.solver import Answer


def check_buffers(graph: Graph, results: Results, operation: Operation) -> None:
    """Report a nonblocking MPI buffer that may not be contiguous: it is passed as a copy, freed as the call returns."""
    call = operation.node.statement
    if operation.kind != "mpi" or operation.node.via or not isinstance(call, Call):
        return
    routine = routine_named(call.callee.name)
    for buffer, parameter in arguments(routine, call.callee) if routine else ():
        if parameter.pending and (answer := _is_copied(buffer, graph.scope)):
            how = "is not" if answer == Answer.CERTAIN else "may not be"
            message = f"{show(buffer)} {how} contiguous data, and a copy of it would not outlast {operation.what}"
            fix = "pass an array that is declared contiguous, or a first element with a derived datatype"
            name = buffer.name if isinstance(buffer, Ref) else ""
            results.add("missing-wait", verdict_of(answer), operation.line, name, message, fix, operation.line)


def _is_copied(buffer: Expr, scope: Scope) -> Answer:
    if isinstance(buffer, Op):
        return Answer.CERTAIN
    base = scope.find(buffer.name) if isinstance(buffer, Ref) else None
    if not isinstance(buffer, Ref) or not isinstance(base, Variable):
        return Answer.NEVER
    symbols = [symbol for symbol, _ in declarations_along(buffer, base)]
    outer = zip(buffer.parts[:-1], symbols, strict=False)
    if any(any(isinstance(x, Range) for x in part.args) if part.args else each.shape for part, each in outer):
        answer = Answer.CERTAIN  # one component of many elements
    elif len(symbols) < len(buffer.parts):
        answer = _of_section(buffer.parts[-1].args or (), (), scope)
    else:
        last = symbols[-1]
        answer = _of_section(buffer.parts[-1].args or (), last.shape, scope)
        free = "pointer" in last.attributes or (last is base.symbol and base.kind == "dummy" and is_assumed_shape(base))
        if free and last.attributes.isdisjoint(("contiguous", "allocatable")) and type_of(buffer, scope).rank:
            answer = max(answer, Answer.PERHAPS)
    # With `mpi_f08`, the library may accept the section with no copy.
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
