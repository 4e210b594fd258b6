"""What a statement reads, writes, allocates and re-points. This and `call_sites.py` are the only places that decide.

`accesses_of` lists it all. The clients abstract that to their own domains: variables in `effects.py`, array sections
in `section_accesses.py`, and the arrays that move in `device/`. The verifier also needs the expressions' values, so it
evaluates what `operands_of` lists. The statements inside a construct are never included.
"""

from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Ref, children, named, operands, value_of, within
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing.expression_parser import parse_arguments
from psybuild.program import intrinsics
from psybuild.program.dataflow.access import DEFINING, Access, Mode
from psybuild.program.dataflow.call_sites import ResolvedCall, done_by, may_be_variable, resolve_call
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.expressions.operations import (
    finalised,
    finalised_locals,
    specification_expressions,
    with_explicit_calls,
)
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summary import NO_EFFECTS, Summary, Unseen

ALLOCATIONS = {"allocate": Mode.ALLOCATE, "deallocate": Mode.DEALLOCATE, "nullify": Mode.NULLIFY}

# An access to one designator, a call, or the side effects of the statement itself. Whatever a subscript or an argument
# needs is listed before the designator or the call. The accesses that a call makes are in the call.
Event = Access | ResolvedCall | Summary


def accesses_of(written: s.Statement, scope: Scope) -> tuple[Event, ...]:
    """All that a statement does, in order. That includes the calls behind its operators and statement functions."""
    found: tuple[Event, ...] | None = scope.known.get(("accesses", written))
    if found is None:
        statement = with_explicit_calls(written, scope)
        side_effects = side_effects_of(statement, scope)
        events: list[Event] = [] if side_effects is NO_EFFECTS else [side_effects]
        if isinstance(statement, s.Call):
            _add_reference(events, statement.callee, scope, is_statement=True)
        for operand in operands_of(statement, scope):
            _add_operand(events, operand, scope)
        found = scope.known["accesses", written] = tuple(events)
    return found


def accesses_of_declarations(scope: Scope) -> list[Event]:
    """What a routine or a `block` does outside its statements: it evaluates bounds, and it runs finalisers."""
    events: list[Event] = []
    for bound in specification_expressions(scope):
        _add_value(events, bound, scope)
    if finalisers := finalised_locals(scope):
        events.append(Summary(unseen=tuple(map(Unseen, finalisers))))
    return events


def calls_of(statement: s.Statement, scope: Scope) -> list[ResolvedCall]:
    """The statement's calls and function references, each after those in its arguments."""
    return [event for event in accesses_of(statement, scope) if isinstance(event, ResolvedCall)]


def operands_of(statement: s.Statement, scope: Scope) -> list[Access]:
    """How a statement uses each of its whole expressions. Its hidden calls must have been made explicit.

    A `call` has none: see `resolve_call`.
    """
    if isinstance(statement, s.Assign) and statement.pointer:
        return [Access(statement.value, Mode.POINT_AT), Access(statement.target, Mode.REPOINT)]
    if isinstance(statement, s.Assign):
        target = Access(statement.target, Mode.WRITE, may_reallocate=_may_reallocate(statement, scope))
        return [Access(statement.value, Mode.READ), target]
    if isinstance(statement, s.Action):
        return list(_of_action(statement, scope))
    if isinstance(statement, s.Block):
        return [_of_selector(name, selector, scope) for name, selector in statement.associations]
    if isinstance(statement, s.Call):
        return []
    if isinstance(statement, s.Jump):
        return [Access(expr, Mode.READ) for expr in _stop_code(statement)]
    found = [Access(expr, Mode.READ) for expr in s.expressions(statement)]
    if isinstance(statement, s.Do) and statement.variable and statement.kind == "do":  # other kinds have their own
        found.append(Access(named(statement.variable), Mode.WRITE))
    return found


def side_effects_of(statement: s.Statement, scope: Scope) -> Summary:
    """What a statement does besides using its operands and making its calls. The result lists no uses."""
    if isinstance(statement, s.Construct):
        return Summary(directives=True)
    if isinstance(statement, s.Jump):
        return Summary(stops=True) if statement.kind == "stop" else NO_EFFECTS
    unseen = tuple(map(Unseen, finalised(statement, scope)))
    if not isinstance(statement, s.Action) or statement.keyword in ALLOCATIONS:
        return Summary(unseen=unseen) if unseen else NO_EFFECTS
    if statement.keyword == s.UNMODELLED:
        return Summary(unseen=(unknown_statement(scope),), outside=True)
    if statement.keyword == s.ENTRY or _internal_file(statement, scope):
        return Summary(unseen=unseen, outside=True)
    transfer = "does input" if statement.keyword == "read" else "does output"
    return Summary(unseen=unseen, ordered=done_by(scope, transfer), outside=True)


def unknown_statement(scope: Scope) -> Unseen:
    return Unseen(f"a statement in '{scope.unit.name}'")


