"""Which variables some statements, and everything that they call, may read and write. Subscripts play no part."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from psybuild.costs import UNSEEN_CALL_WORK
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Keyword, Literal, Ref, children, named, references, value_of
from psybuild.program import intrinsics, library_calls
from psybuild.program.callees import Callee, callee_of, described_routine
from psybuild.program.expression_types import type_of
from psybuild.program.names import GLOBAL, Procedure, Scope, Variable
from psybuild.program.operations import finalised, specification_expressions, with_explicit_calls
from psybuild.program.summary import ASSOCIATION, BOUNDS, Summary, Unseen, Use

ALLOCATIONS = ("allocate", "deallocate", "nullify")


@dataclass
class Effects:
    reads: dict[Variable, None] = field(default_factory=dict)
    # For each variable and part: the routine that surely writes it unprotected, or "" if it only may be written.
    writes: dict[tuple[Variable, str], str] = field(default_factory=dict)
    unseen: dict[Unseen, None] = field(default_factory=dict)
    directives: bool = False
    outside: bool = False  # input, output or the state of a runtime library
    stops: bool = False
    library_calls: dict[str, None] = field(default_factory=dict)

    def write(self, variable: Variable, part: str, by: str) -> None:
        self.writes[variable, part] = self.writes.get((variable, part)) or by

    def include(self, other: "Effects") -> None:
        self.reads |= other.reads
        for (variable, part), by in other.writes.items():
            self.write(variable, part, by)
        self.unseen |= other.unseen
        self.directives |= other.directives
        self.outside |= other.outside
        self.stops |= other.stops
        self.library_calls |= other.library_calls

    @property
    def changes_anything(self) -> bool:
        """Whether an unseen, impure callee is called, which may write whatever it can reach."""
        return any(each.changes_anything for each in self.unseen)


def effects_of(body: s.Body, scope: Scope) -> Effects:
    """The effects of some statements and their callees. The result may be cached, so do not change it."""
    if len(body) == 1:
        return _of_statement(body[0], scope)
    total = Effects()
    for statement in body:
        total.include(_of_statement(statement, scope))
    return total


def summary_of(callee: Callee, specific: Scope) -> Summary:
    """The summary of one specific procedure of a callee, less the effects that the site's promises rule out."""
    program = specific.program
    known = not (callee.abstract or specific.unit.interface_only)
    found = program.summary(specific) if known else from_interface(specific, callee.name)
    if program.is_promised_pure(callee.name) or program.is_promised_pure(specific.unit.name):
        uses = tuple(use for use in found.uses if not (use.write and use.ref.name[0] == GLOBAL))
        return replace(found, uses=uses, unseen=(), ordered="", outside=False, directives=False, library_calls=())
    if any(program.is_promised_pure(each.name) for each in found.unseen):
        return replace(found, unseen=tuple(each for each in found.unseen if not program.is_promised_pure(each.name)))
    return found


def from_interface(routine: Scope, name: str = "") -> Summary:
    """A summary made from the interface alone: whatever the declared intents allow.

    Even a pure procedure counts as unseen, since a library that is built without threads may keep its locals static.
    """
    unit, uses = routine.unit, []
    for dummy in filter(None, map(routine.variable, (each for each in unit.arguments if each != "*"))):
        ref = named(dummy.name)
        # What it leaves unset of an `intent(out)` array is undefined by the standard, but in practice is kept.
        sets = dummy.has("intent(out)") and (not dummy.symbol.shape or dummy.has("allocatable", "pointer"))
        uses += (
            []
            if dummy.has("intent(out)")
            else [Use(ref, dummy.name, False, dummy.has("intent(in)", "value") and dummy.scalar)]
        )
        by = unit.name if dummy.has("intent(out)", "intent(inout)") else ""
        if dummy.has("pointer") or not dummy.has("intent(in)", "value"):
            parts = ("", BOUNDS, ASSOCIATION) if dummy.has("allocatable", "pointer") else ("",)
            uses += [Use(ref, dummy.name, True, sets and not part, by, part) for part in parts]
    return Summary(tuple(uses), (Unseen(name or unit.name),), work=(((), UNSEEN_CALL_WORK),))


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


def internal_file(action: s.Action, scope: Scope) -> Ref | None:
    return action.unit if isinstance(action.unit, Ref) and type_of(action.unit, scope).type == "character" else None


def passed_procedures(ref: Ref, scope: Scope) -> Iterator[Scope]:
    """The procedures that a call passes as arguments, which the callee may call in turn."""
    for arg in map(value_of, ref.args):
        if isinstance(arg, Ref) and arg.bare and isinstance(found := scope.find(arg.name), Procedure):
            yield from (each for each in found.specifics if not (found.abstract or each.unit.interface_only))


def _of_statement(written: s.Statement, scope: Scope) -> Effects:
    if ("effects", written) in scope.known:
        known: Effects = scope.known["effects", written]
        return known
    statement, effects = with_explicit_calls(written, scope), Effects()
    inner = scope.block(statement) if isinstance(statement, s.Block) else scope
    for each in s.nested(statement):
        effects.include(_of_statement(each, inner))
    for bound in specification_expressions(inner) if inner is not scope else ():
        _read(effects, bound, inner)
    effects.directives |= isinstance(statement, s.Construct)
    effects.stops |= isinstance(statement, s.Jump) and statement.kind == "stop"
    effects.unseen |= dict.fromkeys(map(Unseen, finalised(statement, scope)))
    targets = _targets(statement, scope, effects)
    for target, part in targets:
        _write(effects, target, scope, scope.unit.name, part)
    for expr in s.expressions(statement):
        is_target = any(expr is target for target, _ in targets)
        for read in children(expr) if is_target else (expr,):
            _read(effects, read, scope, isinstance(statement, s.Call))
    scope.known["effects", written] = effects
    return effects


