"""Whether brackets round an actual argument matter. They pass a copy, which matters if the variable is written."""

from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Expr, Keyword, Op, Part, Ref, references, value_of
from psybuild.program import intrinsics
from psybuild.program.dataflow.callee_summaries import summary_of
from psybuild.program.dataflow.effects import Effects, effects_of
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.scopes.names import Scope, Variable

HARMLESS, PERHAPS, SURELY = range(3)


def copied(argument: Expr) -> Ref | None:
    """The variable in a bracketed argument such as `(x)`; None for any other argument."""
    value = value_of(argument)
    inner = value.operands[0] if isinstance(value, Op) and value.op == BRACKETS else None
    return inner if isinstance(inner, Ref) else None


def without_brackets(argument: Expr) -> Expr:
    if not (inner := copied(argument)):
        return argument
    return Keyword(argument.name, inner) if isinstance(argument, Keyword) else inner


def without_idle_brackets(ref: Ref, scope: Scope, statement: bool) -> Ref:
    """The reference without those brackets round its arguments that make no difference."""
    if not any(copied(arg) for part in ref.parts for arg in part.args or ()):
        return ref
    *outer, last = (Part(p.name, p.args and tuple(map(without_brackets, p.args))) for p in ref.parts)
    if callee_of(ref, scope, statement):
        pairs = zip(ref.args, last.args or (), strict=True)
        last = Part(last.name, tuple(a if copied(a) and risk(ref, a, scope, statement) else b for a, b in pairs))
    return Ref((*outer, last))


def risk(call: Ref, argument: Expr, scope: Scope, statement: bool) -> int:
    """Whether the call may do something else if it is given the variable, and not its copy."""
    inner = copied(argument)
    callee = callee_of(call, scope, statement)
    variable = scope.variable(inner.name) if inner and not callee_of(inner, scope) else None
    if not (callee and variable) or variable.has("parameter"):
        return HARMLESS
    if callee.library and not statement:
        return PERHAPS if callee.name in intrinsics.TELLS_A_COPY else HARMLESS
    effects = _effects_without_copy(call, argument, scope, statement)
    writers = [by for (written, _), by in effects.writes.items() if written is variable]
    if any(writers) or _is_written_as_dummy(callee, call, argument):
        return SURELY
    if writers:
        return PERHAPS
    loose = variable.has("pointer", "target", "equivalence", "cray") or variable.symbol.common or variable.associate
    reachable = (loose and effects.writes) or (effects.changes_anything and (loose or variable.static))
    return PERHAPS if reachable or _looks_further(callee, call, argument) else HARMLESS


def _dummies(callee: Callee, call: Ref, argument: Expr) -> Iterator[tuple[Scope, Variable]]:
    for specific in callee.specifics:
        names = (name for name, actual in callee.actuals(specific, call).items() if actual is value_of(argument))
        yield from ((specific, found) for name in names if (found := specific.variable(name)))


def _is_written_as_dummy(callee: Callee, call: Ref, argument: Expr) -> bool:
    return any(
        use.write and use.by and use.ref.name == dummy.name
        for specific, dummy in _dummies(callee, call, argument)
        for use in summary_of(callee, specific).uses
    )


def _looks_further(callee: Callee, call: Ref, argument: Expr) -> bool:
    """Whether the callee may keep a pointer to this argument, test its presence, or treat it as volatile."""
    return any(dummy.has("target", "pointer", "optional", "volatile") for _, dummy in _dummies(callee, call, argument))


def _effects_without_copy(call: Ref, argument: Expr, scope: Scope, statement: bool) -> Effects:
    """What the call does if this argument has no brackets."""
    *owners, procedure = call.parts
    args = tuple(without_brackets(arg) if arg is argument else arg for arg in call.args)
    direct = Ref((*owners, Part(procedure.name, args)))
    use = s.Call(0, direct) if statement else s.Action(0, "", (direct,))
    return effects_of((use,), scope)


def lost_brackets(old: s.Body, new: s.Body, scopes: tuple[Scope, Scope]) -> tuple[Ref, Ref, int, int] | None:
    """Find a call that differs only in brackets, and return the call, the variable, its new line and the risk."""
    old_calls = [ref for ref, _ in _applications(old)]
    new_calls = _applications(new)
    unchanged = set(old_calls).intersection(ref for ref, _ in new_calls)
    twins = {_bare(ref): (ref, statement) for ref, statement in new_calls if ref not in unchanged}
    old_scope, new_scope = scopes
    for before in old_calls:
        if before in unchanged or _bare(before) not in twins:
            continue
        after, statement = twins[_bare(before)]
        is_subroutine = isinstance(statement, s.Call) and statement.callee == after
        for was, now in zip(before.args, after.args, strict=True):
            if was == now:
                continue
            if variable := copied(was):
                return before, variable, statement.line, risk(before, was, old_scope, is_subroutine)
            if variable := copied(now):
                return after, variable, statement.line, risk(after, now, new_scope, is_subroutine)
    return None


def _applications(body: s.Body) -> list[tuple[Ref, s.Statement]]:
    """Each reference that has arguments or subscripts, with its statement."""
    return [(ref, statement) for statement in s.walk(body) for ref in references(*s.expressions(statement)) if ref.args]


def _bare(call: Ref) -> Ref:
    return Ref((*call.parts[:-1], Part(call.parts[-1].name, tuple(map(without_brackets, call.args)))))
