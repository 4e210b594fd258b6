"""`initialise`: sets a variable to zero before a loop, if that cannot take away a value that is needed."""

from psybuild.fortran import statements as s
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.liveness import live_before
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summaries.flow import jump_targets
from psybuild.threads.analysis.sharing import FIRSTPRIVATE, LASTPRIVATE, PRIVATE
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop

_FLOATING = ("real", "complex", "doubleprecision", "doublecomplex")
_ZEROS = {"logical": ".false.", "character": "''", "integer": "0", **dict.fromkeys(_FLOATING, "0.0")}


def zeroing(name: str, loop: Loop) -> str:
    variable = loop.scope.variable(name)
    assert variable
    return f"{name} = {_ZEROS[variable.symbol.type]}"


def check_has_no_value(name: str, loop: Loop, threaded: list[ParallelLoop]) -> None:
    """Refuses unless the variable is surely unset where the loop starts, or its value there is never read."""
    variable = loop.scope.variable(name)
    if not (variable and _is_plain_local(variable, name, loop)):
        raise Refusal(f"{name} is not a plain local variable, so it may already have a value")
    if any(outer.variable == name for outer in loop.enclosing):
        raise Refusal(f"{name} counts a loop around this one")
    if variable.symbol.type not in _ZEROS or variable.associate is not None:
        raise Refusal(f"{name} is not of an intrinsic type and a fixed shape")
    routine = loop.routine
    if not live_before(routine.unit.body, loop.statement, name, routine.scope):
        return
    last_line = _last_line_that_may_precede(loop)
    on_copies = _loops_on_private_copies(name, threaded)
    for statement in s.walk(routine.unit.body):
        if statement.line > last_line or not _sets(statement, name, loop.scope):
            continue
        if not any(other.first <= statement.line <= other.last for other in on_copies):
            raise Refusal(f"{name} may already have a value, which the loop or later code may need", statement.line)


def _is_plain_local(variable: Variable, name: str, loop: Loop) -> bool:
    unit = loop.routine.unit
    is_local = variable.kind == "local" and variable.scope.unit is unit and name not in unit.arguments
    return is_local and not variable.symbol.initial and not variable.has("pointer", "allocatable", "equivalence")


def _last_line_that_may_precede(loop: Loop) -> int:
    """A jump, or a loop around this one, may run later lines first."""
    if jump_targets(loop.routine.scope):
        return loop.routine.unit.end_line
    return loop.enclosing[-1].last if loop.outer else loop.first - 1


def _loops_on_private_copies(name: str, threaded: list[ParallelLoop]) -> list[Loop]:
    """The loops that set only their threads' copies of the variable. There are none if any loop copies it back."""
    if any(name in member.with_clause(LASTPRIVATE) for member in threaded):
        return []
    return [member.loop for member in threaded if member.sharing.get(name) in (PRIVATE, FIRSTPRIVATE)]


def _sets(statement: s.Statement, name: str, scope: Scope) -> bool:
    """Whether the statement itself, and not one inside it, may set the variable."""
    if isinstance(statement, s.Do) and statement.variable == name:
        return True
    if s.nested(statement):
        return False
    return any(variable.name == name for variable, _ in effects_of((statement,), scope).writes)
