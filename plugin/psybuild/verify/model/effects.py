"""Which variables some statements, and everything that they call, may read and write. Subscripts play no part."""

from dataclasses import dataclass, field

from psybuild.errors import UsageError
from psybuild.fortran.expressions import Expr, Keyword, Literal, Ref, children, named, value_of
from psybuild.fortran.statements import (
    UNMODELLED,
    Action,
    Assign,
    Block,
    Body,
    Call,
    Construct,
    Do,
    If,
    Jump,
    Statement,
    expressions,
    nested,
)
from psybuild.verify.model import library
from psybuild.verify.model.designators import Callee, callee_of
from psybuild.verify.model.formulas import expand_statement_function
from psybuild.verify.model.names import Scope, Variable

# What is written, when it is not the value of the variable or of one component.
ASSOCIATION, BOUNDS = "=>", "()"
_MAX_CALLEE_LINES = 12_000
_MAX_CALL_DEPTH = 20


@dataclass
class Effects:
    reads: dict[Variable, None] = field(default_factory=dict)
    # For each variable and part: the routine that surely writes it, with no protection; or "" if it only may.
    writes: dict[tuple[Variable, str], str] = field(default_factory=dict)
    unseen: dict[str, Callee] = field(default_factory=dict)
    size: int = 0
    directives: bool = False
    outside: bool = False  # input, output or the state of a runtime library
    stops: bool = False

    def write(self, variable: Variable, part: str, by: str) -> None:
        self.writes[variable, part] = self.writes.get((variable, part)) or by

    def include(self, other: "Effects", surely: bool = True) -> None:
        self.reads |= other.reads
        for (variable, part), by in other.writes.items():
            self.write(variable, part, by if surely else "")
        self.unseen |= other.unseen
        self.size += other.size
        self.directives |= other.directives
        self.outside |= other.outside
        self.stops |= other.stops


