"""What one call of a known library does, given its actual arguments."""

import math
import re
from itertools import permutations

from psybuild.fortran.expressions import BRACKETS, ONE, Expr, Keyword, Op, Ref, named, value_of
from psybuild.program.arrays.data import locate
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.expressions.values import Values
from psybuild.program.libraries import LibraryRoutine, Parameter
from psybuild.program.scopes.constants import constant, element_count
from psybuild.program.scopes.names import Scope
from psybuild.program.summary import Unseen

_PREDEFINED_TYPE = re.compile(r"mpi_((real|integer|complex|logical)\d*|double_(precision|complex)|character|byte)")
_PREDEFINED_OPERATION = re.compile(r"mpi_(sum|prod|(max|min)(loc)?|[lb](and|x?or)|replace|no_op)")
_COUNTS = {
    "buf": ("count", "datatype"),
    "buffer": ("count", "datatype"),
    "origin_addr": ("origin_count", "origin_datatype"),
}
_BEFORE_COUNT = 4  # of the arguments of nf90_get_var and nf90_put_var
_REDUCED = ("mpi_reduce", "mpi_allreduce", "mpi_ireduce", "mpi_iallreduce", "mpi_scan", "mpi_exscan")


def arguments(routine: LibraryRoutine, call: Ref) -> list[tuple[Expr, Parameter]]:
    """Each actual argument, with what the routine does to it."""
    found = []
    for position, arg in enumerate(call.args):
        keyword = arg.name if isinstance(arg, Keyword) else ""
        found.append((value_of(arg), routine.parameter(position, keyword)))
    return found


def elements_used(routine: LibraryRoutine, call: Ref, buffer: str) -> Expr | None:
    """How many consecutive elements of a buffer an MPI call uses, if its count and datatype tell."""
    names = _COUNTS.get(buffer)
    if routine.name in _REDUCED:
        names = _COUNTS["buf"]
    elif routine.name.endswith("sendrecv") and buffer in ("sendbuf", "recvbuf"):
        names = f"{buffer[:4]}count", f"{buffer[:4]}type"
    given = {parameter.name: actual for actual, parameter in arguments(routine, call)}
    if routine.library != "MPI" or not names or not _is_named(given.get(names[1]), _PREDEFINED_TYPE):
        return None
    return given.get(names[0])


def stays_within(routine: LibraryRoutine, call: Ref, buffer: str, actual: Ref, scope: Scope, values: Values) -> bool:
    """Whether a call surely uses no more than the element or section that it is given, which may only be a start."""
    rank = type_of(actual, scope).rank
    located = locate(actual, scope)
    if not rank:
        return False
    if (located and not located.contiguous) or scope.program.is_promised_pure(routine.name):
        return True
    if routine.name.startswith("nf90_"):  # unless it is given a count, it takes that from the section
        names_count = any(isinstance(each, Keyword) and each.name == "count" for each in call.args)
        return len(call.args) <= _BEFORE_COUNT and not names_count
    count = elements_used(routine, call, buffer)
    if count is None or count == named("size", actual):
        return count is not None
    lengths = [values.size(actual, dimension, scope) for dimension in range(rank)]
    fixed = [x.constant for x in lengths if x and not x.terms]
    used = constant(count, scope)
    if used is not None and len(fixed) == rank:
        return used <= math.prod(fixed)
    factors = [values.of(each, scope) for each in (_factors(count) if rank > 1 else [count])]
    return any(
        all(x and y and (room := x.above(y)) is not None and room >= 0 for x, y in zip(chosen, factors, strict=True))
        for chosen in permutations(lengths, len(factors))
    )


def _factors(expr: Expr) -> list[Expr]:
    is_product = isinstance(expr, Op) and expr.op in ("*", BRACKETS)
    return [x for each in expr.operands for x in _factors(each)] if isinstance(expr, Op) and is_product else [expr]


def reaches_further(routine: LibraryRoutine, call: Ref, scope: Scope) -> bool:
    """Whether the call may use data that it was never given, so that it must also count as unseen code.

    It may if it applies the user's own reduction, or if a buffer runs on through a common block.
    """
    for actual, parameter in arguments(routine, call):
        if parameter.name == "op" and routine.uses_kept and not _is_named(actual, _PREDEFINED_OPERATION):
            return True
        if routine.library == "MPI" and "buf" in parameter.name and _runs_on(routine, call, parameter, actual, scope):
            return True
    return False


def unseen_in(routine: LibraryRoutine, call: Ref, scope: Scope) -> tuple[Unseen, ...]:
    """What stays unknown of the call. One that is neither ordered nor promised pure may still have scratch."""
    if reaches_further(routine, call, scope):
        return (Unseen(routine.name),)
    return () if routine.ordered else (Unseen(routine.name, described=True),)


def _runs_on(routine: LibraryRoutine, call: Ref, buffer: Parameter, actual: Expr, scope: Scope) -> bool:
    variable = scope.variable(actual.name) if isinstance(actual, Ref) else None
    if variable is None or not variable.symbol.common or variable.name.startswith("mpi_"):
        return False
    count = elements_used(routine, call, buffer.name)
    if not variable.symbol.shape:
        return count != ONE
    used = constant(count, scope) if count else None
    return used is not None and used > (element_count(variable.symbol, variable.scope) or used)


def _is_named(actual: Expr | None, pattern: re.Pattern[str]) -> bool:
    return isinstance(actual, Ref) and actual.bare and bool(pattern.fullmatch(actual.name))