def _targets(statement: s.Statement, scope: Scope, effects: Effects) -> list[tuple[Expr, str]]:
    if isinstance(statement, s.Assign):
        if statement.pointer:  # the target may later be written through the pointer
            _write(effects, statement.value, scope, "")
        return [(statement.target, ASSOCIATION if statement.pointer else "")]
    if isinstance(statement, s.Action):
        parts = ("", BOUNDS, ASSOCIATION) if statement.keyword in ALLOCATIONS else ("",)
        file = internal_file(statement, scope)
        effects.outside |= statement.keyword not in ALLOCATIONS
        effects.unseen |= {Unseen(scope.unit.name): None} if statement.keyword == s.UNMODELLED else {}
        written = (*statement.writes, *([file] if file and statement.keyword == "write" else []))
        return [(ref, part) for ref in written for part in parts]
    counts = isinstance(statement, s.Do) and statement.variable and statement.kind == "do"
    return [(named(statement.variable), "")] if counts and isinstance(statement, s.Do) else []


def _write(effects: Effects, target: Expr, scope: Scope, by: str, part: str = "") -> None:
    if not isinstance(target, Ref) or not (variable := scope.variable(target.name)):
        return
    if isinstance(variable.associate, Ref) and variable.scope.host:
        whole = len(variable.associate.parts) == 1 and len(target.parts) > 1
        outer = Ref(variable.associate.parts + target.parts[1:]) if whole else variable.associate
        _write(effects, outer, variable.scope.host, by, part)
    elif not variable.has("parameter") and (variable.symbol.type == "type" or not is_read_only(variable)):
        effects.write(variable, target.parts[1].name if target.parts[1:] else part, by)


def is_read_only(variable: Variable) -> bool:
    return variable.has("parameter") or (variable.has("intent(in)") and not variable.has("pointer"))


def _read(effects: Effects, expr: Expr, scope: Scope, call: bool = False) -> None:
    for ref in references(expr):
        entity, is_call = scope.found.get(ref.name), call and ref == expr
        if type(entity) is Variable and not is_call and len(ref.parts) == 1 and (ref.bare or entity.symbol.shape):
            effects.reads[entity] = None
            continue
        if callee := callee_of(ref, scope, is_call):
            _call(effects, callee, ref, scope, is_call)
        if (not callee or callee.bound or callee.maybe_data) and (variable := scope.variable(ref.name)):
            effects.reads[variable] = None


def _call(effects: Effects, callee: Callee, ref: Ref, scope: Scope, call: bool) -> None:
    if callee.library:
        effects.outside |= call
        effects.stops |= callee.name.endswith(("abort", "exit"))
        effects.directives |= intrinsics.synchronises(callee.name)
        for position, arg in enumerate(ref.args if call else ()):
            if intrinsics.role(callee.name, position, arg.name if isinstance(arg, Keyword) else "") in "wu":
                for part in ("", BOUNDS) if callee.name == "move_alloc" else ("",):
                    _write(effects, value_of(arg), scope, scope.unit.name, part)
        return
    if routine := described_routine(callee, scope):
        effects.outside |= routine.ordered
        effects.stops |= routine.name == "mpi_abort"
        effects.directives |= routine.synchronises
        effects.library_calls[routine.name] = None
        effects.unseen |= dict.fromkeys(library_calls.unseen_in(routine, ref, scope))
        for actual, parameter in library_calls.arguments(routine, ref):
            if parameter.writes:
                _write(effects, actual, scope, scope.unit.name if parameter.name else "")
    elif not callee.specifics:
        promised = scope.program.is_promised_pure(callee.name)
        is_data = callee.maybe_data and (promised or not scope.program.doubts_unseen)
        if not promised:
            effects.unseen[Unseen(callee.name, maybe_data=is_data)] = None
        for arg in () if is_data else (*ref.args, *([Ref(ref.parts[:-1])] if callee.bound else [])):
            _write(effects, value_of(arg), scope, "")
    for specific in callee.specifics:
        _apply(effects, summary_of(callee, specific), callee.actuals(specific, ref), scope)
    for passed in passed_procedures(ref, scope):
        _apply(effects, scope.program.summary(passed), {}, scope)


def _apply(effects: Effects, summary: Summary, actuals: dict[str, Expr], scope: Scope) -> None:
    for use in summary.uses:
        name, inner = use.ref.name, use.ref.parts[1:]
        outer = scope.program.variable(name, use.name) if name[0] == GLOBAL else None
        actual = named(name) if outer else actuals.get(name)
        if isinstance(actual, Ref) and use.write:
            _write(effects, Ref(actual.parts + inner), scope, use.by, use.part)
        elif outer:
            effects.reads[outer] = None
    effects.unseen |= dict.fromkeys(summary.unseen)
    effects.directives |= summary.directives
    effects.outside |= summary.outside
    effects.stops |= summary.stops
    effects.library_calls |= dict.fromkeys(summary.library_calls)
