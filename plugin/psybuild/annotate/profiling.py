"""`profile`: wraps loops or a routine's body in calls to PSyclone's PSyData profiling interface."""

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.source import Line
from psybuild.program.scopes.formulas import own_statement_functions
from psybuild.threads.analysis.obstacles import jump_out_of
from psybuild.transform.edit import Edit
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source


def span_of_loops(loops: list[Loop]) -> tuple[Line, Line]:
    """The first and last line to time. Raises Refusal if a jump would pass the timer's end."""
    for loop in loops:
        labels = {line.label for line in loop.lines}
        if jump := jump_out_of((loop.statement,), labels, ""):
            raise Refusal(f"'{jump.kind}' would leave it with its timer running", jump.line)
    return loops[0].top, loops[-1].end


def span_of_routine(routine: Routine) -> tuple[Line, Line]:
    """The same for a routine's statements, short of a `return` or `stop` at their end."""
    unit = routine.unit
    if routine.unread or unit.entries:
        raise Refusal("the routine cannot be read, or has several entries", unit.line)
    body = unit.body[len(own_statement_functions(routine.scope)) :]
    if body and isinstance(body[-1], s.Jump) and body[-1].kind in ("return", "stop"):
        body = body[:-1]
    for statement in s.walk(body):
        if isinstance(statement, s.Jump) and statement.kind == "return":
            raise Refusal("'return' would leave it with its timer running", statement.line)
    lines = [line for statement in body for line in routine.lines_of(statement)]
    has_room = lines and routine.tree.has_room_before(lines[0]) and routine.tree.has_room_after(lines[-1])
    if not has_room or isinstance(body[-1], s.Label):
        raise Refusal("no line can be put before and after its statements", unit.line)
    return routine.top_of(lines[0]), lines[-1]


def check_can_hold_a_timer(routine: Routine, source: Source) -> None:
    if routine.unit.pure or not source.place_to_declare(routine):
        raise Refusal("the routine cannot hold a timer", routine.unit.line)


def timer(source: Source, routine: Routine, first: Line, last: Line, number: int) -> Edit:
    """The edit that times these lines, with the routine's timer of this number."""
    unit = routine.unit
    if unit.top.kind == "module":
        labels = f'"{unit.top.name}", "{unit.name}-r{number}"'
    else:
        labels = f'"{unit.name}", "r{number}"'
    name = source.names.fresh(routine, "profile_psy_data")
    edit = Edit(source)
    edit.use(routine, "use profile_psy_data_mod, only : profile_PSyDataType")
    edit.declare(routine, f"type(profile_PSyDataType), save, target :: {name}")
    edit.before(first, *source.code(first.number, f"CALL {name} % PreStart({labels}, 0, 0)"))
    edit.after(last, *source.code(first.number, f"CALL {name} % PostEnd"))
    return edit