class Summaries:
    """Effects, remembered for each statement and routine. With `fetch`, callees in other modules are followed."""

    def __init__(self) -> None:
        self.statements: dict[tuple[Statement, bool], Effects] = {}
        self.routines: dict[tuple[Scope, bool], Effects] = {}
        self.active: list[Scope] = []
        self.lines_read = 0

    def of_body(self, body: Body, scope: Scope, fetch: bool) -> Effects:
        total = Effects()
        for statement in body:
            if (statement, fetch) not in self.statements:
                self.statements[statement, fetch] = self._statement(statement, scope, fetch)
            total.include(self.statements[statement, fetch])
        return total

    def of_routine(self, scope: Scope, fetch: bool) -> Effects:
        if (scope, fetch) in self.routines:
            return self.routines[scope, fetch]
        unit, effects = scope.unit, None
        own = unit in scope.program.own
        if not unit.interface_only and scope not in self.active and len(self.active) < _MAX_CALL_DEPTH:
            self.lines_read += 0 if own else len(unit.lines)
            self.active.append(scope)
            try:
                if own or self.lines_read <= _MAX_CALLEE_LINES:
                    effects = self.of_body(unit.body, scope, fetch)
            except UsageError:
                if own:
                    raise
            finally:
                self.active.pop()
        if effects is None:
            effects = _from_interface(scope, scope in self.active)
        return effects if scope in self.active else self.routines.setdefault((scope, fetch), effects)

    def gives_up(self, branch: Body, scope: Scope) -> bool:
        """Whether it ends by stopping, or by handing a message to something that may stop."""
        last = branch[-1] if branch else None
        if not isinstance(last, Call):
            return isinstance(last, Jump) and last.kind == "stop"
        words = [inner for arg in map(value_of, last.callee.args) for inner in (arg, *children(arg))]
        message = any(getattr(word, "type", "") == "character" or is_character(word, scope, False) for word in words)
        message |= any(isinstance(x, Action) and x.unit in words for x in branch)
        return message and self.of_body((last,), scope, True).stops

    def _statement(self, statement: Statement, scope: Scope, fetch: bool) -> Effects:
        effects = Effects(size=1)
        inner = scope.block(statement) if isinstance(statement, Block) else scope
        protected = isinstance(statement, Construct)
        for body in (statement.then, statement.otherwise) if isinstance(statement, If) else (nested(statement),):
            found = self.of_body(body, inner, fetch)
            last_words = found.stops and fetch and isinstance(statement, If) and self.gives_up(body, inner)
            effects.include(found, surely=not (protected or last_words))
        if isinstance(statement, If):  # a flag that is raised only in some case may never be raised in parallel
            effects.writes.update(dict.fromkeys(effects.writes.keys() & _flags(statement, scope), ""))
        effects.directives |= protected
        effects.stops |= isinstance(statement, Jump) and statement.kind == "stop"
        targets: list[tuple[Expr, str]] = []
        if isinstance(statement, Assign):
            targets = [(statement.target, ASSOCIATION if statement.pointer else "")]
            if statement.pointer:  # whatever is later written through the pointer
                self._write(effects, statement.value, scope, fetch=False, by="")
        elif isinstance(statement, Action):
            allocation = statement.keyword in ("allocate", "deallocate", "nullify")
            targets = [
                (ref, part) for ref in statement.writes for part in (("", BOUNDS, ASSOCIATION) if allocation else ("",))
            ]
            effects.outside |= not allocation
            if statement.unit and is_character(statement.unit, scope, fetch):
                targets.append((statement.unit, ""))
            if statement.keyword == UNMODELLED:
                effects.unseen[scope.unit.name] = Callee(scope.unit.name)
        elif isinstance(statement, Do) and statement.variable and statement.kind == "do":
            targets = [(named(statement.variable), "")]
        for target, part in targets:
            self._write(effects, target, scope, fetch, scope.unit.name, part)
        for expr in expressions(statement):
            if any(expr is target for target, _ in targets):
                for subscript in children(expr):
                    self._read(effects, subscript, scope, fetch)
            else:
                self._read(effects, expr, scope, fetch, isinstance(statement, Call))
        return effects

    def _write(self, effects: Effects, target: Expr, scope: Scope, fetch: bool, by: str, part: str = "") -> None:
        if not isinstance(target, Ref) or not isinstance(variable := scope.lookup(target.name), Variable):
            return
        if variable.associate and variable.scope.host:
            whole = len(variable.associate.parts) == 1 and len(target.parts) > 1
            outer = Ref(variable.associate.parts + target.parts[1:]) if whole else variable.associate
            self._write(effects, outer, variable.scope.host, fetch, by, part)
        elif not variable.has("parameter") and (variable.has("pointer") or not variable.has("intent(in)")):
            if fetch and by and variable.static:
                scope.program.pinned.add(variable.name)
            effects.write(variable, target.parts[1].name if target.parts[1:] else part, by)

    def _read(self, effects: Effects, expr: Expr, scope: Scope, fetch: bool, call: bool = False) -> None:
        if isinstance(expr, Ref):
            if expanded := expand_statement_function(expr, scope):
                return self._read(effects, expanded, scope, fetch)
            callee = callee_of(expr, scope, fetch, call)
            if callee:
                self._call(effects, callee, expr, scope, fetch, call)
            if (not callee or callee.bound or callee.maybe_data) and isinstance(v := scope.lookup(expr.name), Variable):
                effects.reads[v] = None
        for child in children(expr):
            self._read(effects, child, scope, fetch)
        return None

    def _call(self, effects: Effects, callee: Callee, ref: Ref, scope: Scope, fetch: bool, call: bool) -> None:
        if callee.library:
            effects.outside |= call
            effects.stops |= callee.name.endswith("abort")
            effects.directives |= library.is_lock(callee.name) or callee.name in library.NONBLOCKING
            for position, arg in enumerate(ref.args):
                if library.role(callee.name, position, arg.name if isinstance(arg, Keyword) else "") in "wuW":
                    self._write(effects, value_of(arg), scope, fetch, scope.unit.name)
        elif not callee.specifics:
            effects.unseen[callee.name] = callee
            for arg in (*ref.args, *([Ref(ref.parts[:-1])] if callee.bound else [])) if call else ():
                self._write(effects, value_of(arg), scope, fetch, "")
        for specific in callee.specifics:
            inner = self.of_routine(specific, fetch)
            actuals = callee.actuals(specific, ref)
            sure = len(callee.specifics) == 1 and not (inner.directives and _takes_locks(specific))
            for (variable, part), by in inner.writes.items():
                if variable.scope.unit is not specific.unit or variable.static:
                    effects.write(variable, part, by if sure else "")
                elif variable.name in actuals and variable.kind == "dummy":
                    self._write(effects, actuals[variable.name], scope, fetch, by if sure else "", part)
            outer = {v: None for v in inner.reads if v.static or v.scope.unit is not specific.unit}
            effects.include(Effects(outer, {}, inner.unseen, inner.size, inner.directives, inner.outside, inner.stops))


def _flags(statement: If, scope: Scope) -> set[tuple[object, str]]:
    stores = [x for x in nested(statement) if isinstance(x, Assign) and x.target.bare]
    raised = [x.target.name for x in stores if isinstance(x.value, Literal) and x.value.type == "logical"]
    return {(scope.lookup(name), "") for name in raised if sum(x.target.name == name for x in stores) == 1}


def _takes_locks(scope: Scope) -> bool:
    return any(line.text.startswith("callomp_set_") for line in scope.unit.lines)


def _from_interface(scope: Scope, recursive: bool) -> Effects:
    """What the declared intents allow. A recursive call adds nothing to what its own body does."""
    unit = scope.unit
    effects = Effects(size=_MAX_CALLEE_LINES)
    if not recursive:
        effects.unseen[unit.name] = Callee(unit.name, pure=unit.pure)
    for dummy in map(scope.lookup, unit.arguments):
        if isinstance(dummy, Variable):
            effects.reads[dummy] = None
            if not dummy.has("intent(in)", "value"):
                effects.write(dummy, "", unit.name if dummy.has("intent(out)", "intent(inout)") else "")
    return effects


def is_character(expr: Expr, scope: Scope, fetch: bool) -> bool:
    found = scope.lookup(expr.name) if isinstance(expr, Ref) else None
    found = scope.program.resolve(found) if fetch and isinstance(found, Variable) else found
    return isinstance(found, Variable) and found.symbol.type == "character"
