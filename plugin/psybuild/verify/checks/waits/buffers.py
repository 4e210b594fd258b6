"""Whether the buffer of a nonblocking MPI call is contiguous."""

from psybuild.fortran.expressions import ONE, Expr, Literal, Op, Range, Ref
from psybuild.fortran.printer import show
from psybuild.fortran.statements import Call
from psybuild.program.arrays.passing import is_assumed_shape
from psybuild.program.dataflow.library_calls import arguments
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.libraries import routine_named
from psybuild.program.scopes.names import Scope, Variable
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
    if not isinstance(buffer, Ref):
        return Answer.NEVER
    base = scope.find(buffer.name)
    if not isinstance(base, Variable):
        return Answer.NEVER
    subscripts = buffer.parts[-1].args or ()
    symbols = [symbol for symbol, _ in declarations_along(buffer, base)]
    outer = zip(buffer.parts[:-1], symbols, strict=False)
    if any(_names_many(part.args, symbol.shape) for part, symbol in outer):
        answer = Answer.CERTAIN  # one component of many elements
    elif len(symbols) < len(buffer.parts):
        answer = _of_section(subscripts, (), scope)
    else:
        last = symbols[-1]
        answer = _of_section(subscripts, last.shape, scope)
        takes_any_stride = last is base.symbol and base.kind == "dummy" and is_assumed_shape(base)
        may_be_strided = takes_any_stride or "pointer" in last.attributes
        if may_be_strided and last.attributes.isdisjoint(("contiguous", "allocatable")) and type_of(buffer, scope).rank:
            answer = max(answer, Answer.PERHAPS)
    # With `mpi_f08`, the library may accept the section with no copy.
    return min(answer, Answer.PERHAPS) if _uses_f08(scope) else answer


def _names_many(subscripts: tuple[Expr, ...] | None, shape: tuple[str, ...]) -> bool:
    """Whether one part of a designator is a section or a whole array."""
    if not subscripts:
        return bool(shape)
    return any(isinstance(subscript, Range) for subscript in subscripts)


def _of_section(subscripts: tuple[Expr, ...], shape: tuple[str, ...], scope: Scope) -> Answer:
    """Whether a section has gaps."""
    if any(not isinstance(subscript, Range) and type_of(subscript, scope).rank for subscript in subscripts):
        return Answer.CERTAIN
    spanning = [dimension for dimension, subscript in enumerate(subscripts) if _spans(subscript)]
    if not spanning:
        return Answer.NEVER
    last = spanning[-1]
    answer = Answer.NEVER
    for dimension, subscript in enumerate(subscripts[: last + 1]):
        declared = shape[dimension] if dimension < len(shape) else ":"
        if isinstance(subscript, Range) and subscript.step not in (None, ONE):
            answer = max(answer, Answer.CERTAIN if isinstance(subscript.step, Literal) else Answer.PERHAPS)
        elif dimension not in spanning:
            if declared != "1":
                answer = Answer.CERTAIN
        elif dimension < last and isinstance(subscript, Range) and not _is_whole(subscript, declared):
            answer = max(answer, Answer.PERHAPS)
    return answer


def _spans(subscript: Expr) -> bool:
    """Whether a subscript is a range of more than one element, as far as can be seen."""
    return isinstance(subscript, Range) and not (subscript.lower and subscript.lower == subscript.upper)


def _is_whole(section: Range, declared: str) -> bool:
    lower, colon, upper = declared.rpartition(":")
    ends = ((section.lower, lower if colon else "1"), (section.upper, upper))
    return all(given is None or show(given).replace(" ", "") == bound for given, bound in ends)


def _uses_f08(scope: Scope) -> bool:
    used = {*scope.declarations.wildcards, *(module for module, _ in scope.declarations.imports.values())}
    return "mpi_f08" in used or (scope.host is not None and _uses_f08(scope.host))
