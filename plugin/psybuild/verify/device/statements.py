"""What the walk needs to know about one statement: its calls and their arguments, its renamings and its jumps."""

from collections.abc import Iterable, Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, ZERO, Expr, Keyword, Op, Ref, children, references, value_of
from psybuild.program import intrinsics
from psybuild.program.arrays.data import ARRAY, SCALAR, is_packed, locate
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.scopes.constants import constant_condition
from psybuild.program.scopes.names import Scope, scoped
from psybuild.verify.device.moves import as_directive

Calls = list[tuple[Callee, Scope, Ref]]  # each with one of its specific procedures


def split_at_calls(statement: s.Statement, calls: Calls, scope: Scope) -> tuple[s.Body, Calls, s.Body]:
    """Split a statement into what the host reads before its calls, the calls, and what the host writes after them."""
    passed: set[Ref] = set()
    for callee, specific, ref in calls:
        passed.update(passed_by_reference(callee, specific, ref, scope).values())
    exprs = list(s.expressions(statement))
    if isinstance(statement, s.Block):  # associating a name with storage does not read it
        exprs = [expr for expr in exprs if not is_storage(expr, scope)]
    called = {ref for _, _, ref in calls}
    target = statement.target if isinstance(statement, s.Assign) and not statement.pointer else None
    reads = tuple(_read(exprs, passed, called, target))
    before = (s.Action(statement.line, "print", reads),) if reads else ()
    after = (s.Assign(statement.line, target, ONE),) if target else ()
    return before, calls, after


def passed_by_reference(callee: Callee, specific: Scope, ref: Ref, scope: Scope) -> dict[str, Ref]:
    """The arrays and structures that are passed to the callee with no temporary copy, by dummy name."""
    found: dict[str, Ref] = {}
    for name, actual in callee.actuals(specific, ref).items():
        if not (isinstance(actual, Ref) and is_storage(actual, scope)):
            continue
        dummy = specific.variable(name)
        located = locate(actual, scope)
        if not (located and dummy) or located.kind == SCALAR or is_packed(located, dummy):
            continue
        if dummy.symbol.shape or located.kind != ARRAY:
            found[name] = actual
    return found


def renaming(statement: s.Statement) -> tuple[Expr, Expr] | None:
    """The new name and the old, for a pointer assignment or `move_alloc`; otherwise None."""
    if isinstance(statement, s.Call) and statement.callee.name == "move_alloc" and statement.callee.args[1:]:
        named = {each.name: each.value for each in statement.callee.args if isinstance(each, Keyword)}
        return named.get("to", statement.callee.args[1]), named.get("from", statement.callee.args[0])
    return (statement.target, statement.value) if isinstance(statement, s.Assign) and statement.pointer else None


def is_storage(expr: Expr, scope: Scope) -> bool:
    return isinstance(expr, Ref) and not callee_of(expr, scope)


def _read(exprs: Iterable[Expr], passed: set[Ref], called: set[Ref], target: Ref | None) -> Iterator[Expr]:
    for expr in map(value_of, exprs):
        if expr in passed or expr is target or called.intersection(references(expr)):
            yield from _read(children(expr), passed, called, None)
        else:
            yield expr


def only_transfers(statement: s.If | s.Do, scope: Scope) -> bool:
    """Whether an `if` or a loop holds only stand-alone directives, under no tests but inquiries such as `allocated`."""
    for written, _ in scoped((statement,), scope):
        inner = as_directive(written)
        if isinstance(inner, s.If) and not _is_inquiry(inner.condition):
            return False
        is_stand_alone = isinstance(inner, s.Construct) and not inner.body
        if not (is_stand_alone or isinstance(inner, s.If | s.Do | s.Block)):
            return False
    return True


def _is_inquiry(test: Expr) -> bool:
    if isinstance(test, Op) and test.op == ">" and test.operands[-1] == ZERO:
        test = test.operands[0]
    return isinstance(test, Ref) and test.name in intrinsics.INQUIRY


def jumps_out_of(statement: s.Statement, around: tuple[s.Statement, ...] = ()) -> Iterator[s.Jump]:
    """The jumps in a statement whose targets are outside it."""
    if isinstance(statement, s.Jump) and statement.kind != "stop" and not _stays_within(statement, around):
        yield statement
    for each in s.nested(statement):
        yield from jumps_out_of(each, (*around, statement))


def _stays_within(jump: s.Jump, around: tuple[s.Statement, ...]) -> bool:
    if jump.kind == "return":
        return False
    if jump.kind == "goto":
        return any(isinstance(x, s.Label) and x.label == jump.target for x in s.walk(around[:1]))
    if jump.target:
        return any(getattr(x, "name", "") == jump.target for x in around)
    return any(isinstance(x, s.Do) for x in around)


def scope_inside(statement: s.Statement, scope: Scope) -> Scope:
    return scope.block(statement) if isinstance(statement, s.Block) else scope


def taken_branches(branch: s.If, scope: Scope) -> tuple[s.Body, ...]:
    """An `if` that only guards transfers is assumed to be taken."""
    known = True if only_transfers(branch, scope) else constant_condition(branch.condition, scope)
    if known is None:
        return branch.then, branch.otherwise
    return (branch.then if known else branch.otherwise,)
