"""Paths that end the program with an error, on which nothing can change the answers."""

import re

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Literal, children, value_of
from psybuild.program.dataflow.callee_summaries import summary_of
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Scope


def is_error_stop(statement: s.Statement, scope: Scope) -> bool:
    """Whether a statement always stops with an error. A plain `stop` does not count: it may end a successful search."""
    if isinstance(statement, s.Jump):
        return statement.kind == "stop" and not re.fullmatch(r"stop\(?0*\)?(,quiet=.*)?", statement.target)
    callee = callee_of(statement.callee, scope, True) if isinstance(statement, s.Call) else None
    if callee is None or not isinstance(statement, s.Call):
        return False
    if callee.described:
        return callee.name == "mpi_abort"
    if callee.library:
        status = statement.callee.args[:1] not in ((), (Literal("0", "integer"),))
        return callee.name.endswith("abort") or (callee.name == "exit" and status)
    return bool(callee.specifics) and all(summary_of(callee, each).fails for each in callee.specifics)


def fails(body: s.Body, scope: Scope) -> bool:
    """Whether these statements always end the program with an error."""
    for statement in body:
        if is_error_stop(statement, scope):
            return True
        if statement is body[-1]:  # which may hold the rest of a long chain of `else if`
            break
        if any(isinstance(x, s.Label) or (isinstance(x, s.Jump) and x.kind != "stop") for x in s.walk((statement,))):
            return False
    return False


def may_give_up(branch: s.Body, scope: Scope) -> bool:
    """Whether a branch ends with `stop`, or by passing a message to a routine that may stop."""
    last = branch[-1] if branch else None
    if not isinstance(last, s.Call):
        return isinstance(last, s.Jump) and last.kind == "stop"
    words = [inner for arg in map(value_of, last.callee.args) for inner in (arg, *children(arg))]
    message = any(type_of(word, scope).type == "character" for word in words)
    message |= any(isinstance(x, s.Action) and x.unit in words for x in branch)
    return message and effects_of((last,), scope).stops
