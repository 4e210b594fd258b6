"""A routine's calls, and whether statements can stand in the place of one."""

from collections.abc import Iterator
from dataclasses import dataclass

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Ref, children
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.scopes.formulas import statement_functions
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.flow import jump_targets
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Routine, pragmas_before


@dataclass(frozen=True, eq=False)
class CallSite:
    """A `call`, or a reference to a function."""

    ref: Ref
    callee: Callee
    statement: s.Statement
    around: tuple[s.Statement, ...]  # the constructs that hold the statement, outermost first
    routine: Routine
    scope: Scope

    @property
    def is_subroutine(self) -> bool:
        return isinstance(self.statement, s.Call) and self.statement.callee is self.ref

    @property
    def is_whole_line(self) -> bool:
        """Whether its statement starts a line, as the action of a one-line `if` and an `else if` do not."""
        return self.statement in self.routine.unit.spans

    @property
    def line(self) -> Line:
        """The first line of its statement, or of the one that that is a part of."""
        holders = (self.routine.lines_of(each) for each in (self.statement, *reversed(self.around)))
        return next(filter(None, holders))[0]


def call_sites(routine: Routine) -> Iterator[CallSite]:
    """The calls of all but intrinsics and statement functions, each before those in its arguments."""
    return iter(()) if routine.unread else _within(routine.unit.body, routine, routine.scope, ())


def _within(body: s.Body, routine: Routine, scope: Scope, around: tuple[s.Statement, ...]) -> Iterator[CallSite]:
    formulas = statement_functions(routine.scope)
    for x in body:
        for ref in (ref for expr in s.expressions(x) for ref in _references(expr)):
            callee = callee_of(ref, scope, isinstance(x, s.Call) and ref is x.callee)
            if callee and not callee.library and ref.name not in formulas:
                yield CallSite(ref, callee, x, around, routine, scope)
        inner = scope.block(x) if isinstance(x, s.Block) else scope
        yield from _within(s.nested(x), routine, inner, (*around, x))


def _references(expr: Expr) -> Iterator[Ref]:
    """The expression's own objects, where the cached `references` may give equal ones of another."""
    if isinstance(expr, Ref):
        yield expr
    for child in children(expr):
        yield from _references(child)


def check_place(site: CallSite) -> None:
    """Refuses a call unless statements before its line, or in its place, run just when it did."""
    x = site.statement
    line = site.line
    unit = site.routine.unit
    if construct := _unfit_construct(site):
        raise Refusal(f"the call is in {construct}")
    if x in statement_functions(site.routine.scope).values():
        raise Refusal("the call is in a statement function")
    if not site.is_whole_line and kind_of(line.text) != "if":
        raise Refusal("the call is in the condition of an 'else if'")
    if line.conditional:
        raise Refusal("the call is on a line that only OpenMP compiles")
    if pragmas_before(line, unit):
        raise Refusal("a compiler directive applies to the statement")
    if line.label in unit.loop_end_labels and line.label in jump_targets(site.routine.scope):
        raise Refusal("the statement ends a loop, and a jump leads to it")
    if "%val(" in line.text or "%ref(" in line.text:
        raise Refusal("the statement has '%val' or '%ref'")


def _unfit_construct(site: CallSite) -> str:
    for x in (*site.around, site.statement):
        if isinstance(x, s.Construct):
            return f"the source's own '{x.directive.name}' directive"
        if isinstance(x, s.If) and x.where:
            return "a 'where'"
        if isinstance(x, s.Do) and x.kind != "do":
            return "a 'forall'" if x.kind == "forall" else "a 'do concurrent'"
    if isinstance(site.statement, s.Do) and site.statement.condition:
        return "the condition of a 'do while'"
    if any(_is_repeated(site.ref, expr) for expr in s.expressions(site.statement)):
        return "an implied do loop"
    return ""


def _is_repeated(ref: Ref, expr: Expr) -> bool:
    if isinstance(expr, Op) and expr.op == "implied do":
        return any(each is ref for each in _references(expr))
    return any(_is_repeated(ref, child) for child in children(expr))
