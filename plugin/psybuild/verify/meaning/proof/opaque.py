"""What a proof knows of a statement that it does not analyse: its text, and the variables that it uses whole."""

from psybuild.fortran import statements as s
from psybuild.program.dataflow.effects import Effects
from psybuild.program.scopes.names import Variable
from psybuild.verify.meaning.changes import header
from psybuild.verify.meaning.proof.model import CONTROL, WORLD, Place
from psybuild.verify.meaning.proof.values import Evaluator
from psybuild.verify.meaning.version import declared, names_in
from psybuild.verify.symbolic.terms import Term


def whole_uses(
    places: Evaluator, statement: s.Statement, effects: Effects, written: list[Variable], counters: set[str]
) -> list[Term]:
    """Record the statement's accesses, and return their values. Its own loop counters count only if `written`."""
    named = (declared(name, places.scope) for name in sorted(names_in(statement)))
    used = dict.fromkeys([*filter(None, named), *effects.reads])
    values = []
    with places.within(places.scope, None):
        for variable in used:
            if variable.name not in counters or variable in written:
                values += places.all_of(variable, False)
        for variable in dict.fromkeys(written):
            values += places.all_of(variable, True)
        if effects.unseen or effects.outside:
            values.append(places.record_access(Place(WORLD), "", True))
        if has_jumps((statement,)):
            values.append(places.record_access(Place(CONTROL), "", True))
    return values


def subject_of(statement: s.Statement, written: list[Variable]) -> str:
    """What a statement calls, or else first writes."""
    if isinstance(statement, s.Call):
        return statement.callee.name
    return written[0].name if written else ""


def text_of(statement: s.Statement) -> tuple[object, ...]:
    return repr(header(statement)), *(tuple(map(text_of, body)) for body in s.bodies(statement))


def has_jumps(body: s.Body) -> bool:
    return any(isinstance(x, s.Jump) or is_jump_target(x) for x in s.walk(body))


def is_jump_target(statement: s.Statement) -> bool:
    return isinstance(statement, s.Label) or (isinstance(statement, s.Action) and statement.keyword == s.ENTRY)