def may_name(unmodelled: s.Statement, variable: Variable, scope: Scope) -> bool:
    """Whether a statement that is not understood may read and write a variable by its name."""
    text = "".join(line.text for line in scope.unit.lines if line.number == unmodelled.line)
    return variable.name in text or text.startswith("include")


def _of_action(action: s.Action, scope: Scope) -> Iterator[Access]:
    buffer = _internal_file(action, scope) if action.keyword == "write" else None
    for expr in (*action.reads, action.format, None if buffer else action.unit):
        if expr:
            yield Access(expr, Mode.READ)
    objects = len(action.writes) - action.statuses if action.keyword in ALLOCATIONS else 0
    for ref in action.writes[:objects]:
        yield Access(ref, ALLOCATIONS[action.keyword])
    for ref in action.writes[objects:]:
        yield Access(ref, Mode.WRITE, certain=_is_always_set(ref, action, scope))
    if buffer:
        yield Access(buffer, Mode.WRITE)


def _is_always_set(result: Ref, action: s.Action, scope: Scope) -> bool:
    """Input may end early, an inquiry may have no answer, and a message is set only if there is an error."""
    if result.name in action.counters:
        return True
    return action.keyword not in ("read", "inquire") and type_of(result, scope).type != "character"


def _internal_file(action: s.Action, scope: Scope) -> Ref | None:
    return action.unit if isinstance(action.unit, Ref) and type_of(action.unit, scope).type == "character" else None


def _stop_code(jump: s.Jump) -> tuple[Expr, ...]:
    """The expressions of a `stop`, which the tree keeps as text."""
    if jump.kind != "stop":
        return ()
    try:
        return parse_arguments(jump.target.partition("stop")[2].lstrip(","))
    except Malformed:  # an extension, such as an unquoted message
        return ()


def _of_selector(name: str, selector: Expr, scope: Scope) -> Access:
    if name != s.SELECTOR:
        return Access(selector, Mode.BIND)
    return Access(selector, Mode.READ_TYPE if type_of(selector, scope).type in ("type", "") else Mode.READ)


def _may_reallocate(assignment: s.Assign, scope: Scope) -> bool:
    target = assignment.target
    variable = scope.variable(target.name) if target.parts[-1].args is None else None
    along = declarations_along(target, variable) if variable else []
    if len(along) < len(target.parts) or "allocatable" not in along[-1][0].attributes:
        return False
    return not along[-1][0].shape or not _conforms(assignment.value, target, scope)


def _conforms(value: Expr, target: Ref, scope: Scope) -> bool:
    """Whether the value is a scalar, or surely has the target's shape."""
    if value == target or type_of(value, scope).rank == 0:
        return True
    if isinstance(value, Op):
        is_elemental = value.op not in ("[]", "?")
    else:
        callee = callee_of(value, scope) if isinstance(value, Ref) else None
        is_elemental = callee is not None and callee.library and callee.name in intrinsics.ELEMENTAL
    arrays = (value_of(each) for each in children(value) if type_of(each, scope).rank != 0)
    return is_elemental and any(_conforms(each, target, scope) for each in arrays)


def _add_operand(events: list[Event], operand: Access, scope: Scope) -> None:
    if operand.mode in DEFINING and may_be_variable(operand.expr, scope):  # it is an array, whatever is not seen
        _add_subscripts(events, operand.ref, scope)
    elif operand.mode in DEFINING:  # a function that returns a pointer
        _add_reference(events, operand.ref, scope)
    elif operand.mode is not Mode.READ and may_be_variable(operand.expr, scope):
        _add_designator(events, operand.ref, scope)
    else:
        _add_value(events, operand.expr, scope)
        return
    events.append(operand)


def _add_value(events: list[Event], expr: Expr, scope: Scope) -> None:
    for ref in operands(expr):
        _add_reference(events, ref, scope)


def _add_subscripts(events: list[Event], ref: Ref, scope: Scope) -> None:
    if not ref.bare:
        for inner in within(ref):
            _add_reference(events, inner, scope)


def _add_designator(events: list[Event], ref: Ref, scope: Scope) -> None:
    """Add what it takes to find a variable. If that may be a function reference after all, it is also called."""
    if callee_of(ref, scope):
        _add_reference(events, ref, scope)
    else:
        _add_subscripts(events, ref, scope)


def _add_reference(events: list[Event], ref: Ref, scope: Scope, is_statement: bool = False) -> None:
    call = resolve_call(ref, scope, is_statement)
    if call is None:
        _add_subscripts(events, ref, scope)
        events.append(Access(ref, Mode.READ))
        return
    for argument in call.arguments:
        if argument in call.variables:
            _add_designator(events, argument.ref, scope)
        else:
            _add_value(events, argument.expr, scope)
    if call.callee.maybe_data:
        events.append(Access(ref, Mode.READ, certain=False))
    events.append(call)
